//! sandtable's own routes: the clock, the machines and explanations.

use sandtable_cluster::{Cluster, Halt, Machine, Refusal};
use sandtable_model::Dur;
use serde_json::{Value, json};

use crate::body::Body;
use crate::call::{Answer, Call, bad_request, reply};
use crate::clock::check_speed;
use crate::request::refusal;

pub(super) fn clock(call: &mut Call) -> Answer {
    let (cluster, clock) = (call.cluster(), &call.world.clock);
    reply(&json!({
        "Now": cluster.now().to_rfc3339_millis(),
        "Paused": clock.is_paused(),
        "Speed": clock.speed(),
        "Settled": cluster.is_settled(),
    }))
}

pub(super) fn pause(call: &mut Call) -> Answer {
    let now = call.cluster().now();
    call.world.clock.set_paused(now, true);
    clock(call)
}

pub(super) fn resume(call: &mut Call) -> Answer {
    let speed = Body::parse_or_empty(&call.request.body)?.fields().get::<Option<f64>>("Speed")?;
    let speed = check_speed(speed.unwrap_or(call.world.clock.speed())).map_err(Refusal::bad_request)?;
    let now = call.cluster().now();
    call.world.clock.set_speed(now, speed);
    clock(call)
}

pub(super) fn advance(call: &mut Call) -> Answer {
    let duration = call.body()?.fields().text("Duration")?.parse::<Dur>();
    let Some(duration) = duration.ok().filter(|duration| *duration >= Dur::ZERO) else {
        return bad_request(r#"Duration must be one such as "30s" or "1h30m""#);
    };
    let passed = call.world.advance(call.cluster().now() + duration, |_| false);
    after_jump(call, passed)
}

pub(super) fn settle(call: &mut Call) -> Answer {
    let passed = call.world.advance(call.cluster().now() + Dur::hours(1), Cluster::is_settled);
    after_jump(call, passed)
}

fn after_jump(call: &mut Call, passed: Result<bool, Halt>) -> Answer {
    let now = call.cluster().now();
    call.world.clock.reset(now);
    passed.map_err(|halt| refusal(422, format!("the clock stopped at {}: {halt}", now.to_rfc3339())))?;
    clock(call)
}

fn view(machine: &Machine) -> Value {
    json!({
        "Name": &*machine.name,
        "NodeID": machine.node.as_ref().map(|node| &node.id),
        "On": machine.is_on,
        "Partitioned": machine.is_partitioned,
        "StartupError": machine.startup_error.as_deref(),
    })
}

pub(super) fn machines(call: &mut Call) -> Answer {
    let machines = call.cluster().machines().filter(|machine| machine.name.starts_with(call.request.text("prefix")));
    call.list(machines.map(|machine| (machine.name.to_string(), machine)), view)
}

/// The path names a machine, or its node's id.
fn operate(call: &mut Call, act: fn(&mut Call, &str) -> Result<(), Refusal>) -> Answer {
    let of_node = call.state().node_by_uuid(call.name).map(|entry| call.cluster().machine_of(entry.id).name.clone());
    let name = of_node.as_deref().unwrap_or(call.name);
    act(call, name)?;
    reply(&call.cluster().machine(name).map(view))
}

pub(super) fn start(call: &mut Call) -> Answer {
    operate(call, |call, name| call.world.run.start_machine(name))
}

pub(super) fn stop(call: &mut Call) -> Answer {
    operate(call, |call, name| call.write().stop_machine(name))
}

pub(super) fn partition(call: &mut Call) -> Answer {
    operate(call, |call, name| call.write().partition(name))
}

pub(super) fn heal(call: &mut Call) -> Answer {
    operate(call, |call, name| call.write().heal(name))
}

pub(super) fn explain(call: &mut Call) -> Answer {
    reply(&sandtable_report::view::explain(&call.world.run, call.name).map_err(Refusal::not_found)?)
}
