//! What a server stores that plays no part in the simulation.

use std::sync::Arc;

use sandtable_model::job::Job;
use serde_json::Value;

/// The text from which a version of a job came.
pub(crate) struct Submission {
    pub job: Arc<Job>,
    pub fields: Value,
}
