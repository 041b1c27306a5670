//! One file's tree to its settings, with Nomad's refusals and our warnings.

use std::sync::Arc;

use sandtable_model::{Dur, Release};
use sandtable_syntax::hcl1::{self, Item, Key, Kind as Written};
use sandtable_syntax::{Diagnostic, Source, Span, did_you_mean};

use super::ConfigError;
use super::schema::{self, CLIENT, Kind, ROOT, Schema, Unknown, lists};
use super::settings::{Place, Setting, Settings, Value};

/// More warnings than this about one file say nothing new.
const MAX_WARNINGS: usize = 50;

/// An item, less the keys that led to the block it is in.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    keys: &'a [Key],
    value: &'a hcl1::Value,
}

impl<'a> Entry<'a> {
    pub fn of(item: &'a Item) -> Self {
        Self { keys: &item.keys, value: &item.value }
    }

    /// What the entry holds when its first key names a block. `a b { }` is short for `a { b { } }`.
    fn inside(self) -> Option<Vec<Self>> {
        match (self.keys, &self.value.kind) {
            ([_, _, ..], _) => Some(vec![Self { keys: &self.keys[1..], ..self }]),
            (_, Written::Object(object)) => Some(object.items.iter().map(Self::of).collect()),
            _ => None,
        }
    }
}

/// The keys of one block that Nomad does not expect there.
struct Strays {
    /// Innermost first, as Nomad prints it.
    block: String,
    keys: Vec<Key>,
    explanation: Diagnostic,
}

pub(super) struct Decoder<'a> {
    source: &'a Source,
    file: Arc<str>,
    release: &'a Release,
    /// The blocks and labels around the entry being read.
    path: Vec<String>,
    strays: Vec<Strays>,
    bad_duration: Option<ConfigError>,
    warnings: Vec<Diagnostic>,
    /// The latest place, as an offset and its line. Lines are counted from there, so that one long line stays cheap.
    cursor: (usize, u32),
}

impl<'a> Decoder<'a> {
    pub fn new(source: &'a Source, release: &'a Release) -> Self {
        let (path, strays, warnings) = (Vec::new(), Vec::new(), Vec::new());
        Self { source, file: source.name().into(), release, path, strays, bad_duration: None, warnings, cursor: (0, 1) }
    }

    /// Nomad reports a wrong type before a bad duration, and that before an unknown key.
    pub fn file(mut self, items: &[Item]) -> Result<(Settings, Vec<Diagnostic>), ConfigError> {
        let mut settings = Settings::default();
        self.block(&items.iter().map(Entry::of).collect::<Vec<_>>(), &ROOT, &mut settings)?;
        if let Some(error) = self.bad_duration {
            return Err(error);
        }
        let rank = |strays: &&Strays| (strays.block.is_empty(), !strays.block.ends_with("client "));
        let Some(first) = self.strays.iter().min_by_key(rank) else {
            return Ok((settings, self.warnings));
        };
        let of_block = self.strays.iter().filter(|strays| strays.block == first.block);
        let mut keys: Vec<&str> = of_block.flat_map(|strays| &strays.keys).map(|key| &*key.text).collect();
        keys.sort();
        let nomad = format!("{}unexpected keys {}", first.block, keys.join(", "));
        let mut diagnostic = first.explanation.clone();
        diagnostic.message.clone_from(&nomad);
        Err(ConfigError { nomad, diagnostic: Box::new(diagnostic) })
    }

    fn block(&mut self, entries: &[Entry], schema: &Schema, into: &mut Settings) -> Result<(), ConfigError> {
        let mut seen = Vec::new();
        for &entry in entries {
            let Some((name, kind)) = self.field(schema, &entry.keys[0]) else {
                self.unknown(entry, schema, &mut seen, into);
                continue;
            };
            if schema.unknown == Unknown::Fatal {
                self.check_keys(entry, (name, kind), schema, &mut seen);
            }
            self.path.push(name.to_owned());
            let read = self.setting(entry, name, kind, into);
            self.path.pop();
            read?;
        }
        Ok(())
    }

    fn field(&self, schema: &Schema, key: &Key) -> Option<(&'static str, Kind)> {
        let block = self.path.last().map_or("", String::as_str);
        let exists = |name| schema::lacking(block, name).is_none_or(|quirk| !self.release.has(quirk));
        schema.field(&key.text).filter(|&(name, _)| exists(name))
    }

    /// Nomad strikes each key off once, so a repeat is left over, and so is a label where none belongs.
    fn check_keys(
        &mut self,
        entry: Entry,
        (name, kind): (&'static str, Kind),
        schema: &Schema,
        seen: &mut Vec<String>,
    ) {
        let labelled = matches!(kind, Kind::Labelled(_));
        if !labelled && !lists(schema.repeatable, name) && !first_time(seen, name) {
            self.stray(&entry.keys[..1], || format!("`{name}` is given twice here; join the two"));
        }
        let expected = |key: &&Key| lists(schema.misplaced, &key.text) || (name == "plugin" && &*key.text == "config");
        let labels = entry.keys.iter().skip(if labelled { 2 } else { 1 });
        let labels: Vec<_> = labels.filter(|key| !expected(key)).cloned().collect();
        if !labels.is_empty() && !matches!(name, "consul" | "vault") {
            let help = if hcl1::is_json(self.source.text()) {
                format!("Nomad misreads a JSON object that holds only objects; give `{name}` a plain setting too")
            } else {
                format!("`{name}` takes {} label", if labelled { "one" } else { "no" })
            };
            self.stray(&labels, || help);
        }
    }

    fn unknown(&mut self, entry: Entry, schema: &Schema, seen: &mut Vec<String>, into: &mut Settings) {
        let key = &entry.keys[0];
        let here =
            self.path.last().map_or_else(|| "the top level".to_owned(), |_| format!("`{}`", self.path.join(" ")));
        let at_top = self.path.is_empty();
        let release = self.release;
        let help = || match did_you_mean(&key.text, schema.fields().map(|(name, _)| name)) {
            _ if schema.field(&key.text).is_some() => format!("`{}` is newer than Nomad {release}", key.text),
            _ if at_top && CLIENT.field(&key.text).is_some() => format!("`{}` belongs inside `client`", key.text),
            _ if !at_top && schema.unknown == Unknown::Fatal && ROOT.field(&key.text).is_some() => {
                format!("`{}` belongs at the top level; is a closing brace missing above?", key.text)
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("{here} has no such setting"),
        };
        let tolerated = lists(schema.misplaced, &key.text) && first_time(seen, &key.text);
        match schema.unknown {
            Unknown::Fatal if !tolerated => self.stray(entry.keys, help),
            Unknown::Unlisted => {}
            _ if self.warnings.len() >= MAX_WARNINGS => {}
            _ => {
                let message = format!("Nomad ignores `{}` here without a word", key.text);
                self.warnings.push(self.source.warning(key.span, message).with_help(help()));
                // A starting agent refuses these in `fingerprint`, so they must be found again.
                let place = self.place(entry);
                if self.path.get(1).is_some_and(|block| block == "fingerprint") {
                    into.0.insert(key.text.to_string(), Setting { value: Value::Bool(true), place });
                }
            }
        }
    }

    fn stray(&mut self, keys: &[Key], help: impl FnOnce() -> String) {
        let block = self.path.iter().rev().map(String::as_str).collect::<Vec<_>>().join(".");
        let block = if block.is_empty() { block } else { block + " " };
        match self.strays.iter_mut().find(|strays| strays.block == block) {
            Some(strays) => strays.keys.extend_from_slice(keys),
            None => {
                let explanation = self.source.error(keys[0].span, "").with_help(help());
                self.strays.push(Strays { block, keys: keys.to_vec(), explanation });
            }
        }
    }

    fn setting(&mut self, entry: Entry, name: &str, kind: Kind, into: &mut Settings) -> Result<(), ConfigError> {
        let place = self.place(entry);
        let value = match kind {
            Kind::Ignored => return Ok(()),
            Kind::Text => Value::Text(self.text(entry.value, "")?),
            Kind::Duration => Value::Text(self.duration(entry.value)?),
            Kind::Integer | Kind::Count => Value::Integer(self.integer(entry.value)?),
            Kind::Flag | Kind::Switch => Value::Bool(self.boolean(entry.value)?),
            Kind::List => Value::List(self.list(entry.value)?),
            Kind::Map | Kind::Free | Kind::Block(_) | Kind::WholeBlock(_) | Kind::Labelled(_) => {
                // The contents of a repeated block add up.
                let setting = into.0.entry(name.to_owned());
                let setting = setting.or_insert(Setting { value: Value::Block(Settings::default()), place });
                return match &mut setting.value {
                    Value::Block(block) => self.nested(entry, kind, block),
                    _ => Ok(()),
                };
            }
        };
        into.0.insert(name.to_owned(), Setting { value, place });
        Ok(())
    }

    fn nested(&mut self, entry: Entry, kind: Kind, into: &mut Settings) -> Result<(), ConfigError> {
        let entries = entry.inside().ok_or_else(|| {
            let wanted = if matches!(kind, Kind::Map) { "map (" } else { "struct (" };
            self.mistyped(
                entry.value,
                "",
                &format!("not an object type for {wanted}{})", go_type(entry.value)),
                "a block",
            )
        })?;
        match kind {
            Kind::Block(schema) | Kind::WholeBlock(schema) => self.block(&entries, schema, into),
            Kind::Free => {
                self.free(&entries, into);
                Ok(())
            }
            Kind::Labelled(schema) => entries.into_iter().try_for_each(|entry| self.labelled(entry, schema, into)),
            _ => entries.into_iter().try_for_each(|entry| {
                let key = &entry.keys[0];
                let value = Value::Text(self.text(entry.value, &format!(".{}", key.text))?);
                self.check_option(key);
                into.0.insert(key.text.to_string(), Setting { value, place: self.place(entry) });
                Ok(())
            }),
        }
    }

    /// The plugin checks its config, not the agent, so nothing in it keeps the file from loading.
    fn free(&mut self, entries: &[Entry], into: &mut Settings) {
        for &entry in entries {
            let place = self.place(entry);
            let items = if let Written::List(items) = &entry.value.kind { &items[..] } else { &[] };
            let in_list = items.iter().filter_map(|value| Entry { value, ..entry }.inside());
            let blocks: Vec<Vec<Entry>> = entry.inside().into_iter().chain(in_list).collect();
            let value = if blocks.is_empty() {
                self.list(entry.value).map(Value::List).or_else(|_| self.text(entry.value, "").map(Value::Text)).ok()
            } else {
                let mut block = Settings::default();
                self.free(&blocks.concat(), &mut block);
                Some(Value::Block(block))
            };
            into.0.extend(value.map(|value| (entry.keys[0].text.to_string(), Setting { value, place })));
        }
    }

    fn labelled(&mut self, entry: Entry, schema: &Schema, into: &mut Settings) -> Result<(), ConfigError> {
        let label = &entry.keys[0];
        let place = self.place(entry);
        // Without a label, Nomad makes a block of each setting and names it after the setting.
        let entries = entry.inside().unwrap_or_else(|| {
            let block = self.path.last().map_or("", String::as_str);
            let message = format!("this `{block}` has no label, so Nomad names it \"{}\"", label.text);
            if self.warnings.len() < MAX_WARNINGS {
                self.warnings.push(self.source.warning(label.span, message));
            }
            vec![entry]
        });
        let mut block = Settings::default();
        self.path.push(label.text.to_string());
        let read = self.block(&entries, schema, &mut block);
        self.path.pop();
        into.0.insert(label.text.to_string(), Setting { value: Value::Block(block), place });
        read
    }

    fn check_option(&mut self, key: &Key) {
        let in_options = self.path.last().is_some_and(|block| block == "options");
        if !in_options || self.warnings.len() >= MAX_WARNINGS || schema::OPTIONS.split(' ').any(|o| o == &*key.text) {
            return;
        }
        if let Some(near) = did_you_mean(&key.text, schema::OPTIONS.split(' ')) {
            let warning = self.source.warning(key.span, format!("Nomad has no option `{}`, and ignores it", key.text));
            self.warnings.push(warning.with_help(format!("did you mean `{near}`?")));
        }
    }

    fn place(&mut self, entry: Entry) -> Place {
        let span = entry.keys[0].span.to(entry.value.span);
        let ((from, line), to) = (self.cursor, span.start as usize);
        let lines = self.source.text()[from.min(to)..from.max(to)].matches('\n').count() as u32;
        self.cursor = (to, if to < from { line - lines } else { line + lines });
        Place { file: self.file.clone(), line: self.cursor.1, span, value: entry.value.span }
    }

    fn text(&self, value: &hcl1::Value, suffix: &str) -> Result<String, ConfigError> {
        match &value.kind {
            Written::Text(text) | Written::Integer(text) | Written::Fraction(text) => Ok(text.clone()),
            Written::Bool(value) => Ok(value.to_string()),
            Written::Null => Ok(String::new()),
            _ => {
                Err(self.mistyped(value, suffix, &format!("unknown type for string {}", go_type(value)), "one string"))
            }
        }
    }

    fn duration(&mut self, value: &hcl1::Value) -> Result<String, ConfigError> {
        let text = self.text(value, "")?;
        if !text.is_empty() && text.parse::<Dur>().is_err() && self.bad_duration.is_none() {
            let path = self.path.join(".").replace("client.gc_interval", "gc_interval");
            let nomad = format!("{path} can't parse time duration {text}");
            let diagnostic = self.source.error(value.span, &nomad).with_help("a duration has a unit, as in \"30s\"");
            self.bad_duration = Some(ConfigError { nomad, diagnostic: Box::new(diagnostic) });
        }
        Ok(text)
    }

    fn integer(&self, value: &hcl1::Value) -> Result<i64, ConfigError> {
        match &value.kind {
            Written::Text(text) | Written::Integer(text) => hcl1::parse_integer(text).map_err(|message| {
                ConfigError::undecodable(self.source, value.span, false, &message, Some(self.needs("a whole number")))
            }),
            Written::Null => Ok(0),
            _ => Err(self.mistyped(value, "", &format!("unknown type {}", go_type(value)), "a whole number")),
        }
    }

    fn boolean(&self, value: &hcl1::Value) -> Result<bool, ConfigError> {
        if matches!(value.kind, Written::Fraction(_) | Written::List(_) | Written::Object(_)) {
            return Err(self.mistyped(value, "", &format!("unknown type {}", go_type(value)), "true or false"));
        }
        match self.text(value, "")?.to_ascii_lowercase().as_str() {
            "1" | "true" => Ok(true),
            "0" | "false" => Ok(false),
            _ => {
                let written = if value.kind == Written::Null { "" } else { self.source.slice(value.span) };
                let message = format!("decodeBool: Unknown value for boolean: {written}");
                Err(ConfigError::undecodable(
                    self.source,
                    value.span,
                    false,
                    &message,
                    Some(self.needs("true or false")),
                ))
            }
        }
    }

    fn list(&self, value: &hcl1::Value) -> Result<Vec<String>, ConfigError> {
        let Written::List(values) = &value.kind else {
            let message = format!("unknown slice type: {}", go_type(value));
            return Err(ConfigError::undecodable(
                self.source,
                value.span,
                true,
                &message,
                Some(self.needs("a [list]")),
            ));
        };
        values.iter().enumerate().map(|(index, value)| self.text(value, &format!("[{index}]"))).collect()
    }

    fn mistyped(&self, value: &hcl1::Value, suffix: &str, problem: &str, wanted: &str) -> ConfigError {
        // Nomad has another name for an object that is a setting's whole value.
        let problem = if suffix.is_empty() { &problem.replace("ObjectType", "ObjectList") } else { problem };
        let message = format!("root.{}{suffix}: {problem}", self.path.join("."));
        let help = if suffix.is_empty() { self.needs(wanted) } else { format!("this must be {wanted}") };
        ConfigError::undecodable(self.source, value.span, true, &message, Some(help))
    }

    fn needs(&self, wanted: &str) -> String {
        format!("`{}` takes {wanted}", self.path.last().map_or("", String::as_str))
    }
}

impl ConfigError {
    pub(super) fn undecodable(
        source: &Source,
        at: Span,
        located: bool,
        message: impl Into<sandtable_syntax::Message>,
        help: Option<String>,
    ) -> Self {
        let mut diagnostic = source.error(at, message);
        diagnostic.help = help;
        let location = source.locate(at);
        let position = if located { format!("At {}:{}: ", location.line, location.column) } else { String::new() };
        let nomad = format!("failed to decode HCL file {}: {position}{}", source.name(), diagnostic.message);
        Self { nomad, diagnostic: Box::new(diagnostic) }
    }
}

fn first_time(seen: &mut Vec<String>, name: &str) -> bool {
    let first = !seen.iter().any(|earlier| earlier.eq_ignore_ascii_case(name));
    if first {
        seen.push(name.to_owned());
    }
    first
}

fn go_type(value: &hcl1::Value) -> &'static str {
    match value.kind {
        Written::List(_) => "*ast.ListType",
        Written::Object(_) => "*ast.ObjectType",
        _ => "*ast.LiteralType",
    }
}
