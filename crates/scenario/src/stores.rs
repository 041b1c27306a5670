//! Fills a new cluster's stores with what the scenario says of them.

use sandtable_cluster::acl::Enforcement;
use sandtable_cluster::{Cluster, Outside};

use crate::boot::Agents;
use crate::layout::Stores;
use crate::setup::Setup;
use crate::steps::Action;
use crate::{Code, Finding, Severity};

/// Returns the errors.
pub(crate) fn fill(cluster: &mut Cluster, setup: &Setup, agents: &Agents) -> Vec<Finding> {
    let stores = &setup.layout.stores;
    let writes_variable = |action: &Action| {
        matches!(action, Action::Nomad(words) if words.starts_with(&["var".into(), "put".into()]))
            || matches!(action, Action::Nomad(words) if words.starts_with(&["var".into(), "purge".into()]))
    };
    if stores.has_no_other_variables || setup.steps.iter().any(|line| writes_variable(&line.action)) {
        cluster.describe_variables();
    }
    cluster.describe_outside(stores.outside.clone());
    if agents.clients.iter().chain([&agents.server]).any(|agent| agent.config.acl_enabled()) {
        cluster.enforce_acls(Enforcement::On);
    } else if agents.server.config.has_server() {
        cluster.enforce_acls(Enforcement::Off);
    }
    let mut errors = Vec::new();
    for variable in &stores.variables {
        if let Err(refusal) = cluster.declare_variable(&variable.namespace, &variable.path, variable.items.clone()) {
            let title = format!("{} cannot make a variable: {refusal}", setup.cluster_name());
            errors.push(Finding::new(Severity::Error, Code::Unreadable, title).at(Some(variable.place.clone())));
        }
    }
    errors
}

/// Goes from one scenario's stores to another's. A store of which the new one says nothing stays as it is.
pub(crate) fn change(cluster: &mut Cluster, old: &Stores, new: &Stores) {
    let Outside { consul, vault } = cluster.outside().clone();
    let outside = Outside { consul: new.outside.consul.clone().or(consul), vault: new.outside.vault.clone().or(vault) };
    cluster.describe_outside(outside);
    if new.has_no_other_variables || !new.variables.is_empty() {
        cluster.describe_variables();
        for gone in old.variables.iter().filter(|it| new.variable(&it.namespace, &it.path).is_none()) {
            cluster.delete_variable(&gone.namespace, &gone.path);
        }
    }
    for variable in &new.variables {
        if old.variable(&variable.namespace, &variable.path).is_none_or(|known| known.items != variable.items) {
            // One that is refused stays missing, and a task that reads it then says so.
            let _ = cluster.declare_variable(&variable.namespace, &variable.path, variable.items.clone());
        }
    }
}
