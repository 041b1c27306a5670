//! The job as written: what a jobspec or an API request says, before any default. It reads and writes the JSON that
//! `nomad job run -output` prints.

mod connect;
mod group;
mod job;
mod schema;
mod service;
mod task;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use crate::path::{Path, Step, Which};
pub use connect::*;
pub use group::*;
pub use job::*;
pub use schema::{Field, Form, Mismatch, Record, Shape, Written};
pub use service::*;
pub use task::*;

/// Unset and empty differ in the JSON, so both can be held.
pub type Texts = Option<Vec<String>>;
pub type TextMap = Option<crate::job::Meta>;

impl Job {
    /// Reads a job, bare or as the `Job` of a request.
    pub fn from_json(json: &serde_json::Value) -> Result<Job, Mismatch> {
        let wrapped = json.as_object().map(|object| schema::member::<Option<Job>>(object, "Job")).transpose()?;
        wrapped.flatten().map_or_else(|| Written::from_json(json), Ok)
    }
}

impl Serialize for Job {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Job {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Job, D::Error> {
        Job::from_json(&serde_json::Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
