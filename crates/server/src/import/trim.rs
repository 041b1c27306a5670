//! What is left out of imported objects: credentials always, and what may be secret unless it is asked for.

use serde_json::Value;

fn remove(object: &mut Value, keys: &str) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| !keys.split_whitespace().any(|unwanted| unwanted == key));
    }
}

pub(super) fn node(node: &mut Value) {
    remove(node, "SecretID IdentitySigningKeyID Events HTTPAddr");
}

/// A namespace or a node pool.
pub(super) fn scope(scope: &mut Value, keeps_secrets: bool) {
    if !keeps_secrets {
        remove(scope, "Meta Description Hash");
    }
}

pub(super) fn job(job: &mut Value, keeps_secrets: bool, salt: &str) {
    remove(job, "NomadTokenID VaultToken ConsulToken");
    if !keeps_secrets {
        remove(job, "Payload");
        sandtable_cluster::conceal(job, salt);
    }
}

/// A driver's message can quote a command line or a template.
pub(super) fn alloc(alloc: &mut Value, keeps_secrets: bool) {
    const OF_EVENT: [&str; 8] =
        ["Type", "Time", "ExitCode", "Signal", "StartDelay", "KillTimeout", "FailedSibling", "TaskSignal"];
    remove(alloc, "Job Resources TaskResources SharedResources Metrics NetworkStatus SignedIdentities SigningKeyID");
    let tasks =
        alloc.get_mut("TaskStates").and_then(Value::as_object_mut).into_iter().flat_map(|tasks| tasks.values_mut());
    for task in tasks {
        remove(task, "TaskHandle");
        let events = task.get_mut("Events").and_then(Value::as_array_mut).into_iter().flatten();
        for event in events.filter_map(Value::as_object_mut) {
            let is_wanted = |key: &str| OF_EVENT.contains(&key) || keeps_secrets && key == "DisplayMessage";
            event.retain(|key, value| is_wanted(key) && *value != 0 && *value != "");
        }
    }
}

pub(super) fn volume(volume: &mut Value, keeps_secrets: bool) {
    remove(volume, "Secrets Allocations ReadAllocs WriteAllocs ReadClaims WriteClaims PastClaims");
    if !keeps_secrets {
        remove(volume, "Parameters Context MountOptions");
    }
}
