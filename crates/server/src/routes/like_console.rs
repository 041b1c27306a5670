//! A route and the console's command for it accept and refuse the same requests, in the same words.

use sandtable_advice::Session;
use sandtable_scenario::{Bundle, Options};
use serde_json::{Value, json};

use super::answer;
use super::tests::request;
use crate::request::Method::{self, Delete, Get, Put};
use crate::world::World;

const SCENARIO: &str = r#"-- cluster.hcl --
machine "m" {}
-- web.nomad.hcl --
job "web" {
  group "app" {
    task "app" {
      driver = "exec"
      config { command = "app" }
    }
  }
}
-- report.nomad.hcl --
job "report" {
  type = "batch"
  parameterized {}
  group "app" {
    task "app" {
      driver = "exec"
      config { command = "app" }
    }
  }
}
-- steps.txt --
nomad job run web.nomad.hcl
nomad job run report.nomad.hcl
"#;

/// In the command, the target and the body, `NODE` and `ALLOC` stand for the only ones.
struct Case {
    /// A step that comes first.
    after: &'static str,
    command: &'static str,
    method: Method,
    target: &'static str,
    body: Value,
}

fn case(command: &'static str, method: Method, target: &'static str, body: Value) -> Case {
    Case { after: "sleep 0s", command, method, target, body }
}

/// The command reads the volume from `volume.json`.
fn volume(command: &'static str, target: &'static str, node: &str, path: &str) -> Case {
    let volume = json!({ "Type": "host", "Name": "data", "NodeID": node, "HostPath": path });
    case(command, Put, target, json!({ "Volume": volume }))
}

fn register(command: &'static str, priority: i32) -> Case {
    let groups =
        json!([{ "Name": "app", "Tasks": [{ "Name": "app", "Driver": "exec", "Config": { "command": "app" } }] }]);
    case(command, Put, "jobs", json!({ "Job": { "ID": "web", "TaskGroups": groups }, "EvalPriority": priority }))
}

/// What the console and the route each say, if they refuse.
fn refusals(case: &Case) -> [Option<String>; 2] {
    let mut files = Bundle::parse("", SCENARIO).unwrap().files;
    let mut session = Session::open(files.clone(), Options::default());
    let state = session.run().cluster.state();
    let node = state.nodes().next().unwrap().node.id.clone();
    let alloc = state.uuid(state.allocs().iter().next().unwrap().id).to_string();
    let fill = |text: &str| text.replace("NODE", &node).replace("ALLOC", &alloc);

    session.exec(case.after);
    let mut world = World::new(session.into_run(), 0.0, ([127, 0, 0, 1], 4646).into(), false);
    let request = request(case.method, &fill(case.target), "", &fill(&case.body.to_string()));
    let reply = answer(&mut world, &request, None).unwrap();

    if let Some(volume) = case.body.get("Volume") {
        files.insert("volume.json", &fill(&volume.to_string()));
    }
    let mut session = Session::open(files, Options::default());
    session.exec(case.after);
    let step = session.exec(&fill(case.command));
    [
        (step.exit_code != 0).then_some(step.output),
        (reply.status != 200).then(|| String::from_utf8(reply.body).unwrap()),
    ]
}

#[test]
fn both_refuse() {
    let (dispatch, scheduler) = ("job/report/dispatch", "operator/scheduler/configuration");
    let unreachable = |command, target| Case { after: "partition m", ..case(command, Get, target, json!({})) };
    let cases = [
        (register("nomad job run -eval-priority 101 web.nomad.hcl", 101), "Eval priority must be between 1 and 100"),
        (register("nomad job run -eval-priority -1 web.nomad.hcl", -1), "Eval priority must be between"),
        (
            case("nomad job stop -eval-priority 101 web", Delete, "job/web?eval_priority=101", json!({})),
            "Eval priority",
        ),
        (
            case("nomad job dispatch -priority 101 report", Put, dispatch, json!({ "Priority": 101 })),
            "priority must be",
        ),
        (case("nomad job dispatch -priority -1 report", Put, dispatch, json!({ "Priority": -1 })), "priority must be"),
        (case("nomad job tag apply -name= web", Put, "job/web/versions//tag", json!({})), "tag name is required"),
        (case("nomad job tag unset -name v web", Delete, "job/web/versions/v/tag", json!({})), "not found on job"),
        (volume("nomad volume register volume.json", "volume/host/register", "", "/data"), "node ID is required"),
        (volume("nomad volume register volume.json", "volume/host/register", "NODE", ""), "host path is required"),
        (unreachable("nomad node meta read -node-id NODE", "client/metadata?node_id=NODE"), "No path to node"),
        (unreachable("nomad alloc checks ALLOC", "client/allocation/ALLOC/checks"), "No path to node"),
        (
            case(
                "nomad operator scheduler set-config -scheduler-algorithm x",
                Put,
                scheduler,
                json!({ "SchedulerAlgorithm": "x" }),
            ),
            "invalid scheduler algorithm: x",
        ),
    ];
    for (case, words) in cases {
        let refusals = refusals(&case);
        let is_refused = |refusal: &Option<String>| refusal.as_ref().is_some_and(|text| text.contains(words));
        assert!(refusals.iter().all(is_refused), "{}: {refusals:?}", case.command);
    }
}

#[test]
fn both_accept() {
    let scale = json!({ "Target": { "Group": "app" }, "Count": 2, "JobModifyIndex": 0 });
    let cases = [
        register("nomad job run -eval-priority 100 web.nomad.hcl", 100),
        register("nomad job run -eval-priority 0 web.nomad.hcl", 0),
        case("nomad job dispatch -priority 100 report", Put, "job/report/dispatch", json!({ "Priority": 100 })),
        case("nomad job scale -check-index 0 web 2", Put, "job/web/scale", scale),
        case("nomad alloc signal -task= -s= ALLOC", Put, "client/allocation/ALLOC/signal", json!({ "Task": "" })),
        case("nomad alloc restart -task= ALLOC", Put, "client/allocation/ALLOC/restart", json!({ "TaskName": "" })),
        volume("nomad volume register volume.json", "volume/host/register", "NODE", "/data"),
        volume("nomad volume create volume.json", "volume/host/create", "", "/ignored"),
    ];
    for case in cases {
        assert_eq!(refusals(&case), [None, None], "{}", case.command);
    }
}
