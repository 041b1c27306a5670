//! Placements that the servers refuse to store. Nomad reports no placement failure for them, so nothing else would tell.

use sandtable_model::eval::EvalStatus;
use sandtable_scenario::words::count;
use sandtable_scenario::{Code, Finding, Run, Severity};
use sandtable_scheduler::{PlanFault, Veto};

use crate::causes::lack::vetoes;
use crate::ideas;
use crate::problem::Problem;
use crate::site::Site;

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    vetoes(run).map(|(site, vetoes)| problem(site, vetoes[0], vetoes.len() as u32)).collect()
}

fn problem(site: Site, veto: &Veto, allocs: u32) -> Problem {
    let node = &site.state().node(veto.node).node.name;
    let (cause, detail, path) = match &veto.fault {
        PlanFault::Overfull if site.job.kind.is_per_node() && site.job.task_groups.iter().any(has_canaries) => (
            "the plan asks for more than the node has".to_owned(),
            "Nomad counts another group's old allocation there as gone, and then keeps it until its canaries are promoted."
                .to_owned(),
            site.path(),
        ),
        PlanFault::Overfull => (
            "preemption frees too little".to_owned(),
            "Nomad counts the job's own allocations there as free room, and so evicts too few others.".to_owned(),
            site.path().child("count"),
        ),
        PlanFault::ContestedVolume(source) => (
            format!("the single-writer volume {source:?} has a second user"),
            "The node takes no new allocation of any job until one of the volume's users stops.".to_owned(),
            site.path(),
        ),
        PlanFault::PortTwice(port) => (
            format!("two of its ports are {}", port.value),
            format!("{:?} and an earlier port of the group both get {} on {}.", port.label, port.value, port.address),
            site.port_path(&port.label).child("static"),
        ),
        PlanFault::OverlappingReservations => (
            "the node reserves a port twice".to_owned(),
            "Two reserved_ports lists name one port for one address.".to_owned(),
            site.path(),
        ),
        PlanFault::StickyOnStatic(label) => (
            format!("the volume {label:?} is sticky, but static"),
            "Only a dynamic host volume can be claimed.".to_owned(),
            site.path().labelled("volume", label).child("sticky"),
        ),
    };
    let failed = site.state().evals_of(site.id).rfind(|eval| eval.status == EvalStatus::Failed);
    let title = format!("{}: {} not placed: {cause}", site.name(), count(allocs, "allocation"));
    let finding = Finding::new(Severity::Error, Code::PlanRejected, title)
        .at(site.place(&path))
        .detail(format!("{node}: {detail}"))
        .detail("The servers reject the scheduler's plan, and Nomad shows no placement failure.")
        .nomad_says(failed.map_or("", |eval| &eval.description));
    Problem { ideas: ideas::for_veto(site, &veto.fault), ..Problem::of_group(site, finding) }
}

fn has_canaries(group: &sandtable_model::job::Group) -> bool {
    group.rolling_update().is_some_and(|update| update.canary > 0)
}
