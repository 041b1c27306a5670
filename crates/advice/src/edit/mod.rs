//! Small changes to a scenario's files that keep their comments and layout.

use std::sync::Arc;

use sandtable_model::Release;
use sandtable_model::written::Path;
use sandtable_scenario::files::{append_to_file, line_ending};
use sandtable_scenario::setup::Setup;
use sandtable_scenario::steps::flag_values;
use sandtable_scenario::{Files, Origin, specs, steps};
use sandtable_syntax::hcl::{Block, Body, edit, quote};
use sandtable_syntax::{Source, Span, hcl};

mod config;
pub(crate) mod driver_config;

#[derive(Clone, Debug)]
pub struct Idea {
    pub title: String,
    pub gives_up: TradeOff,
    pub edits: Vec<Edit>,
    /// It is tried only if the idea before it came to nothing.
    pub is_fallback: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TradeOff {
    None,
    /// The edit corrects what looks misspelt.
    IfMisspelt,
    Some(String),
}

impl TradeOff {
    pub fn text(&self) -> &str {
        match self {
            TradeOff::None => "None.",
            TradeOff::IfMisspelt => "None, if it was a slip.",
            TradeOff::Some(text) => text,
        }
    }
}

impl From<&str> for TradeOff {
    fn from(text: &str) -> TradeOff {
        TradeOff::Some(text.to_owned())
    }
}

impl From<String> for TradeOff {
    fn from(text: String) -> TradeOff {
        TradeOff::Some(text)
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    Job {
        origin: Arc<Origin>,
        path: Path,
        change: Change,
    },
    /// Something about a `machine` block, which is first written out if it was assumed.
    Machine {
        name: String,
        change: MachineChange,
    },
    /// Blocks for the end of `cluster.hcl`.
    Cluster(String),
    Release(Release),
    /// Lines for the end of `steps.txt`.
    Steps(String),
    /// Other text for a line of a file, from 1.
    Line {
        file: String,
        number: u32,
        text: String,
    },
    /// Other words for the step on this line of `steps.txt`.
    Step {
        number: u32,
        old: String,
        new: String,
    },
}

/// Values are HCL.
#[derive(Clone, Debug)]
pub enum Change {
    Set(String),
    Remove,
    /// A block to put in the place of this one.
    Replace(String),
    /// Lines for the end of this block.
    Append(String),
    /// Inside this `config` block.
    InConfig(Vec<sandtable_model::failure::Key>, driver_config::ConfigChange),
}

#[derive(Clone, Debug)]
pub enum MachineChange {
    Set(&'static str, String),
    Remove(&'static str),
    Append(String),
    /// So many more machines like these.
    Multiply(u32),
    /// An item for the agent's config, inside the blocks of this path.
    Configure(&'static [&'static str], String),
    /// A new value for the setting of the agent's config at this path.
    Reconfigure(String, String),
}

/// The files that have changed so far, over those of a setup.
pub(crate) struct Editor<'a> {
    pub setup: &'a Setup,
    pub changed: Files,
    pub release: Option<Release>,
    has_written_out: bool,
}

impl<'a> Editor<'a> {
    pub fn new(setup: &'a Setup) -> Editor<'a> {
        Editor { setup, changed: Files::default(), release: None, has_written_out: false }
    }

    pub fn text(&self, name: &str) -> &str {
        self.changed.get(name).unwrap_or_else(|| self.setup.text(name))
    }

    pub fn put(&mut self, name: &str, text: &str) {
        self.changed.insert(name, text);
    }

    /// `None` where the files are not written in a way that this edit can change.
    pub fn apply(&mut self, edit: &Edit) -> Option<()> {
        let (cluster, steps) = (self.setup.cluster_name(), self.setup.steps_name());
        match edit {
            Edit::Job { origin, path, change } => self.job(origin, path, change)?,
            Edit::Machine { name, change } => {
                self.write_out();
                self.machine(name, change)?;
            }
            Edit::Cluster(blocks) => {
                self.write_out();
                self.put(cluster, &append_to_file(self.text(cluster), &format!("\n{}", blocks.trim_start())));
            }
            Edit::Release(release) => {
                let (text, value) = (self.text(cluster), quote(&release.to_string()));
                let body = parse(text)?;
                let gap = if body.attributes.is_empty() && !body.blocks.is_empty() { "\n" } else { "" };
                self.put(cluster, &edit::set_attribute(text, &body, "nomad_version", &format!("{value}{gap}")));
                self.release = Some(*release);
            }
            Edit::Steps(lines) => {
                let text = self.changed.get(steps).map_or_else(|| self.setup.steps_text(), str::to_owned);
                self.put(steps, &append_to_file(&text, lines));
            }
            Edit::Line { file, number, text } => {
                let mut lines: Vec<String> = self.text(file).split_inclusive('\n').map(str::to_owned).collect();
                let line = lines.get_mut(*number as usize - 1)?;
                line.replace_range(..line.trim_end_matches(['\r', '\n']).len(), text);
                self.put(file, &lines.concat());
            }
            Edit::Step { number, old, new } => {
                let mut lines: Vec<String> = self.text(steps).split_inclusive('\n').map(str::to_owned).collect();
                let line = lines.get_mut(*number as usize - 1).filter(|line| line.contains(old))?;
                let comment = old.split_once(" # ").map(|(_, comment)| format!(" # {comment}")).unwrap_or_default();
                *line = line.replacen(old, &format!("{new}{comment}"), 1);
                self.put(steps, &lines.concat());
            }
        }
        Some(())
    }

    fn write_out(&mut self) {
        if !std::mem::replace(&mut self.has_written_out, true) {
            let name = self.setup.cluster_name();
            self.put(name, &self.setup.with_assumptions(self.text(name)));
        }
    }

    fn job(&mut self, origin: &Origin, path: &Path, change: &Change) -> Option<()> {
        let files = self.setup.files.with(&self.changed);
        let map = specs::parse(self.setup, &files, origin.source_map.file(), &origin.words)?.source_map;
        let (place, text) = (map.find(path), map.source().text());
        let old = if place.is_exact { place.value } else { None };
        let new = match change {
            Change::Set(value)
                if old.is_some_and(|old| self.set_at_source(map.source(), old, value, origin).is_some()) =>
            {
                return Some(());
            }
            Change::Set(value) => map.set(path, value).or_else(|| Some(edit::replace(text, old?, value)))?,
            Change::Remove => map.remove(path)?,
            Change::Append(lines) => edit::append(text, &parse(text)?.block_around(place.span)?.body, lines),
            Change::InConfig(keys, change) => driver_config::changed(&map, path, keys, change)?,
            Change::Replace(_) if !place.is_exact || hcl::is_json(text) => return None,
            Change::Replace(block) => {
                let line = text[..place.span.start as usize].rsplit('\n').next().unwrap_or_default();
                let indent = &line[..line.len() - line.trim_start().len()];
                edit::replace(text, place.span, &block.replace('\n', &format!("{}{indent}", line_ending(text))))
            }
        };
        self.put(map.file(), &new);
        Some(())
    }

    /// Where an attribute is just a variable or a local, changes that where it gets its value.
    fn set_at_source(&mut self, source: &Source, old: Span, value: &str, origin: &Origin) -> Option<()> {
        let written = source.slice(old).trim_start_matches("\"${").trim_end_matches("}\"");
        let (root, name) = written
            .split_once('.')
            .filter(|(_, name)| name.chars().all(|it| it.is_alphanumeric() || "_-".contains(it)))?;
        let set_in = |text: &str, bodies: Vec<&Body>, name: &str| {
            bodies.into_iter().rev().find_map(|body| Some(edit::replace(text, body.attribute(name)?.expr.span, value)))
        };
        let file = parse(source.text())?;
        let bodies = |kind: &'static str| file.blocks.iter().filter(|it| it.kind == kind).map(|it| &it.body).collect();
        if root == "local" {
            self.put(source.name(), &set_in(source.text(), bodies("locals"), name)?);
            return Some(());
        }
        let flag = flag_values(&origin.words, "var").into_iter().rfind(|pair| pair.split('=').next() == Some(name));
        if root != "var" || flag.is_none() && self.setup.options.vars.contains_key(name) {
            return None;
        }
        if let Some(pair) = flag {
            let plain = hcl::constant(source, &hcl::parse_expression(&Source::new("", value)).ok()?).ok()?.to_text()?;
            let (steps, new) = (self.setup.steps_name(), format!("{name}={plain}"));
            let is_plain = steps::quote(pair) == pair && steps::quote(&new) == new && self.text(steps).contains(pair);
            return is_plain.then(|| self.put(steps, &replace_word(self.text(steps), pair, &new)));
        }
        let var_files =
            self.setup.var_files_with(self.setup.var_files(), flag_values(&origin.words, "var-file")).into_iter().rev();
        for (var_file, _) in var_files.filter_map(|path| self.setup.files.resolve(self.setup.steps_name(), path)) {
            if let Some(text) =
                parse(self.text(var_file)).and_then(|body| set_in(self.text(var_file), vec![&body], name))
            {
                self.put(var_file, &text);
                return Some(());
            }
        }
        let declared = labelled(&file, "variable", name).map(|block| &block.body).into_iter().collect();
        let text =
            set_in(source.text(), declared, "default").or_else(|| set_in(source.text(), bodies("variables"), name))?;
        self.put(source.name(), &text);
        Some(())
    }

    fn machine(&mut self, name: &str, change: &MachineChange) -> Option<()> {
        let cluster = self.setup.cluster_name();
        let text = self.text(cluster).to_owned();
        let file = parse(&text)?;
        let block = labelled(&file, "machine", name)?;
        let machine = self.setup.layout.machines.iter().position(|machine| machine.name == name)?;
        let new = match change {
            MachineChange::Set(key, value) => edit::set_attribute(&text, &block.body, key, value),
            MachineChange::Remove(key) => edit::remove(&text, block.body.attribute(key)?.span),
            MachineChange::Append(lines) => edit::append(&text, &block.body, lines),
            MachineChange::Multiply(more) => match self.setup.layout.machines[machine].count {
                Some(count) => edit::set_attribute(&text, &block.body, "count", &(count + more).to_string()),
                None => append_to_file(&text, &format!("\n{}\n", self.twin(&text, block, *more)?)),
            },
            MachineChange::Reconfigure(path, value) => return config::replace(self, machine, path, value),
            MachineChange::Configure(path, item) => match config::insert(self, machine, path, item) {
                Some(()) => return Some(()),
                None => {
                    let old = self.setup.layout.machines[machine]
                        .agent
                        .extra_config
                        .as_ref()
                        .map_or("", |it| it.text.trim_end());
                    let lines =
                        format!("{old}\n{}", config::nested(path, item)).replace("${", "$${").replace("%{", "%%{");
                    let heredoc = format!("<<-EOF\n    {}\n  EOF", lines.trim_start().replace('\n', "\n    "));
                    // A heredoc cannot stand in a block of one line, which appending opens up.
                    let text = match block.body.attribute("extra_config") {
                        Some(_) => text.clone(),
                        None => edit::append(&text, &block.body, "extra_config = \"\""),
                    };
                    edit::set_attribute(
                        &text,
                        &labelled(&*parse(&text)?, "machine", name)?.body,
                        "extra_config",
                        &heredoc,
                    )
                }
            },
        };
        self.put(cluster, &new);
        Some(())
    }

    /// A copy of a block under a new name, without what only one machine can have.
    fn twin(&self, text: &str, block: &Block, count: u32) -> Option<String> {
        let label = block.labels.first()?;
        let name = self.setup.layout.unused_name(&format!("{}-extra", label.text));
        let mut twin = format!("machine {}{}", quote(&name), &text[label.span.end as usize..block.span.end as usize]);
        for key in ["id", "started"] {
            if let Some(attribute) = parse(&twin)?.blocks.first()?.body.attribute(key) {
                twin = edit::remove(&twin, attribute.span);
            }
        }
        if count > 1 {
            twin = edit::set_attribute(&twin, &parse(&twin)?.blocks.first()?.body, "count", &count.to_string());
        }
        Some(twin.replace("\r\n", "\n"))
    }
}

fn parse(text: &str) -> Option<std::sync::Arc<Body>> {
    hcl::parse(&Source::new("", text)).ok()
}

fn labelled<'a>(body: &'a Body, kind: &str, label: &str) -> Option<&'a Block> {
    body.blocks.iter().find(|block| block.kind == kind && block.labels.first().is_some_and(|it| it.text == label))
}

fn replace_word(text: &str, old: &str, new: &str) -> String {
    let is_break = |character: char| character.is_whitespace() || "\"'".contains(character);
    let replace = |piece: &str| {
        let word = piece.trim_end_matches(is_break);
        let is_it = word.strip_suffix(old).is_some_and(|head| ["", "-var=", "--var="].contains(&head));
        if is_it { piece.replacen(old, new, 1) } else { piece.to_owned() }
    };
    text.split_inclusive(is_break).map(replace).collect()
}
