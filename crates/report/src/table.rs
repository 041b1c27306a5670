//! The table of groups at the head of a report.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_advice::Session;
use sandtable_advice::tally::GroupSummary;
use sandtable_model::Dur;
use sandtable_scenario::words::{count, duration, list};

const MOST_ROWS: usize = 30;

/// Above this many allocations, a group's row counts its nodes instead of naming them.
const MOST_NAMED: u32 = 1000;

pub(crate) fn heading(session: &Session) -> String {
    let (nodes, time) =
        (count(session.run().cluster.state().nodes().count(), "node"), Dur::millis(session.run().now_ms() as i64));
    format!(
        "Nomad {}, seed {}, {nodes}, {} simulated",
        session.run().setup.release,
        session.run().setup.seed,
        duration(time)
    )
}

/// The header and a row for each group, those with unplaced allocations first; and how many rows are left out.
pub(crate) fn table(session: &Session) -> (Vec<[String; 5]>, usize) {
    let mut groups = sandtable_advice::tally::groups(session.run());
    groups.sort_by_key(|group| group.unplaced == 0);
    let hidden = groups.split_off(groups.len().min(MOST_ROWS)).len();
    if groups.is_empty() {
        return (Vec::new(), 0);
    }
    let header = ["GROUP", "RUNNING", "HEALTHY", "STATUS", "WHERE"].map(String::from);
    let rows = groups.iter().filter_map(|group| row(session, group));
    ([header].into_iter().chain(rows).collect(), hidden)
}

fn row(session: &Session, group: &GroupSummary) -> Option<[String; 5]> {
    let site = sandtable_advice::site::Site::named(session.run(), &group.name).ok()?;
    let (state, slot) = (site.state(), site.slot());
    let live = || state.allocs_of(site.id).filter(move |alloc| alloc.slot == slot && !alloc.is_terminal());
    let spot = |alloc: &sandtable_model::alloc::Alloc| {
        let port = alloc.resources.ports.iter().find(|port| port.is_static);
        let socket = port.map(|port| format!(" ({})", std::net::SocketAddr::new(port.address, port.value)));
        format!("{}{}", state.node(alloc.node).node.name, socket.unwrap_or_default())
    };
    let spots = if group.running > MOST_NAMED {
        count(live().map(|alloc| alloc.node).collect::<BTreeSet<_>>().len(), "node")
    } else {
        let mut spots = BTreeMap::<_, u32>::new();
        for alloc in live() {
            *spots.entry((alloc.node, spot(alloc))).or_default() += 1;
        }
        list(
            spots.into_iter().map(|((_, spot), number)| if number > 1 { format!("{spot} x{number}") } else { spot }),
            3,
        )
    };
    let deployment = state
        .latest_deployment(site.id)
        .filter(|it| it.is_of(site.job))
        .map(|it| format!("deployment {}", it.status()));
    let complete = if site.job.kind.is_batch() { group.complete } else { 0 };
    let counts = [(group.unplaced, "unplaced"), (group.failed, "failed"), (complete, "complete")];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}"));
    let kind = [
        (site.job.stop, "stopped"),
        (site.job.periodic.is_some(), "periodic"),
        (site.job.is_parameterized(), "parameterized"),
    ];
    let status: Vec<String> =
        kind.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()).chain(counts).chain(deployment).collect();
    let healthy = if site.job.kind.is_batch() { "-".to_owned() } else { group.healthy.to_string() };
    let status = if status.is_empty() { group.job_status.clone() } else { status.join(", ") };
    Some([group.name.clone(), format!("{}/{}", group.running, group.desired), healthy, status, spots])
}
