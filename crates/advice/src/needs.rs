//! What the jobs' templates and `secret` blocks read, and which groups thereby depend on which.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_cluster::{Read, Rendered};
use sandtable_model::alloc::Alloc;
use sandtable_model::job::Task;
use sandtable_scenario::Run;
use sandtable_template::{Answer, Query};

use crate::site::{Site, family_name};

/// A task that has templates or `secret` blocks, and what became of them.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    /// At the allocation's version.
    pub site: Site<'a>,
    pub alloc: &'a Alloc,
    pub task: &'a Task,
    pub rendered: &'a Rendered,
}

/// Oldest first.
pub(crate) fn readers(run: &Run) -> Vec<Reader<'_>> {
    let cluster = &run.cluster;
    if cluster.rendered().is_empty() {
        return Vec::new();
    }
    let collected = cluster.jobs_with_collected().flat_map(|job| cluster.collected(job));
    let collected: BTreeMap<_, &Alloc> = collected.map(|alloc| (alloc.id, alloc)).collect();
    let readers = cluster.rendered().iter().filter_map(|((id, task), rendered)| {
        let alloc: &Alloc =
            cluster.state().allocs().get(*id).map(|it| -> &Alloc { it }).or(collected.get(id).copied())?;
        let site = Site { run, id: alloc.job_id, job: &alloc.job, group: alloc.group() };
        Some(Reader { site, alloc, task: site.group.task(task)?, rendered })
    });
    readers.collect()
}

impl Reader<'_> {
    /// Its job is not stopped, and it runs or is of the newest version.
    pub fn is_current(&self) -> bool {
        let is_newest = |version| version == self.alloc.job.version || !self.alloc.is_terminal();
        self.site.state().job(self.site.id).is_some_and(|job| !job.stop && is_newest(job.version))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Variable,
    ConsulKey,
    VaultPath,
    NomadService,
    ConsulService,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Kind::Variable => "variable",
            Kind::ConsulKey => "Consul key",
            Kind::VaultPath => "Vault path",
            Kind::NomadService => "Nomad service",
            Kind::ConsulService => "Consul service",
        }
    }
}

/// The worst comes last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    #[default]
    Present,
    Assumed,
    /// It is not there, and the template does without.
    Absent,
    Awaited,
}

impl Standing {
    pub fn word(self) -> &'static str {
        match self {
            Standing::Present => "present",
            Standing::Assumed => "assumed",
            Standing::Absent => "absent",
            Standing::Awaited => "awaited",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Need {
    pub standing: Standing,
    /// The groups that read it, and those that register it.
    pub readers: BTreeSet<String>,
    pub providers: BTreeSet<String>,
}

/// What a query is about, as an operator names it. `None` for a listing of all services.
pub(crate) fn subject(query: &Query) -> Option<(Kind, String)> {
    let placed =
        |path: String, namespace: &str| if namespace == "default" { path } else { format!("{path}@{namespace}") };
    Some(match query {
        Query::Variable { path, namespace, .. } => (Kind::Variable, placed(path.clone(), namespace)),
        Query::Variables { prefix, namespace, .. } => (Kind::Variable, placed(format!("{prefix}*"), namespace)),
        Query::Key { path, .. } => (Kind::ConsulKey, path.clone()),
        Query::Keys { prefix, .. } => (Kind::ConsulKey, format!("{prefix}/*")),
        Query::Secret(path) | Query::VaultCall(path) => (Kind::VaultPath, path.clone()),
        Query::NomadService { name, .. } => (Kind::NomadService, name.clone()),
        Query::ConsulService { name, .. } => (Kind::ConsulService, name.clone()),
        Query::NomadServices | Query::ConsulServices | Query::Catalog(_) => return None,
    })
}

fn standing(read: &Read) -> Standing {
    match &read.answer {
        answer if read.query.is_held_up_by(answer) => Standing::Awaited,
        Answer::Assumed => Standing::Assumed,
        Answer::Missing => Standing::Absent,
        Answer::Instances(instances) if instances.is_empty() => Standing::Absent,
        _ => Standing::Present,
    }
}

/// All that the jobs read, by kind and name.
pub fn all(run: &Run) -> BTreeMap<(Kind, String), Need> {
    let mut needs: BTreeMap<(Kind, String), Need> = BTreeMap::new();
    let mut names = BTreeMap::new();
    for reader in readers(run).iter().filter(|reader| reader.is_current()) {
        for read in &reader.rendered.reads {
            let Some(subject) = subject(&read.query) else { continue };
            let need = needs.entry(subject).or_default();
            need.standing = need.standing.max(standing(read));
            need.readers.insert(family_name(reader.site.job, &reader.site.group.name));
            let Answer::Instances(instances) = &read.answer else { continue };
            if names.is_empty() {
                let state = run.cluster.state();
                let named =
                    |alloc: &Alloc| (state.uuid(alloc.id).to_string(), family_name(&alloc.job, &alloc.group().name));
                names = state.allocs().iter().map(named).collect();
            }
            for name in instances.iter().filter_map(|instance| names.get(&instance.alloc)) {
                if !need.providers.contains(name) {
                    need.providers.insert(name.clone());
                }
            }
        }
    }
    needs
}

/// The sets of two or more groups of which each depends, in the end, on every other.
pub fn cycles(needs: &BTreeMap<(Kind, String), Need>) -> BTreeSet<BTreeSet<&str>> {
    let mut providers: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for need in needs.values() {
        for reader in &need.readers {
            providers.entry(reader).or_default().extend(need.providers.iter().map(String::as_str));
        }
    }
    let reach = |start| {
        let (mut reached, mut open) = (BTreeSet::new(), vec![start]);
        while let Some(group) = open.pop() {
            open.extend(providers.get(group).into_iter().flatten().copied().filter(|&next| reached.insert(next)));
        }
        (start, reached)
    };
    let reaches: BTreeMap<&str, BTreeSet<&str>> = providers.keys().copied().map(reach).collect();
    let circles = reaches.iter().map(|(group, reached)| {
        let leads_back = |other: &&str| reaches.get(other).is_some_and(|theirs| theirs.contains(group));
        reached.iter().copied().filter(leads_back).collect::<BTreeSet<&str>>()
    });
    circles.filter(|circle| circle.len() > 1).collect()
}
