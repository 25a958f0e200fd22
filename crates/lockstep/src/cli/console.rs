//! Standard output and standard error.

use std::io::{self, ErrorKind, Stdout, Write};
use std::time::Duration;

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use lockstep::{Diagnostic, DiagnosticFormat, Error};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    /// With the line of source
    #[default]
    Human,
    /// One JSON object a line
    Json,
    /// As `file:line:column: message`
    Gnu,
}

/// The command has failed, and has said why.
pub struct Failed;

pub struct Console {
    pub format: MessageFormat,
}

impl Console {
    /// It draws only on a terminal.
    pub fn progress(&self, template: &str) -> ProgressBar {
        if self.format != MessageFormat::Human {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::new(1).with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }

    pub fn report(&self, diagnostic: &Diagnostic) {
        to_standard_error(&diagnostic.render(match self.format {
            MessageFormat::Human => DiagnosticFormat::Coloured,
            MessageFormat::Json => DiagnosticFormat::Json,
            MessageFormat::Gnu => DiagnosticFormat::Gnu,
        }));
    }

    pub fn report_all(&self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            self.report(diagnostic);
        }
    }

    pub fn fail(&self, error: Diagnostic) -> Failed {
        self.report(&error);
        Failed
    }

    /// Gives what a tool has made, or reports why it has failed.
    pub fn accept<T>(&self, result: Result<T, Error>) -> Result<T, Failed> {
        result.map_err(|error| {
            self.report_all(error.diagnostics());
            Failed
        })
    }

    /// A line for people, beside the results.
    pub fn remark(&self, text: &str) {
        if self.format == MessageFormat::Human {
            to_standard_error(text);
        }
    }

    pub fn print(&self, output: impl AsRef<[u8]>) -> Result<(), Failed> {
        let mut out = Results::default();
        let printed = out.write_all(output.as_ref()).and_then(|()| out.flush());
        printed.map_err(|error| self.cannot_print(&error))
    }

    /// Takes the outcome of writing what a run has left in its buffer when it ended.
    pub fn flushed(&self, outcome: io::Result<()>) -> Result<(), Failed> {
        if is_closed_pipe(&outcome) {
            return Ok(());
        }
        outcome.map_err(|error| self.cannot_print(&error))
    }

    pub fn cannot_print(&self, error: &io::Error) -> Failed {
        self.fail(Diagnostic::error("io", format!("cannot write the output: {error}")))
    }

    /// A run stops when its output cannot be written, even to a closed pipe, since it may never
    /// end. What it would have done is then unknown, so it has not succeeded.
    pub fn cut_short(&self, error: &io::Error) -> Failed {
        let message = format!("the run is cut short, since its output cannot be written: {error}");
        self.fail(Diagnostic::error("io", message))
    }
}

/// Standard output, for work that comes to an end. A reader that has gone, as `head` does, has all
/// that it wants. The rest is dropped and the work goes on, so that the exit status is true.
#[derive(Default)]
pub struct Results {
    is_closed: bool,
}

impl Results {
    fn attempt(&mut self, action: impl FnOnce(&mut Stdout) -> io::Result<()>) -> io::Result<()> {
        if self.is_closed {
            return Ok(());
        }
        let outcome = action(&mut io::stdout());
        self.is_closed = is_closed_pipe(&outcome);
        if self.is_closed { Ok(()) } else { outcome }
    }
}

impl Write for Results {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Stdout::flush)
    }
}

fn is_closed_pipe(outcome: &io::Result<()>) -> bool {
    outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// Colours are dropped unless a terminal wants them. A failure here has nowhere to be reported.
fn to_standard_error(line: &str) {
    _ = writeln!(anstream::stderr(), "{line}");
}
