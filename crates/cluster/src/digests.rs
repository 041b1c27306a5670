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

/// Keys of a job's JSON, at any depth, whose text stays readable: names, labels, addresses and choices among a few
/// words. The text of any other key, known or not, becomes a digest.
const READABLE: &str = "\
    AccessMode Address AddressMode Advertise Affinity AttachmentMode Attribute Audience CAFile CIDR CanaryTags \
    CertFile CertResource ChangeMode ChangeSignal CipherSuites Cluster ClusterName ConsulNamespace Datacenter \
    Datacenters DelayFunction DestPath Destination DestinationName DestinationNamespace DestinationPartition \
    DestinationPeer DestinationType Device Devices Driver End EnvoyDNSDiscoveryType ExcludeInboundPorts \
    ExcludeOutboundCIDRs ExcludeUIDs FSType File Filepath GetterMode HealthCheck Hook HostNetwork Hostname Hosts ID \
    IP InitialStatus KeyFile KillSignal Kind LTarget Label LeftDelim ListenerPort LocalBindAddress \
    LocalBindSocketMode LocalBindSocketPath LocalServiceAddress MetaOptional MetaRequired Method Mode MountDir Name \
    Namespace NodePool OnFailure OnUpdate Operand Options ParentID Partition Payload Perms Policies Port PortLabel \
    PropagationMode Protocol Provider RTarget Reconcile Region RelativeDest Remove RightDelim Role SELinuxLabel SNI \
    Searches Servers ServiceName Source SourcePath Spec SpecType Specs StagePublishBaseDir Start Status \
    TLSMaxVersion TLSMinVersion TaggedAddresses Tags Target TaskName TimeZone Timezone Type UID User Value \
    VaultNamespace Volume";
/// Maps whose keys are the user's, and so say nothing of what they hold.
const FREE_FORM: &str = "Env Meta CanaryMeta GetterHeaders Header Add Set Args Policy";
/// Maps of blocks by the user's names for them.
const LABELLED: &str = "Volumes EnvoyGatewayBindAddresses";
/// Durations and numbers that say how a task of `mock_driver` behaves.
const MOCK_BEHAVIOUR: &str = "run_for exit_code exit_signal start_block_for start_error_recoverable kill_after";

/// Replaces what may be secret in a job's JSON. What is a digest already stays as it is. `salt` is hexadecimal digits.
pub fn conceal(job: &mut Value, salt: &str) {
    visit(job, &mut |key, value| *value = digest(salt, key, value).into());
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

/// The salt of a text that is a digest: the mark, the hash, and then the salt, which may be empty.
fn salt_of(text: &str) -> Option<&str> {
    let salt = text.trim_start_matches('/').strip_prefix(DIGEST_MARK)?.get(32..)?;
    (holds_digest(text) && salt.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(salt)
}

fn is_digest(text: &str) -> bool {
    salt_of(text).is_some()
}

fn digest(salt: &str, key: &str, value: &Value) -> String {
    if let Some(text) = value.as_str().filter(|text| is_digest(text)) {
        return text.to_owned();
    }
    // Admission exposes a check only if its path is absolute.
    let root = if key == "Path" && value.as_str().is_some_and(|path| path.starts_with('/')) { "/" } else { "" };
    let mut value = value.clone();
    unfloat(&mut value);
    value.sort_all_objects();
    let hash = Sha256::digest(format!("{salt}{key}={value}"));
    let hash = hash[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
    format!("{root}{DIGEST_MARK}{hash:032x}{salt}")
}

fn lists(words: &str, key: &str) -> bool {
    words.split_whitespace().any(|word| word == key)
}

/// Calls `act` with each value of a block that may be secret, and its key.
fn visit(block: &mut Value, act: &mut dyn FnMut(&str, &mut Value)) {
    let is_mock = block.get("Driver").is_some_and(|driver| driver == "mock_driver");
    for (key, value) in block.as_object_mut().into_iter().flatten() {
        match value {
            Value::Object(config) if key == "Config" => {
                for (key, value) in config.iter_mut().filter(|(key, _)| !(is_mock && lists(MOCK_BEHAVIOUR, key))) {
                    act(key, value);
                }
            }
            // A checksum is validated, and gives nothing away.
            Value::Object(options) if key == "GetterOptions" => {
                for (key, value) in options.iter_mut().filter(|(key, _)| *key != "checksum") {
                    visit_texts(key, value, act);
                }
            }
            Value::Object(_) if key == "TaggedAddresses" || key == "Target" => {}
            Value::Object(blocks) if lists(LABELLED, key) => blocks.values_mut().for_each(|block| visit(block, act)),
            _ if lists(FREE_FORM, key) => visit_texts(key, value, act),
            Value::Object(_) => visit(value, act),
            Value::Array(items) if items.iter().all(Value::is_object) => {
                items.iter_mut().for_each(|block| visit(block, act));
            }
            Value::String(_) | Value::Array(_) if !lists(READABLE, key) => visit_texts(key, value, act),
            _ => {}
        }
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
        let salts: BTreeSet<&str> = known.iter().filter_map(|digest| salt_of(digest)).collect();
        visit(&mut json, &mut |key, value| {
            if let Some(digest) = salts.iter().find_map(|salt| known.get(&digest(salt, key, value))) {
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
        conceal(&mut task, "5a17");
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
    fn another_salt_gives_another_hash() {
        let hash = |salt| digest(salt, "key", &json!("text"))[..DIGEST_MARK.len() + 32].to_owned();
        assert_ne!(hash("01"), hash("02"));
    }

    #[test]
    fn only_what_the_simulation_needs_stays_readable() {
        let task = concealed(json!({
            "Driver": "mock_driver",
            "Config": { "run_for": "1h", "stdout_string": "hunter2" },
            "Env": { "checksum": "md5:hunter2", "run_for": "hunter2" },
            "Artifacts": [{ "GetterSource": "hunter2", "GetterOptions": { "checksum": "md5:00", "key": "hunter2" } }],
            "Services": [{ "Checks": [{ "Header": { "Name": ["hunter2"] }, "Path": "/?t=hunter2", "Notes": "hunter2" }] }],
            "Scaling": { "Policy": { "target": [{ "Name": "hunter2" }] } },
            "DispatchIdempotencyToken": "hunter2",
            "OfALaterRelease": { "Key": ["hunter2"] },
        }));
        assert!(!task.to_string().contains("hunter2"), "{task}");
        assert!(task["Config"]["run_for"] == "1h" && task["Artifacts"][0]["GetterOptions"]["checksum"] == "md5:00");
    }
}
