//! `nomad volume`: dynamic host volumes, their claims, and CSI volumes.

use sandtable_cluster::{Cluster, Refusal};
use sandtable_model::spec::{Capability, HostVolumeSpec, VolumeSpec};
use sandtable_model::volume::{CsiVolume, HostVolume, VolumeState};
use sandtable_model::{VolumeId, api};

use crate::call::{Call, Done, Exit, OrRefused, json, json_list};
use crate::text::{self, row};
use crate::{Command, alloc};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new("volume create", "<path>", "detach id= policy-override", create, "Create a host or CSI volume"),
    Command::new("volume register", "<path>", "id= policy-override", register, "Register a volume that exists already"),
    Command::new("volume delete", "<volume>", "type= force secret=", delete, "Delete a volume"),
    Command::new("volume deregister", "<volume>", "force", deregister, "Forget a CSI volume"),
    Command::new(
        "volume status",
        "[<volume>]",
        "type= json short node= node-pool=",
        status,
        "Show a volume, or list them all",
    ),
    Command::new(
        "volume claim list",
        "",
        "json job= group= volume-name=",
        list_claims,
        "List the claims on sticky volumes",
    ),
    Command::new("volume claim delete", "<claim>", "y", delete_claim, "Free a group from a sticky volume"),
];

type HostRequest = fn(&mut Cluster, HostVolumeSpec) -> Result<VolumeId, Refusal>;

/// Stores the volume that the file describes. Returns its id if it is a host volume.
fn store(call: &mut Call, request: HostRequest, verb: &str, context: &'static str) -> Result<Option<VolumeId>, Exit> {
    let spec = call.read_spec(sandtable_jobspec::parse_volume)?;
    let flag = |name, own: String| call.flags.value(name).map_or(own, str::to_owned);
    match spec {
        VolumeSpec::Csi(mut spec) => {
            spec.namespace = flag("namespace", spec.namespace);
            let done = format!("Volume {:?} registered", spec.id);
            call.cluster.register_csi_volume(spec).or_refused(context)?;
            call.finish(done).map(|()| None)
        }
        VolumeSpec::Host(mut spec) => {
            (spec.namespace, spec.id) = (flag("namespace", spec.namespace), flag("id", spec.id));
            let name = spec.name.clone();
            let id = request(call.cluster, spec).or_refused(context)?;
            call.finish(format!("{verb} host volume {name} with ID {}", call.state().uuid(id))).map(|()| Some(id))
        }
    }
}

fn create(call: &mut Call) -> Done {
    let detaches = call.flags.is_on("detach");
    let verb = if detaches { "Created" } else { "==> Created" };
    let stored = store(call, Cluster::create_host_volume, verb, "Error creating volume")?;
    if detaches {
        return Ok(());
    }
    let Some(id) = stored else { return Ok(()) };
    let name = call.state().host_volumes()[id].spec.name.clone();
    call.headline(format!("Monitoring volume {:?}...", call.id(id)));
    if !call.wait(None, |cluster: &Cluster| {
        cluster.state().host_volumes().get(id).is_some_and(|volume| volume.state == VolumeState::Ready)
    })? {
        return Err(Exit::Stuck(format!("the node of volume {name:?} does not report it")));
    }
    call.headline(format!("Volume {name:?} ready"));
    Ok(())
}

fn register(call: &mut Call) -> Done {
    store(call, Cluster::register_host_volume, "Registered", "Error registering volume").map(drop)
}

fn delete(call: &mut Call) -> Done {
    let name = match call.flags.value("type").unwrap_or("csi") {
        "host" => {
            let id = call.host_volume(call.subject())?;
            call.cluster.delete_host_volume(id, call.flags.is_on("force")).or_refused("Error deleting volume")?;
            call.state().uuid(id).to_string()
        }
        "csi" => {
            call.cluster.delete_csi_volume(call.namespace(), call.subject()).or_refused("Error deleting volume")?;
            call.subject().to_owned()
        }
        other => return Err(format!("No such volume type {other:?}").into()),
    };
    call.finish(format!("Successfully deleted volume {name:?}!"))
}

fn deregister(call: &mut Call) -> Done {
    call.cluster.delete_csi_volume(call.namespace(), call.subject()).or_refused("Error deregistering volume")?;
    call.finish(format!("Successfully deregistered volume {:?}!", call.subject()))
}

fn status(call: &mut Call) -> Done {
    let (state, kind) = (call.state(), call.flags.value("type"));
    let csi = call.operand(0).and_then(|word| state.csi_volume(call.namespace(), word));
    call.finish(match (call.operand(0), kind, csi) {
        (_, Some(other), _) if other != "host" && other != "csi" => {
            return Err(format!("No such volume type {other:?}").into());
        }
        (None, Some("host"), _) => list_host(call)?,
        (None, Some(_), _) => list_csi(call),
        (None, None, _) => format!("{}\n\n{}", list_host(call)?, list_csi(call)),
        (Some(_), None | Some("csi"), Some(volume)) => describe_csi(call, volume),
        (Some(word), Some("csi"), None) => return Err(format!("No volumes with prefix or ID {word:?} found").into()),
        (Some(word), ..) => describe_host(call, &state.host_volumes()[call.host_volume(word)?]),
    })
}

fn list_host(call: &Call) -> Result<String, Exit> {
    let node = call.flags.value("node").map(|word| call.node(word)).transpose()?;
    let volumes = call.state().host_volumes().iter().filter(|volume| {
        call.sees(&volume.spec.namespace)
            && node.is_none_or(|node| node == volume.node)
            && call.flags.value("node-pool").is_none_or(|pool| pool == volume.spec.node_pool)
    });
    if call.wants_json() {
        return Ok(json_list(volumes.map(|volume| api::host_volume(call.state(), volume))));
    }
    let rows = volumes.map(|volume| {
        let spec = &volume.spec;
        row![
            call.id(volume.id),
            spec.name,
            spec.namespace,
            spec.plugin_id,
            call.shorten(&spec.node_id),
            spec.node_pool,
            volume.state
        ]
    });
    Ok(format!(
        "Dynamic Host Volumes\n{}",
        text::listing_or("ID|Name|Namespace|Plugin ID|Node ID|Node Pool|State", rows, "No dynamic host volumes")
    ))
}

fn list_csi(call: &Call) -> String {
    let volumes = call.state().csi_volumes().values().filter(|volume| call.sees(&volume.spec.namespace));
    if call.wants_json() {
        return json_list(volumes.map(|volume| api::csi_volume(call.state(), volume)));
    }
    let rows = volumes.map(|volume| {
        let spec = &volume.spec;
        row![
            spec.id,
            spec.name,
            spec.namespace,
            spec.plugin_id,
            volume.users.first().map_or("", |user| &user.access_mode)
        ]
    });
    format!(
        "Container Storage Interface\n{}",
        text::listing_or("ID|Name|Namespace|Plugin ID|Access Mode", rows, "No CSI volumes")
    )
}

fn details(head: String, capabilities: &[Capability], allocations: String) -> String {
    let rows = capabilities.iter().map(|capability| row![capability.access_mode, capability.attachment_mode]);
    format!(
        "{head}\n\nCapabilities\n{}\n\nAllocations\n{allocations}",
        text::listing("Access Mode|Attachment Mode", rows)
    )
}

fn describe_host(call: &Call, volume: &HostVolume) -> String {
    if call.wants_json() {
        return json(api::host_volume(call.state(), volume));
    }
    let spec = &volume.spec;
    let head = text::pairs([
        row!["ID", call.state().uuid(volume.id)],
        row!["Name", spec.name],
        row!["Namespace", spec.namespace],
        row!["Plugin ID", spec.plugin_id],
        row!["Node ID", spec.node_id],
        row!["Node Pool", spec.node_pool],
        row!["Capacity", text::bytes(spec.capacity_bytes as f64)],
        row!["State", volume.state],
        row!["Host Path", spec.host_path],
    ]);
    details(head, &spec.capabilities, alloc::listing(call, call.state().users_of(volume)))
}

fn describe_csi(call: &Call, volume: &CsiVolume) -> String {
    if call.wants_json() {
        return json(api::csi_volume(call.state(), volume));
    }
    let spec = &volume.spec;
    let head = [
        row!["ID", spec.id],
        row!["Name", spec.name],
        row!["Namespace", spec.namespace],
        row!["External ID", spec.external_id],
    ];
    let head = text::pairs(head.into_iter().chain([row!["Plugin ID", spec.plugin_id]]));
    details(
        head,
        &spec.capabilities,
        alloc::listing(call, volume.users.iter().filter_map(|user| call.state().allocs().get(user.alloc))),
    )
}

fn list_claims(call: &mut Call) -> Done {
    let state = call.state();
    let matches = |flag: &str, value: &str| call.flags.value(flag).is_none_or(|wanted| wanted == value);
    let claims = state.claims().iter().map(|claim| (claim, state.job_entry(claim.job))).filter(|(claim, job)| {
        let group = &job.groups[claim.slot as usize].name;
        call.sees(&job.namespace)
            && matches("job", &job.name)
            && matches("group", group)
            && matches("volume-name", &claim.volume_name)
    });
    if call.wants_json() {
        return call.finish(json_list(claims.map(|(claim, _)| api::claim(state, claim))));
    }
    let rows = claims
        .map(|(claim, job)| row![call.id(claim.id), job.namespace, job.name, call.id(claim.volume), claim.volume_name]);
    call.finish(text::listing_or(
        "ID|Namespace|Job ID|Volume ID|Volume Name",
        rows,
        "No task group host volume claims found",
    ))
}

fn delete_claim(call: &mut Call) -> Done {
    let id = call.claim(call.subject())?;
    call.cluster.delete_claim(id).or_refused("Error deleting claim")?;
    call.finish(format!("Task group host volume claim {} successfully deleted", call.state().uuid(id)))
}
