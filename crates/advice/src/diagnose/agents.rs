//! Agents that do not start, and mistakes in their configs that Nomad passes over.

use std::collections::BTreeSet;

use sandtable_fingerprint::{AgentConfig, StartupError};
use sandtable_model::Dur;
use sandtable_scenario::layout::Machine;
use sandtable_scenario::words::list;
use sandtable_scenario::{Code, Finding, Place, Run, Severity};

use crate::ideas;
use crate::problem::Problem;

pub(super) fn startup(run: &Run) -> Vec<Problem> {
    let server = &run.agents.server;
    let mut problems = Vec::from_iter(server.error.as_ref().map(|error| {
        let finding = Finding::new(Severity::Error, Code::AgentFailed, "the servers do not start with this config");
        let finding =
            finding.detail("The run went on with the default for that setting.").nomad_says(&error.to_string());
        Problem::new("server", finding.at(setting(&server.config, &error.setting())))
    }));
    for (machine, agent) in run.setup.layout.machines.iter().zip(&run.agents.clients) {
        let Some(error) = &agent.error else { continue };
        if machine.started || run.was_started(machine) {
            problems.push(client(machine, &agent.config, error));
        }
    }
    problems
}

fn setting(config: &AgentConfig, path: &str) -> Option<Place> {
    config.place(path).map(|place| Place::line(&place.file, place.line))
}

fn client(machine: &Machine, config: &AgentConfig, error: &StartupError) -> Problem {
    let who = format!("the agent on {}", list(machine.names(), 3));
    let finding = match error {
        StartupError::MetadataDeadline { provider, latency } => {
            let latency = Dur(latency.as_nanos().try_into().unwrap_or(i64::MAX));
            let title = format!("{who} exits at startup: the cloud's metadata service is too slow");
            let passes =
                if provider.name() == "aws" { "" } else { " OpenStack answers as AWS does, so it runs here too." };
            let innocent = "host_network is not the cause: editing the config only brought the restart about.";
            Finding::new(Severity::Error, Code::MetadataTimeout, title)
                .detail(format!("env_aws has 2s for 13 requests or more, and each takes {latency}.{passes}"))
                .details((!config.client().host_networks.is_empty()).then(|| innocent.to_owned()))
                .detail("The workaround is options { \"fingerprint.denylist\" = \"env_aws\" } in the client block.")
        }
        _ => {
            let cause = error.cause();
            let help =
                "A machine has lo, eth0, and what its interface blocks or its ip_addr file give it in cluster.hcl.";
            Finding::new(Severity::Error, Code::AgentFailed, format!("{who} does not start: {cause}"))
                .details(error.setting().contains("interface").then(|| help.to_owned()))
        }
    };
    let finding =
        finding.nomad_says(&error.to_string()).at(Some(machine.place.clone())).at(setting(config, &error.setting()));
    let mut problem = Problem::new(format!("machine {}", machine.name), finding);
    if matches!(error, StartupError::MetadataDeadline { .. }) {
        problem.ends_with_workaround = true;
        problem.ideas = ideas::for_metadata_deadline(machine, config);
    }
    problem
}

pub(super) fn warnings(run: &Run) -> Vec<Problem> {
    let agents = [&run.agents.server].into_iter().chain(&run.agents.clients);
    let mut seen = BTreeSet::new();
    let warnings =
        agents.flat_map(|agent| agent.config.warnings()).filter(|it| seen.insert((&it.file, it.line(), &it.message)));
    warnings.map(|it| Problem::new(&it.file, Finding::from_diagnostic(Code::FileWarning, it))).collect()
}
