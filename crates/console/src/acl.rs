//! `nomad acl`, as far as it decides what a task may read. The console itself acts with a management token.

use sandtable_cluster::acl::Policy;
use serde_json::{Value, json};

use crate::call::{Call, Done, OrRefused};
use crate::{Command, text};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new("acl bootstrap", "[FILE]", "", bootstrap, "Bootstrap the ACL system"),
    Command::new("acl policy apply", "NAME FILE", "description= job= group= task=", apply, "Create or update a policy"),
    Command::new("acl policy list", "", "", list, "List policies"),
    Command::new("acl policy info", "NAME", "", info, "Show a policy"),
    Command::new("acl policy delete", "NAME", "", delete, "Delete a policy"),
];

fn bootstrap(call: &mut Call) -> Done {
    let secret = match call.operand(0) {
        Some(file) => call.read(file)?.1.trim(),
        None => "",
    };
    call.cluster.bootstrap_acls(secret).or_refused("Error bootstrapping")?;
    let shown = if secret.is_empty() { "<none: the console needs no token>" } else { secret };
    let rows = [("Secret ID", shown), ("Name", "Bootstrap Token"), ("Type", "management"), ("Global", "true")];
    call.finish(text::pairs(rows.map(|(name, value)| vec![name.to_owned(), value.to_owned()])))
}

fn apply(call: &mut Call) -> Done {
    let (name, (_, rules)) = (call.subject(), call.read(call.operand(1).unwrap_or_default())?);
    let flags = call.flags;
    let flag = |name: &str| flags.value(name).unwrap_or_default();
    for (inner, outer) in [("job", "namespace"), ("group", "job"), ("task", "group")] {
        if !flag(inner).is_empty() && flag(outer).is_empty() {
            return Err(format!("-{outer} is required if -{inner} is set").into());
        }
    }
    let job_acl = match flag("namespace") {
        "" => Value::Null,
        namespace => {
            json!({ "Namespace": namespace, "JobID": flag("job"), "Group": flag("group"), "Task": flag("task") })
        }
    };
    call.cluster.put_policy(name, flag("description"), rules, job_acl).or_refused("Error writing ACL policy")?;
    call.finish(format!("Successfully wrote {name:?} ACL policy!"))
}

fn list(call: &mut Call) -> Done {
    call.cluster.require_acls().or_refused("Error listing ACL policies")?;
    let row = |policy: &Policy| vec![policy.name.clone(), policy.description.clone()];
    let rows = call.cluster.access().policies.values().map(row);
    call.finish(text::listing_or("Name|Description", rows, "No policies found"))
}

fn info(call: &mut Call) -> Done {
    let context = "Error fetching info on ACL policy";
    call.cluster.require_acls().or_refused(context)?;
    let policy = call.cluster.access().policies.get(call.subject()).cloned();
    let policy =
        policy.ok_or_else(|| sandtable_cluster::Refusal::not_found("ACL policy not found")).or_refused(context)?;
    call.say(text::pairs([vec!["Name".into(), policy.name], vec!["Description".into(), policy.description]]));
    if policy.job_acl.is_object() {
        let row = |key: &str| vec![key.to_owned(), policy.job_acl[key].as_str().unwrap_or_default().to_owned()];
        call.say(format!("\nAssociated Workload\n{}", text::pairs(["Namespace", "JobID", "Group", "Task"].map(row))));
    }
    call.finish(format!("\nRules\n\n{}", policy.text.trim_end()))
}

fn delete(call: &mut Call) -> Done {
    let name = call.subject();
    call.cluster.require_acls().or_refused("Error deleting ACL policy")?;
    call.cluster.delete_policy(name);
    call.finish(format!("Successfully deleted {name} policy!"))
}
