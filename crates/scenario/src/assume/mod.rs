//! What is assumed where the files are silent. Each assumption becomes a note.

mod agents;
pub mod apply;
mod configs;
mod draft;
mod equip;
mod imported;
mod outfit;
mod size;
mod suit;
mod values;
mod var_files;

use std::collections::BTreeSet;

use sandtable_fingerprint::{Host, Identity, fingerprint};
use sandtable_model::job::{Group, Job};
use sandtable_model::node::Node;
use sandtable_model::spec::VolumeSpec;
use sandtable_syntax::Diagnostic;
use sandtable_syntax::hcl::quote;

use self::agents::{Agent, Agents, agents};
use self::draft::Draft;
use crate::kind::STEPS;
use crate::layout::{Layout, is_uuid};
use crate::setup::Setup;
use crate::sift::Aside;
use crate::steps::{Action, FileUse, Line, MachineVerb};
use crate::{Code, FileKind, Finding, Severity, boot, limits, specs, steps, words};

pub use apply::{apply, matching};
pub use configs::speaks_of_drivers;
pub use draft::{list, volume};
pub use equip::static_volume;
pub(crate) use imported::restore;
pub use size::static_ports;
pub use suit::constraints;
pub(crate) use var_files::Loose;

/// Where a scenario's machines come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Machines {
    #[default]
    Described,
    /// One for each of these client configs.
    FromConfigs(Vec<String>),
    Suited,
}

pub(crate) fn fill(setup: &mut Setup) -> Result<(), Vec<Diagnostic>> {
    let has_templates = setup.inventory.aside().any(|(_, why)| *why == Aside::Template);
    if !has_templates
        && setup.files.names().all(|name| matches!(setup.inventory.kind(name), FileKind::Data | FileKind::Variables))
    {
        return Err(vec![nothing_to_simulate(setup)]);
    }
    steps(setup)?;
    if !setup.state_files.is_empty() {
        imported::fill(setup)?;
    } else if setup.layout.machines.is_empty() {
        machines(setup)?;
    }
    Ok(())
}

/// Puts in the place of each `apply` the steps that it stands for. A scenario without steps has that one.
fn steps(setup: &mut Setup) -> Result<(), Vec<Diagnostic>> {
    if setup.steps_file.is_none() {
        setup.steps = steps::parse(STEPS, steps::ASSUMED)?;
        for line in &mut setup.steps {
            line.number = None;
        }
    }
    for line in std::mem::take(&mut setup.steps) {
        let Action::Apply(paths) = &line.action else {
            setup.steps.push(line);
            continue;
        };
        let refuse = |message| vec![steps::error_at(setup.steps_name(), &setup.steps_text(), &line, message)];
        let applied = apply(setup, paths).map_err(refuse)?;
        setup.inventory.follow_steps(&setup.files, "", &applied.lines);
        setup.steps.extend(applied.lines.into_iter().map(|it| Line { number: line.number, ..it }));
        for note in applied.notes {
            if !setup.notes.contains(&note) {
                setup.notes.push(note);
            }
        }
    }
    if setup.steps_file.is_none() && !setup.steps.is_empty() {
        let title = "With no steps.txt, specs are applied, jobs are run, and time passes until the run has settled";
        let commands = setup.steps.iter().filter(|line| line.action != Action::Settle);
        setup.notes.push(note(title).details(some_of(commands.map(|line| line.text.clone()).collect())));
    }
    Ok(())
}

fn nothing_to_simulate(setup: &Setup) -> Diagnostic {
    let names: Vec<&str> = setup.files.names().take(2).collect();
    let name = if let [only] = names[..] { only } else { "" };
    let unchecked: Vec<String> = crate::unchecked::passed_over(setup).into_iter().map(|it| it.message).collect();
    let help = match setup.files.names().find(|name| name.ends_with(".txtar")) {
        Some(bundle) => format!("a bundle is a scenario by itself: name one, such as {bundle}"),
        None if !unchecked.is_empty() => unchecked.join("\n"),
        None => "a jobspec begins with `job \"NAME\" {`, and a client config with `client {`".to_owned(),
    };
    Diagnostic::error(name, "there is nothing to simulate: no jobspec, agent config or cluster.hcl").with_help(help)
}

fn note(title: impl Into<String>) -> Finding {
    Finding::new(Severity::Note, Code::Assumption, title)
}

fn some_of(mut lines: Vec<String>) -> Vec<String> {
    const MOST: usize = 8;
    if lines.len() > MOST {
        let hidden = lines.split_off(MOST - 1).len();
        lines.push(format!("and {hidden} more"));
    }
    lines
}

fn machines(setup: &mut Setup) -> Result<(), Vec<Diagnostic>> {
    let jobs = specs::jobs_of_steps(setup);
    let Agents { clients, server } = agents(setup)?;
    let listings = setup.all(FileKind::IpAddr);
    let mut drafts = if clients.is_empty() {
        suited(setup, &jobs, &listings)
    } else {
        configs::machines(&clients, &listings, &jobs)
    };
    if jobs.iter().flat_map(|job| &job.task_groups).flat_map(|group| &group.tasks).any(|task| !task.vault.is_null()) {
        for draft in drafts.iter_mut() {
            draft.set("vault", "true".to_owned());
        }
    }
    if !clients.is_empty() {
        outfit::outfit(setup, &mut drafts, &jobs, usual_node(setup).total)?;
    }
    follow_steps(setup, &mut drafts, clients.is_empty());
    if drafts.len() as u64 > limits::MACHINES {
        let limit = words::thousands(limits::MACHINES);
        let error = Diagnostic::error(
            "",
            sandtable_syntax::Message::past_limit(format!(
                "the jobs need too many machines: the limit on machines is {limit}"
            )),
        );
        return Err(vec![error.with_help("describe larger machines in cluster.hcl, or lower the counts")]);
    }
    let written = draft::write(&drafts, "node");
    let title = match (clients.len(), words::count(drafts.len(), "machine")) {
        (0, machines) => format!("No machine is described, so the cluster has {machines} made to suit the jobs"),
        (_, machines) => format!("No machine is described, so the client configs make {machines}"),
    };
    let usual =
        "What a config leaves to its machine suits the jobs: the size, drivers, attributes, CNI plugins and Consul.";
    let behaviour = "No task is executed: services keep running and pass their checks, and batch tasks succeed.";
    let mut machines = note(title).details(some_of(written.summaries));
    machines = machines.details((!clients.is_empty()).then(|| usual.to_owned()));
    setup
        .notes
        .push(machines.details((!jobs.is_empty() && setup.layout.workloads.is_empty()).then(|| behaviour.to_owned())));
    let text = surroundings(setup, &jobs, server.as_ref()) + &written.text;
    let assumed = Layout::parse("", &text)?;
    setup.inventory.follow_layout(&setup.files, "", &assumed);
    setup.layout.server = setup.layout.server.take().or(assumed.server);
    setup.layout.machines = assumed.machines;
    setup.layout.namespaces.extend(assumed.namespaces);
    setup.layout.node_pools.extend(assumed.node_pools);
    setup.assumed = text;
    setup.machines = if clients.is_empty() {
        Machines::Suited
    } else {
        Machines::FromConfigs(clients.iter().filter_map(|client| client.files.last().cloned()).collect())
    };
    Ok(())
}

/// The node of a machine about which nothing is said.
fn usual_node(setup: &Setup) -> Node {
    let identity = Identity { id: String::new(), hostname: "node".to_owned(), ordinal: 1 };
    let config = boot::switches(true, true, &setup.release);
    fingerprint(&config, &Host::default(), &identity, &setup.release).unwrap_or_default()
}

/// Blocks for machines with room for these groups of a job, and how many machines those are.
pub fn machines_for(setup: &Setup, job: &Job, groups: &[Group]) -> (String, usize) {
    let task_groups = groups.iter().map(|group| Group { update: None, spreads: Vec::new(), ..group.clone() }).collect();
    let datacenters = job.datacenters.iter().take(1).cloned().collect();
    let job = Job { task_groups, spreads: Vec::new(), datacenters, ..job.clone() };
    let drafts = suit::machines(&[job], &[], &usual_node(setup), 1);
    (draft::write(&drafts, &setup.layout.unused_name("extra")).text, drafts.len())
}

/// The same for whole jobs, with room for the `others` that may land there too.
pub fn missing_machines(setup: &Setup, jobs: &[Job], others: &[Job]) -> (String, usize) {
    let mut drafts = suit::machines(jobs, others, &usual_node(setup), 1);
    // A second node of one name would be no one's machine.
    drafts.retain(|draft| draft.name.as_ref().is_none_or(|name| setup.layout.machine_of(name).is_none()));
    (draft::write(&drafts, &setup.layout.unused_name("extra")).text, drafts.len())
}

/// Whether there could be a machine that meets all of a group's constraints.
pub fn can_be_suited(setup: &Setup, job: &Job, group: &Group) -> bool {
    suit::is_possible((job, group), &usual_node(setup))
}

fn suited(setup: &Setup, jobs: &[Job], listings: &[&str]) -> Vec<Draft> {
    let mut drafts = suit::machines(jobs, &[], &usual_node(setup), listings.len().max(suit::USUAL_COUNT));
    // A listing would replace the interfaces that host networks were given, so such a machine does without.
    let plain = drafts.iter_mut().filter(|draft| !draft.blocks.iter().any(|block| block.starts_with("interface")));
    for (draft, listing) in plain.zip(listings) {
        draft.set("ip_addr", quote(listing));
    }
    drafts
}

/// Makes the machines that steps start, and makes way for the volumes that steps create.
fn follow_steps(setup: &Setup, drafts: &mut Vec<Draft>, are_suited: bool) {
    let Some(model) = drafts.first().cloned() else { return };
    let (mut mentioned, mut ids, mut plugins) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let mut newest = None;
    for line in &setup.steps {
        match &line.action {
            Action::Machine(verb, name) => {
                let is_known = name.starts_with("node-") || drafts.iter().any(|it| it.name.as_ref() == Some(name));
                if mentioned.insert(name) && *verb == MachineVerb::Start && !is_known {
                    newest = Some(drafts.len());
                    let mut draft = Draft { name: Some(name.clone()), ..model.clone() };
                    draft.set("started", "false".to_owned());
                    drafts.push(draft);
                }
            }
            Action::Nomad(words) => {
                let path = steps::file_use(words).filter(|(usage, ..)| *usage == FileUse::Volume).map(|it| it.1);
                match path.and_then(|path| specs::volume(setup, path)) {
                    Some(VolumeSpec::Host(spec)) => {
                        let id = Some(spec.node_id.to_ascii_lowercase()).filter(|id| is_uuid(id));
                        let is_new = id.as_ref().is_none_or(|id| ids.insert(id.clone()));
                        make_way(drafts, &spec.name, id.as_deref(), newest, is_new && are_suited, &model);
                    }
                    Some(VolumeSpec::Csi(spec)) => {
                        let block = format!("csi_volume {} ", quote(&spec.id));
                        for draft in drafts.iter_mut() {
                            draft.blocks.retain(|it| !it.starts_with(&block));
                        }
                        plugins.insert(spec.plugin_id);
                    }
                    None => {}
                }
            }
            _ => {}
        }
    }
    if !plugins.is_empty() {
        for draft in drafts.iter_mut() {
            draft.set("csi_plugins", list(&plugins));
        }
    }
}

/// Frees one machine for a volume spec: it takes the spec's `node_id`, and is not assumed to have the volume already.
fn make_way(
    drafts: &mut Vec<Draft>,
    name: &str,
    id: Option<&str>,
    newest: Option<usize>,
    may_add: bool,
    model: &Draft,
) {
    let (block, id) = (format!("dynamic_volume {} ", quote(name)), id.map(quote));
    let has_volume = |draft: &Draft| draft.blocks.iter().any(|it| it.starts_with(&block));
    let has_id = |draft: &Draft| draft.settings.iter().any(|(key, value)| *key == "id" && Some(value) == id.as_ref());
    let is_free = |draft: &Draft| id.is_none() || !draft.has("id");
    let mut chosen = (drafts.iter().position(has_id))
        .or(newest.filter(|&index| is_free(&drafts[index])))
        .or_else(|| drafts.iter().position(|draft| is_free(draft) && has_volume(draft)))
        .or_else(|| drafts.iter().position(is_free));
    if chosen.is_none() && may_add {
        chosen = Some(drafts.len());
        drafts.push(Draft { name: None, ..model.clone() });
    }
    for draft in drafts.iter_mut() {
        draft.client.retain(|it| *it != static_volume(name));
    }
    if let Some(draft) = chosen.map(|index| &mut drafts[index]) {
        draft.blocks.retain(|it| !it.starts_with(&block));
        if let Some(id) = id {
            draft.set("id", id);
        }
    }
}

/// The server, the namespaces and the pools.
fn surroundings(setup: &mut Setup, jobs: &[Job], server: Option<&Agent>) -> String {
    let mut text = String::new();
    let mut facts = Vec::new();
    if setup.layout.server.is_none() {
        let mut settings = Vec::from_iter(server.map(|server| format!("  config = {}\n", list(&server.files))));
        if let Some(region) = apply::regions(jobs).first()
            && server.is_none_or(|server| server.config.region().is_none())
        {
            settings.push(format!("  extra_config = {}\n", quote(&format!("region = {region:?}"))));
            facts.push(format!("the region {region}"));
        }
        if !settings.is_empty() {
            text += &format!("\nserver {{\n{}}}\n", settings.concat());
        }
    }
    let namespaces: BTreeSet<&String> = jobs.iter().map(|job| &job.namespace).collect();
    let pools: BTreeSet<&String> = jobs.iter().map(|job| &job.node_pool).collect();
    let wanted = [("namespace", namespaces, &setup.layout.namespaces), ("node_pool", pools, &setup.layout.node_pools)];
    for (kind, names, known) in wanted {
        for name in names.into_iter().filter(|it| !["", "default", "all"].contains(&it.as_str()) && !known.contains(it))
        {
            text += &format!("\n{kind} {} {{}}\n", quote(name));
            facts.push(format!("the {} {name}", kind.replace('_', " ")));
        }
    }
    if !facts.is_empty() {
        setup.notes.push(note(format!("The cluster has what the jobs need: {}", words::list(facts, 6))));
    }
    text
}
