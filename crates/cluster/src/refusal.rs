//! Why a request is refused, and why time stops passing.

use std::sync::Arc;

use sandtable_admission::Rejection;

/// A request that Nomad would refuse, with its HTTP status and its words.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub cause: RefusalCause,
}

/// The refusals that callers tell apart.
#[derive(Clone, Debug)]
pub enum RefusalCause {
    /// Each problem, and where in the job it lies.
    InvalidJob(Arc<Rejection>),
    /// The job's modify index is not the one that the request expects.
    IndexConflict,
    /// Nomad would accept it, but it is past one of the simulator's own limits.
    Limit,
    Other,
}

impl Refusal {
    pub fn bad_request(message: impl Into<String>) -> Refusal {
        Refusal { status: 400, message: message.into(), cause: RefusalCause::Other }
    }

    pub(crate) fn past_limit(message: String) -> Refusal {
        Refusal { cause: RefusalCause::Limit, ..Refusal::bad_request(message) }
    }

    pub fn not_found(message: impl Into<String>) -> Refusal {
        Refusal { status: 404, ..Refusal::bad_request(message) }
    }

    /// Refuses with Nomad's list of errors, if there are any.
    pub(crate) fn unless_empty(errors: Vec<String>) -> Result<(), Refusal> {
        let noun = if errors.len() == 1 { "error" } else { "errors" };
        let text = format!("{} {noun} occurred:\n\t* {}\n\n", errors.len(), errors.join("\n\t* "));
        if errors.is_empty() { Ok(()) } else { Err(Refusal::failed(text)) }
    }

    /// Nomad answers many of its users' mistakes with a 500.
    pub fn failed(message: impl Into<String>) -> Refusal {
        Refusal { status: 500, ..Refusal::bad_request(message) }
    }
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Refusal {
        Refusal { status: 500, message: rejection.to_string(), cause: RefusalCause::InvalidJob(Arc::new(rejection)) }
    }
}

/// Why the clock stopped short.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error("the clock reached its horizon")]
    Horizon,
    #[error("this step passed the limit of {limit} simulated events")]
    Budget { limit: u64 },
    #[error("{0}")]
    Limit(String),
}
