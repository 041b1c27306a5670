//! Fills a new cluster's stores with what the scenario says of them.

use sandtable_cluster::Cluster;
use sandtable_cluster::acl::Enforcement;

use crate::boot::Agents;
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
