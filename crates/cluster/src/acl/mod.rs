//! ACL policies, and what they let a task read. Tokens and roles matter only to callers, so the server keeps those.

mod rights;
mod rules;

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::Uuid;
use sandtable_model::job::Job;
use serde_json::Value;

pub use self::rights::Rights;
pub use self::rules::{Area, Level, Rules};
use crate::{Cluster, Refusal};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Enforcement {
    On,
    Off,
    /// No server's config says.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Access {
    pub enforcement: Enforcement,
    pub policies: BTreeMap<String, Policy>,
    pub bootstrap: Option<Bootstrap>,
}

#[derive(Clone, Debug)]
pub struct Bootstrap {
    pub index: u64,
    /// Only one that the operator chose. No seed may foretell a secret.
    pub secret: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub name: String,
    pub description: String,
    pub text: String,
    pub rules: Arc<Rules>,
    /// The workloads that it is attached to, as the API has them.
    pub job_acl: Value,
    pub indexes: Indexes,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Indexes {
    pub create: u64,
    pub modify: u64,
}

impl Indexes {
    pub fn after(old: Option<Indexes>, index: u64) -> Indexes {
        Indexes { create: old.map_or(index, |old| old.create), modify: index }
    }
}

/// What is wrong with the name and the description of a policy or a role.
pub fn name_errors(name: &str, description: &str) -> Vec<String> {
    let is_valid = (1..=128).contains(&name.len()) && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    let long = (description.len() > 256).then(|| "description longer than 256".to_owned());
    (!is_valid).then(|| format!("invalid name '{name}'")).into_iter().chain(long).collect()
}

impl Access {
    /// Whether the task's workload identity may `read` or `list` a variable, were ACLs on.
    pub fn lets(&self, (job, group, task): (&Job, &str, &str), namespace: &str, path: &str, capability: &str) -> bool {
        let id = if job.parent_id.is_empty() { &job.id } else { &job.parent_id };
        let own = format!("nomad/jobs/{id}/{group}/{task}");
        let ends =
            ["nomad/jobs".len(), own.len() - group.len() - task.len() - 2, own.len() - task.len() - 1, own.len()];
        if namespace == job.namespace && ends.iter().any(|&end| own[..end] == *path) {
            return true;
        }
        let is_attached = |policy: &&Policy| {
            let fits =
                |key: &str, name: &str| policy.job_acl[key].as_str().is_none_or(|it| it.is_empty() || it == name);
            policy.job_acl["Namespace"] == *job.namespace
                && fits("JobID", id)
                && fits("Group", group)
                && fits("Task", task)
        };
        let attached = self.policies.values().filter(is_attached).map(|policy| policy.rules.clone());
        Rights::Of(attached.collect()).on_variable(namespace, path, capability)
    }
}

impl Cluster {
    pub fn access(&self) -> &Access {
        &self.stores.access
    }

    pub fn enforce_acls(&mut self, enforcement: Enforcement) {
        Arc::make_mut(&mut self.stores.access).enforcement = enforcement;
    }

    /// Refuses where a server's config leaves ACLs off.
    pub fn require_acls(&self) -> Result<(), Refusal> {
        match self.access().enforcement {
            Enforcement::Off => Err(Refusal::bad_request("ACL support disabled")),
            Enforcement::On | Enforcement::Unknown => Ok(()),
        }
    }

    /// `secret` is empty unless the operator chooses it.
    pub fn bootstrap_acls(&mut self, secret: &str) -> Result<(), Refusal> {
        self.require_acls()?;
        if let Some(Bootstrap { index, .. }) = self.access().bootstrap {
            return Err(Refusal::bad_request(format!("ACL bootstrap already done (reset index: {index})")));
        }
        if !secret.is_empty() && Uuid::parse(secret).is_none() {
            return Err(Refusal::bad_request("invalid acl token"));
        }
        let (index, secret) = (self.reserve_index(), if secret.is_empty() { None } else { Some(secret.to_owned()) });
        Arc::make_mut(&mut self.stores.access).bootstrap = Some(Bootstrap { index, secret });
        Ok(())
    }

    pub fn put_policy(&mut self, name: &str, description: &str, text: &str, job_acl: Value) -> Result<Policy, Refusal> {
        self.require_acls()?;
        let (rules, mut errors) = (Rules::parse(text), name_errors(name, description));
        errors.extend(rules.as_ref().err().map(|cause| format!("failed to parse rules: {cause}")));
        let is_set = |key: &str| job_acl[key].as_str().is_some_and(|it| !it.is_empty());
        let needs = [("JobID", "Namespace", "namespace", "job ID"), ("Group", "JobID", "job ID", "group")];
        for (key, needed, outer, inner) in needs.into_iter().chain([("Task", "Group", "group", "task")]) {
            if is_set(key) && !is_set(needed) {
                errors.push(format!("{outer} must be set to set {inner}"));
            }
        }
        Refusal::unless_empty(errors)
            .map_err(|list| Refusal::bad_request(format!("policy 0 invalid: {list}", list = list.message)))?;
        let indexes = Indexes::after(self.access().policies.get(name).map(|old| old.indexes), self.reserve_index());
        let (description, text, rules) = (description.to_owned(), text.to_owned(), Arc::new(rules.unwrap_or_default()));
        let policy = Policy { name: name.to_owned(), description, text, rules, job_acl, indexes };
        Arc::make_mut(&mut self.stores.access).policies.insert(name.to_owned(), policy.clone());
        self.stir_variable_readers(|_, _| true);
        Ok(policy)
    }

    pub fn delete_policy(&mut self, name: &str) -> Option<Policy> {
        let policy = Arc::make_mut(&mut self.stores.access).policies.remove(name);
        self.stir_variable_readers(|_, _| true);
        policy
    }
}
