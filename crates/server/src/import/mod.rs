//! A live cluster to the files of a scenario. It only ever reads.

mod client;
mod trim;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use sandtable_cluster::{Cluster, STATE_FORMAT, Settings};
use sandtable_model::{Quirk, Release, SimTime};
use sandtable_scenario::limits;
use serde_json::{Value, json};

use self::client::{Client, Failure, escaped};
use crate::acl::{Rights, Rules};

const EVERY_NAMESPACE: &[(&str, &str)] = &[("namespace", "*")];

/// Where a cluster is, and how to be let in. Unset text is empty.
pub struct Source {
    pub address: String,
    pub region: String,
    pub token: String,
    /// `USER:PASSWORD`, for a proxy in front of Nomad.
    pub basic_auth: String,
    /// For an `https` address.
    pub tls: Option<crate::tls::ClientConfig>,
    pub server_name: String,
}

pub struct Imported {
    /// Names and texts.
    pub files: [(&'static str, String); 2],
    pub warnings: Vec<String>,
}

/// Told of what is being read, how many of them are done, and how many there are.
pub type Watcher<'a> = &'a dyn Fn(&str, usize, usize);

struct Importer<'a> {
    client: Client,
    keeps_secrets: bool,
    /// Of this import's digests.
    salt: String,
    watcher: Watcher<'a>,
    /// The JSON of each object, under the name of its list.
    lists: BTreeMap<&'static str, Vec<String>>,
    bytes: usize,
    nodes: BTreeSet<String>,
    /// The namespace, id and version of each job that has been kept.
    versions: BTreeSet<String>,
    /// The latest time at which the cluster is seen to have changed.
    latest: SimTime,
    warnings: Vec<String>,
}

/// `now` is the wall's time.
pub fn import(source: Source, keeps_secrets: bool, now: SimTime, watcher: Watcher) -> Result<Imported, String> {
    let (region, client) = (source.region.clone(), Client::new(source)?);
    let (lists, bytes, nodes, versions, warnings) = Default::default();
    let salt = format!("{:016x}", getrandom::u64().map_err(|error| format!("no random salt can be had: {error}"))?);
    let mut importer =
        Importer { client, keeps_secrets, salt, watcher, lists, bytes, nodes, versions, latest: now, warnings };
    let (head, release) = importer.read(&region).map_err(|failure| match failure.status {
        403 => format!("{}; NOMAD_TOKEN needs `node` read, and `read` in the namespaces", failure.message),
        _ => failure.message,
    })?;
    let state = importer.text(&head);
    let restored = Cluster::restore(Settings { release, ..Settings::default() }, &[("state.json", &state)]);
    restored.map_err(|error| format!("the cluster was read, but cannot be simulated: {}", error.message))?;
    let notes: String =
        importer.warnings.iter().map(|it| format!("# {}\n", it.replace(char::is_control, " "))).collect();
    let variables = importer.variable_blocks();
    let layout =
        format!("# The machines and jobs are in state.json.\n{notes}nomad_version = \"{release}\"\n{variables}");
    Ok(Imported { files: [("state.json", state), ("cluster.hcl", layout)], warnings: importer.warnings })
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Importer<'_> {
    /// Reads every list, and gives what goes beside them.
    fn read(&mut self, region: &str) -> Result<(Value, Release), Failure> {
        let nodes = self.client.list("nodes", &[])?;
        let members = self.client.get("agent/members", &[]).unwrap_or_default();
        let region = Some(region).filter(|region| !region.is_empty()).unwrap_or(text_of(&members["ServerRegion"]));
        let release = self.release(&members, region, &nodes);
        let settings = self.client.get("operator/scheduler/configuration", &[]);
        let settings = self.optional(settings, "the scheduler's settings are the defaults", "`operator` read")?;
        for (list, route) in [("namespaces", "namespaces"), ("node_pools", "node/pools")] {
            let all = self.client.list(route, &[]);
            for mut scope in self.optional(all, "", "")? {
                trim::scope(&mut scope, self.keeps_secrets);
                self.keep(list, &scope)?;
            }
        }
        self.check_sight(release);
        self.read_jobs()?;
        self.each("nodes", &nodes, Importer::read_node)?;
        self.read_orphans()?;
        for list in ["deployments", "evaluations"] {
            let all = self.client.list(list, EVERY_NAMESPACE)?;
            self.each(list, &all, |importer, object| importer.keep(list, object))?;
        }
        self.read_volumes()?;
        let scheduler = &settings["SchedulerConfig"];
        Ok((
            json!({ "time": self.latest.to_rfc3339_millis(), "region": region, "scheduler_config": scheduler }),
            release,
        ))
    }

    /// What an older release lacks is empty. So, with a warning, is what the token may not read.
    fn optional<T: Default>(&mut self, answer: Result<T, Failure>, effect: &str, right: &str) -> Result<T, Failure> {
        match answer {
            Err(Failure { status: 403, .. }) if !effect.is_empty() => {
                self.warnings.push(format!("The token lacks {right}, so {effect}."));
                Ok(T::default())
            }
            Err(Failure { status: 400 | 404 | 405 | 501, .. }) => Ok(T::default()),
            // Before 1.6, `node/pools` is taken for a node.
            Err(Failure { status: 500, message }) if message.contains("UUID must be") => Ok(T::default()),
            answer => answer,
        }
    }

    /// Nomad hides other namespaces without a word, so the token's own policies are asked whether it may be hiding any.
    fn check_sight(&mut self, release: Release) {
        let token = self.client.get("acl/token/self", &[]).unwrap_or_default();
        if token["Type"] != "client" {
            return;
        }
        let Ok(own) = self.client.list("acl/policies", &[]) else { return };
        let rules = own.iter().filter_map(|stub| {
            let policy = self.client.get(&format!("acl/policy/{}", escaped(&stub["Name"])), &[]).ok()?;
            Rules::parse(policy["Rules"].as_str()?).ok().map(Arc::new)
        });
        let rights = Rights::Of(rules.collect());
        // Their list is then empty, not refused.
        if !release.has(Quirk::NoDynamicHostVolumes) && !rights.in_namespace("*", &["host-volume-read"]) {
            self.warnings.push("The token lacks host-volume-read, so host volumes are left out.".to_owned());
        }
        if !rights.in_every_namespace(&["read-job"]) {
            let effect = "The jobs of any others are left out, and their nodes look emptier than they are.";
            self.warnings.push(format!("The token may read only some namespaces. {effect}"));
        }
    }

    /// That of the region's oldest server, or the nearest that is simulated.
    fn release(&mut self, members: &Value, region: &str, nodes: &[Value]) -> Release {
        let servers = members["Members"].as_array().into_iter().flatten();
        let servers = servers.filter(|member| member["Tags"]["region"] == region && member["Status"] == "alive");
        let versions = servers.map(|member| &member["Tags"]["build"]).chain(nodes.iter().map(|node| &node["Version"]));
        let version = versions.map(text_of).find(|version| !version.is_empty()).unwrap_or("of an unknown release");
        let number = version.split(['+', '-']).next().unwrap_or_default();
        number.parse().unwrap_or_else(|_| {
            let nearest: Release = number.rsplit_once('.').and_then(|(line, _)| line.parse().ok()).unwrap_or_default();
            self.warnings.push(format!("Nomad {version} is not simulated, so {nearest} stands in for it."));
            nearest
        })
    }

    fn each(
        &mut self,
        what: &str,
        all: &[Value],
        read: impl Fn(&mut Self, &Value) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        for (done, object) in all.iter().enumerate() {
            (self.watcher)(what, done, all.len());
            read(self, object)?;
        }
        (self.watcher)(what, all.len(), all.len());
        Ok(())
    }

    fn keep(&mut self, list: &'static str, object: &Value) -> Result<(), Failure> {
        let text = object.to_string();
        self.bytes += text.len() + 2;
        self.latest = self.latest.max(SimTime(object["ModifyTime"].as_u64().unwrap_or(0)));
        self.lists.entry(list).or_default().push(text);
        if self.bytes > limits::STATE_BYTES { Err(limits::STATE_TOO_LARGE.0.to_owned().into()) } else { Ok(()) }
    }

    fn keep_job(&mut self, list: &'static str, mut job: Value) -> Result<(), Failure> {
        if !self.versions.insert(format!("{} {} {}", job["Namespace"], job["ID"], job["Version"])) {
            return Ok(());
        }
        trim::job(&mut job, self.keeps_secrets, &self.salt);
        self.keep(list, &job)
    }

    fn read_jobs(&mut self) -> Result<(), Failure> {
        let stubs = self.client.list("jobs", EVERY_NAMESPACE)?;
        self.each("jobs", &stubs, |importer, stub| {
            let (route, namespace) = (format!("job/{}/versions", escaped(&stub["ID"])), text_of(&stub["Namespace"]));
            let history = importer.client.get_if_there(&route, &[("namespace", namespace)])?.unwrap_or_default();
            let mut versions = history["Versions"].as_array().into_iter().flatten().cloned();
            versions.next().map_or(Ok(()), |current| importer.keep_job("jobs", current))?;
            versions.try_for_each(|older| importer.keep_job("job_versions", older))
        })
    }

    /// Each allocation brings its job, which may be a version that is no longer tracked, or newer than the list.
    fn read_node(&mut self, stub: &Value) -> Result<(), Failure> {
        let route = format!("node/{}", escaped(&stub["ID"]));
        let Some(mut node) = self.client.get_if_there(&route, &[])? else { return Ok(()) };
        trim::node(&mut node);
        self.keep("nodes", &node)?;
        self.nodes.insert(text_of(&stub["ID"]).to_owned());
        let allocs = self.client.list(&format!("{route}/allocations"), &[])?;
        allocs.into_iter().try_for_each(|alloc| self.keep_alloc(alloc))
    }

    /// Batch work that has finished on a node which is gone still keeps its job from doing it again.
    fn read_orphans(&mut self) -> Result<(), Failure> {
        let mut stubs = self.client.list("allocations", &[("namespace", "*"), ("task_states", "false")])?;
        stubs.retain(|stub| {
            stub["JobType"] == "batch"
                && matches!(text_of(&stub["ClientStatus"]), "complete" | "failed")
                && !self.nodes.contains(text_of(&stub["NodeID"]))
        });
        for stub in stubs {
            let (route, namespace) = (format!("allocation/{}", escaped(&stub["ID"])), text_of(&stub["Namespace"]));
            if let Some(alloc) = self.client.get_if_there(&route, &[("namespace", namespace)])? {
                self.keep_alloc(alloc)?;
            }
        }
        Ok(())
    }

    fn keep_alloc(&mut self, mut alloc: Value) -> Result<(), Failure> {
        let job = alloc["Job"].take();
        alloc["JobVersion"] = job["Version"].clone();
        if job.is_object() && !matches!(text_of(&alloc["ClientStatus"]), "complete" | "failed" | "lost") {
            self.keep_job("job_versions", job)?;
        } else if job.is_object() {
            self.keep_old_version(job)?;
        }
        trim::alloc(&mut alloc, self.keeps_secrets);
        self.keep("allocations", &alloc)
    }

    /// A finished allocation must not bring back a job that has been purged.
    fn keep_old_version(&mut self, job: Value) -> Result<(), Failure> {
        let name = format!("{} {} ", job["Namespace"], job["ID"]);
        let known = self.versions.range(name.clone()..).map_while(|key| key.strip_prefix(&name)?.parse::<u64>().ok());
        if known.max() > job["Version"].as_u64() { self.keep_job("job_versions", job) } else { Ok(()) }
    }

    fn read_volumes(&mut self) -> Result<(), Failure> {
        for (kind, list, right) in [("host", "volumes", "host-volume-read"), ("csi", "csi_volumes", "csi-list-volume")]
        {
            let stubs = self.client.list("volumes", &[("namespace", "*"), ("type", kind)]);
            let mut stubs = self.optional(stubs, &format!("{kind} volumes are left out"), right)?;
            stubs.retain(|stub| kind == "csi" || self.nodes.contains(text_of(&stub["NodeID"])));
            self.each(&format!("{kind} volumes"), &stubs, |importer, stub| {
                let (route, namespace) =
                    (format!("volume/{kind}/{}", escaped(&stub["ID"])), text_of(&stub["Namespace"]));
                let Some(mut volume) = importer.client.get_if_there(&route, &[("namespace", namespace)])? else {
                    return Ok(());
                };
                trim::volume(&mut volume, importer.keeps_secrets);
                importer.keep(list, &volume)
            })?;
        }
        let claims = self.client.list("volumes/claims", EVERY_NAMESPACE);
        let claims = self.optional(claims, "volume claims are left out", "host-volume-read")?;
        self.each("claims", &claims, |importer, claim| importer.keep("claims", claim))
    }

    /// One object to a line, so that two imports can be compared.
    fn text(&mut self, head: &Value) -> String {
        let mut text = format!("{{\n\"format\": {STATE_FORMAT}");
        for (key, value) in head.as_object().into_iter().flatten() {
            let _ = write!(text, ",\n\"{key}\": {value}");
        }
        for always in ["nodes", "jobs", "allocations", "evaluations", "deployments", "volumes", "claims"] {
            self.lists.entry(always).or_default();
        }
        for (name, objects) in std::mem::take(&mut self.lists) {
            let _ = write!(text, ",\n\"{name}\": [\n{}\n]", objects.join(",\n"));
        }
        text + "\n}\n"
    }
}
