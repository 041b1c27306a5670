//! Finds what a word names: an id or its prefix, an `@` reference, or a name wherever it is unambiguous.

use sandtable_model::alloc::Alloc;
use sandtable_model::job::Job;
use sandtable_model::{AllocId, ClaimId, DeploymentId, EvalId, JobId, NodeId, VolumeId};

use crate::call::{Call, Exit};

/// The one match, or else `none`, or a complaint that lists what `describe` says of each.
fn only<T: Copy>(matches: Vec<T>, kind: &str, none: String, describe: impl Fn(T) -> String) -> Result<T, Exit> {
    match matches[..] {
        [] => Err(none.into()),
        [found] => Ok(found),
        _ => {
            let listed: Vec<String> = matches.into_iter().take(20).map(describe).collect();
            Err(format!("Prefix matched multiple {kind}\n\n{}", listed.join("\n")).into())
        }
    }
}

/// The name in `@kind:NAME`, or the word itself.
fn bare<'w>(word: &'w str, kind: &str) -> &'w str {
    word.strip_prefix('@').and_then(|rest| rest.strip_prefix(kind)?.strip_prefix(':')).unwrap_or(word)
}

impl Call<'_> {
    pub fn job(&self, word: &str) -> Result<JobId, Exit> {
        self.job_where(word, "job(s)", |_| true)
    }

    /// A job among those that `suits`. `kind` names them in the complaint.
    pub fn job_where(&self, word: &str, kind: &str, suits: impl Fn(&Job) -> bool) -> Result<JobId, Exit> {
        let state = self.state();
        let namespaces = state.namespaces().keys().filter(|namespace| self.sees(namespace));
        let named = namespaces.clone().filter_map(|namespace| state.job_id(namespace, word));
        let mut ids: Vec<JobId> = named.filter(|&id| state.job(id).is_some_and(|job| suits(job))).collect();
        if ids.is_empty() {
            let matches = namespaces.flat_map(|namespace| state.jobs_by_prefix(namespace, word));
            ids.extend(matches.filter(|(_, job)| suits(job)).map(|(entry, _)| entry.id));
        }
        let describe = |id| format!("{}  {}", state.job_entry(id).name, state.job_entry(id).namespace);
        only(ids, "jobs", format!("No {kind} with prefix or ID {word:?} found"), describe)
    }

    pub fn node(&self, word: &str) -> Result<NodeId, Exit> {
        let (state, name) = (self.state(), bare(word, "node"));
        let of_machine =
            self.cluster.machine(name).and_then(|machine| machine.node_id).filter(|&id| !state.node(id).is_gone);
        let mut matches: Vec<NodeId> = of_machine.into_iter().collect();
        if matches.is_empty() {
            matches.extend(state.nodes().filter(|entry| entry.node.name == name).map(|entry| entry.id));
        }
        if matches.is_empty() {
            matches.extend(state.nodes_by_uuid(word).map(|entry| entry.id));
        }
        let describe = |id| format!("{}  {}", state.node(id).node.id, state.node(id).node.name);
        only(matches, "nodes", format!("No node(s) with prefix {word:?} found"), describe)
    }

    /// A name such as `web.app[0]` stands for the newest allocation that has it.
    pub fn alloc(&self, word: &str) -> Result<AllocId, Exit> {
        let (state, name) = (self.state(), bare(word, "alloc"));
        let newest = Alloc::index_in(name).and_then(|index| {
            let mut named = state.allocs().iter().rev().filter(|alloc| alloc.index == index && alloc.name() == name);
            named.clone().find(|alloc| self.sees(&alloc.job.namespace)).or_else(|| named.next())
        });
        let matches = newest.map_or_else(|| state.find(state.allocs(), word), |alloc| vec![alloc]);
        let describe = |id| format!("{}  {}", state.uuid(id), state.allocs()[id].name());
        only(
            matches.iter().map(|alloc| alloc.id).collect(),
            "allocations",
            format!("No allocation(s) with prefix or id {word:?} found"),
            describe,
        )
    }

    pub fn eval(&self, word: &str) -> Result<EvalId, Exit> {
        let state = self.state();
        let newest = self.exact_job(bare(word, "eval")).and_then(|job| state.job_entry(job).evals.last());
        let matches =
            newest.map_or_else(|| state.find(state.evals(), word).iter().map(|eval| eval.id).collect(), |&id| vec![id]);
        only(matches, "evaluations", format!("No evaluation(s) with prefix or id {word:?} found"), |id| {
            state.uuid(id).to_string()
        })
    }

    /// A job's name stands for its newest deployment.
    pub fn deployment(&self, word: &str) -> Result<DeploymentId, Exit> {
        let state = self.state();
        let newest = self.exact_job(bare(word, "deployment")).and_then(|job| state.latest_deployment(job));
        let matches = newest.map_or_else(
            || state.find(state.deployments(), word).iter().map(|one| one.id).collect(),
            |one| vec![one.id],
        );
        let none = format!("Error retrieving deployment: Deployment ID {word:?} matched no deployments");
        only(matches, "deployments", none, |id| state.uuid(id).to_string())
    }

    /// In the command's namespace, or else the newest in any.
    fn exact_job(&self, name: &str) -> Option<JobId> {
        let state = self.state();
        let anywhere = || state.namespaces().keys().filter_map(|namespace| state.job_id(namespace, name)).max();
        state.job_id(self.namespace(), name).or_else(anywhere)
    }

    /// Whether `NAME` or `NAME:MACHINE` names the volume with this name on this node.
    fn names_volume(&self, word: &str, name: &str, node: NodeId) -> bool {
        word == name || word.rsplit_once(':') == Some((name, &self.cluster.machine_of(node).name))
    }

    pub fn host_volume(&self, word: &str) -> Result<VolumeId, Exit> {
        let (state, name) = (self.state(), bare(word, "volume"));
        let mut matches: Vec<_> = state
            .host_volumes()
            .iter()
            .filter(|volume| self.names_volume(name, &volume.spec.name, volume.node))
            .collect();
        if matches.is_empty() {
            matches = state.find(state.host_volumes(), word);
        }
        let describe = |id| format!("{}  {}", state.uuid(id), state.node(state.host_volumes()[id].node).node.name);
        only(
            matches.iter().map(|volume| volume.id).collect(),
            "volumes",
            format!("No volumes with prefix or ID {word:?} found"),
            describe,
        )
    }

    pub fn claim(&self, word: &str) -> Result<ClaimId, Exit> {
        let (state, name) = (self.state(), bare(word, "claim"));
        let mut matches: Vec<_> =
            state.claims().iter().filter(|claim| self.names_volume(name, &claim.volume_name, claim.node)).collect();
        if matches.is_empty() {
            matches = state.find(state.claims(), word);
        } else if name != word {
            matches.drain(..matches.len() - 1);
        }
        let describe = |id| format!("{}  {}", state.uuid(id), state.node(state.claims()[id].node).node.name);
        only(
            matches.iter().map(|claim| claim.id).collect(),
            "claims",
            format!("No claim(s) with prefix {word:?} found"),
            describe,
        )
    }
}
