//! `metrics`: those of a server's gauges that follow from the state. Timings and the runtime's own are not simulated.

use std::collections::BTreeMap;
use std::fmt::Write;

use sandtable_model::State;
use sandtable_model::eval::EvalStatus;
use serde::Serialize;
use serde_json::json;

use crate::call::{Answer, Call, reply};
use crate::list::to_value;
use crate::request::Reply;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Gauge {
    name: String,
    value: u64,
    labels: BTreeMap<&'static str, String>,
}

pub(super) fn read(call: &mut Call) -> Answer {
    let mut gauges = gauges(call.state());
    gauges.sort_by(|one, other| one.name.cmp(&other.name));
    if call.request.text("format") == "prometheus" {
        return Ok(Reply { body: prometheus(&gauges).into_bytes(), ..Reply::empty() });
    }
    let time = call.state().now().to_rfc3339_millis();
    let time = format!("{} +0000 UTC", time.get(..19).unwrap_or_default().replace('T', " "));
    reply(&json!({
        "Timestamp": time, "Gauges": gauges, "PrecisionGauges": [], "Points": [], "Counters": [], "Samples": [],
    }))
}

fn gauges(state: &State) -> Vec<Gauge> {
    let gauge = |name: &str, value: usize| Gauge {
        name: format!("nomad.nomad.{name}"),
        value: value as u64,
        labels: BTreeMap::from([("host", "sandtable".to_owned())]),
    };
    let evals = |status| state.evals().iter().filter(move |eval| eval.status == status);
    let is_delayed = |due: Option<_>| due.is_some_and(|due| due > state.now());
    let mut gauges = vec![
        gauge("blocked_evals.total_blocked", evals(EvalStatus::Blocked).count()),
        gauge("broker.total_ready", evals(EvalStatus::Pending).filter(|eval| !is_delayed(eval.wait_until)).count()),
        gauge("broker.total_waiting", evals(EvalStatus::Pending).filter(|eval| is_delayed(eval.wait_until)).count()),
    ];
    for status in ["pending", "running", "dead"] {
        let jobs = state.jobs().filter(|(_, job)| job.status.as_str() == status);
        gauges.push(gauge(&format!("job_status.{status}"), jobs.count()));
    }
    for (entry, job) in state.jobs() {
        for group in &entry.groups {
            for (status, allocs) in to_value(group.summary).as_object().into_iter().flatten() {
                let mut own = gauge(&format!("job_summary.{}", status.to_lowercase()), 0);
                own.value = allocs.as_u64().unwrap_or(0);
                let labels = [("job", &job.id), ("namespace", &job.namespace), ("task_group", &group.name)];
                own.labels.extend(labels.map(|(key, value)| (key, value.clone())));
                gauges.push(own);
            }
        }
    }
    gauges
}

/// Gauges of one name must stand together.
fn prometheus(gauges: &[Gauge]) -> String {
    let mut text = String::new();
    for family in gauges.chunk_by(|one, other| one.name == other.name) {
        let name = family[0].name.replace('.', "_");
        let _ = writeln!(text, "# HELP {name} {name}\n# TYPE {name} gauge");
        for gauge in family {
            let escaped = |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            let labels: Vec<String> =
                gauge.labels.iter().map(|(key, value)| format!("{key}=\"{}\"", escaped(value))).collect();
            let _ = writeln!(text, "{name}{{{}}} {}", labels.join(","), gauge.value);
        }
    }
    text
}
