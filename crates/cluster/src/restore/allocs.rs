//! Allocations, where they are and with what they hold.

use std::sync::Arc;

use sandtable_model::alloc::{
    Alloc, ClientStatus, DesiredStatus, DeviceGrant, Disruptions, Granted, GrantedPort, Health, HealthCause, Marks,
    Reschedule, StopReason, TaskGrant,
};
use sandtable_model::eval::{Eval, EvalStatus, Trigger};
use sandtable_model::job::{Group, Job, Task};
use sandtable_model::task_state::{EventKind, RestartReason, TaskEvent, TaskPhase, TaskState};
use sandtable_model::{AllocId, Dur, EvalId, Id, JobId, NodeId, SimTime, Stamp, Uuid};

use super::nodes::{address, size};
use super::{Restorer, time, word};
use crate::Refusal;
use crate::json::Fields;

/// A job, the version that an allocation runs, its group's position there, and its node.
type Place = (JobId, Arc<Job>, usize, NodeId);

fn statuses(fields: Fields) -> Result<(DesiredStatus, ClientStatus), Refusal> {
    let desired = word(fields, "DesiredStatus", "run", DesiredStatus::from_word)?;
    Ok((desired, word(fields, "ClientStatus", "pending", ClientStatus::from_word)?))
}

impl Restorer {
    fn place(&self, fields: Fields) -> Result<Place, Refusal> {
        let absent = |what: String| Refusal::not_found(format!("its {what} is not in the file"));
        let (name, group, node) = (fields.text("JobID")?, fields.text("TaskGroup")?, fields.text("NodeID")?);
        let version = fields.get::<Option<u64>>("JobVersion")?.unwrap_or(fields.object("Job")?.get("Version")?);
        let job = self.job_of(fields)?.and_then(|id| Some((id, self.versions.get(&(id, version))?)));
        let (id, job) = job.ok_or_else(|| absent(format!("job, {name:?} at version {version},")))?;
        let position = job.task_groups.iter().position(|other| other.name == group);
        let position = position.ok_or_else(|| absent(format!("group, {group:?},")))?;
        Ok((
            id,
            job.clone(),
            position,
            self.node_of(fields, "NodeID")?.ok_or_else(|| absent(format!("node, {node},")))?,
        ))
    }

    /// One that has finished is passed over if its job or node is gone. Any other holds room that must be counted.
    pub(super) fn has_place(&self, fields: Fields) -> Result<bool, Refusal> {
        match self.place(fields) {
            Err(refusal) if refusal.status == 404 && statuses(fields)?.1.is_finished() => Ok(false),
            place => place.map(|_| true),
        }
    }

    pub(super) fn add_alloc(&mut self, fields: Fields) -> Result<(), Refusal> {
        let ((job_id, job, position, node), (desired, client)) = (self.place(fields)?, statuses(fields)?);
        self.backdate(fields, "CreateTime")?;
        let (id, group, now) = (self.own_id(fields)?, &job.task_groups[position], self.cluster.now());
        let (health, reason) = (fields.object("DeploymentStatus")?, fields.text("DesiredDescription")?);
        let judged_at = time(health, "Timestamp")?.unwrap_or(now);
        let verdict = |is_healthy| Health { is_healthy, at: judged_at, cause: HealthCause::Given };
        let index = Alloc::index_in(fields.text("Name")?);
        let usual_reason = if desired == DesiredStatus::Evict { StopReason::Preempted } else { StopReason::Unstated };
        let mut alloc = Alloc {
            id,
            job_id,
            job: job.clone(),
            group_position: position as u32,
            slot: self.cluster.state.job_entry(job_id).slot(&group.name).unwrap_or(0),
            index: index.filter(|&index| u64::from(index) <= crate::MAX_ALLOCS).unwrap_or(0),
            node,
            eval: self.eval_of(fields, job_id)?,
            deployment: self.link(fields, "DeploymentID")?,
            previous: self.link(fields, "PreviousAllocation")?,
            next: self.link(fields, "NextAllocation")?,
            desired,
            stop_reason: StopReason::from_word(reason).unwrap_or(usual_reason),
            marks: marks(fields.object("DesiredTransition")?)?,
            client,
            canary: health.get("Canary")?,
            health: health.get::<Option<bool>>("Healthy")?.map(verdict),
            tasks: task_states(fields.object("TaskStates")?, group, now)?.into(),
            resources: self.granted(fields.object("AllocatedResources")?, group)?,
            metrics: Default::default(),
            disruptions: None,
            stamp: Stamp::default(),
            alloc_modify_index: 0,
        };
        self.read_disruptions(fields, id, node, alloc.disruptions_mut())?;
        self.cluster.state.add_alloc(alloc);
        self.backdate(fields, "ModifyTime")?;
        let disconnected_at = (client == ClientStatus::Unknown).then_some(self.cluster.now());
        self.cluster.state.report_alloc(id, |alloc| alloc.disruptions_mut().disconnected_at = disconnected_at);
        Ok(())
    }

    /// An evaluation that is not among the objects gets a stand-in, under its own id.
    fn eval_of(&mut self, alloc: Fields, job: JobId) -> Result<EvalId, Refusal> {
        if let Some(id) = self.link(alloc, "EvalID")? {
            return Ok(id);
        }
        let eval = Eval { status: EvalStatus::Complete, ..self.cluster.new_eval(job, Trigger::JobRegister) };
        let id = eval.id;
        if let Some(uuid) = Uuid::parse(alloc.text("EvalID")?) {
            self.numbers.insert((EvalId::KIND, uuid), id.index());
            self.cluster.state.uuids.give(id, uuid);
        }
        self.cluster.state.add_eval(eval);
        Ok(id)
    }

    fn read_disruptions(
        &self,
        fields: Fields,
        id: AllocId,
        node: NodeId,
        disruptions: &mut Disruptions,
    ) -> Result<(), Refusal> {
        let tracker = fields.object("RescheduleTracker")?;
        disruptions.reschedules = tracker.each("Events", |event| {
            Ok(Reschedule {
                at: time(event, "RescheduleTime")?.unwrap_or_default(),
                previous: self.link(event, "PrevAllocID")?.unwrap_or(id),
                previous_node: self.node_of(event, "PrevNodeID")?.unwrap_or(node),
                delay: Dur(event.get("Delay")?),
            })
        })?;
        disruptions.found_no_replacement = tracker.text("LastReschedule")? == "no placement";
        disruptions.followup_eval = self.link(fields, "FollowupEvalID")?;
        disruptions.preempted =
            fields.get::<Vec<&str>>("PreemptedAllocations")?.into_iter().filter_map(|it| self.id(it)).collect();
        disruptions.preempted_by = self.link(fields, "PreemptedByAllocation")?;
        Ok(())
    }

    /// Where the object is silent, as the short form is, the allocation holds what its job asks for.
    fn granted(&self, resources: Fields, group: &Group) -> Result<Granted, Refusal> {
        let (shared, mut tasks) = (resources.object("Shared")?, Vec::new());
        let is_static =
            |label: &str| group.networks.iter().flat_map(|it| &it.reserved_ports).any(|port| port.label == label);
        let mut ports =
            shared.each("Ports", |it| port(it, address(it, "HostIP")?, is_static(it.text("Label")?), None))?;
        let of_tasks = resources.entries("Tasks")?;
        for (task, position) in group.tasks.iter().zip(0..) {
            let own = of_tasks.iter().find(|(name, _)| **name == task.name).map(|(_, own)| *own).unwrap_or_default();
            tasks.push(grant(own, task)?);
            for network in own.objects("Networks")? {
                for (key, is_static) in [("ReservedPorts", true), ("DynamicPorts", false)] {
                    ports.extend(network.each(key, |it| port(it, address(network, "IP")?, is_static, Some(position)))?);
                }
            }
        }
        let disk = if shared.is_given() { size(shared, "DiskMB")? } else { group.ephemeral_disk.size_mb };
        let demand = sandtable_scheduler::demand_of(&self.cluster.state, &tasks, disk);
        Ok(Granted { demand, tasks: tasks.into(), ports: ports.into() })
    }
}

fn marks(transition: Fields) -> Result<Marks, Refusal> {
    Ok(Marks {
        migrate: transition.get("Migrate")?,
        reschedule: transition.get("Reschedule")?,
        force_reschedule: transition.get("ForceReschedule")?,
        no_shutdown_delay: transition.get("NoShutdownDelay")?,
        migrate_disable_placement: transition.get("MigrateDisablePlacement")?,
    })
}

fn port(fields: Fields, address: std::net::IpAddr, is_static: bool, task: Option<u16>) -> Result<GrantedPort, Refusal> {
    Ok(GrantedPort {
        label: fields.text("Label")?.into(),
        address,
        value: fields.get("Value")?,
        to: fields.get("To")?,
        is_static,
        task,
    })
}

fn grant(fields: Fields, task: &Task) -> Result<TaskGrant, Refusal> {
    let (cpu, memory, asked) = (fields.object("Cpu")?, fields.object("Memory")?, &task.resources);
    Ok(TaskGrant {
        name: task.name.clone(),
        hook: task.hook(),
        is_sidecar: task.is_sidecar(),
        cpu: if cpu.is_given() { size(cpu, "CpuShares")? } else { asked.cpu },
        memory_mb: if memory.is_given() { size(memory, "MemoryMB")? } else { asked.memory_mb },
        memory_max_mb: memory.get("MemoryMaxMB")?,
        cores: cpu.get("ReservedCores")?,
        devices: fields.each("Devices", |it| {
            Ok(DeviceGrant {
                vendor: it.get("Vendor")?,
                kind: it.get("Type")?,
                model: it.get("Name")?,
                ids: it.get("DeviceIDs")?,
            })
        })?,
        mbits: asked.networks.first().map_or(0, |network| network.mbits),
    })
}

/// In the order of the group's tasks, or none at all.
fn task_states(states: Fields, group: &Group, now: SimTime) -> Result<Vec<TaskState>, Refusal> {
    let read = |task: &Task| {
        let state = states.object(&task.name)?;
        let events = state.each("Events", |event| {
            let at = time(event, "Time")?.unwrap_or(now);
            Ok(event_kind(event)?.map(|kind| TaskEvent { at, kind }))
        })?;
        Ok(TaskState {
            phase: word(state, "State", "pending", TaskPhase::from_word)?,
            failed: state.get("Failed")?,
            restarts: state.get("Restarts")?,
            started_at: time(state, "StartedAt")?,
            finished_at: time(state, "FinishedAt")?,
            last_restart: time(state, "LastRestart")?,
            events: events.into_iter().flatten().collect(),
        })
    };
    if states.is_given() { group.tasks.iter().map(read).collect() } else { Ok(Default::default()) }
}

/// `None` for what only a real driver says, such as that it is fetching an image.
fn event_kind(event: Fields) -> Result<Option<EventKind>, Refusal> {
    let text = Arc::new(super::or_usual(event.text("DisplayMessage")?, "(the message was not imported)").to_owned());
    let (exit_code, signal) = (event.get::<i64>("ExitCode")? as i32, event.get::<i64>("Signal")? as u8);
    let (name, delay) = (event.text("Type")?, Dur(event.get("StartDelay")?));
    let failure = Arc::new(sandtable_model::failure::Failure::from(text.to_string()));
    let kinds = [
        EventKind::Received,
        EventKind::Setup,
        EventKind::Started,
        EventKind::Terminated { exit_code, signal, message: None },
        EventKind::Restarting { delay, is_over_limit: false },
        EventKind::NotRestarting(text.clone()),
        EventKind::DriverFailure(failure.clone()),
        EventKind::FailedValidation(failure.clone()),
        EventKind::SetupFailure(failure.clone()),
        EventKind::HookFailed(failure.clone()),
        EventKind::FailedDownload(failure),
        EventKind::DownloadingArtifacts,
        EventKind::RestartSignaled(Arc::new(RestartReason::from_message(&text))),
        EventKind::Signaling(Arc::new(event.get("TaskSignal")?)),
        EventKind::SiblingFailed(Arc::new(event.get("FailedSibling")?)),
        EventKind::LeaderDead,
        EventKind::MainTasksDead,
        EventKind::ShutdownDelay(delay),
        EventKind::SkippingDelay(delay),
        EventKind::Killing(Dur(event.get("KillTimeout")?)),
        EventKind::Killed,
        EventKind::Reconnected,
        EventKind::Template(text.clone()),
        EventKind::Unhealthy(text),
    ];
    Ok(kinds.into_iter().find(|kind| kind.name() == name))
}
