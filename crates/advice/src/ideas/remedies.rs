//! Ideas for what stays down, or stays as it was, until an operator steps in.

use sandtable_model::Dur;
use sandtable_model::alloc::Alloc;
use sandtable_model::deployment::Deployment;
use sandtable_model::written::Path;
use sandtable_scenario::layout::Machine;
use sandtable_scenario::steps;
use sandtable_scenario::steps::{Action, Line};
use sandtable_scenario::words::{count, duration};
use sandtable_syntax::hcl::quote;

use super::{idea, on_machine, set};
use crate::edit::{Change, Edit, Idea, MachineChange, TradeOff};
use crate::site::Site;

/// A fix that names more allocations than this is no small edit.
const MOST_STOPPED: usize = 10;

pub(super) fn evaluate(site: Site) -> String {
    format!("{}\nsettle", site.command("job eval -detach"))
}

pub(crate) fn for_unevaluated(site: Site) -> Vec<Idea> {
    Vec::from_iter(idea("Evaluate the job again", TradeOff::None, [Some(Edit::Steps(evaluate(site)))]))
}

pub(crate) fn for_unknown(site: Site, alloc: &Alloc) -> Vec<Idea> {
    let path = site.path().child("disconnect").child("replace");
    let gives_up = "While a node is only cut off, its allocation and the replacement both run.";
    let replace = idea("Let Nomad replace unknown allocations", gives_up, [set(site, path, true)]);
    replace.into_iter().chain(bring_back(site, alloc.node)).collect()
}

/// Powers or reconnects the machine of a node that has fallen silent.
pub(super) fn bring_back(site: Site, node: sandtable_model::NodeId) -> Option<Idea> {
    let (machine, name) = (site.run.cluster.machine_of(node), &site.state().node(node).node.name);
    let (title, step) = if machine.is_partitioned {
        (format!("Reconnect {name}"), "heal")
    } else {
        (format!("Start {name} again"), "start")
    };
    let steps = Edit::Steps(format!("{step} {}\nsleep 30s\nsettle", steps::quote(&machine.name)));
    idea(title, format!("{name} is back in service."), [Some(steps)])
}

pub(crate) fn for_failed_deployment(site: Site, deployment: &Deployment) -> Vec<Idea> {
    let Some(stable) = site.stable_before(deployment) else { return Vec::new() };
    let steps = Edit::Steps(format!("{} {stable}\nsettle", site.command("job revert -detach")));
    Vec::from_iter(idea(format!("Revert to version {stable}"), "The new version is not released.", [Some(steps)]))
}

pub(crate) fn for_replacement(site: Site, allocs: &[&Alloc]) -> Vec<Idea> {
    if allocs.len() > MOST_STOPPED {
        return Vec::new();
    }
    let stop = |alloc: &&Alloc| {
        let name = steps::quote(&format!("@alloc:{}", alloc.name()));
        format!("nomad alloc stop -detach {}{name}\nsettle\n", site.namespace_flag())
    };
    let title = format!("Replace {} with `nomad alloc stop`", count(allocs.len(), "allocation"));
    Vec::from_iter(idea(title, "Its tasks start afresh.", [Some(Edit::Steps(allocs.iter().map(stop).collect()))]))
}

pub(crate) fn for_undone_scaling(line: &Line) -> Vec<Idea> {
    let Action::Nomad(words) = &line.action else { return Vec::new() };
    let Some((_, _, length)) = steps::file_use(words) else { return Vec::new() };
    let mut words = words.clone();
    words.insert(length, "-preserve-counts".to_owned());
    let gives_up = "A count that is changed in the file has no effect in that run.";
    Vec::from_iter(idea("Run the job with -preserve-counts", gives_up, [reworded(line, &words)]))
}

/// Takes the deadline off every drain.
pub(crate) fn for_drained_work(site: Site) -> Vec<Idea> {
    let mut edits = Vec::new();
    for played in &site.run.played {
        let Action::Nomad(words) = &played.line.action else { continue };
        if words.get(..2).is_none_or(|head| head != ["node", "drain"]) || !words.iter().any(|word| word == "-enable") {
            continue;
        }
        let (mut kept, mut rest) = (Vec::new(), words.iter());
        while let Some(word) = rest.next() {
            if word == "-deadline" {
                rest.next();
            } else if !word.starts_with("-deadline=") && !["-force", "-detach"].contains(&word.as_str()) {
                kept.push(word.clone());
            }
        }
        kept.splice(2..2, ["-no-deadline", "-detach"].map(String::from));
        edits.push(reworded(&played.line, &kept));
    }
    Vec::from_iter(idea("Drain without a deadline", "The drain lasts as long as the batch work does.", edits))
}

fn reworded(line: &Line, words: &[String]) -> Option<Edit> {
    let words: Vec<String> = words.iter().map(|word| steps::quote(word)).collect();
    Some(Edit::Step { number: line.number?, old: line.text.clone(), new: format!("nomad {}", words.join(" ")) })
}

pub(crate) fn for_stagger(site: Site, stagger: Dur) -> Vec<Idea> {
    let edits = [
        set(site, site.update_path("min_healthy_time"), quote(&duration(stagger))),
        site.edit(site.update_path("stagger"), Change::Remove),
    ];
    let title = format!("Use min_healthy_time = {:?} in place of stagger", duration(stagger));
    Vec::from_iter(idea(title, "Each allocation takes that long to count as healthy.", edits))
}

pub(crate) fn for_default_network(machine: &Machine, device: &str) -> Vec<Idea> {
    let change = MachineChange::Configure(&["client"], format!("network_interface = {}", quote(device)));
    let gives_up = format!("The node's own address, and every port without a host_network, move to {device}.");
    Vec::from_iter(idea(format!("Set network_interface to {device:?}"), gives_up, [Some(on_machine(machine, change))]))
}

/// Writes the job's own meta value where the block at `path` has `${NOMAD_META_key}` for its value.
pub(crate) fn for_job_meta(site: Site, path: &Path, value: &str) -> Option<Idea> {
    let key = value.strip_prefix("${NOMAD_META_")?.strip_suffix('}')?;
    let plain = site.group.meta.get(key).or_else(|| site.job.meta.get(key))?;
    let gives_up = "The value stands in two places, unless both take it from a local or a variable.";
    idea(format!("Write {plain:?} in place of {value}"), gives_up, [set(site, path.child("value"), quote(plain))])
}
