//! A rolling upgrade: each node, or set of nodes, is drained, restarted and brought back in turn, in one run.

use sandtable_advice::site::Site;
use sandtable_cluster::Halt;
use sandtable_model::{Dur, NodeId};
use sandtable_scenario::Run;

use crate::loss::Losses;
use crate::service::{Service, seconds};
use crate::{NodeLoad, Roll, WorstMoment};

/// How long a machine is off.
const RESTART: Dur = Dur::secs(60);

pub(crate) fn run(first: &Run, losses: &Losses) -> Roll {
    let (mut run, mut outcomes) = (first.fork(), Vec::new());
    let mut ends = Vec::new();
    for index in 0..losses.len() {
        let (mut loss, mut after) = losses.take_away(&run, index);
        let halt = restart(&mut after, losses.nodes(index)).err();
        losses.judge_outages(&mut loss, &run, &after, index);
        loss.causes.extend(halt.as_ref().map(|halt| ("the trial".to_owned(), halt.to_string())));
        ends.push(after.cluster.now());
        outcomes.push(loss);
        run = after;
        if halt.is_some() {
            break;
        }
    }
    let start = first.cluster.now();
    let worst = |site: Site| {
        let service = Service::since(site, start);
        let turn = ends.partition_point(|end| *end <= service.least_at);
        (service.least < service.before && !site.job.kind.is_batch()).then(|| WorstMoment {
            group: site.name(),
            running: service.before,
            least_running: service.least,
            outage_seconds: seconds(service.outage),
            during: outcomes.get(turn).map(|loss| loss.name.clone()).unwrap_or_default(),
        })
    };
    let held = |run: &Run, node: NodeId| run.cluster.state().node(node).usage.occupants;
    let load = |node: NodeId| NodeLoad {
        node: first.node_name(node).to_owned(),
        before: held(first, node),
        after: held(&run, node),
    };
    Roll {
        seconds: seconds(run.cluster.now() - start),
        worst: Site::all(&run).filter_map(worst).collect(),
        load: first.cluster.state().nodes().map(|entry| load(entry.id)).collect(),
        outcomes,
    }
}

/// A node that was ineligible before its drain is made eligible too, as an upgrade script would.
fn restart(run: &mut Run, nodes: &[NodeId]) -> Result<(), Halt> {
    let machines: Vec<String> = nodes.iter().map(|node| run.machine_name(*node)).collect();
    // These machines were up a moment ago, so none of this is refused.
    for name in &machines {
        let _ = run.cluster.stop_machine(name);
    }
    run.cluster.advance(RESTART)?;
    for (name, node) in machines.iter().zip(nodes) {
        let _ = run.start_machine(name).and_then(|()| run.cluster.set_eligibility(*node, true));
    }
    run.cluster.settle()
}
