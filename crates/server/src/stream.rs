//! One reader of `event/stream`: what it asked for, what it may see, and how far it has read.

use sandtable_cluster::Refusal;

use crate::acl::{Area, Level, Rights};
use crate::events::Label;
use crate::request::{Request, denied};
use crate::world::World;

/// A reader is handed about this much at a time, so that one who does not read holds no more.
const EVENTS_AT_ONCE: usize = 256;
const BYTES_AT_ONCE: usize = 64 << 10;

pub(crate) struct Subscription {
    secret: String,
    namespace: String,
    /// Topics and keys, either of which may be `*`.
    topics: Vec<(String, String)>,
    next: u64,
}

impl Subscription {
    pub fn new(world: &World, request: &Request) -> Result<Subscription, Refusal> {
        let topic = |(_, text): &(String, String)| match text.split(':').collect::<Vec<_>>()[..] {
            [topic] => Ok((topic.to_owned(), "*".to_owned())),
            [topic, key] => Ok((topic.to_owned(), key.to_owned())),
            _ => Err(Refusal::bad_request(format!(
                "Invalid topic query: error parsing topics: Invalid key value pair for topic, topic: {text}"
            ))),
        };
        let mut topics: Vec<_> =
            request.query.iter().filter(|(key, _)| key == "topic").map(topic).collect::<Result<_, _>>()?;
        if topics.is_empty() {
            topics.push(("*".to_owned(), "*".to_owned()));
        }
        if !request.text("filter").is_empty() {
            return Err(Refusal::bad_request("filter is not supported on this route; select with topic"));
        }
        let next = world.events.start(request.number("index")?.filter(|&index| index > 0));
        let (secret, namespace) = (request.secret.clone(), request.namespace().to_owned());
        let subscription = Subscription { secret, namespace, topics, next };
        subscription.rights(world).map(|_| subscription)
    }

    /// Asked anew at each read, since a token can expire, be deleted or lose a policy.
    fn rights(&self, world: &World) -> Result<Rights, Refusal> {
        let rights = world.acl.caller(&self.secret, world.cluster())?.rights;
        let is_allowed = self.topics.iter().all(|(topic, _)| may_read(&rights, topic, &self.namespace));
        if is_allowed { Ok(rights) } else { Err(denied()) }
    }

    fn wants(&self, label: &Label, rights: &Rights) -> bool {
        let selects = |(topic, key): &(String, String)| {
            (topic == "*" || topic == label.topic)
                && (key == "*" || *key == label.key || label.filter_keys.contains(key))
        };
        (label.namespace.is_empty() || self.namespace == "*" || self.namespace == label.namespace)
            && self.topics.iter().any(selects)
            && may_read(rights, label.topic, &label.namespace)
    }

    /// The next lines, of which there may be none yet. An error ends the stream.
    pub fn read(&mut self, world: &World) -> Result<String, String> {
        let (state, rights) = (world.cluster().state(), self.rights(world).map_err(|refusal| refusal.message)?);
        let events = world.events.since(self.next).ok_or("the reader fell too far behind; subscribe again")?;
        let (mut events, mut lines, mut batch) = (events.peekable(), String::new(), Vec::new());
        while lines.len() < BYTES_AT_ONCE
            && let Some(event) = events.next()
        {
            self.next += 1;
            if self.wants(event.label(state), &rights) {
                batch.push(event.json(state));
            }
            let is_full = batch.len() == EVENTS_AT_ONCE || events.peek().is_none_or(|next| next.index != event.index);
            if is_full && !batch.is_empty() {
                lines += &format!("{{\"Events\":[{}],\"Index\":{}}}\n", batch.join(","), event.index);
                batch.clear();
            }
        }
        Ok(lines)
    }
}

fn may_read(rights: &Rights, topic: &str, namespace: &str) -> bool {
    match topic {
        "Job" | "Evaluation" | "Allocation" | "Deployment" | "Service" => rights.in_namespace(namespace, &["read-job"]),
        "HostVolume" => rights.in_namespace(namespace, &["host-volume-read"]),
        "CSIVolume" => rights.in_namespace(namespace, &["csi-read-volume"]),
        "Node" => rights.has(Area::Node, Level::Read),
        _ => rights.is_management(),
    }
}
