//! All that the server holds: the cluster, and what only a server has beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sandtable_cluster::{Cluster, Halt};
use sandtable_model::job::Meta;
use sandtable_model::state::Object;
use sandtable_model::{JobId, NodeId, SimTime};
use sandtable_scenario::Run;

use crate::acl::Acl;
use crate::clock::Clock;
use crate::events::{Events, Subject};
use crate::last_indexes::{Kind, LastIndexes};
use crate::registry::{Registry, Service};
use crate::stored::Submission;

/// When the simulation cannot keep up with its speed, the clock falls behind and requests are still answered.
const LONGEST_CATCHING_UP: Duration = Duration::from_millis(100);

pub(crate) struct World {
    pub run: Run,
    pub clock: Clock,
    pub last_indexes: LastIndexes,
    pub events: Events,
    pub registry: Registry,
    pub acl: Acl,
    /// Oldest first.
    pub submissions: BTreeMap<JobId, Vec<Submission>>,
    /// For each node whose meta has been changed: what its config says, and what has been set or unset since.
    pub node_meta: BTreeMap<NodeId, (Meta, BTreeMap<String, Option<String>>)>,
    /// Where the server listens.
    pub address: SocketAddr,
    pub is_secure: bool,
    rests_until: Instant,
}

impl World {
    pub fn new(mut run: Run, speed: f64, address: SocketAddr, is_secure: bool) -> World {
        let mut acl = Acl::new(&run.server_agent());
        let cluster = &mut run.cluster;
        if acl.is_enabled {
            cluster.enforce_acls(sandtable_cluster::acl::Enforcement::On);
        }
        acl.follow_bootstrap(cluster);
        cluster.take_changes();
        let mut registry = Registry::default();
        for alloc in cluster.state().allocs().iter() {
            registry.follow(cluster, alloc.id, alloc.stamp.modify_index);
        }
        let (clock, last_indexes) = (Clock::new(cluster.now(), speed), LastIndexes::new(cluster.state().index()));
        let events = Events::new(cluster.state());
        cluster.reserve_index();
        let (submissions, node_meta) = Default::default();
        World {
            run,
            clock,
            last_indexes,
            events,
            registry,
            acl,
            submissions,
            node_meta,
            address,
            is_secure,
            rests_until: Instant::now(),
        }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.run.cluster
    }

    pub fn cluster_mut(&mut self) -> &mut Cluster {
        &mut self.run.cluster
    }

    /// Does all that has fallen due, in no more than half of the wall's time.
    pub fn catch_up(&mut self) {
        let began = Instant::now();
        if began < self.rests_until {
            return;
        }
        let deadline = began + LONGEST_CATCHING_UP;
        if self.advance(self.clock.due(), |_| Instant::now() > deadline) != Ok(true) {
            self.clock.reset(self.cluster().now());
        }
        self.rests_until = Instant::now() + began.elapsed();
    }

    /// How long nothing will be due.
    pub fn idle_time(&self) -> Duration {
        self.clock.until(self.cluster().next_event())
    }

    /// Moves the virtual clock to `until`, and returns whether it got there before `is_over` held.
    pub fn advance(&mut self, until: SimTime, is_over: impl Fn(&Cluster) -> bool) -> Result<bool, Halt> {
        self.cluster_mut().begin_step();
        loop {
            if is_over(self.cluster()) {
                return Ok(false);
            }
            let has_stepped = self.cluster_mut().step(until);
            self.take_in_changes();
            if !has_stepped? {
                break;
            }
        }
        let rest = until - self.cluster().now();
        self.cluster_mut().advance(rest).map(|()| true)
    }

    /// Brings the last_indexes, the events and the registry up to date with the cluster.
    pub fn take_in_changes(&mut self) {
        self.acl.follow_bootstrap(&self.run.cluster);
        let changes = self.cluster_mut().take_changes();
        for write in changes.chunk_by(|one, next| one.index == next.index) {
            let (index, cause, mut seen) = (write[0].index, write[0].cause, BTreeSet::new());
            for object in write.iter().map(|change| &change.object).filter(|&object| seen.insert(object)) {
                let cluster = &self.run.cluster;
                self.last_indexes.note(Kind::of(object), index);
                self.events.follow(cluster.state(), index, cause, object);
                match *object {
                    Object::Job(id) if cluster.state().job(id).is_none() => drop(self.submissions.remove(&id)),
                    Object::Alloc(id) => {
                        for (service, is_registered) in self.registry.follow(cluster, id, index) {
                            self.note_service(index, service, is_registered);
                        }
                    }
                    _ => {}
                }
            }
        }
        // A change that the cluster makes between its writes must not come under an index that a client has seen.
        if !changes.is_empty() {
            self.cluster_mut().reserve_index();
        }
    }

    pub fn note_service(&mut self, index: u64, service: Arc<Service>, is_registered: bool) {
        let cause = if is_registered { "ServiceRegistration" } else { "ServiceDeregistration" };
        self.last_indexes.note(Kind::Services, index);
        self.events.push(index, cause, Subject::Service(service));
    }
}
