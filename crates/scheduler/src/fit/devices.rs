//! Device instances. A request is served from one group of devices.

use sandtable_model::alloc::{Alloc, DeviceGrant, TaskGrant};
use sandtable_model::job::DeviceRequest;
use sandtable_model::node::DeviceGroup;

use crate::Rejection;
use crate::draft::NodeView;
use crate::filter::device::{allows_instance, matches, matching_weight};

/// The instances for a request and the weight of the affinities that they meet. `own` holds earlier requests' grants.
pub(crate) fn assign(
    request: &DeviceRequest,
    task: &str,
    own: &[TaskGrant],
    view: &NodeView,
) -> Result<(DeviceGrant, i32), Rejection> {
    let mut offers: Vec<_> =
        matching(request, view).map(|devices| (devices, free_ids(request, devices, own, view))).collect();
    let most_free = offers.iter().map(|(_, free)| free.len() as u64).max().unwrap_or(0);
    offers.retain(|(_, free)| free.len() as u64 >= request.count);
    view.draft.rng.borrow_mut().shuffle(&mut offers);
    let weighed =
        offers.into_iter().map(|(devices, free)| (matching_weight(request, devices, view.draft), devices, free));
    let (weight, devices, mut free) = weighed.max_by_key(|offer| offer.0).ok_or_else(|| Rejection::DevicesTaken {
        task: task.to_owned(),
        device: request.name.clone(),
        wanted: request.count,
        free: most_free,
        node_has_devices: !view.entry.node.devices.is_empty(),
    })?;
    view.draft.rng.borrow_mut().shuffle(&mut free);
    let ids = free.into_iter().take(request.count as usize).map(str::to_owned).collect();
    Ok((
        DeviceGrant { vendor: devices.vendor.clone(), kind: devices.kind.clone(), model: devices.model.clone(), ids },
        weight,
    ))
}

pub(super) fn matching<'d>(request: &DeviceRequest, view: &NodeView<'d>) -> impl Iterator<Item = &'d DeviceGroup> {
    view.entry.node.devices.iter().filter(move |devices| matches(request, devices, view.draft))
}

pub(super) fn free_ids<'d>(
    request: &DeviceRequest,
    devices: &'d DeviceGroup,
    own: &[TaskGrant],
    view: &NodeView,
) -> Vec<&'d str> {
    let tasks = view.occupants().flat_map(|alloc| alloc.resources.tasks.iter()).chain(own);
    let held: Vec<&String> = tasks.flat_map(|task| ids_in(task, devices)).collect();
    let free = devices.instances.iter().filter(|instance| instance.healthy && !held.contains(&&instance.id));
    free.map(|instance| instance.id.as_str()).filter(|id| allows_instance(request, devices, id, view.draft)).collect()
}

/// How many of these devices an allocation holds.
pub(super) fn held_by(alloc: &Alloc, devices: &DeviceGroup) -> u64 {
    alloc.resources.tasks.iter().flat_map(|task| ids_in(task, devices)).count() as u64
}

fn ids_in<'t>(task: &'t TaskGrant, devices: &DeviceGroup) -> impl Iterator<Item = &'t String> {
    let is_of_group = |grant: &&DeviceGrant| {
        grant.vendor == devices.vendor && grant.kind == devices.kind && grant.model == devices.model
    };
    task.devices.iter().filter(is_of_group).flat_map(|grant| &grant.ids)
}
