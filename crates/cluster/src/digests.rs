//! Digests in place of the parts of a job that may hold secrets.
//!
//! An imported job has them. When the same job is submitted again, each value whose digest it had becomes that digest
//! again, so that what is unchanged compares as unchanged.

use std::collections::BTreeSet;

use sandtable_model::job::{DIGEST_MARK, Job, holds_digest};
use sandtable_model::written;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Cluster;

/// Keys of a job's JSON, at any depth, under which all text is replaced.
const SECRET_KEYS: &str = "Env Meta CanaryMeta EmbeddedTmpl GetterSource GetterHeaders Header Body \
                           Command Args MountFlags";
/// Durations and numbers that say how a task of `mock_driver` behaves.
const MOCK_BEHAVIOUR: &str = "run_for exit_code exit_signal start_block_for start_error_recoverable kill_after";

/// Replaces what may be secret in a job's JSON. What is a digest already stays as it is.
pub fn conceal(job: &mut Value) {
    visit(job, &mut |key, value| *value = digest(key, value).into());
}

/// The digests that a job's JSON holds.
pub(crate) fn within(job: &mut Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    visit(job, &mut |_, value| found.extend(value.as_str().filter(|text| is_digest(text)).map(str::to_owned)));
    found
}

/// Nomad keeps the numbers of a driver's config as floats, and writes `80.0` where the jobspec had `80`.
fn unfloat(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(unfloat),
        Value::Object(fields) => fields.values_mut().for_each(unfloat),
        Value::Number(number) => {
            let float = number.as_f64().unwrap_or_default();
            *value = if float.fract() == 0.0 && float.abs() < 9e15 { (float as i64).into() } else { float.into() };
        }
        _ => {}
    }
}

/// Gives the numbers in a stored job's free-form blocks the form that a jobspec gives them.
pub(crate) fn restore_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_numbers),
        Value::Object(fields) => fields.values_mut().for_each(restore_numbers),
        _ if value.is_f64() => unfloat(value),
        _ => {}
    }
}

fn is_digest(text: &str) -> bool {
    text.len() == DIGEST_MARK.len() + 32 && holds_digest(text)
}

fn digest(key: &str, value: &Value) -> String {
    if let Some(text) = value.as_str().filter(|text| is_digest(text)) {
        return text.to_owned();
    }
    let mut value = value.clone();
    unfloat(&mut value);
    value.sort_all_objects();
    let hash = Sha256::digest(format!("{key}={value}"));
    format!("{DIGEST_MARK}{:032x}", hash[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte)))
}

/// Calls `act` with each value that may be secret, and its key.
fn visit(block: &mut Value, act: &mut dyn FnMut(&str, &mut Value)) {
    let is_mock = block.get("Driver").is_some_and(|driver| driver == "mock_driver");
    let lists = |words: &str, key: &str| words.split_whitespace().any(|word| word == key);
    match block {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, act)),
        Value::Object(fields) => {
            for (key, value) in fields {
                match value {
                    Value::Object(config) if key == "Config" => {
                        let secret = config.iter_mut().filter(|(key, _)| !(is_mock && lists(MOCK_BEHAVIOUR, key)));
                        for (key, value) in secret {
                            act(key, value);
                        }
                    }
                    // A checksum is validated, and gives nothing away.
                    Value::Object(options) if key == "GetterOptions" => {
                        let secret = options.iter_mut().filter(|(key, _)| *key != "checksum");
                        for (key, value) in secret {
                            visit_texts(key, value, act);
                        }
                    }
                    _ if lists(SECRET_KEYS, key) => visit_texts(key, value, act),
                    _ => visit(value, act),
                }
            }
        }
        _ => {}
    }
}

fn visit_texts(key: &str, value: &mut Value, act: &mut dyn FnMut(&str, &mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit_texts(key, item, act)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| visit_texts(key, value, act)),
        Value::String(text) if !text.is_empty() => act(key, value),
        _ => {}
    }
}

impl Cluster {
    /// The job with the digests that its imported namesake had, if it had any.
    pub(crate) fn with_known_digests(&self, job: &Job) -> Option<written::Job> {
        let known = self.digests.get(&self.state.job_id(&job.namespace, &job.id)?)?;
        let mut json = serde_json::to_value(job).ok()?;
        visit(&mut json, &mut |key, value| {
            if let Some(digest) = known.get(&digest(key, value)) {
                *value = digest.as_str().into();
            }
        });
        written::Job::from_json(&json).ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn concealed(mut task: Value) -> Value {
        conceal(&mut task);
        task
    }

    #[test]
    fn a_value_has_one_digest_however_nomad_writes_its_numbers() {
        let written = concealed(json!({ "Config": { "limits": [80, i64::MAX] } }));
        assert_eq!(concealed(json!({ "Config": { "limits": [80.0, i64::MAX as f64] } })), written);
        assert_ne!(concealed(json!({ "Config": { "limits": [81, i64::MAX] } })), written);
        assert_eq!(concealed(written.clone()), written);
    }

    #[test]
    fn only_what_the_simulation_needs_stays_readable() {
        let task = concealed(json!({
            "Driver": "mock_driver",
            "Config": { "run_for": "1h", "stdout_string": "hunter2" },
            "Env": { "checksum": "md5:hunter2", "run_for": "hunter2" },
            "Artifacts": [{ "GetterSource": "hunter2", "GetterOptions": { "checksum": "md5:00", "key": "hunter2" } }],
            "Services": [{ "Checks": [{ "Header": { "Authorization": ["hunter2"] } }] }],
        }));
        assert!(!task.to_string().contains("hunter2"), "{task}");
        assert!(task["Config"]["run_for"] == "1h" && task["Artifacts"][0]["GetterOptions"]["checksum"] == "md5:00");
    }
}
