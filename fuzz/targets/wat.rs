//! WebAssembly text, through each rewrite, validation, and the compiler.

#![no_main]

use lockstep_diagnostics::SourceMap;
use lockstep_driver::build;
use lockstep_fuzz::render;
use lockstep_wat::{Failure, Input, Options, Rewrite, check, rewrite};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(bytes));

fn run(bytes: &[u8]) {
    let (mut sources, options) = (SourceMap::default(), Options::default());
    let Ok(input @ Input::Text { file, .. }) = Input::new("fuzz.wat", bytes.to_vec(), &mut sources)
    else {
        return;
    };
    for how in [Rewrite::Fold, Rewrite::Unfold, Rewrite::Format] {
        match rewrite(file, &sources, how, &options, &mut std::io::sink()) {
            Ok(warnings) => render(&warnings, &sources),
            Err(Failure::Rejected(error)) => render(&[error], &sources),
            Err(Failure::Output(error)) => panic!("{error}"),
        }
    }
    if let Err(errors) = check(&input, &sources, &options) {
        return render(&errors, &sources);
    }
    let attempt = build(&[file], &lockstep_driver::Options::default(), &mut sources);
    assert!(attempt.diagnostics.iter().all(|it| it.code != "internal"));
    render(&attempt.diagnostics, &sources);
}
