//! Every route against missing, weak and expired tokens, and against bodies that are not what it takes.

use sandtable_model::{Dur, api};
use sandtable_scenario::{Files, Options, Run};
use serde_json::{Value, json};

use super::table::ROUTES;
use super::{Need, Route, answer};
use crate::request::{Method, Request};
use crate::stream::Subscription;
use crate::world::World;

const JOB: &str = r#"job "web" {
  group "app" {
    volume "data" {
      type   = "host"
      source = "data"
      sticky = true
    }
    service { provider = "nomad" }
    scaling { max = 3 }
    task "app" {
      driver = "exec"
      config { command = "app" }
    }
  }
}"#;

/// Routes that Nomad leaves open to all, or that answer only that they need Nomad Enterprise or are not simulated.
const OPEN: &str =
    "agent/health status/leader status/peers regions metrics quota* sentinel/* recommendation* acl/bootstrap";
/// Routes that show a valid token what it may see, which may be nothing.
const LISTS: &str = "node/pools namespaces vars acl/policies acl/roles acl/policy/self volumes";

struct Fixture {
    world: World,
    management: String,
}

pub(super) fn request(method: Method, target: &str, secret: &str, body: &str) -> Request {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let query = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    Request { method: Some(method), path: path.to_owned(), query, secret: secret.to_owned(), body: body.into() }
}

impl Fixture {
    fn new() -> Fixture {
        let config = "server { enabled = true }\nacl { enabled = true }";
        let run =
            Run::open(Files::from_iter([("web.nomad.hcl", JOB), ("server.hcl", config)]), Options::default()).unwrap();
        let world = World::new(run, 0.0, ([127, 0, 0, 1], 4646).into(), false);
        let mut fixture = Fixture { world, management: String::new() };
        fixture.management = fixture.put("acl/bootstrap", json!({}))["SecretID"].as_str().unwrap().to_owned();
        fixture.put("namespace", json!({ "Name": "other" }));
        fixture.put("var/web", json!({ "Items": { "key": "value" } }));
        fixture
    }

    fn call(&mut self, method: Method, target: &str, secret: &str, body: &str) -> (u16, String) {
        let reply = answer(&mut self.world, &request(method, target, secret, body), None).unwrap();
        (reply.status, String::from_utf8(reply.body).unwrap())
    }

    fn put(&mut self, target: &str, body: Value) -> Value {
        let (status, text) = self.call(Method::Put, target, &self.management.clone(), &body.to_string());
        assert_eq!(status, 200, "{target}: {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }

    fn token(&mut self, name: &str, rules: &str) -> String {
        self.put(&format!("acl/policy/{name}"), json!({ "Name": name, "Rules": rules }));
        self.put("acl/token", json!({ "Type": "client", "Policies": [name] }))["SecretID"].as_str().unwrap().to_owned()
    }

    /// A well-formed request about the objects that exist, all of which are in the default namespace.
    fn aimed_at(&self, route: &Route) -> (Method, String, String) {
        let state = self.world.cluster().state();
        let node = state.nodes().next().unwrap().node.id.clone();
        let deployment = state.uuid(state.deployments().iter().next().unwrap().id).to_string();
        let name = match route.path {
            path if path.starts_with("node/pool") || path.starts_with("namespace") => "default".to_owned(),
            path if path.starts_with("node") => node.clone(),
            path if path.starts_with("deployment") => deployment.clone(),
            path if path.starts_with("evaluation") => {
                state.uuid(state.allocs().iter().next().unwrap().eval).to_string()
            }
            path if path.contains("allocation/") => state.uuid(state.allocs().iter().next().unwrap().id).to_string(),
            "service/*" => "web/id".to_owned(),
            "volume/host/?" => state.host_volumes().iter().next().unwrap().spec.id.clone(),
            "volumes/claim/?" => state.uuid(state.claims().iter().next().unwrap().id).to_string(),
            "scaling/policy/?" => super::scaling::all(state).next().unwrap().0,
            _ => "web".to_owned(),
        };
        let volume = json!({ "ID": "web", "Name": "web", "PluginID": "web" });
        let body = json!({
            "Job": state.jobs().next().unwrap().1, "Volume": volume, "Volumes": [volume], "DeploymentID": deployment,
            "Name": "web", "NodeID": node, "Context": "jobs", "Prefix": "we", "Text": "we",
        });
        (route.method.unwrap_or(Method::Get), route.path.replace(['*', '?'], &name), body.to_string())
    }

    fn contents(&self) -> String {
        let (state, acl) = (self.world.cluster().state(), &self.world.acl);
        let counts = [
            acl.tokens.len(),
            self.world.cluster().access().policies.len(),
            acl.roles.len(),
            self.world.cluster().variables().len(),
        ];
        json!([api::snapshot(state, ""), state.index(), counts]).to_string()
    }
}

fn lists(names: &str, route: &Route) -> bool {
    names.split_whitespace().any(|name| name == route.path)
}

#[test]
fn every_route_refuses_a_missing_weak_or_expired_token() {
    let mut fixture = Fixture::new();
    let expired = fixture.put("acl/token", json!({ "Type": "management", "ExpirationTTL": "1m" }));
    let expired = expired["SecretID"].as_str().unwrap();
    assert_eq!(fixture.call(Method::Get, "jobs", expired, "").0, 200);
    fixture.put("sandtable/clock/advance", json!({ "Duration": Dur::minutes(1).to_string() }));
    let weak = fixture.token("weak", r#"quota { policy = "read" }"#);
    let before = fixture.contents();
    for route in ROUTES {
        assert_eq!(matches!(route.need, Need::Nothing), lists(OPEN, route), "{}", route.path);
        let (method, target, body) = fixture.aimed_at(route);
        for (secret, is_valid) in [("", true), (&weak, true), (expired, false), ("no-such-token", false)] {
            let (status, text) = fixture.call(method, &target, secret, &body);
            if lists(OPEN, route) {
                assert_ne!(status, 403, "{target}")
            } else if is_valid && status == 200 && method == Method::Get && lists(LISTS, route) {
                assert!(
                    text == "[]" || text.starts_with(r#"[{"CreateIndex""#) && text.ends_with(r#""Name":"weak"}]"#),
                    "{target}: {text}"
                );
            } else if is_valid && target == "acl/token/self" {
                assert!(text.contains(r#""Type":"client""#))
            } else if is_valid && route.path == "allocation/?" {
                assert!(status == 500 && text.starts_with("Unknown allocation"), "{text}")
            } else {
                assert_eq!((status, &*text), (403, "Permission denied"), "{method:?} {target} with {secret:?}")
            }
        }
    }
    for secret in ["", &weak, expired] {
        for topic in ["*", "Job", "Node", "HostVolume", "ACLToken"] {
            let request = request(Method::Get, &format!("event/stream?topic={topic}"), secret, "");
            assert_eq!(Subscription::new(&fixture.world, &request).err().map(|refusal| refusal.status), Some(403));
        }
    }
    assert_eq!(fixture.contents(), before);
}

#[test]
fn some_routes_ask_for_more_or_less_than_their_neighbours() {
    let mut fixture = Fixture::new();
    let job = json!({ "ID": "j", "TaskGroups": [{ "Name": "g", "Tasks": [{ "Name": "t", "Driver": "exec" }] }] });
    let overriding = json!({ "Job": job, "PolicyOverride": true }).to_string();
    let policy = format!("scaling/policy/{}", super::scaling::all(fixture.world.cluster().state()).next().unwrap().0);
    for (capabilities, method, target, wanted) in [
        (&["submit-job"][..], Method::Put, "jobs", 403),
        (&["submit-job"], Method::Put, "job/j/plan", 403),
        (&["submit-job", "sentinel-override"], Method::Put, "jobs", 200),
        (&["read-job"], Method::Get, "scaling/policies", 403),
        (&["read-job"], Method::Get, &policy, 403),
        (&["read-job", "list-jobs"], Method::Get, "scaling/policies", 200),
        (&["read-job", "list-jobs"], Method::Get, &policy, 200),
        (&["csi-mount-volume"], Method::Get, "volumes?type=csi", 200),
        (&["read-fs"], Method::Get, "volumes?type=csi", 403),
        (&["read-job"], Method::Get, "allocations?next_token=x", 200),
    ] {
        let secret = fixture.token("some", &format!("namespace \"default\" {{ capabilities = {capabilities:?} }}"));
        assert_eq!(fixture.call(method, target, &secret, &overriding).0, wanted, "{target} with {capabilities:?}");
    }
    let secret = fixture.token("none", r#"quota { policy = "read" }"#);
    for target in ["volumes?type=host", "services?namespace=*", "scaling/policies?namespace=*"] {
        assert_eq!(fixture.call(Method::Get, target, &secret, ""), (200, "[]".to_owned()), "{target}");
    }
}

#[test]
fn rights_in_one_namespace_reach_nothing_in_another() {
    let mut fixture = Fixture::new();
    let rules = r#"namespace "other" {
      policy       = "write"
      capabilities = ["host-volume-write"]
    }
    host_volume "*" { policy = "write" }
    plugin { policy = "read" }"#;
    let (secret, before) = (fixture.token("other", rules), fixture.contents());
    for route in ROUTES.iter().filter(|route| matches!(route.need, Need::Here(_) | Need::Somewhere(_))) {
        let (method, target, body) = fixture.aimed_at(route);
        let (status, text) = fixture.call(method, &target, &secret, &body);
        assert!(matches!(status, 403 | 501) || text == "[]", "{method:?} {target}: {status} {text}");
        let (status, text) = fixture.call(method, &format!("{target}?namespace=*"), &secret, &body);
        assert!(status != 200 || !text.contains("default"), "{method:?} {target}: {text}");
    }
    assert_eq!(fixture.contents(), before);
}

#[test]
fn statuses_and_metrics_count_what_runs() {
    let mut fixture = Fixture::new();
    let secret = fixture.management.clone();
    let statuses: Value = serde_json::from_str(&fixture.call(Method::Get, "jobs/statuses", &secret, "").1).unwrap();
    let (web, health) = (&statuses[0], json!({ "Canary": false, "Healthy": true }));
    assert_eq!((&web["GroupCountSum"], &web["Allocs"][0]["DeploymentStatus"]), (&json!(1), &health));
    assert_eq!(web["LatestDeployment"]["Status"], "successful");
    assert_eq!(fixture.put("jobs/statuses", json!({ "jobs": [{ "id": "web" }] })), statuses);
    let (other, named) = (
        fixture.token("other", r#"namespace "other" { policy = "read" }"#),
        r#"{"jobs":[{"id":"web","namespace":"default"}]}"#,
    );
    assert_eq!(fixture.call(Method::Put, "jobs/statuses?namespace=other", &other, named).1, "[]");
    let text = fixture.call(Method::Get, "metrics?format=prometheus", "", "").1;
    let running =
        r#"nomad_nomad_job_summary_running{host="sandtable",job="web",namespace="default",task_group="app"} 1"#;
    assert!(text.lines().any(|line| line == running), "{text}");
}

#[test]
fn a_token_that_may_read_changes_nothing() {
    let mut fixture = Fixture::new();
    let areas = [r#"namespace "*""#, r#"node_pool "*""#, "node", "operator", "agent", "plugin"];
    let secret = fixture.token("read", &areas.map(|area| format!("{area} {{ policy = \"read\" }}\n")).concat());
    for route in ROUTES.iter().filter(|route| !lists(OPEN, route) && route.method.is_some()) {
        let (method, target, body) = fixture.aimed_at(route);
        let is_read = method == Method::Get || lists("jobs/parse validate/job search search/fuzzy", route);
        let is_guarded = matches!(route.need, Need::Management) || target.starts_with("acl/") || target == "var/web";
        let (status, text) = fixture.call(method, &target, &secret, &body);
        assert!(
            if is_read { status != 403 || is_guarded } else { status == 403 },
            "{method:?} {target}: {status} {text}"
        );
    }
}

#[test]
fn a_stream_shows_only_what_its_token_may_read_and_ends_with_the_token() {
    let mut fixture = Fixture::new();
    let secret = fixture.token("other", r#"namespace "other" { policy = "read" }"#);
    let request = request(Method::Get, "event/stream?topic=Job&namespace=*", &secret, "");
    let mut subscription = Subscription::new(&fixture.world, &request).unwrap();
    for namespace in ["default", "other"] {
        let group =
            json!({ "Name": "g", "Tasks": [{ "Name": "t", "Driver": "exec", "Config": { "command": "app" } }] });
        fixture.put(
            "jobs",
            json!({ "Job": { "ID": format!("in-{namespace}"), "Namespace": namespace, "TaskGroups": [group] } }),
        );
    }
    let lines = subscription.read(&fixture.world).unwrap();
    assert!(lines.contains("in-other") && !lines.contains("in-default"), "{lines}");
    fixture.call(Method::Delete, "acl/policy/other", &fixture.management.clone(), "");
    assert_eq!(subscription.read(&fixture.world), Err("Permission denied".to_owned()));
}

#[test]
fn a_malformed_body_gets_a_400_and_changes_nothing() {
    const WITHOUT_BODY: &str = "job/*/dispatch/payload job/*/periodic/force allocation/?/stop node/?/evaluate node/?/purge \
        system/gc system/reconcile/summaries deployment/unblock/? sandtable/clock/pause sandtable/clock/settle";
    let mut fixture = Fixture::new();
    let (secret, before, deep) = (fixture.management.clone(), fixture.contents(), "{\"Job\":".repeat(10_000));
    let takes_body = |route: &&Route| !lists(WITHOUT_BODY, route) && !route.path.starts_with("sandtable/machine/");
    for route in ROUTES.iter().filter(|route| route.method == Some(Method::Put)).filter(takes_body) {
        for body in ["{", "[]", "7", "{\"Job\": {}} x", "\u{0}", &deep] {
            let (method, target, _) = fixture.aimed_at(route);
            let (status, text) = fixture.call(method, &target, &secret, body);
            assert_eq!(status, 400, "{target}: {text}");
        }
    }
    assert_eq!(fixture.contents(), before);
}
