//! The latest events, which all readers share. A write never waits for a reader: old events give way to new ones.
//!
//! An event holds its object as it was, and becomes JSON only when it is read. The newest keep it for the next reader.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};

use sandtable_model::alloc::Alloc;
use sandtable_model::deployment::Deployment;
use sandtable_model::eval::Eval;
use sandtable_model::job::Job;
use sandtable_model::state::{NodeEntry, Object};
use sandtable_model::{State, api};
use serde_json::{Value, json};

use crate::list::to_value;
use crate::registry::Service;

const MOST_BYTES: usize = 16 << 20;
/// About what an event holds on to, a job's text aside.
const EVENT_BYTES: usize = 512;
/// How many writes a reader that names no index is told of.
const REPLAYED_WRITES: usize = 100;
/// How many of the newest events keep their JSON.
const RENDERED_EVENTS: usize = 2048;

pub(crate) struct Event {
    pub index: u64,
    cause: &'static str,
    subject: Subject,
    bytes: usize,
    label: OnceLock<Label>,
    /// `None` once it is no longer among the newest.
    json: Option<OnceLock<String>>,
}

#[derive(Clone)]
pub(crate) enum Subject {
    /// With whether it is purged.
    Job(Arc<Job>, bool),
    Eval(Arc<Eval>),
    Alloc(Box<Alloc>),
    Deployment(Arc<Deployment>),
    Node(Box<NodeEntry>),
    Service(Arc<Service>),
    /// Something that seldom changes, as JSON.
    Other {
        topic: &'static str,
        key: String,
        object: Arc<Value>,
    },
}

/// What a subscription selects an event by.
pub(crate) struct Label {
    pub topic: &'static str,
    pub key: String,
    pub namespace: String,
    pub filter_keys: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Events {
    kept: VecDeque<Event>,
    /// How many have given way, which is the number of the first that is kept.
    dropped: u64,
    bytes: usize,
    /// The last form of each object whose deletion is an event.
    last_seen: BTreeMap<Object, Subject>,
}

impl Events {
    pub fn new(state: &State) -> Events {
        let objects = (state.jobs().map(|(entry, _)| Object::Job(entry.id)))
            .chain(state.host_volumes().iter().map(|volume| Object::HostVolume(volume.id)))
            .chain(state.csi_volumes().keys().map(|key| Object::CsiVolume(Box::new(key.clone()))))
            .chain(state.node_pools().keys().map(|name| Object::NodePool(name.as_str().into())));
        let last_seen = objects.filter_map(|object| Subject::of(state, &object).map(|it| (object, it))).collect();
        Events { last_seen, ..Events::default() }
    }

    pub fn follow(&mut self, state: &State, index: u64, cause: &'static str, object: &Object) {
        let subject = match Subject::of(state, object) {
            Some(subject @ (Subject::Job(..) | Subject::Other { .. })) => {
                self.last_seen.insert(object.clone(), subject.clone());
                Some(subject)
            }
            None => match self.last_seen.remove(object) {
                Some(Subject::Job(job, _)) => Some(Subject::Job(job, true)),
                last => last,
            },
            subject => subject,
        };
        if let Some(subject) = subject {
            self.push(index, cause, subject);
        }
    }

    pub fn push(&mut self, index: u64, cause: &'static str, subject: Subject) {
        let text = match &subject {
            Subject::Job(job, _) => serde_json::to_vec(job).map_or(0, |text| text.len()),
            Subject::Other { object, .. } => object.to_string().len(),
            _ => 0,
        };
        let bytes = EVENT_BYTES + 2 * text;
        while self.bytes + bytes > MOST_BYTES
            && let Some(oldest) = self.kept.pop_front()
        {
            (self.bytes, self.dropped) = (self.bytes - oldest.bytes, self.dropped + 1);
        }
        self.bytes += bytes;
        if let Some(older) = self.kept.len().checked_sub(RENDERED_EVENTS) {
            self.kept[older].json = None;
        }
        self.kept.push_back(Event {
            index,
            cause,
            subject,
            bytes,
            label: OnceLock::new(),
            json: Some(OnceLock::new()),
        });
    }

    /// The number of the first event for a reader that asks for this index, or for none.
    pub fn start(&self, index: Option<u64>) -> u64 {
        let mut indexes: Vec<u64> = self.kept.iter().map(|event| event.index).collect();
        indexes.dedup();
        let replayed = indexes.get(indexes.len().saturating_sub(REPLAYED_WRITES)).copied();
        let first = index.or(replayed).unwrap_or(0);
        self.dropped + self.kept.partition_point(|event| event.index < first) as u64
    }

    /// The events from this number on, unless some of them have given way.
    pub fn since(&self, number: u64) -> Option<impl Iterator<Item = &Event>> {
        Some(self.kept.range(number.checked_sub(self.dropped)? as usize..))
    }
}

impl Subject {
    fn of(state: &State, object: &Object) -> Option<Subject> {
        Some(match object {
            Object::Job(id) => Subject::Job(state.job(*id)?.clone(), false),
            Object::Eval(id) => Subject::Eval(state.evals().get(*id)?.clone()),
            Object::Alloc(id) => Subject::Alloc(Box::new(state.allocs().get(*id)?.clone())),
            Object::Deployment(id) => Subject::Deployment(state.deployments().get(*id)?.clone()),
            Object::Node(id) => Subject::Node(Box::new(NodeEntry { allocs: Vec::new(), ..state.node(*id).clone() })),
            Object::HostVolume(id) => {
                let volume = state.host_volumes().get(*id)?;
                Subject::other("HostVolume", &volume.spec.id, to_value(api::host_volume(state, volume)))
            }
            Object::CsiVolume(key) => {
                Subject::other("CSIVolume", &key.1, to_value(api::csi_volume(state, state.csi_volumes().get(key)?)))
            }
            Object::NodePool(name) => {
                Subject::other("NodePool", name, to_value(api::node_pool(state.node_pools().get(&**name)?)))
            }
            Object::Claim(_) | Object::Namespace(_) | Object::SchedulerConfig => return None,
        })
    }

    pub fn other(topic: &'static str, key: &str, object: Value) -> Subject {
        Subject::Other { topic, key: key.to_owned(), object: Arc::new(object) }
    }
}

impl Event {
    pub fn label(&self, state: &State) -> &Label {
        self.label.get_or_init(|| self.new_label(state))
    }

    pub fn json(&self, state: &State) -> Cow<'_, str> {
        let render = || self.to_value(state).to_string();
        self.json.as_ref().map_or_else(|| render().into(), |kept| kept.get_or_init(render).into())
    }

    fn new_label(&self, state: &State) -> Label {
        let label = |topic, key: &dyn ToString, namespace: &str, filter_keys| Label {
            topic,
            key: key.to_string(),
            namespace: namespace.to_owned(),
            filter_keys,
        };
        let of_job = |topic, key, job, deployment: Option<sandtable_model::DeploymentId>| {
            let entry = state.job_entry(job);
            let keys = [entry.name.clone()].into_iter().chain(deployment.map(|id| state.uuid(id).to_string()));
            label(topic, &key, &entry.namespace, keys.collect())
        };
        match &self.subject {
            Subject::Job(job, _) => label("Job", &job.id, &job.namespace, Vec::new()),
            Subject::Eval(eval) => of_job("Evaluation", state.uuid(eval.id), eval.job, eval.deployment),
            Subject::Alloc(alloc) => of_job("Allocation", state.uuid(alloc.id), alloc.job_id, alloc.deployment),
            Subject::Deployment(rollout) => of_job("Deployment", state.uuid(rollout.id), rollout.job, None),
            Subject::Node(entry) => label("Node", &entry.node.id, "", Vec::new()),
            Subject::Service(it) => {
                label("Service", &it.id, &it.namespace, vec![it.job_id.clone(), it.service_name.clone()])
            }
            Subject::Other { topic, key, object } => {
                let keys = ["Name", "PluginID"].iter().filter_map(|key| object[key].as_str().map(str::to_owned));
                label(topic, key, object["Namespace"].as_str().unwrap_or_default(), keys.collect())
            }
        }
    }

    fn to_value(&self, state: &State) -> Value {
        let label = self.label(state);
        let object = match &self.subject {
            Subject::Job(job, _) => to_value(job),
            Subject::Eval(eval) => to_value(api::eval(state, eval)),
            Subject::Alloc(alloc) => {
                let mut whole = to_value(api::alloc(state, alloc));
                whole.as_object_mut().map(|fields| fields.remove("Job"));
                whole
            }
            Subject::Deployment(deployment) => to_value(api::deployment(state, deployment)),
            Subject::Node(entry) => to_value(api::node(state, entry)),
            Subject::Service(service) => to_value(service),
            Subject::Other { object, .. } => (**object).clone(),
        };
        let mut payload = json!({ if label.topic.ends_with("Volume") { "Volume" } else { label.topic }: object });
        if matches!(self.subject, Subject::Job(_, true)) {
            payload["Deleted"] = true.into();
        }
        json!({
            "Topic": label.topic,
            "Type": self.cause,
            "Key": label.key,
            "Namespace": label.namespace,
            "FilterKeys": Some(&label.filter_keys).filter(|keys| !keys.is_empty()),
            "Index": self.index,
            "Payload": payload,
        })
    }
}
