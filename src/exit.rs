//! How the command ends.

use std::fmt::Display;
use std::process::ExitCode;

use tercet_method::text::one_line;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    /// Research was cut short or found nothing.
    Incomplete = 3,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// One message that gives the cause and the remedy.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
    hint: Option<String>,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string(), hint: None }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn with_hint(self, hint: String) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub fn report(self) -> Exit {
        let label = if matches!(self.exit, Exit::Failed | Exit::Usage) { "error: " } else { "" };
        crate::output::note(&format!("{label}{}", one_line(&self.message)));
        self.hint.inspect(|hint| crate::output::note(hint));
        self.exit
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(Exit::Failed, error)
    }
}
