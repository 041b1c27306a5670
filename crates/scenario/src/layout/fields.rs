//! Typed access to the settings of one block, which gathers every mistake instead of stopping at the first.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use sandtable_model::Dur;
use sandtable_syntax::hcl::{self, Block, Body, Value};
use sandtable_syntax::{Diagnostic, Message, Source, Span, did_you_mean};

use super::Located;
use crate::Place;

pub(super) struct Fields<'a> {
    source: &'a Source,
    body: &'a Body,
    errors: &'a mut Vec<Diagnostic>,
    settings: Vec<&'static str>,
    blocks: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    /// Reads `body` through `read`, then refuses whatever `read` did not ask for.
    pub fn read<T>(
        source: &'a Source,
        body: &'a Body,
        errors: &'a mut Vec<Diagnostic>,
        read: impl FnOnce(&mut Fields) -> T,
    ) -> T {
        let mut fields = Fields { source, body, errors, settings: Vec::new(), blocks: Vec::new() };
        let result = read(&mut fields);
        fields.refuse_the_rest();
        result
    }

    fn refuse_the_rest(self) {
        let settings = self.body.attributes.iter().map(|setting| (&setting.name, setting.name_span, false));
        let blocks = self.body.blocks.iter().map(|block| (&block.kind, block.kind_span, true));
        for (name, span, is_block) in settings.chain(blocks) {
            let (own, other) = if is_block { (&self.blocks, &self.settings) } else { (&self.settings, &self.blocks) };
            if own.contains(&name.as_str()) {
                continue;
            }
            let known = || own.iter().chain(other).copied();
            let help = match did_you_mean(name, known()) {
                _ if other.contains(&name.as_str()) && is_block => format!("it is a setting: write `{name} = ...`"),
                _ if other.contains(&name.as_str()) => "it is a block: write it without `=`".to_owned(),
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("this place takes: {}", known().collect::<Vec<_>>().join(", ")),
            };
            self.errors.push(self.source.error(span, format!("`{name}` is not expected here")).with_help(help));
        }
    }

    pub fn place(&self, span: Span) -> Place {
        Place::new(self.source.name(), self.source.locate(span))
    }

    pub fn refuse(&mut self, span: Span, message: impl Into<Message>) {
        self.errors.push(self.source.error(span, message));
    }

    /// Refuses a setting that is present.
    pub fn refuse_setting(&mut self, name: &str, message: impl Into<Message>) {
        self.refuse(self.span(name), message);
    }

    fn span(&self, name: &str) -> Span {
        self.body.attribute(name).map_or(self.body.span, |setting| setting.expr.span)
    }

    /// The setting's value, if it has one that `convert` takes. The error of `convert` says what is wanted.
    pub fn get<T>(&mut self, name: &'static str, convert: impl FnOnce(&Value) -> Result<T, String>) -> Option<T> {
        let value = self.value(name)?;
        convert(&value).map_err(|message| self.refuse_setting(name, message)).ok()
    }

    fn value(&mut self, name: &'static str) -> Option<Value> {
        self.settings.push(name);
        hcl::constant(self.source, &self.body.attribute(name)?.expr).map_err(|error| self.errors.push(error)).ok()
    }

    pub fn text(&mut self, name: &'static str) -> Option<String> {
        self.get(name, |value| value.to_text().ok_or_else(|| wanted(name, "text", value)))
    }

    pub fn located(&mut self, name: &'static str) -> Option<Located> {
        Some(Located { text: self.text(name)?, place: self.place(self.span(name)) })
    }

    /// One string or a list of them.
    pub fn texts(&mut self, name: &'static str) -> Option<Vec<String>> {
        self.get(name, |value| {
            let items = value.as_list().unwrap_or(std::slice::from_ref(value));
            items.iter().map(|item| item.to_text().ok_or_else(|| wanted(name, "a list of strings", item))).collect()
        })
    }

    pub fn located_texts(&mut self, name: &'static str) -> Vec<Located> {
        let texts = self.texts(name).unwrap_or_default();
        texts.into_iter().map(|text| Located { text, place: self.place(self.span(name)) }).collect()
    }

    pub fn flag(&mut self, name: &'static str) -> Option<bool> {
        self.get(name, |value| value.to_bool().ok_or_else(|| wanted(name, "true or false", value)))
    }

    pub fn number(&mut self, name: &'static str, range: RangeInclusive<u64>) -> Option<u64> {
        self.get(name, |value| {
            let number = value.to_text().and_then(|text| text.parse().ok()).filter(|number| range.contains(number));
            number.ok_or_else(|| format!("`{name}` must be a whole number from {} to {}", range.start(), range.end()))
        })
    }

    pub fn duration(&mut self, name: &'static str) -> Option<Dur> {
        self.get(name, |value| {
            let duration = value.to_text().and_then(|text| text.parse().ok()).filter(|parsed| *parsed >= Dur::ZERO);
            duration.ok_or_else(|| format!("`{name}` must be a duration with its unit, such as \"30s\" or \"400ms\""))
        })
    }

    /// An object of strings, written `name = { }` or, as in Nomad's own files, `name { }`.
    pub fn map(&mut self, name: &'static str) -> Option<BTreeMap<String, String>> {
        let text = |value: &Value| value.to_text().ok_or_else(|| wanted(name, "an object of strings", value));
        let mut map: Option<BTreeMap<String, String>> = self.get(name, |value| {
            let entries = value.as_map().ok_or_else(|| wanted(name, "an object of strings", value))?;
            entries.iter().map(|(key, value)| Ok((key.to_string(), text(value)?))).collect()
        });
        self.blocks.push(name);
        let (source, body) = (self.source, self.body);
        for block in body.blocks_of(name) {
            let map = map.get_or_insert_default();
            for setting in &block.body.attributes {
                let value = hcl::constant(source, &setting.expr);
                match value.and_then(|value| text(&value).map_err(|message| source.error(setting.span, message))) {
                    Ok(value) => drop(map.insert(setting.name.clone(), value)),
                    Err(error) => self.errors.push(error),
                }
            }
            if !block.labels.is_empty() || !block.body.blocks.is_empty() {
                self.refuse(block.kind_span, format!("`{name}` holds only lines of the form `key = \"value\"`"));
            }
        }
        map
    }

    /// Reads each block of a kind. `label` is an example of its one label, or empty if it takes none.
    pub fn each(&mut self, kind: &'static str, label: &str, read: &mut dyn FnMut(&mut Fields, &str, Span)) {
        self.blocks.push(kind);
        let body = self.body;
        for Block { labels, kind_span, body, .. } in body.blocks_of(kind) {
            let (text, span) = match (&labels[..], label) {
                ([], "") => ("", *kind_span),
                ([own], _) if !label.is_empty() && !own.text.is_empty() => (own.text.as_str(), kind_span.to(own.span)),
                (_, "") => {
                    self.refuse(*kind_span, format!("`{kind}` takes no label"));
                    continue;
                }
                _ => {
                    self.refuse(*kind_span, format!("`{kind}` takes one label, as in: {kind} \"{label}\" {{ }}"));
                    continue;
                }
            };
            Fields::read(self.source, body, self.errors, |fields| read(fields, text, span));
        }
    }
}

fn wanted(name: &str, what: &str, found: &Value) -> String {
    format!("`{name}` must be {what}, not {}", found.type_name())
}
