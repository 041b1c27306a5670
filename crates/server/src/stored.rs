//! What a server stores that plays no part in the simulation.

use std::sync::Arc;

use sandtable_model::SimTime;
use sandtable_model::job::{Job, Meta};
use serde::Serialize;
use serde_json::Value;

/// The text from which a version of a job came.
pub(crate) struct Submission {
    pub job: Arc<Job>,
    pub fields: Value,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Variable {
    pub namespace: String,
    pub path: String,
    pub create_index: u64,
    pub modify_index: u64,
    pub create_time: SimTime,
    pub modify_time: SimTime,
    #[serde(skip)]
    pub items: Meta,
}
