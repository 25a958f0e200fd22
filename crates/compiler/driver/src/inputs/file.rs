//! A scenario as a file, which `--check` writes and `--replay` reads. `docs/check.md` gives the format.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use itertools::Itertools;
use lockstep_diagnostics::{Diagnostic, SourceFile};
use lockstep_sim::LAST_INTERRUPT;
use serde::Deserialize;
use serde_json::json;

use super::{Inputs, Key, Request, Scenario};

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    reads: BTreeMap<String, Vec<u8>>,
    #[serde(default)]
    interrupts: Vec<Request>,
    serial_gap: Option<NonZeroU32>,
}

impl Scenario {
    pub fn read(file: &SourceFile, inputs: &Inputs) -> Result<Self, Diagnostic> {
        let error =
            |problem: String| Diagnostic::error("replay", format!("`{}` {problem}", file.name()));
        let malformed = |it: serde_json::Error| error(format!("is no file of inputs: {it}"));
        let Header { version } = serde_json::from_str(file.text()).map_err(malformed)?;
        if version != VERSION {
            return Err(error(format!(
                "has version {version}, and this release reads version {VERSION}"
            )));
        }
        let File { reads, interrupts, serial_gap, .. } =
            serde_json::from_str(file.text()).map_err(malformed)?;
        if let Some(Request { number, .. }) =
            interrupts.iter().find(|it| it.number > LAST_INTERRUPT)
        {
            return Err(error(format!(
                "raises interrupt {number}, and the last is {LAST_INTERRUPT}"
            )));
        }
        let keys = inputs.by_name();
        let reads = reads.into_iter().map(|(name, values)| match keys.get(&name) {
            None => {
                Err(error(format!("gives values to `{name}`, which is no input of this program")))
            }
            Some(key) if values.iter().any(|&value| value > key.mask()) => {
                Err(error(format!("gives the bit `{name}` a value other than 0 or 1")))
            }
            Some(&key) => Ok((key, values)),
        });
        Ok(Self { reads: reads.try_collect()?, interrupts, serial_gap: serial_gap.map(u32::from) })
    }

    /// With a line for each input.
    pub fn to_json(&self, inputs: &Inputs) -> String {
        let reads = self
            .reads
            .iter()
            .map(|(&key, values)| format!("{}: {}", json!(inputs.name(key)), json!(values)));
        let reads = reads.map(|line| format!("\n    {line}")).join(",");
        let interrupts = self.interrupts.iter().map(|it| format!("\n    {}", json!(it))).join(",");
        let gap = self.serial_gap.filter(|_| self.reads.contains_key(&Key::SBUF));
        let fields = [
            Some(format!("\"version\": {VERSION}")),
            gap.map(|gap| format!("\"serial_gap\": {gap}")),
            Some(format!("\"reads\": {{{reads}\n  }}")),
            Some(format!("\"interrupts\": [{interrupts}\n  ]")),
        ];
        format!("{{\n  {}\n}}\n", fields.iter().flatten().join(",\n  "))
    }
}
