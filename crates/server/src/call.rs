//! One request in the hands of its route.

use std::cell::Cell;

use sandtable_cluster::{Cluster, Refusal};
use sandtable_model::{Id, JobId, State, Table};
use serde::Serialize;

use crate::acl::Caller;
use crate::body::Body;
use crate::last_indexes::Kind;
use crate::request::{Reply, Request, denied};
use crate::world::World;

pub(crate) struct Call<'a> {
    pub world: &'a mut World,
    pub request: &'a Request,
    /// The part of the path that the route leaves open.
    pub name: &'a str,
    pub caller: Caller,
    /// A blocking query has seen the answer of this index.
    pub seen: Option<u64>,
    /// The index of the answer, or that which a write's first change gets.
    pub index: Cell<Option<u64>>,
    pub has_filtered: Cell<bool>,
}

/// Why a route gives no reply of its own.
pub(crate) enum Stop {
    Refused(Refusal),
    /// A blocking query goes on waiting.
    Unchanged,
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Stop {
        Stop::Refused(refusal)
    }
}

pub(crate) type Answer = Result<Reply, Stop>;

pub(crate) fn reply(value: &impl Serialize) -> Answer {
    Ok(Reply::json(value))
}

pub(crate) fn bad_request<T>(message: impl Into<String>) -> Result<T, Stop> {
    Err(Refusal::bad_request(message).into())
}

pub(crate) fn failed<T>(message: impl Into<String>) -> Result<T, Stop> {
    Err(Refusal::failed(message).into())
}

impl Call<'_> {
    pub fn cluster(&self) -> &Cluster {
        self.world.cluster()
    }

    pub fn state(&self) -> &State {
        self.cluster().state()
    }

    pub fn body(&self) -> Result<Body, Refusal> {
        Body::parse(&self.request.body)
    }

    /// Declares the index of a read. It comes before the rendering, so that a query that goes on waiting costs little.
    pub fn at(&self, index: u64) -> Result<(), Stop> {
        self.index.set(Some(index));
        if self.seen.is_some_and(|seen| index <= seen) { Err(Stop::Unchanged) } else { Ok(()) }
    }

    /// For a read that any change to this kind of object may alter.
    pub fn at_last(&self, kind: Kind) -> Result<(), Stop> {
        self.at(self.world.last_indexes.last(kind))
    }

    /// For a read of one object, given with its index.
    pub fn found<T>(&self, object: Option<(T, u64)>, kind: Kind, missing: &str) -> Result<T, Stop> {
        match object {
            Some((object, index)) => self.at(index).map(|()| object),
            None => self.at_last(kind).and_then(|()| Err(Refusal::not_found(missing).into())),
        }
    }

    /// The cluster, for a write.
    pub fn write(&mut self) -> &mut Cluster {
        self.index.set(self.index.get().or(Some(self.state().index() + 1)));
        self.world.cluster_mut()
    }

    /// Begins a write to something that only the server keeps, and gives its index.
    pub fn write_own(&mut self, kind: Kind) -> u64 {
        let index = self.write().reserve_index();
        self.world.last_indexes.note(kind, index);
        index
    }

    pub fn written(&self) -> u64 {
        self.index.get().unwrap_or(0).min(self.state().index())
    }

    /// Refuses a caller who has none of these capabilities in the namespace.
    pub fn require(&self, namespace: &str, capabilities: &[&str]) -> Result<(), Refusal> {
        if self.caller.rights.in_namespace(namespace, capabilities) { Ok(()) } else { Err(denied()) }
    }

    /// Tells whether a list shows the objects of a namespace: it is asked for, and the caller may see it.
    pub fn sees(&self, capabilities: &'static [&'static str]) -> impl Fn(&str) -> bool + '_ {
        let wanted = self.request.namespace();
        move |namespace| {
            (wanted == "*" || wanted == namespace) && self.caller.rights.in_namespace(namespace, capabilities)
        }
    }

    /// The job that the path names, if it exists or once did.
    pub fn job_id(&self) -> Option<JobId> {
        self.state().job_id(self.request.namespace(), self.name)
    }

    pub fn live_job_id(&self) -> Option<JobId> {
        self.job_id().filter(|&id| self.state().job(id).is_some())
    }

    pub fn uuid_or_empty(&self, id: Option<impl Id>) -> String {
        id.map(|id| self.state().uuid(id).to_string()).unwrap_or_default()
    }
}

/// The object with this whole UUID.
pub(crate) fn by_uuid<'a, I: Id, T: Clone>(state: &State, table: &'a Table<I, T>, uuid: &str) -> Option<&'a T> {
    sandtable_model::Uuid::parse(uuid).and_then(|_| state.find(table, uuid).pop())
}

pub(crate) fn check_uuid(noun: &str, uuid: &str) -> Result<(), Refusal> {
    match uuid.len() {
        36 => check_prefix(noun, uuid),
        _ => Err(Refusal::failed(format!("{noun} lookup failed: index error: UUID must be 36 characters"))),
    }
}

pub(crate) fn check_prefix(noun: &str, prefix: &str) -> Result<(), Refusal> {
    let digits = || prefix.chars().filter(|&character| character != '-');
    let cause = match digits().find(|digit| !digit.is_ascii_hexdigit()) {
        _ if digits().count() % 2 == 1 => "Input (without hyphens) must be even length".to_owned(),
        Some(other) => format!("Invalid UUID: encoding/hex: invalid byte: U+{:04X} {other:?}", u32::from(other)),
        None => return Ok(()),
    };
    Err(Refusal::failed(format!("{noun} lookup failed: index error: {cause}")))
}
