//! What a client config leaves to its machine is made to suit the jobs: the size, the devices and the attributes.
//! What the config states is left as it is.

use std::collections::BTreeSet;
use std::sync::Arc;

use sandtable_fingerprint::AgentConfig;
use sandtable_model::job::Job;
use sandtable_model::node::{Amount, Node};
use sandtable_syntax::Diagnostic;

use super::draft::{self, Draft};
use super::suit::{self, Member, Rules};
use super::values::solve;
use super::{equip, size};
use crate::boot;
use crate::layout::Layout;
use crate::setup::Setup;

/// A machine as its config alone makes it, and what the groups that it is to serve ask of its attributes.
struct Machine<'a> {
    draft: &'a mut Draft,
    config: Arc<AgentConfig>,
    node: Node,
    promised: Rules,
}

/// Each draft has a name, and so a block of its own.
pub(super) fn outfit(setup: &Setup, drafts: &mut [Draft], jobs: &[Job], usual: Amount) -> Result<(), Vec<Diagnostic>> {
    let members = suit::members(jobs);
    if members.is_empty() {
        return Ok(());
    }
    let layout = Layout::parse("", &draft::write(drafts, "node").text)?;
    let booted = drafts.iter_mut().zip(boot::nodes(setup, &layout));
    let mut machines: Vec<Machine> = booted
        .filter_map(|(draft, (config, node))| Some(Machine { draft, config, node: node?, promised: Rules::new() }))
        .collect();
    let demands: Vec<(Member, Rules)> = members.iter().map(|&member| (member, suit::rules(member))).collect();
    // Each group gets one machine before any gets a second.
    for (member, rules) in &demands {
        let willing = machines.iter_mut().filter(|machine| machine.can_serve(*member, rules));
        if let Some(machine) = willing.min_by_key(|machine| !machine.suits(rules)) {
            machine.promise(rules);
        }
    }
    for mut machine in machines {
        for (member, rules) in &demands {
            if machine.can_serve(*member, rules) {
                machine.promise(rules);
            }
        }
        machine.keep_promises();
        machine.size(size::for_all(&members, machine.node.reserved, usual), usual);
        equip::add_hardware(machine.draft, &members, 1);
    }
    Ok(())
}

impl Machine<'_> {
    /// Whether the property is an attribute that the config has no say in.
    fn is_open(&self, target: &str) -> bool {
        let Some(key) = target.strip_prefix("${attr.").and_then(|key| key.strip_suffix('}')) else { return false };
        let states = |path| self.config.place(path).is_some();
        match key {
            "unique.hostname" => !states("name"),
            "cpu.totalcompute" => !states("client.cpu_total_compute"),
            "memory.totalbytes" => !states("client.memory_total_mb"),
            // A config turns these on and off, and which release is installed is the machine's affair.
            _ if ["driver.", "consul.", "vault.", "plugins."].iter().any(|prefix| key.starts_with(prefix)) => {
                let is_switch =
                    key.ends_with(".enabled") || key.starts_with("driver.") && key.matches('.').count() == 1;
                !is_switch && (key.starts_with("driver.") || self.node.resolve(target).is_some())
            }
            _ => true,
        }
    }

    fn suits(&self, rules: &Rules) -> bool {
        rules.iter().all(|(target, rules)| suit::suits(&self.node, target, rules))
    }

    fn can_serve(&self, (_, group): Member, rules: &Rules) -> bool {
        let mut volumes = group.volumes.values().filter(|it| equip::is_static(it));
        volumes.all(|volume| self.node.host_volumes.contains_key(&*volume.source_for(0)))
            && rules.iter().all(|(target, rules)| {
                if !self.is_open(target) {
                    return suit::suits(&self.node, target, rules);
                }
                let promised = self.promised.get(target).map_or(&[][..], Vec::as_slice);
                suit::is_solvable(target, &[promised, rules].concat(), &self.node)
            })
    }

    fn promise(&mut self, rules: &Rules) {
        for (target, new) in rules {
            if self.is_open(target) {
                let known = self.promised.entry(target.clone()).or_default();
                *known = BTreeSet::from_iter(known.iter().chain(new).cloned()).into_iter().collect();
            }
        }
    }

    fn keep_promises(&mut self) {
        for (target, rules) in self.promised.iter().filter(|(target, rules)| !suit::suits(&self.node, target, rules)) {
            suit::give(self.draft, target, solve(rules, []).first().map_or("", String::as_str));
        }
    }

    fn size(&mut self, needed: Amount, usual: Amount) {
        for (key, setting, needed, usual) in [
            ("cpu", "client.cpu_total_compute", needed.cpu, usual.cpu),
            ("memory", "client.memory_total_mb", needed.memory, usual.memory),
            ("disk", "client.disk_total_mb", needed.disk, usual.disk),
        ] {
            if needed > usual && self.config.place(setting).is_none() {
                self.draft.set(key, needed.to_string());
            }
        }
    }
}
