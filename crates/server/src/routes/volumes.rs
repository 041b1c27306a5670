//! Dynamic host volumes, and the claims of sticky groups on them.

use sandtable_cluster::Refusal;
use sandtable_model::spec::HostVolumeSpec;
use sandtable_model::volume::HostVolume;
use sandtable_model::{State, VolumeId, api};
use serde_json::{Value, json};

use crate::call::{Answer, Call, by_uuid, failed, reply};
use crate::last_indexes::Kind;
use crate::list::merged;

pub(super) const READ: &[&str] = &["host-volume-read"];
pub(super) const CREATE: &[&str] = &["host-volume-create"];
pub(super) const REGISTER: &[&str] = &["host-volume-register"];
pub(super) const DELETE: &[&str] = &["host-volume-delete"];

fn whole(state: &State, volume: &HostVolume) -> Value {
    let users: Vec<_> = state.users_of(volume).map(|alloc| api::alloc_stub(state, alloc, false)).collect();
    merged(api::host_volume(state, volume), json!({ "Allocations": users }))
}

pub(super) fn list(call: &mut Call) -> Answer {
    match call.request.text("type") {
        // A caller with no right to them gets an empty list.
        "host" => {}
        "csi" => return super::csi::list(call),
        "" => return reply(&json!([])),
        _ => return Err(Refusal::not_found("resource not found").into()),
    }
    call.at_last(Kind::HostVolumes)?;
    let (state, sees) = (call.state(), call.sees(READ));
    let [prefix, node, pool] = ["prefix", "node_id", "node_pool"].map(|name| call.request.text(name));
    let volumes = state.host_volumes().iter().map(|volume| &**volume).filter(|HostVolume { spec, .. }| {
        sees(&spec.namespace)
            && (spec.id.starts_with(prefix) || spec.name.starts_with(prefix))
            && spec.node_id.starts_with(node)
            && ["", &spec.node_pool].contains(&pool)
    });
    call.list(volumes.map(|volume| (volume.spec.id.clone(), volume)), |volume| api::host_volume(state, volume))
}

fn lookup<'a>(call: &'a Call, uuid: &str, capabilities: &[&str]) -> Result<Option<&'a HostVolume>, Refusal> {
    let volume = by_uuid(call.state(), call.state().host_volumes(), uuid).map(|volume| &**volume);
    volume.map_or(Ok(()), |volume| call.require(&volume.spec.namespace, capabilities)).map(|()| volume)
}

pub(super) fn read(call: &mut Call) -> Answer {
    let found = lookup(call, call.name, READ)?.map(|volume| (volume, volume.stamp.modify_index));
    reply(&whole(call.state(), call.found(found, Kind::HostVolumes, "volume not found")?))
}

fn spec(call: &Call, needs: &[&str]) -> Result<HostVolumeSpec, Refusal> {
    let body = call.body()?;
    let volume = Some(body.fields().object("Volume")?).filter(|volume| volume.is_given());
    let volume = volume.ok_or_else(|| Refusal::bad_request("missing volume definition"))?;
    let spec = sandtable_cluster::json::host_volume(volume, call.request.namespace())?;
    call.require(&spec.namespace, needs)?;
    lookup(call, &spec.id, needs).map(|_| spec)
}

fn stored(call: &Call, id: VolumeId) -> Answer {
    let volume = whole(call.state(), &call.state().host_volumes()[id]);
    reply(&json!({ "Volume": volume, "Warnings": "", "Index": call.written() }))
}

pub(super) fn create(call: &mut Call) -> Answer {
    let spec = spec(call, CREATE)?;
    let id = call.write().create_host_volume(spec)?;
    stored(call, id)
}

pub(super) fn register(call: &mut Call) -> Answer {
    let spec = spec(call, REGISTER)?;
    let id = call.write().register_host_volume(spec)?;
    stored(call, id)
}

pub(super) fn delete(call: &mut Call) -> Answer {
    let Some(id) = lookup(call, call.name, DELETE)?.map(|volume| volume.id) else {
        return failed(format!("no such volume: {}", call.name));
    };
    let is_forced = call.request.flag("force")?;
    call.write().delete_host_volume(id, is_forced)?;
    reply(&json!({ "Index": call.written() }))
}

pub(super) fn claims(call: &mut Call) -> Answer {
    call.at_last(Kind::Claims)?;
    let (state, sees) = (call.state(), call.sees(READ));
    let [job, group, volume] = ["job_id", "task_group", "volume_name"].map(|name| call.request.text(name));
    let claims = state.find(state.claims(), call.request.text("prefix")).into_iter().filter(|claim| {
        let entry = state.job_entry(claim.job);
        sees(&entry.namespace)
            && ["", &entry.name].contains(&job)
            && ["", &entry.groups[claim.slot as usize].name].contains(&group)
            && ["", &claim.volume_name].contains(&volume)
    });
    call.list(claims.map(|claim| (state.uuid(claim.id).to_string(), claim)), |claim| api::claim(state, claim))
}

pub(super) fn delete_claim(call: &mut Call) -> Answer {
    let state = call.state();
    let Some(claim) = by_uuid(state, state.claims(), call.name) else {
        return failed("Task group volume claim does not exist");
    };
    call.require(&state.job_entry(claim.job).namespace, DELETE)?;
    let id = claim.id;
    call.write().delete_claim(id)?;
    reply(&json!({ "Index": call.written() }))
}
