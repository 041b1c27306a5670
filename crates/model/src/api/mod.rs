//! The state's objects as Nomad's HTTP API shows them. Each view borrows, and is written as it is serialised.

mod alloc;
mod json;
mod node;
mod work;

use serde::Serialize;

pub use self::alloc::{alloc, alloc_stub, metrics};
pub use self::json::Entries;
use self::json::{List, object};
pub use self::node::{claim, csi_volume, host_volume, namespace, node, node_pool, node_stub};
pub use self::work::{annotations, deployment, eval, failures, job_stub, job_summary};
use crate::{Stamp, State};

/// Every object of the state, under a label. Allocations leave out their job.
pub fn snapshot<'a>(state: &'a State, label: &'a str) -> impl Serialize + 'a {
    object! {
        "label": label,
        "nodes": List(state.nodes().map(|entry| node(state, entry))),
        "jobs": List(state.jobs().map(|(_, job)| job)),
        "allocations": List(state.allocs().iter().map(|one| alloc::in_snapshot(state, one))),
        "evaluations": List(state.evals().iter().map(|one| eval(state, one))),
        "deployments": List(state.deployments().iter().map(|one| deployment(state, one))),
        "volumes": List(state.host_volumes().iter().map(|one| host_volume(state, one))),
    }
}

fn stamp(stamp: Stamp) -> impl Entries {
    object! {
        "CreateIndex": stamp.create_index,
        "ModifyIndex": stamp.modify_index,
        "CreateTime": stamp.create_time,
        "ModifyTime": stamp.modify_time,
    }
}
