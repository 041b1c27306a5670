//! Fit: whether a node has room, and what the allocation would get there.

mod devices;
pub(crate) mod ports;
pub(crate) mod preempt;

use sandtable_model::Quirk;
use sandtable_model::alloc::{Granted, TaskGrant};
use sandtable_model::job::{Network, Task};
use sandtable_model::node::Amount;

use crate::Rejection;
use crate::ask::{Ask, PortAsk, demand, ports_of};
use crate::draft::NodeView;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Only to know that it fits, and how well.
    Probe,
    Grant,
    /// To learn every shortage, not only the first.
    Explain,
}

/// What the node would hold with the allocation on it, in the usual case that needs no [`Fitting`] to tell that it fits.
#[inline]
pub(crate) fn plain_fit(ask: &Ask, view: &NodeView) -> Option<Amount> {
    let (entry, used) = (view.entry, view.used() + ask.demand);
    let is_plain = !ask.varies_by_node && entry.max_allocs == 0 && entry.usage.stopping == 0;
    (is_plain && entry.capacity.covers(used) && ports::surely_fit(&ask.ports, view)).then_some(used)
}

/// An allocation being fitted to one node.
pub(crate) struct Fitting<'d> {
    ask: &'d Ask<'d>,
    pub view: NodeView<'d>,
    purpose: Purpose,
    may_preempt: bool,
    ports: ports::Own,
    /// Empty unless the grants vary by node.
    tasks: Vec<TaskGrant>,
    demand: Amount,
    /// The weights of the device affinities that were met, and of all of them.
    device_weights: (i32, i32),
    /// What the node holds with the allocation on it. Victims for room are still counted, as Nomad scores it.
    pub used: Amount,
    /// Filled only when explaining.
    pub shortages: Vec<Rejection>,
}

impl<'d> Fitting<'d> {
    #[inline]
    pub fn new(ask: &'d Ask<'d>, view: NodeView<'d>, purpose: Purpose, may_preempt: bool) -> Fitting<'d> {
        let (ports, tasks, device_weights, used, shortages) = Default::default();
        Fitting { ask, view, purpose, may_preempt, ports, tasks, demand: ask.demand, device_weights, used, shortages }
    }

    #[inline]
    pub fn run(&mut self) -> Result<(), Rejection> {
        let ask = self.ask;
        if self.purpose == Purpose::Probe
            && let Some(port) = ports::held_twice(&self.view)
        {
            return Err(Rejection::PortHeldTwice { port });
        }
        let may_skip_ports =
            self.purpose == Purpose::Probe && !ask.varies_by_node && ports::surely_fit(&ask.ports, &self.view);
        if !ask.ports.is_empty() && !may_skip_ports {
            self.fit_ports(&ask.ports, None)?;
        }
        if ask.varies_by_node {
            ask.group.tasks.iter().try_for_each(|task| self.fit_task(task))?;
            self.demand = demand(&self.tasks, ask.demand.disk, self.view.draft);
        }
        self.fit_room()
    }

    pub fn device_score(&self) -> Option<f64> {
        let (met, total) = self.device_weights;
        (total != 0).then(|| f64::from(met) / f64::from(total))
    }

    pub fn into_granted(self) -> Granted {
        let tasks = if self.ask.varies_by_node { self.tasks.into() } else { self.ask.tasks.clone() };
        Granted { demand: self.demand, tasks, ports: self.ports.ports.into() }
    }

    /// Ends the fitting, unless it is there to explain.
    fn fall_short(&mut self, shortage: Rejection) -> Result<(), Rejection> {
        if self.purpose != Purpose::Explain {
            return Err(shortage);
        }
        self.shortages.push(shortage);
        Ok(())
    }

    fn fit_ports(&mut self, asks: &[PortAsk], task: Option<u16>) -> Result<(), Rejection> {
        let mut full_networks = Vec::new();
        for ask in asks {
            if ask.port.value == 0 && full_networks.contains(&&ask.port.host_network) {
                continue;
            }
            // Nomad's scheduler does not test a group's static ports against each other. The commit check does.
            let is_blind = task.is_none() && ask.port.value != 0 && self.purpose != Purpose::Explain;
            let own = if is_blind { &ports::Own::default() } else { &self.ports };
            let mut port = ports::assign(ask, task, own, &self.view);
            if port.is_err() && self.may_preempt {
                self.view.evicted.extend(preempt::for_ports(asks, self.ask.job, &self.view).unwrap_or_default());
                port = ports::assign(ask, task, own, &self.view);
            }
            match port {
                Ok(port) => self.ports.push(port),
                Err(shortage) => {
                    let is_full = matches!(shortage, Rejection::NoDynamicPort { .. });
                    self.fall_short(shortage)?;
                    full_networks.extend(is_full.then_some(&ask.port.host_network));
                }
            }
        }
        Ok(())
    }

    fn fit_task(&mut self, task: &Task) -> Result<(), Rejection> {
        let position = self.tasks.len();
        self.tasks.push(self.ask.tasks[position].clone());
        if let Some(network) = task.resources.networks.first() {
            self.fit_task_network(network, position)?;
        }
        for request in &task.resources.devices {
            let mut offer = devices::assign(request, &task.name, &self.tasks, &self.view);
            if offer.is_err() && self.may_preempt {
                let victims = preempt::for_devices(request, &self.tasks, self.ask.job, &self.view);
                self.view.evicted.extend(victims.unwrap_or_default());
                offer = devices::assign(request, &task.name, &self.tasks, &self.view);
            }
            match offer {
                Ok((grant, weight)) => {
                    self.tasks[position].devices.push(grant);
                    self.device_weights.0 += weight;
                    self.device_weights.1 +=
                        request.affinities.iter().map(|affinity| affinity.weight.abs()).sum::<i32>();
                }
                Err(shortage) => self.fall_short(shortage)?,
            }
        }
        if task.resources.cores > 0 { self.fit_cores(task.resources.cores, position) } else { Ok(()) }
    }

    fn held_by_tasks(&self) -> impl Iterator<Item = &TaskGrant> {
        self.view.occupants().flat_map(|alloc| alloc.resources.tasks.iter()).chain(&self.tasks)
    }

    fn fit_task_network(&mut self, network: &Network, position: usize) -> Result<(), Rejection> {
        let task = self.tasks[position].name.clone();
        let mut links = self.view.entry.node.networks.iter();
        let Some(link) = links.find(|link| link.addresses.iter().any(|address| address.alias == "default")) else {
            return self.fall_short(Rejection::NoDefaultNetwork { task });
        };
        let free = self.held_by_tasks().fold(link.speed, |free, task| free.saturating_sub(task.mbits));
        if network.mbits > free {
            self.fall_short(Rejection::Bandwidth { task, needed: network.mbits, free })?;
        }
        self.tasks[position].mbits = network.mbits;
        self.fit_ports(&ports_of(network).collect::<Vec<_>>(), Some(position as u16))
    }

    fn fit_cores(&mut self, needed: i64, position: usize) -> Result<(), Rejection> {
        let held: Vec<u16> = self.held_by_tasks().flat_map(|task| &task.cores).copied().collect();
        let free = self.view.entry.node.cores.iter().filter(|core| core.usable && !held.contains(&core.id));
        let taken: Vec<_> = free.zip(0..needed).map(|(core, _)| core).collect();
        let task = &mut self.tasks[position];
        task.cores = taken.iter().map(|core| core.id).collect();
        task.cpu = taken.iter().map(|core| core.mhz).sum();
        let (task, free) = (task.name.clone(), taken.len() as i64);
        if free < needed { self.fall_short(Rejection::Cores { task, needed, free }) } else { Ok(()) }
    }

    #[inline]
    fn fit_room(&mut self) -> Result<(), Rejection> {
        let (entry, used, demand) = (self.view.entry, self.view.used(), self.demand);
        self.used = used + demand;
        let is_at_limit = entry.max_allocs > 0 && self.view.occupant_count() >= entry.max_allocs;
        let fits = !is_at_limit && entry.capacity.covers(self.used);
        if entry.usage.stopping > 0 && fits == self.view.draft.state.release.has(Quirk::StoppingAllocsFree) {
            self.view.draft.meets(Quirk::StoppingAllocsFree);
        }
        if fits {
            return Ok(());
        }
        if self.may_preempt
            && let Some(victims) = preempt::for_room(demand, self.ask.job, &self.view)
        {
            self.view.evicted.extend(victims);
            return Ok(());
        }
        let free = entry.capacity - used;
        if is_at_limit {
            self.fall_short(Rejection::AllocLimit { limit: entry.max_allocs })?;
        }
        if demand.cpu > free.cpu {
            self.fall_short(Rejection::Cpu { needed: demand.cpu, free: free.cpu })?;
        }
        if demand.memory > free.memory {
            self.fall_short(Rejection::Memory { needed: demand.memory, free: free.memory })?;
        }
        if demand.disk > free.disk {
            self.fall_short(Rejection::Disk { needed: demand.disk, free: free.disk })?;
        }
        Ok(())
    }
}
