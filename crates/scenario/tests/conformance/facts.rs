//! Reduces a report to the lines of a `.facts` file: what Nomad and sandtable must agree on, without ids and times.

use std::collections::BTreeMap;

use serde_json::Value;

pub fn facts(report: &Value, details: &[&str]) -> String {
    let has_verdict = |step: &&Value| ["nomad", "expect"].contains(&text(&step["command"]).split(' ').next().unwrap());
    let steps = items(&report["steps"]).iter().filter(has_verdict);
    let mut lines: Vec<String> =
        steps.map(|step| format!("exit {}: {}", step["exit_code"], text(&step["command"]))).collect();
    for snapshot in items(&report["snapshots"]) {
        lines.push(format!("== {}", text(&snapshot["label"])));
        let counts = count(Snapshot { json: snapshot, details }.facts());
        lines.extend(counts.into_iter().map(|(line, n)| if n == 1 { line } else { format!("{line} (x{n})") }));
    }
    lines.join("\n") + "\n"
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// In the order of their keys.
fn entries(value: &Value) -> BTreeMap<&String, &Value> {
    value.as_object().into_iter().flatten().collect()
}

fn count<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

fn flags(item: &Value, fields: &[&str]) -> String {
    fields.iter().filter(|field| item[field] == true).map(|field| format!(" {}", field.to_lowercase())).collect()
}

fn job_name(item: &Value, field: &str) -> String {
    let id = text(&item[field]);
    let child = ["/periodic-", "/dispatch-"].iter().filter_map(|mark| Some(id.find(mark)? + mark.len())).min();
    let name = child.map_or(id.to_owned(), |end| format!("{}*", &id[..end]));
    if item["Namespace"] == "default" { name } else { format!("{}:{name}", text(&item["Namespace"])) }
}

fn mask_ids(text: &str) -> String {
    let mask = |word| if sandtable_model::Uuid::parse(word).is_some() { "ID" } else { word };
    text.split(' ').map(mask).collect::<Vec<_>>().join(" ")
}

struct Snapshot<'a> {
    json: &'a Value,
    details: &'a [&'a str],
}

impl Snapshot<'_> {
    fn has(&self, detail: &str) -> bool {
        self.details.contains(&detail)
    }

    fn node_of(&self, item: &Value) -> Option<&Value> {
        items(&self.json["nodes"]).iter().find(|node| node["ID"] == item["NodeID"])
    }

    fn on_node(&self, item: &Value) -> String {
        if self.has("nodes") {
            format!(" on {}", self.node_of(item).map_or("gone", |node| text(&node["Name"])))
        } else {
            String::new()
        }
    }

    fn facts(&self) -> Vec<String> {
        let all = |key| items(&self.json[key]).iter();
        let job = |job| {
            format!(
                "job {}: {} v{}{}",
                job_name(job, "ID"),
                text(&job["Status"]),
                job["Version"],
                flags(job, &["Stable", "Stop"])
            )
        };
        let volume = |volume: &Value| {
            format!("volume {}{}: {}", text(&volume["Name"]), self.on_node(volume), text(&volume["State"]))
        };
        let mut facts: Vec<String> = all("nodes").flat_map(|node| self.node(node)).collect();
        facts.extend(all("jobs").map(job).chain(all("volumes").map(volume)));
        facts.extend(all("allocations").map(|alloc| self.alloc(alloc)));
        facts.extend(all("deployments").flat_map(deployment));
        facts.extend(failures(items(&self.json["evaluations"])));
        if self.has("layout") {
            facts.extend(self.layout());
        }
        facts
    }

    fn node(&self, node: &Value) -> Vec<String> {
        let name = format!("node {}", text(&node["Name"]));
        let draining = if node["DrainStrategy"].is_null() { "" } else { " draining" };
        let mut facts =
            vec![format!("{name}: {} {}{draining}", text(&node["Status"]), text(&node["SchedulingEligibility"]))];
        if !self.has("fingerprint") {
            return facts;
        }
        let (total, reserved) = (&node["NodeResources"], &node["ReservedResources"]);
        let amounts = |of: &Value| format!("cpu={} memory={}", of["Cpu"]["CpuShares"], of["Memory"]["MemoryMB"]);
        facts.push(format!(
            "{name} is: dc={} class={} pool={}",
            text(&node["Datacenter"]),
            text(&node["NodeClass"]),
            text(&node["NodePool"])
        ));
        facts.push(format!("{name} has: {}", amounts(total)));
        facts.push(format!(
            "{name} reserves: {} ports={}",
            amounts(reserved),
            text(&reserved["Networks"]["ReservedHostPorts"])
        ));
        for network in items(&total["NodeNetworks"]) {
            for address in items(&network["Addresses"]) {
                let ports = Some(text(&address["ReservedPorts"]))
                    .filter(|ports| !ports.is_empty())
                    .map(|ports| format!(" reserves {ports}"));
                let (alias, device) = (text(&address["Alias"]), text(&network["Device"]));
                facts.push(format!(
                    "{name} network {alias}: {device} {}{}",
                    text(&address["Address"]),
                    ports.unwrap_or_default()
                ));
            }
        }
        let meta = entries(&node["Meta"]).into_iter().filter(|(key, _)| !key.starts_with("connect."));
        facts.extend(meta.map(|(key, value)| format!("{name} meta {key}={}", text(value))));
        facts.extend(
            entries(&node["HostVolumes"])
                .into_iter()
                .map(|(key, it)| format!("{name} volume {key}{}", flags(it, &["ReadOnly"]))),
        );
        facts
    }

    fn alloc(&self, alloc: &Value) -> String {
        let (name, health) = (text(&alloc["Name"]), &alloc["DeploymentStatus"]);
        let index = if self.has("names") { name.rfind('[').map_or("", |start| &name[start..]) } else { "" };
        let mut words = vec![
            format!("alloc {}.{}{index}{}", job_name(alloc, "JobID"), text(&alloc["TaskGroup"]), self.on_node(alloc)),
            format!("v{} {}/{}", alloc["JobVersion"], text(&alloc["DesiredStatus"]), text(&alloc["ClientStatus"])),
        ];
        words.extend(
            health["Healthy"].as_bool().map(|is_healthy| if is_healthy { "healthy" } else { "unhealthy" }.to_owned()),
        );
        words.extend((health["Canary"] == true).then(|| "canary".to_owned()));
        words.extend(
            Some(text(&alloc["DesiredDescription"]))
                .filter(|it| !it.is_empty())
                .map(|it| format!("\"{}\"", mask_ids(it))),
        );
        words.extend(
            self.alloc_details(alloc)
                .into_iter()
                .filter(|(detail, _)| self.has(detail))
                .map(|(_, fact)| format!("| {fact}")),
        );
        words.join(" ")
    }

    fn alloc_details(&self, alloc: &Value) -> Vec<(&'static str, String)> {
        let (mut facts, granted) = (Vec::new(), &alloc["AllocatedResources"]);
        for (name, task) in entries(&alloc["TaskStates"]) {
            facts.push((
                "tasks",
                format!(
                    "task {name} {}{} restarts={}",
                    text(&task["State"]),
                    flags(task, &["Failed"]),
                    task["Restarts"]
                ),
            ));
            let events: Vec<&str> = items(&task["Events"]).iter().map(|event| text(&event["Type"])).collect();
            facts.push(("events", format!("events {name}: {}", events.join(", "))));
        }
        let ports: BTreeMap<_, _> =
            items(&granted["Shared"]["Ports"]).iter().map(|port| (text(&port["Label"]), port)).collect();
        for (label, port) in ports {
            let is_dynamic = (20_000..=32_000).contains(&port["Value"].as_u64().unwrap());
            let value = if is_dynamic { "dynamic".to_owned() } else { port["Value"].to_string() };
            facts.push(("ports", format!("port {label} {}:{value}", text(&port["HostIP"]))));
        }
        for (name, task) in entries(&granted["Tasks"]) {
            let (cpu, memory) = (&task["Cpu"]["CpuShares"], &task["Memory"]);
            facts.push((
                "resources",
                format!("{name} cpu={cpu} memory={} max={}", memory["MemoryMB"], memory["MemoryMaxMB"]),
            ));
        }
        for scored in
            items(&alloc["Metrics"]["ScoreMetaData"]).iter().filter(|scored| scored["NodeID"] == alloc["NodeID"])
        {
            let scores = entries(&scored["Scores"]).into_iter().map(|(name, value)| (name, value.as_f64().unwrap()));
            let parts: Vec<String> =
                scores.filter(|(_, value)| *value != 0.0).map(|(name, value)| format!("{name}={value:.4}")).collect();
            facts.push(("scores", format!("score {:.4} {}", scored["NormScore"].as_f64().unwrap(), parts.join(" "))));
        }
        facts
    }

    fn layout(&self) -> Vec<String> {
        let mut groups: BTreeMap<String, Vec<&Value>> = BTreeMap::new();
        for alloc in items(&self.json["allocations"]) {
            if alloc["DesiredStatus"] == "run" && ["pending", "running"].contains(&text(&alloc["ClientStatus"])) {
                groups
                    .entry(format!("{}.{}", job_name(alloc, "JobID"), text(&alloc["TaskGroup"])))
                    .or_default()
                    .extend(self.node_of(alloc));
            }
        }
        let describe = |(group, nodes): (String, Vec<&Value>)| {
            let mut per_node: Vec<usize> = count(nodes.iter().map(|node| text(&node["ID"]))).into_values().collect();
            per_node.sort_by(|a, b| b.cmp(a));
            let datacenters = count(nodes.iter().map(|node| text(&node["Datacenter"])))
                .into_iter()
                .map(|(name, n)| format!("{name}={n}"));
            format!("layout {group}: per node {per_node:?} {}", datacenters.collect::<Vec<_>>().join(" "))
        };
        groups.into_iter().map(describe).collect()
    }
}

fn deployment(deployment: &Value) -> Vec<String> {
    let name = format!("deployment {} v{}", job_name(deployment, "JobID"), deployment["JobVersion"]);
    let mut facts =
        vec![format!("{name}: {} \"{}\"", text(&deployment["Status"]), text(&deployment["StatusDescription"]))];
    facts.extend(entries(&deployment["TaskGroups"]).into_iter().map(|(group, it)| {
        let [desired, placed, healthy, unhealthy] = ["DesiredTotal", "PlacedAllocs", "HealthyAllocs", "UnhealthyAllocs"].map(|key| &it[key]);
        let canaries = format!("{}/{}{}", items(&it["PlacedCanaries"]).len(), it["DesiredCanaries"], flags(it, &["Promoted"]));
        format!("{name} {group}: desired={desired} placed={placed} healthy={healthy} unhealthy={unhealthy} canaries={canaries}")
    }));
    facts
}

/// Each job's latest placement failure, while it is blocked or is the job's last word.
fn failures(evals: &[Value]) -> Vec<String> {
    let (mut facts, mut by_job) = (Vec::new(), BTreeMap::<String, Vec<&Value>>::new());
    evals.iter().for_each(|eval| by_job.entry(job_name(eval, "JobID")).or_default().push(eval));
    for (job, mut history) in by_job {
        history.sort_by_key(|eval| eval["CreateIndex"].as_u64());
        let is_blocked = history.iter().any(|eval| eval["Status"] == "blocked");
        facts.extend(is_blocked.then(|| format!("blocked {job}")));
        let considered = &history[if is_blocked { 0 } else { history.len() - 1 }..];
        let Some(failed) = considered.iter().rfind(|eval| !eval["FailedTGAllocs"].is_null()) else { continue };
        for (group, metric) in entries(&failed["FailedTGAllocs"]) {
            let (name, unplaced) =
                (format!("failure {job}.{group}"), metric["CoalescedFailures"].as_u64().unwrap() + 1);
            facts.push(format!("{name}: unplaced={unplaced} evaluated={}", metric["NodesEvaluated"]));
            for (verb, field) in [("filtered", "ConstraintFiltered"), ("exhausted", "DimensionExhausted")] {
                facts.extend(
                    entries(&metric[field])
                        .into_iter()
                        .map(|(reason, n)| format!("{name} {verb} {n}: \"{}\"", mask_ids(reason))),
                );
            }
        }
    }
    facts
}
