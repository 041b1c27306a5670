//! Machines made to suit the jobs, for a scenario that says nothing about its machines.
//!
//! Groups whose demands agree share a kind of machine. Each kind is made large and numerous enough that every allocation
//! finds a place, wherever the scheduler has put the others.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::job::{Constraint, Group, Job};
use sandtable_model::node::{Amount, Node};
use sandtable_syntax::hcl::quote;

use super::draft::Draft;
use super::values::{Rule, solve};
use super::{equip, size};

const DATACENTER: &str = "${node.datacenter}";
const NOMAD_VERSION: &str = "${attr.nomad.version}";
pub(super) const USUAL_COUNT: usize = 3;
/// A group that agrees with none of the latest kinds gets one of its own.
const MOST_KINDS_TRIED: usize = 64;

pub(crate) type Member<'a> = (&'a Job, &'a Group);
pub(super) type Rules = BTreeMap<String, Vec<Rule>>;

#[derive(Default)]
struct Kind<'a> {
    members: Vec<Member<'a>>,
    rules: Rules,
    /// Its members ask for particular machines, by name or by address.
    is_pinned: bool,
}

pub(super) fn members(jobs: &[Job]) -> Vec<Member<'_>> {
    jobs.iter().flat_map(|job| job.task_groups.iter().map(move |group| (job, group))).collect()
}

/// `usual` is the node of a machine with nothing said about it. The first kind has `at_least` machines. `others` are
/// jobs that the machines are not made for, but that may land on them.
pub(super) fn machines(jobs: &[Job], others: &[Job], usual: &Node, at_least: usize) -> Vec<Draft> {
    let members = members(jobs);
    let mut kinds: Vec<Kind> = Vec::new();
    for &member in &members {
        let mut rules = rules(member);
        rules.retain(|target, rules| is_solvable(target, rules, usual));
        let is_pinned = rules.iter().any(|(target, rules)| pins(target, rules));
        let mut latest = kinds.len().saturating_sub(MOST_KINDS_TRIED)..kinds.len();
        let position = latest.find(|&at| kinds[at].is_pinned == is_pinned && kinds[at].agrees_with(&rules, usual));
        let position = position.unwrap_or_else(|| {
            kinds.push(Kind { is_pinned, ..Kind::default() });
            kinds.len() - 1
        });
        kinds[position].admit(member, rules);
    }
    if kinds.is_empty() {
        kinds.push(Kind::default());
    }
    kinds.sort_by_key(|kind| kind.is_pinned);
    let everywhere: Vec<Member> = members.iter().copied().filter(|(job, _)| job.kind.is_per_node()).collect();
    // Nomad fills one node to the brim before it turns to the next. More machines are then no help to a system job,
    // nor to a group whose own kind of machine others have filled.
    let is_crowded = !everywhere.is_empty() || kinds.len() > 1 || !others.is_empty();
    let crowd = if is_crowded { [members, self::members(others)].concat() } else { Vec::new() };
    let least_size = size::for_all(&crowd, Amount::default(), usual.total);
    let mut drafts = Vec::new();
    for kind in &kinds {
        let at_least = if drafts.is_empty() { at_least } else { USUAL_COUNT };
        kind.make(usual, &everywhere, at_least, least_size, &mut drafts);
    }
    drafts
}

pub fn constraints<'a>((job, group): Member<'a>) -> impl Iterator<Item = &'a Constraint> {
    job.constraints.iter().chain(&group.constraints).chain(group.tasks.iter().flat_map(|task| &task.constraints))
}

pub(super) fn rules(member @ (job, group): Member) -> Rules {
    let mut rules = Rules::from([(DATACENTER.to_owned(), vec![Rule::AnyOf(job.datacenters.clone())])]);
    let pool = Some(job.node_pool.as_str()).filter(|pool| !["", "all"].contains(pool));
    let pool = pool.map(|pool| ("${node.pool}", Rule::equal(pool)));
    let is_set = || Rule::Compare { operand: "is_set".to_owned(), value: String::new() };
    let networks = equip::host_networks(group).filter(|name| name.starts_with("${")).map(|name| (name, is_set()));
    let mut seen = BTreeSet::new();
    for (target, rule) in constraints(member).filter_map(Rule::of).chain(pool).chain(networks) {
        if seen.insert((target, rule.clone())) {
            rules.entry(target.to_owned()).or_default().push(rule);
        }
    }
    // The release is the user's choice, and no machine may pretend to another.
    rules.remove(NOMAD_VERSION);
    rules
}

pub(super) fn suits(usual: &Node, target: &str, rules: &[Rule]) -> bool {
    rules.iter().all(|rule| rule.allows(usual.resolve(target)))
}

pub(super) fn is_solvable(target: &str, rules: &[Rule], usual: &Node) -> bool {
    suits(usual, target, rules) || rules.iter().all(|rule| rule.allows(None)) || !solve(rules, []).is_empty()
}

fn pins(target: &str, rules: &[Rule]) -> bool {
    target.contains(".unique.") && rules.iter().any(Rule::names_values)
}

/// Whether some machine could meet all of the group's constraints.
pub(super) fn is_possible(member: Member, usual: &Node) -> bool {
    // What `rules` leaves out is no machine's to change.
    let is_ruled = |it: &Constraint| {
        it.operand.starts_with("distinct_") || Rule::of(it).is_some_and(|(target, _)| target != NOMAD_VERSION)
    };
    let is_of_a_machine = |target: &str| ["${attr.", "${meta.", "${node."].iter().any(|root| target.starts_with(root));
    constraints(member)
        .all(|it| is_ruled(it) || Rule::of(it).is_some_and(|(target, rule)| suits(usual, target, &[rule])))
        && rules(member).iter().all(|(target, rules)| is_of_a_machine(target) && is_solvable(target, rules, usual))
}

/// Whether a group of the job asks for particular machines.
pub(super) fn is_pinned(job: &Job) -> bool {
    job.task_groups.iter().any(|group| rules((job, group)).iter().any(|(target, rules)| pins(target, rules)))
}

impl<'a> Kind<'a> {
    fn agrees_with(&self, rules: &Rules, usual: &Node) -> bool {
        rules.iter().all(|(target, new)| match self.rules.get(target) {
            Some(known) if new.iter().any(|rule| !known.contains(rule)) => {
                is_solvable(target, &[known.as_slice(), new].concat(), usual)
            }
            _ => true,
        })
    }

    fn admit(&mut self, member: Member<'a>, rules: Rules) {
        self.members.push(member);
        for (target, new) in rules {
            let known = self.rules.entry(target).or_default();
            let new: Vec<Rule> = new.into_iter().filter(|rule| !known.contains(rule)).collect();
            known.extend(new);
        }
    }

    /// The properties over which allocations are kept apart, each with how many values it needs and those that are named.
    fn varied(&self) -> BTreeMap<&'a str, (usize, Vec<String>)> {
        let mut varied: BTreeMap<&str, (usize, Vec<String>)> = BTreeMap::new();
        for &member @ (job, group) in &self.members {
            for constraint in constraints(member).filter(|constraint| constraint.operand == "distinct_property") {
                let wanted = &mut varied.entry(&constraint.l_target).or_default().0;
                *wanted = size::rivals(member, &self.members).max(*wanted);
            }
            for spread in job.spreads.iter().chain(&group.spreads) {
                let (wanted, named) = varied.entry(&spread.attribute).or_default();
                named.extend(spread.spread_target.iter().map(|target| target.value.clone()));
                let is_open = spread.attribute != DATACENTER || job.datacenters.iter().any(|it| it.contains('*'));
                *wanted = (*wanted).max(if named.is_empty() && is_open { USUAL_COUNT } else { 0 });
            }
        }
        varied.retain(|target, _| !target.contains(".unique."));
        varied
    }

    /// For each property that the usual machine gets wrong, the values that machines take in turn.
    fn values(&self, usual: &Node, machines: usize) -> BTreeMap<String, Vec<String>> {
        let varied = self.varied();
        let targets: BTreeSet<&str> = self.rules.keys().map(String::as_str).chain(varied.keys().copied()).collect();
        let mut values = BTreeMap::new();
        for target in targets {
            let rules = self.rules.get(target).map_or(&[][..], Vec::as_slice);
            let (wanted, named) = varied.get(target).cloned().unwrap_or_default();
            let mut found = solve(rules, named.clone());
            let wanted = if pins(target, rules) { machines } else { wanted };
            let key = target.trim_end_matches('}').rsplit('.').next().unwrap_or_default();
            let stem = found.first().cloned().unwrap_or_else(|| if target == DATACENTER { "dc" } else { key }.into());
            if found.len() < wanted {
                found = solve(rules, named.iter().cloned().chain((1..=wanted).map(|number| format!("{stem}{number}"))));
                found.truncate(wanted);
            }
            if target != DATACENTER && wanted == 0 && named.is_empty() {
                found.truncate(usize::from(!suits(usual, target, rules)));
            }
            if found.is_empty() && !suits(usual, target, rules) {
                found.push(String::new());
            }
            values.insert(target.to_owned(), found);
        }
        values.retain(|_, found| !found.is_empty());
        values
    }

    fn make(&self, usual: &Node, everywhere: &[Member], at_least: usize, least_size: Amount, drafts: &mut Vec<Draft>) {
        let mut plan = size::plan(&self.members, everywhere, usual.total, None);
        let values = self.values(usual, plan.machines.max(at_least));
        let pinned = values.iter().filter(|(target, _)| self.rules.get(*target).is_some_and(|it| pins(target, it)));
        let machines = match pinned.map(|(_, found)| found.len()).min() {
            Some(named) => {
                plan = size::plan(&self.members, everywhere, usual.total, Some(named));
                named
            }
            None => values.values().map(Vec::len).fold(plan.machines.max(at_least), usize::max),
        };
        let mut base = Draft::default();
        plan.total = Amount {
            cpu: plan.total.cpu.max(least_size.cpu),
            memory: plan.total.memory.max(least_size.memory),
            disk: plan.total.disk.max(least_size.disk),
        };
        plan.size(&mut base, usual.total);
        equip::equip(&mut base, &self.members, machines);
        let networks: BTreeSet<&str> = self.members.iter().flat_map(|(_, group)| equip::host_networks(group)).collect();
        // One past the limit is enough to be refused by name.
        for index in 0..machines.min((crate::limits::MACHINES as usize + 1).saturating_sub(drafts.len())) {
            let mut draft = base.clone();
            let value_of = |target: &str| values.get(target).map(|found| found[index % found.len()].as_str());
            for target in values.keys() {
                give(&mut draft, target, value_of(target).unwrap_or_default());
            }
            equip::wire(
                &mut draft,
                networks.iter().map(|&name| value_of(name).unwrap_or(name)).collect(),
                drafts.len(),
            );
            drafts.push(draft);
        }
    }
}

pub(super) fn give(draft: &mut Draft, target: &str, value: &str) {
    let key = target.trim_start_matches("${").trim_end_matches('}');
    match (key, key.split_once('.')) {
        ("node.datacenter", _) if !value.is_empty() => draft.settings.insert(0, ("datacenter", quote(value))),
        ("node.class", _) => draft.set("node_class", quote(value)),
        ("node.pool", _) => draft.set("node_pool", quote(value)),
        ("node.unique.id", _) if crate::layout::is_uuid(value) => draft.set("id", quote(value)),
        ("node.unique.name", _) if !value.is_empty() => draft.name = Some(value.to_owned()),
        (_, Some(("meta", key))) => drop(draft.meta.insert(key.to_owned(), value.to_owned())),
        (_, Some(("attr", key))) => {
            if key == "unique.hostname" && !value.is_empty() {
                draft.name.get_or_insert_with(|| value.to_owned());
            }
            draft.attributes.insert(key.to_owned(), value.to_owned());
        }
        _ => {}
    }
}
