//! `nomad node drain`, and its monitor.

use std::collections::BTreeMap;

use sandtable_cluster::{Cluster, DrainRequest};
use sandtable_model::alloc::{Alloc, ClientStatus};
use sandtable_model::job::JobType;
use sandtable_model::{AllocId, Dur, NodeId};

use crate::call::{Call, Done, Exit, OrRefused};

const FAILED: &str = "Error updating drain specification";

pub(super) fn drain(call: &mut Call) -> Done {
    let is_on = |flag| call.flags.is_on(flag);
    let (enables, disables, monitors) = (is_on("enable"), is_on("disable"), is_on("monitor"));
    if monitors && (enables || disables) {
        return Err("The -monitor flag cannot be used with the '-enable' or '-disable' flags".into());
    } else if !monitors && enables == disables {
        return Err("Either the '-enable' or '-disable' flag must be set, unless using '-monitor'".into());
    }
    let (id, request) = (call.node(call.subject())?, request(call, disables)?);
    let (uuid, is_draining) = (call.state().node(id).node.id.clone(), call.state().node(id).drain.is_some());
    if disables {
        call.cluster.cancel_drain(id, !is_on("keep-ineligible")).or_refused(FAILED)?;
        return call.finish(format!("Node {uuid:?} drain strategy unset"));
    } else if monitors && !is_draining {
        return call.finish("No drain strategy set");
    } else if monitors {
        log(call, format!("Monitoring node {uuid:?}: Ctrl-C to detach monitoring"));
        return monitor(call, id);
    }
    call.cluster.drain(id, request).or_refused(FAILED)?;
    if is_on("detach") {
        return call.finish(format!("Node {uuid:?} drain strategy set"));
    }
    log(call, "Ctrl-C to stop monitoring: will not cancel the node drain".to_owned());
    log(call, format!("Node {uuid:?} drain strategy set"));
    monitor(call, id)
}

fn request(call: &Call, disables: bool) -> Result<DrainRequest, Exit> {
    let (forces, is_endless, ignore_system_jobs) =
        (call.flags.is_on("force"), call.flags.is_on("no-deadline"), call.flags.is_on("ignore-system"));
    let deadline = match (call.parsed::<Dur>("deadline")?, forces, is_endless) {
        (given, ..) if disables && (given.is_some() || forces || is_endless || ignore_system_jobs) => {
            return Err("-disable can't be combined with flags configuring drain strategy".into());
        }
        (None, false, false) => DrainRequest::default().deadline,
        (None, true, false) => Dur::secs(-1),
        (None, false, true) => Dur::ZERO,
        (None, true, true) => return Err("-force and -no-deadline are mutually exclusive".into()),
        (Some(deadline), false, false) if deadline.is_positive() => deadline,
        (Some(_), false, false) => return Err("A positive drain duration must be given".into()),
        (Some(_), ..) => return Err("-deadline can't be combined with -force or -no-deadline".into()),
    };
    let mut meta = call.meta()?;
    meta.extend(call.flags.value("m").map(|message| ("message".to_owned(), message.to_owned())));
    Ok(DrainRequest { deadline, ignore_system_jobs, meta })
}

fn log(call: &mut Call, line: String) {
    call.say(format!("{}: {line}", call.cluster.now().to_rfc3339()));
}

/// What the monitor watches of an allocation.
type Seen = (bool, bool, ClientStatus);

fn seen(alloc: &Alloc) -> Seen {
    (alloc.marks.migrate, alloc.is_stopped(), alloc.client)
}

fn monitor(call: &mut Call, id: NodeId) -> Done {
    call.cluster.watch_node(id);
    let done = follow(call, id);
    call.cluster.stop_watching_node(id);
    done
}

fn follow(call: &mut Call, id: NodeId) -> Done {
    let uuid = call.state().node(id).node.id.clone();
    let strategy = call.state().node(id).drain.clone();
    let (spares_system, deadline) = strategy.map_or((false, None), |drain| (drain.ignore_system_jobs, drain.force_at));
    let is_left = |alloc: &Alloc| {
        matches!(alloc.client, ClientStatus::Pending | ClientStatus::Running)
            && !(spares_system && alloc.job.kind == JobType::System)
    };
    let look = |cluster: &Cluster, alloc| cluster.state().allocs().get(alloc).map(seen);
    let is_draining = |cluster: &Cluster| cluster.state().node(id).drain.is_some();
    let mut before: BTreeMap<AllocId, Seen> = call.state().allocs_on(id).map(|alloc| (alloc.id, seen(alloc))).collect();
    let mut was_draining = is_draining(call.cluster);
    while was_draining || call.state().allocs_on(id).any(is_left) {
        let has_changed = |cluster: &Cluster| {
            let differs = |alloc: AllocId| look(cluster, alloc) != before.get(&alloc).copied();
            is_draining(cluster) != was_draining || cluster.state().changed_allocs(id).any(differs)
        };
        if !call.wait(deadline, has_changed)? {
            let left = call.state().allocs_on(id).find(|alloc| is_left(alloc)).map(Alloc::name).unwrap_or_default();
            return Err(Exit::Stuck(format!("{left} does not leave the node, and no deadline will force it")));
        }
        for alloc in call.cluster.watch_node(id) {
            let Some(now @ (is_marked, is_stopped, status)) = look(call.cluster, alloc) else {
                before.remove(&alloc);
                continue;
            };
            let Some((was_marked, was_stopped, old_status)) = before.insert(alloc, now) else { continue };
            let changes = [
                (is_marked && !was_marked).then(|| "marked for migration".to_owned()),
                (is_stopped && !was_stopped).then(|| "draining".to_owned()),
                (status != old_status).then(|| format!("status {old_status} -> {status}")),
            ];
            for change in changes.into_iter().flatten() {
                log(call, format!("Alloc \"{}\" {change}", call.state().uuid(alloc)));
            }
        }
        if was_draining && !is_draining(call.cluster) {
            log(call, format!("Drain complete for node {uuid}"));
        }
        was_draining = is_draining(call.cluster);
    }
    log(call, format!("All allocations on node {uuid:?} have stopped"));
    Ok(())
}
