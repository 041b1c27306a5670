//! Ideas for a task that cannot start.

use std::collections::BTreeSet;

use sandtable_model::failure::{Cause, Key, Mistake, Part, Permission};
use sandtable_model::job::Task;
use sandtable_model::{Provenance, Release};
use sandtable_scenario::assume::list as hcl_list;
use sandtable_scenario::words::list;
use sandtable_syntax::did_you_mean;
use sandtable_syntax::hcl::quote;

use super::{idea, on_machine, set, target};
use crate::causes::start::{misplaced_key, path, port_labels, settings};
use crate::edit::driver_config::ConfigChange;
use crate::edit::{Change, Edit, Idea, MachineChange, TradeOff};
use crate::site::Site;

/// Nomad lists several mistakes at once, so each idea has a cure for every one of them.
pub(crate) fn for_start(site: Site, task: &Task, mistakes: &[&Mistake]) -> Vec<Idea> {
    let permissions: Vec<&Permission> = mistakes.iter().filter_map(|mistake| of_plugin(mistake)).collect();
    let others = mistakes.iter().filter(|mistake| of_plugin(mistake).is_none());
    let mut cures: Vec<Vec<Idea>> = others.map(|mistake| cures(site, task, mistake)).collect();
    if !permissions.is_empty() {
        cures.push(allow(site, task, &permissions).into_iter().chain(in_task_folder(site, task, mistakes)).collect());
    }
    if let [only] = &cures[..] {
        return only.clone();
    }
    let firsts: Option<Vec<&Idea>> = cures.iter().map(|ideas| ideas.first()).collect();
    Vec::from_iter(firsts.and_then(together))
}

fn of_plugin(mistake: &Mistake) -> Option<&Permission> {
    match &mistake.cause {
        Cause::Refused(permission) if mistake.part != Part::User => Some(permission),
        _ => None,
    }
}

fn together(mut ideas: Vec<&Idea>) -> Option<Idea> {
    let edits: Vec<Option<Edit>> = ideas.iter().flat_map(|idea| idea.edits.iter().cloned().map(Some)).collect();
    ideas.dedup_by_key(|idea| &idea.title);
    let titles: Vec<&str> = ideas.iter().map(|idea| &*idea.title).collect();
    let gives_up = ideas.iter().map(|idea| &idea.gives_up).find(|it| matches!(it, TradeOff::Some(_)));
    idea(titles.join(". "), gives_up.cloned().unwrap_or(TradeOff::IfMisspelt), edits)
}

fn in_config(site: Site, task: &Task, keys: &[Key], change: ConfigChange) -> Option<Edit> {
    site.edit(site.task_path(&task.name).child("config"), Change::InConfig(keys.to_vec(), change))
}

/// Gives the part that is wrong a text for its value.
fn set_text(site: Site, task: &Task, part: &Part, text: &str) -> Option<Edit> {
    match part {
        Part::Config(keys) => in_config(site, task, keys, ConfigChange::Set(target(text))),
        Part::Memory => set(site, path(site, task, part), text),
        _ => set(site, path(site, task, part), target(text)),
    }
}

/// The key or the block that is wrong.
fn name_of(part: &Part) -> &str {
    match part {
        Part::Config(keys) => keys
            .iter()
            .rev()
            .find_map(|key| if let Key::Name(name) = key { Some(&**name) } else { None })
            .unwrap_or("config"),
        Part::User => "user",
        Part::Memory => "memory",
        Part::Artifact(_) => "source",
        Part::VolumeMount(_) => "volume_mount",
        Part::Service { attribute, .. } => attribute,
        Part::Network => "mode",
    }
}

fn cures(site: Site, task: &Task, mistake: &Mistake) -> Vec<Idea> {
    let (part, name) = (&mistake.part, name_of(&mistake.part));
    let keys = if let Part::Config(keys) = part { &keys[..] } else { &[] };
    let change = |change| [in_config(site, task, keys, change)];
    let remove = || {
        let edit = if keys.is_empty() {
            [site.edit(path(site, task, part), Change::Remove)]
        } else {
            change(ConfigChange::Remove)
        };
        idea(format!("Remove {name}"), "Whatever it was meant to do.", edit)
    };
    let ideas = match &mistake.cause {
        _ if misplaced_key(mistake).is_some() => {
            vec![idea(format!("Move {name} out of config"), TradeOff::None, change(ConfigChange::Lift))]
        }
        Cause::UnknownKey { near: Some(near) } => {
            vec![idea(format!("Rename {name} to {near}"), TradeOff::IfMisspelt, change(ConfigChange::Rename(near)))]
        }
        Cause::UnknownKey { near: None } | Cause::Unsupported | Cause::Refused(_) => vec![remove()],
        Cause::NewerKey(since) => {
            let edit = since.to_string().parse::<Release>().ok().map(Edit::Release);
            vec![remove(), idea(format!("Upgrade to {since}"), "Servers and clients must be upgraded.", [edit])]
        }
        Cause::ListWanted => vec![idea(format!("Make {name} a list"), TradeOff::None, change(ConfigChange::Wrap))],
        Cause::UnknownName { name, near } => for_name(site, task, keys, name, near.as_deref()),
        Cause::NotAnExpression => {
            let pairs = [("$${", "$$${"), ("%%{", "%%%{")].map(|(old, new)| (old.to_owned(), new.to_owned()));
            vec![idea("Escape it twice, for the shell", TradeOff::None, change(ConfigChange::Substitute(pairs.into())))]
        }
        Cause::UnknownPort(label) => for_port(site, task, part, label),
        Cause::PortMap => vec![for_port_map(site, task, keys)],
        Cause::ArgumentsInCommand => vec![split_command(site, task, keys)],
        Cause::BadValue { meant: Some(meant) } => {
            vec![idea(format!("Write {meant:?} in {name}"), TradeOff::IfMisspelt, [set_text(site, task, part, meant)])]
        }
        _ => Vec::new(),
    };
    ideas.into_iter().flatten().collect()
}

fn for_name(site: Site, task: &Task, keys: &[Key], name: &str, near: Option<&str>) -> Vec<Option<Idea>> {
    let substitute = |pairs: &[(&str, &str)]| {
        let pairs = pairs.iter().map(|(old, new)| (format!("{old}{{{name}}}"), (*new).to_owned())).collect();
        [in_config(site, task, keys, ConfigChange::Substitute(pairs))]
    };
    let mut ideas = Vec::from_iter(near.map(|near| {
        let new = format!("${{{near}}}");
        idea(format!("Write {new} for ${{{name}}}"), TradeOff::IfMisspelt, substitute(&[("$", &new)]))
    }));
    if let Some(label) =
        ["PORT", "HOST_PORT", "ADDR", "IP"].iter().find_map(|it| name.strip_prefix(&format!("NOMAD_{it}_")))
    {
        ideas.push(add_port(site, label));
    } else if name.starts_with("meta.") || name.starts_with("attr.") {
        let block = format!("\nconstraint {{\n  attribute = \"${{{name}}}\"\n  operator  = \"is_set\"\n}}");
        let edit = site.edit(site.path(), Change::Append(block));
        ideas.push(idea(format!("Keep the group to nodes that have {name}"), "Fewer nodes can take it.", [edit]));
    } else if !name.contains('.') && !name.starts_with("NOMAD_") {
        let new = format!("$$${{{name}}}");
        let gives_up = "Only a shell inside the task fills it in.";
        ideas.push(idea(
            format!("Write {new}, which the client leaves alone"),
            gives_up,
            substitute(&[("$$", &new), ("$", &new)]),
        ));
    }
    ideas
}

fn for_port(site: Site, task: &Task, part: &Part, label: &str) -> Vec<Option<Idea>> {
    let labels: Vec<&str> = port_labels(site).collect();
    let only = if let [only] = labels[..] { Some(only) } else { None };
    let other = did_you_mean(label, labels.iter().copied()).or(only);
    let rename = other.and_then(|other| {
        idea(format!("Use the port {other:?}"), TradeOff::IfMisspelt, [set_text(site, task, part, other)])
    });
    vec![rename, add_port(site, label)]
}

fn add_port(site: Site, label: &str) -> Option<Idea> {
    if !sandtable_syntax::hcl::is_name(label) {
        return None;
    }
    let gives_up = "The task must listen on the port that it is given, unless `to` maps it.";
    idea(
        format!("Add the port {label:?} to the group"),
        gives_up,
        [with_port(site, format!("port {} {{}}", quote(label)))],
    )
}

fn with_port(site: Site, block: String) -> Option<Edit> {
    let network = site.path().child("network");
    if site.is_written(&network) {
        return site.edit(network, Change::Append(block));
    }
    site.edit(site.path(), Change::Append(format!("\nnetwork {{\n  {}\n}}", block.replace('\n', "\n  "))))
}

fn for_port_map(site: Site, task: &Task, keys: &[Key]) -> Option<Idea> {
    let maps = task.config["port_map"].as_array()?.iter().filter_map(|map| map.as_object());
    let mapped: Vec<(&String, String)> =
        maps.flatten().map(|(label, to)| (label, to.to_string().replace('"', ""))).collect();
    let mut edits = vec![
        in_config(site, task, keys, ConfigChange::Remove),
        in_config(site, task, &[], ConfigChange::Add("ports", hcl_list(mapped.iter().map(|(label, _)| label)))),
    ];
    let (known, new): (Vec<_>, Vec<_>) = mapped.iter().partition(|(label, _)| port_labels(site).any(|it| it == *label));
    edits.extend(known.into_iter().map(|(label, to)| set(site, site.port_path(label).child("to"), to)));
    if !new.is_empty() {
        let blocks: Vec<String> =
            new.iter().map(|(label, to)| format!("port {} {{ to = {to} }}", quote(label))).collect();
        edits.push(with_port(site, blocks.join("\n")));
    }
    idea("Replace port_map with ports, and `to` in each port", TradeOff::None, edits)
}

fn split_command(site: Site, task: &Task, keys: &[Key]) -> Option<Idea> {
    let line = task.config["command"].as_str()?;
    if !task.config["args"].is_null() {
        return None;
    }
    let is_plain = !line.contains(['"', '\'', '|', '&', ';', '<', '>', '$', '*', '\n']);
    let words: Vec<&str> = if is_plain { line.split_whitespace().collect() } else { vec!["/bin/sh", "-c", line] };
    let arguments: Vec<String> = words[1..].iter().map(|word| quote(word)).collect();
    let edits = [
        in_config(site, task, keys, ConfigChange::Set(quote(words[0]))),
        in_config(site, task, &[], ConfigChange::Add("args", format!("[{}]", arguments.join(", ")))),
    ];
    idea("Move the arguments to args", TradeOff::None, edits)
}

/// Inside a container `${NOMAD_TASK_DIR}` is `/local`, which as a source is a path of the host.
fn in_task_folder(site: Site, task: &Task, mistakes: &[&Mistake]) -> Option<Idea> {
    let [Mistake { part: Part::Config(keys), cause: Cause::Refused(Permission::Volumes), .. }] = mistakes else {
        return None;
    };
    let folders = [("TASK", "local"), ("SECRETS", "secrets"), ("ALLOC", "../alloc")];
    let pairs = folders.map(|(name, folder)| (format!("\"${{NOMAD_{name}_DIR}}"), format!("\"{folder}")));
    let edit = in_config(site, task, keys, ConfigChange::Substitute(pairs.into()));
    idea("Name the source from the task's folder", TradeOff::None, [edit])
}

/// Changes the config of every machine that has the driver, since a replacement may land on any.
fn allow(site: Site, task: &Task, permissions: &[&Permission]) -> Option<Idea> {
    let (path, release) = (plugin_path(&task.driver)?, site.state().release);
    let (mut edits, mut seen, mut keys) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let nodes = site.run.cluster.machines().filter_map(|machine| Some((machine.node_id?, machine.node.as_ref()?)));
    for (id, node) in nodes.filter(|(_, node)| node.drivers.contains_key(&task.driver)) {
        let Some(machine) = site.run.block_of(id) else { continue };
        let files: Vec<&String> = machine.agent.config.iter().map(|file| &file.text).collect();
        let plugin = sandtable_driver::Plugin::on(node, &task.driver, release);
        let lacking: Vec<&Permission> = permissions.iter().copied().filter(|it| !plugin.allows(it)).collect();
        let is_known = node.client.provenance != Provenance::Assumed || node.client.plugins.contains_key(&task.driver);
        // Machines that share a file share its change.
        if lacking.is_empty() || !is_known || !seen.insert(if files.is_empty() { vec![&machine.name] } else { files }) {
            continue;
        }
        let (mut added, config) = (Vec::new(), node.client.plugins.get(&task.driver));
        // A second block there would replace the first.
        if config.is_some() && machine.agent.extra_config.is_some() {
            return None;
        }
        for setting in settings(node, &task.driver, release, &lacking) {
            keys.insert(setting.path.join("."));
            let has = |steps: &[&str]| config.and_then(|it| it.pointer(&format!("/{}", steps.join("/")))).is_some();
            let whole = |steps: &[&str]| format!("plugin.{}.config.{}", task.driver, steps.join("."));
            match setting.path[..] {
                _ if has(&setting.path) => {
                    edits.push(on_machine(machine, MachineChange::Reconfigure(whole(&setting.path), setting.value)))
                }
                ["volumes", key] if has(&["volumes"]) => {
                    let change = MachineChange::Configure(
                        &["plugin \"docker\"", "config", "volumes"],
                        format!("{key} = {}", setting.value),
                    );
                    edits.push(on_machine(machine, change));
                }
                _ => added.push(setting.written()),
            }
        }
        if !added.is_empty() {
            edits.push(on_machine(machine, MachineChange::Configure(path, added.join("\n"))));
        }
    }
    let title = format!("Set {} in the clients' plugin {:?}", list(keys, 4), task.driver);
    idea(title, "Every job on those machines gains the same reach into them.", edits.into_iter().map(Some))
}

fn plugin_path(driver: &str) -> Option<&'static [&'static str]> {
    match driver {
        "docker" => Some(&["plugin \"docker\"", "config"]),
        "exec" => Some(&["plugin \"exec\"", "config"]),
        "java" => Some(&["plugin \"java\"", "config"]),
        "qemu" => Some(&["plugin \"qemu\"", "config"]),
        _ => None,
    }
}
