//! From a running scenario to other files, as a pipeline would go: what it runs, stops, drains and starts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sandtable_cluster::{Cluster, Machine};
use sandtable_model::job::Job;
use sandtable_model::node::Node;
use sandtable_model::{Dur, Workload};

use crate::assume::Machines;
use crate::boot::{boot, provide_volumes};
use crate::setup::Setup;
use crate::steps::{self, Action, FileUse, Line, MachineVerb, quote};
use crate::words::list;
use crate::{FileKind, Files, Finding, Options, Origin, Place, Run, Variation, specs};

/// A job's namespace and id.
type JobKey = (String, String);

/// The last step that runs a job.
struct Submission<'a> {
    line: &'a Line,
    words: &'a [String],
    file: &'a str,
    /// `None` if the file is broken, or the job is invalid.
    job: Option<Job>,
}

/// The jobs of two scenarios. Machines that are assumed for these suit both sides, and so are no part of the change.
pub fn jobs_of_both(sides: [(&Files, &Options); 2]) -> Vec<Job> {
    let [mut jobs, new] =
        sides.map(|(files, options)| specs::jobs_of_steps(&Setup::read(files.clone(), options.clone(), None).0));
    let changed: Vec<Job> = new.into_iter().filter(|job| !jobs.contains(job)).collect();
    jobs.extend(changed);
    jobs
}

impl Run {
    /// A run of `files` that begins where this one ends, and the steps that begin the change. If there are errors, the
    /// run is not booted.
    pub fn changed_to(&self, files: Files, options: Options, variation: &Variation) -> (Run, Vec<Line>, Vec<Finding>) {
        let (mut setup, errors) = Setup::read(files, options, variation.release);
        if !errors.is_empty() {
            return (Run::unbooted(setup), Vec::new(), errors);
        }
        let (mut run, stores) = (self.fork(), setup.layout.stores.clone());
        let mut lines = Vec::new();
        let says_nothing_of_machines = setup.machines == Machines::Suited && self.setup.machines != Machines::Suited;
        if !self.setup.state_files.is_empty() || says_nothing_of_machines {
            keep_cluster(&mut setup, &self.setup);
            run.cluster.set_workloads(setup.layout.workloads.iter().map(|(workload, _)| workload.clone()).collect());
        } else {
            setup.ordinals = self.cluster.machines().map(|machine| machine.name.to_string()).zip(1..).collect();
            let (before, (fresh, agents)) = match (boot(&self.setup), boot(&setup)) {
                (Ok((before, _)), Ok(fresh)) => (before, fresh),
                (Err(errors), _) | (_, Err(errors)) => return (Run::unbooted(setup), Vec::new(), errors),
            };
            run.agents = Arc::new(agents);
            lines = change_cluster(&mut run.cluster, &before, &fresh, &mut setup);
        }
        crate::stores::change(&mut run.cluster, &self.setup.layout.stores, &stores);
        setup.notes.extend(steps_not_played(&self.setup, &setup));
        run.setup = Arc::new(setup);
        run.cluster.reset_elapsed();
        if let Some((job, version)) = &variation.crash {
            let crash = Workload {
                pattern: job.clone(),
                job_version: Some(*version),
                run_for: Some(Dur::secs(1)),
                exit_code: Some(1),
                ..Workload::default()
            };
            let own = run.setup.layout.workloads.iter().map(|(workload, _)| workload.clone());
            run.cluster.set_workloads(own.chain([crash]).collect());
        }
        let (stops, runs) = run.change_jobs(&self.setup);
        let lines = [stops, lines, changed_specs(&self.setup, &run.setup), runs].concat();
        run.vary(variation);
        (run, lines, Vec::new())
    }

    /// The steps that stop the jobs that are gone, and those that run the changed and new ones.
    fn change_jobs(&mut self, old: &Setup) -> (Vec<Line>, Vec<Line>) {
        let new = self.setup.clone();
        let (before, after) = (submissions(old), submissions(&new));
        let is_upgraded = old.release.number() != new.release.number();
        let mut runs = Vec::new();
        for (key, submission) in &after {
            let is_same = submission.job.is_some() && before.get(key).is_some_and(|it| it.job == submission.job);
            if !is_same || is_upgraded {
                runs.push(submission);
            } else if let Some(id) = self.cluster.state().job_id(&key.0, &key.1)
                && let Some(parsed) = specs::parse(&new, &new.files, submission.file, submission.words)
            {
                // Findings about it should point at where it stands now.
                let origin = Origin { source_map: parsed.source_map, words: submission.words.to_vec() };
                self.record_origin(id, &Arc::new(origin));
            }
        }
        // In the scenario's own order.
        runs.sort_by_key(|submission| new.steps.iter().position(|line| std::ptr::eq(line, submission.line)));
        let readable: BTreeSet<&str> = after.values().filter(|it| it.job.is_some()).map(|it| it.file).collect();
        let mut stops = Vec::new();
        for ((namespace, id), submission) in before.iter().filter(|(key, _)| !after.contains_key(*key)) {
            // A file that is still there and could not be run may well still define the job.
            let is_gone =
                new.inventory.kind(submission.file) != FileKind::Jobspec || readable.contains(submission.file);
            let state = self.cluster.state();
            if is_gone && state.job_id(namespace, id).and_then(|id| state.job(id)).is_some_and(|job| !job.stop) {
                stops.extend(line(&format!("nomad job stop -detach -namespace {} {}", quote(namespace), quote(id))));
            }
        }
        (stops, runs.into_iter().map(|submission| detached(submission.line)).collect())
    }
}

fn line(text: &str) -> Option<Line> {
    Line::generated(text).ok().flatten()
}

/// A command that waited for its deployment would wait in vain for a promotion.
fn detached(line: &Line) -> Line {
    let mut line = line.clone();
    if let Action::Nomad(words) = &mut line.action
        && let Some((_, _, length)) = steps::file_use(words)
    {
        words.insert(length, "-detach".to_owned());
    }
    line
}

/// A job that cannot be read goes by its file's name.
fn submissions(setup: &Setup) -> BTreeMap<JobKey, Submission<'_>> {
    let mut last = BTreeMap::new();
    for line in &setup.steps {
        let Action::Nomad(words) = &line.action else { continue };
        let Some((FileUse::Run, path, _)) = steps::file_use(words) else { continue };
        let file = setup.files.resolve(setup.steps_name(), path).map_or(path, |(name, _)| name);
        let job = specs::job(setup, path, words);
        let key = job.as_ref().map_or((String::new(), file.to_owned()), |job| (job.namespace.clone(), job.id.clone()));
        last.insert(key, Submission { line, words, file, job });
    }
    last
}

/// The steps for the namespaces, pools and volumes whose specs are new or changed.
fn changed_specs(old: &Setup, new: &Setup) -> Vec<Line> {
    let is_changed = |line: &&Line| {
        let Action::Nomad(words) = &line.action else { return false };
        let Some((FileUse::Namespace | FileUse::NodePool | FileUse::Volume, path, _)) = steps::file_use(words) else {
            return false;
        };
        match new.files.resolve(new.steps_name(), path) {
            Some((_, text)) => old.files.iter().all(|(_, known)| known != text),
            None => old.steps.iter().all(|known| known.action != line.action),
        }
    };
    new.steps.iter().filter(is_changed).cloned().collect()
}

/// A change is made of what the files define. Other steps that only the new side has are not played, and are counted.
fn steps_not_played(old: &Setup, new: &Setup) -> Option<Finding> {
    let is_not_played = |line: &&Line| match &line.action {
        Action::Nomad(words) => steps::file_use(words).is_none(),
        Action::Machine(..) | Action::Expect(_) => true,
        _ => false,
    };
    let is_new = |line: &&Line| old.steps.iter().all(|known| known.action != line.action);
    let lines: Vec<&Line> = new.steps.iter().filter(is_not_played).filter(is_new).collect();
    let texts = || lines.iter().map(|line| line.text.as_str());
    let place = Place::line(new.steps_name(), lines.first()?.number?);
    let title = format!("a change does not play the new steps {}", list(texts().map(|text| format!("`{text}`")), 3));
    Some(Finding::not_checked(title, texts()).at(Some(place)))
}

/// Only the jobs and their workloads are taken from the new files.
fn keep_cluster(new: &mut Setup, old: &Setup) {
    let own = std::mem::replace(&mut new.layout, old.layout.clone());
    new.layout.workloads.extend(own.workloads);
    new.layout.accepted.extend(own.accepted);
    (new.release, new.machines, new.assumed) = (old.release, old.machines.clone(), old.assumed.clone());
    new.notes.retain(|note| note.code != crate::Code::Assumption);
}

/// Gives the cluster the servers and the new machines of `fresh`, and returns the steps for its machines. `before` is
/// the old scenario as it booted.
fn change_cluster(cluster: &mut Cluster, before: &Cluster, fresh: &Cluster, setup: &mut Setup) -> Vec<Line> {
    cluster.restart_servers_as(fresh);
    // What `fresh` was able to make, this cluster can.
    for (name, namespace) in fresh.state().namespaces().iter() {
        if !cluster.state().namespaces().contains_key(name) {
            let _ = cluster.put_namespace(namespace.clone());
        }
    }
    for (name, pool) in fresh.state().node_pools().iter() {
        if !cluster.state().node_pools().contains_key(name) {
            let _ = cluster.put_node_pool(pool.clone());
        }
    }
    let step = |verb, text: &str, name: &str| Line {
        text: format!("{text} {}", quote(name)),
        number: None,
        action: Action::Machine(verb, name.to_owned()),
    };
    let of_node =
        |command: &str, name: &str| line(&format!("nomad node {command} {}", quote(&format!("@node:{name}"))));
    let is_up = |cluster: &Cluster, name: &str| {
        cluster.machine(name).is_some_and(|it| it.is_on && !it.is_partitioned && it.node_id.is_some())
    };
    let (mut starts, mut restarts, mut removals) = (Vec::new(), Vec::new(), Vec::new());
    for machine in fresh.machines() {
        let name = &*machine.name;
        let Some(block) = setup.layout.machine_of(name) else { continue };
        match before.machine(name) {
            None => {
                if cluster.add_machine(name, description(machine), false).is_ok() && block.started {
                    starts.push(step(MachineVerb::Start, "start", name));
                }
            }
            Some(known) if description(known) == description(machine) => {
                let _ = provide_volumes(cluster, block, name);
                if block.started && !known.is_on && !is_up(cluster, name) {
                    starts.push(step(MachineVerb::Start, "start", name));
                }
            }
            Some(known) => {
                let was_up = is_up(cluster, name);
                if was_up {
                    restarts.extend(of_node("drain -enable -yes", name));
                }
                restarts.push(step(MachineVerb::Refit, "reconfigure", name));
                if was_up || block.started && !known.is_on {
                    restarts.push(step(MachineVerb::Start, "start", name));
                }
                if was_up {
                    restarts.extend(of_node("eligibility -enable", name).into_iter().chain(line("sleep 30s")));
                }
                setup.refitted.insert(name.to_owned(), description(machine));
            }
        }
    }
    let gone: Vec<&str> = before.machines().map(|it| &*it.name).filter(|name| fresh.machine(name).is_none()).collect();
    // They are closed together, or work would move from one to the next.
    for name in gone.iter().filter(|name| is_up(cluster, name)) {
        starts.extend(of_node("eligibility -disable", name));
    }
    for name in gone {
        if is_up(cluster, name) {
            removals.extend(of_node("drain -enable -yes", name));
        }
        removals.push(step(MachineVerb::Remove, "remove", name));
    }
    [starts, restarts, removals].concat()
}

/// The machine's node, or the error that its agent exits with.
fn description(machine: &Machine) -> Result<Node, String> {
    let error = || machine.startup_error.as_deref().unwrap_or_default().to_owned();
    machine.node.as_deref().cloned().ok_or_else(error)
}
