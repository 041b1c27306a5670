//! What is due to happen, in one total order.

use std::collections::{BTreeMap, VecDeque};

use sandtable_model::{AllocId, DeploymentId, EvalId, JobId, NodeId, SimTime};

use crate::machines::MachineId;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Timer {
    RunEvals,
    /// A delayed evaluation is due. `is_awaited` if a run has not settled without it.
    EvalDue {
        eval: EvalId,
        is_awaited: bool,
    },
    /// An evaluation whose plan cannot be stored has used up its deliveries.
    DeliveriesSpent(EvalId),
    /// The client hears what the servers have done to an allocation.
    Sync(AllocId),
    /// The client asks again for the CSI volumes that an allocation was refused.
    ClaimAgain(AllocId),
    /// Something is due inside an allocation.
    Wake(AllocId),
    /// The servers hear what has happened inside an allocation.
    Report(AllocId),
    WatcherEval(DeploymentId),
    ProgressDeadline(DeploymentId),
    /// A deadline that has passed is watched again.
    Overdue(DeploymentId),
    DrainStep,
    DrainDeadline(NodeId),
    /// `silence` tells this silence from earlier ones.
    HeartbeatMissed {
        machine: MachineId,
        silence: u32,
        is_first: bool,
    },
    Rejoin {
        machine: MachineId,
        silence: u32,
    },
    BecomeReady(MachineId),
    /// A client sends its changed description.
    NodeUpdate(MachineId),
    Launch {
        job: JobId,
        is_first: bool,
    },
}

impl Timer {
    /// Whether a run is unsettled while this waits. Deadlines and tasks are asked about separately.
    fn is_awaited(self) -> bool {
        match self {
            Timer::EvalDue { is_awaited, .. } => is_awaited,
            Timer::HeartbeatMissed { is_first, .. } | Timer::Launch { is_first, .. } => is_first,
            Timer::Wake(_) | Timer::ProgressDeadline(_) | Timer::DrainDeadline(_) | Timer::DeliveriesSpent(_) => false,
            Timer::ClaimAgain(_) => false,
            _ => true,
        }
    }
}

/// Timers due at the same instant fire in the order they were set.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timers {
    pending: BTreeMap<SimTime, VecDeque<Timer>>,
    awaited: u64,
}

impl Timers {
    pub fn set(&mut self, due: SimTime, timer: Timer) {
        self.awaited += u64::from(timer.is_awaited());
        self.pending.entry(due).or_default().push_back(timer);
    }

    pub fn next_due(&self) -> Option<SimTime> {
        self.pending.keys().next().copied()
    }

    pub fn pop_due(&mut self, until: SimTime) -> Option<Timer> {
        let (_, first) = self.pending.iter_mut().next().filter(|(due, _)| **due <= until)?;
        let timer = first.pop_front()?;
        if first.is_empty() {
            self.pending.pop_first();
        }
        self.awaited -= u64::from(timer.is_awaited());
        Some(timer)
    }

    pub fn has_awaited(&self) -> bool {
        self.awaited > 0
    }
}
