//! Warns of the races between handlers and the code that they interrupt.

use lockstep_bounds::{Race, RaceKind, Wanted};
use lockstep_diagnostics::{Diagnostic, SourceMap};

use super::Analysis;
use crate::report::{bytes, line_of};

impl Analysis<'_> {
    /// One for each object and kind, at its first place.
    pub(super) fn races(&self, sources: &SourceMap) -> Vec<Diagnostic> {
        if self.build.source.handlers.is_empty() || self.build.pointers.is_none() {
            return Vec::new();
        }
        let wanted = Wanted { is_rough: true, is_brief: true, races: true, ..Wanted::default() };
        let brief = Analysis::new(self.build, wanted);
        let mut groups: Vec<Vec<Race>> = Vec::new();
        for &race in brief.bounds().races.iter().filter(|race| self.is_real(race, sources)) {
            let line = |it: &Race| line_of(sources, it.span);
            let mut known = groups.iter().flatten().filter(|it| it.object == race.object);
            if known.any(|it| line(it) == line(&race)) {
                continue;
            }
            match groups
                .iter_mut()
                .find(|it| (it[0].object, it[0].kind) == (race.object, race.kind))
            {
                Some(group) => group.push(race),
                None => groups.push(vec![race]),
            }
        }
        groups.iter().filter_map(|group| self.race_warning(group, sources)).collect()
    }

    /// One instruction may make the update of a byte.
    fn is_real(&self, race: &Race, sources: &SourceMap) -> bool {
        let linked = &self.build.back.linked;
        let line = line_of(sources, race.span);
        let own = linked.origins.iter().zip(&linked.watches).filter(|(origin, _)| {
            origin.function == race.function && line_of(sources, origin.span) == line
        });
        let writes = Vec::from_iter(own.filter(|(_, watch)| watch.write.is_some() || watch.clears));
        // Other statements on the line have places of their own.
        let nearest =
            writes.iter().map(|(origin, _)| origin.span.start.abs_diff(race.span.start)).min();
        let is_whole = writes.iter().any(|(origin, watch)| {
            Some(origin.span.start.abs_diff(race.span.start)) == nearest && watch.read.is_some()
        });
        let is_split = race.kind != RaceKind::Update { is_byte: true } || !is_whole;
        is_split && !self.build.stated.is_in_library(race.span)
    }

    fn race_warning(&self, group: &[Race], sources: &SourceMap) -> Option<Diagnostic> {
        let program = &self.build.source;
        let (race, others) = group.split_first()?;
        let (name, ty) = self.build.object(race.object);
        let handler = &program.functions[race.handler].name;
        let message = match race.kind {
            RaceKind::Update { .. } => {
                format!("this update of `{name}` can undo a write by `{handler}`")
            }
            RaceKind::Write if race.other_writes => {
                format!("`{handler}` can change `{name}` while this writes it")
            }
            RaceKind::Write => {
                format!("`{handler}` can read `{name}` while this has written only a part")
            }
            RaceKind::Read => {
                format!("`{handler}` can change `{name}` while this has read only a part")
            }
        };
        let verb = if race.other_writes { "writes" } else { "reads" };
        let why = match race.kind {
            RaceKind::Update { is_byte: true } => "it takes several instructions".to_owned(),
            _ if program.types.is_scalar(ty) => {
                format!("`{name}` has {}", bytes(program.types.size(ty)))
            }
            _ => "it is of several bytes".to_owned(),
        };
        let guard =
            if self.build.module.is_some() { "a critical section" } else { "`__critical { }`" };
        let mut warning = Diagnostic::warning("race", message)
            .at(race.span)
            .note(format!("`{handler}` {verb} it at {}", sources.describe(race.other)))
            .note(format!("{why}, and interrupts are enabled; put the access in {guard}"));
        if !others.is_empty() {
            let places = Vec::from_iter(others.iter().map(|it| sources.describe(it.span)));
            warning = warning.note(format!("likewise at {}", places.join(", ")));
        }
        // The compiler's own objects have no names.
        (!name.is_empty()).then_some(warning)
    }
}
