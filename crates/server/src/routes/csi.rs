//! CSI volumes and node plugins. No storage provider is behind them, so creating a volume is registering it.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_cluster::Refusal;
use sandtable_model::spec::CsiVolumeSpec;
use sandtable_model::volume::CsiVolume;
use sandtable_model::{State, api};
use serde_json::{Value, json};

use crate::acl::{Area, Level};
use crate::body::Fields;
use crate::call::{Answer, Call, bad_request, reply};
use crate::last_indexes::Kind;
use crate::list::merged;
use crate::request::{Reply, denied};

pub(super) const LIST: &[&str] = &["csi-list-volume", "csi-read-volume", "csi-mount-volume", "list-jobs"];
pub(super) const READ: &[&str] = &["csi-read-volume", "csi-mount-volume", "read-job"];
pub(super) const WRITE: &[&str] = &["csi-write-volume"];

pub(super) fn may_read_plugins(call: &Call) -> bool {
    call.caller.rights.has(Area::Plugin, Level::Read)
}

fn whole(state: &State, volume: &CsiVolume) -> Value {
    let users = volume.users.iter().filter_map(|user| state.allocs().get(user.alloc));
    let ids = |read_only| {
        let users = volume.users.iter().filter(|user| user.read_only == read_only);
        users.map(|user| (state.uuid(user.alloc).to_string(), ())).collect::<BTreeMap<_, _>>()
    };
    let users: Vec<_> = users.map(|alloc| api::alloc_stub(state, alloc, false)).collect();
    let more = json!({ "Allocations": users, "ReadAllocs": ids(true), "WriteAllocs": ids(false) });
    merged(api::csi_volume(state, volume), more)
}

pub(super) fn list(call: &mut Call) -> Answer {
    call.require(call.request.namespace(), LIST)?;
    call.at_last(Kind::CsiVolumes)?;
    let (state, sees) = (call.state(), call.sees(LIST));
    let [prefix, plugin, node] = ["prefix", "plugin_id", "node_id"].map(|name| call.request.text(name));
    let volumes = state.csi_volumes().iter().filter(|((namespace, id), volume)| {
        sees(namespace)
            && id.starts_with(prefix)
            && ["", &volume.spec.plugin_id].contains(&plugin)
            && (node.is_empty() || volume.users.iter().any(|user| state.node(user.node).node.id == node))
    });
    call.list(volumes.map(|(key, volume)| (key.clone(), volume)), |volume| api::csi_volume(state, volume))
}

pub(super) fn read(call: &mut Call) -> Answer {
    let found = call.state().csi_volume(call.request.namespace(), call.name).map(|it| (it, it.stamp.modify_index));
    reply(&whole(call.state(), call.found(found, Kind::CsiVolumes, "volume not found")?))
}

fn spec(call: &Call, volume: Fields) -> Result<CsiVolumeSpec, Refusal> {
    let spec = sandtable_cluster::json::csi_volume(volume, call.request.namespace())?;
    call.require(&spec.namespace, WRITE)?;
    may_read_plugins(call).then_some(spec).ok_or_else(denied)
}

pub(super) fn register(call: &mut Call) -> Answer {
    let body = call.body()?;
    let [volume] = body.fields().objects("Volumes")?[..] else { return bad_request("expected one volume in Volumes") };
    let mut spec = spec(call, volume)?;
    if spec.external_id.is_empty() {
        spec.external_id.clone_from(&spec.id);
    }
    call.write().register_csi_volume(spec.clone())?;
    let stored = call.state().csi_volume(&spec.namespace, &spec.id).map(|volume| whole(call.state(), volume));
    reply(&json!({ "Volumes": [stored], "Warnings": "", "Index": call.written() }))
}

pub(super) fn delete(call: &mut Call) -> Answer {
    let (namespace, id) = (call.request.namespace(), call.name);
    call.write().delete_csi_volume(namespace, id)?;
    Ok(Reply::empty())
}

pub(super) fn plugin_ids(state: &State) -> BTreeSet<&String> {
    state.nodes().flat_map(|entry| entry.csi_plugins.keys()).collect()
}

fn plugin_view(state: &State, id: &str) -> Value {
    let found = state.nodes().filter_map(|entry| Some((&entry.node.id, entry.csi_plugins.get(id)?.healthy)));
    let nodes: BTreeMap<_, _> =
        found.clone().map(|(node, healthy)| (node, json!({ "PluginID": id, "Healthy": healthy }))).collect();
    json!({
        "ID": id,
        "Provider": "sandtable",
        "ControllerRequired": false,
        "Controllers": {},
        "ControllersHealthy": 0,
        "ControllersExpected": 0,
        "NodesHealthy": found.filter(|&(_, healthy)| healthy).count(),
        "NodesExpected": nodes.len(),
        "Nodes": nodes,
        "Allocations": [],
    })
}

pub(super) fn plugins(call: &mut Call) -> Answer {
    call.at_last(Kind::Nodes)?;
    let is_wanted = |id: &&String| call.request.text("type") == "csi" && id.starts_with(call.request.text("prefix"));
    let ids = plugin_ids(call.state()).into_iter().filter(is_wanted);
    call.list(ids.map(|id| (id.clone(), id)), |id| plugin_view(call.state(), id))
}

pub(super) fn plugin(call: &mut Call) -> Answer {
    let index = call.world.last_indexes.last(Kind::Nodes);
    let found = plugin_ids(call.state()).into_iter().find(|id| *id == call.name).map(|id| (id, index));
    reply(&plugin_view(call.state(), call.found(found, Kind::Nodes, "plugin not found")?))
}
