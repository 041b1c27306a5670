//! Edits for a template that fails or waits.

use sandtable_cluster::{Read, STAND_IN, Trouble};
use sandtable_model::job::Task;
use sandtable_scenario::Place;
use sandtable_syntax::hcl::quote;
use sandtable_template::{Answer, ErrorKind, Query, near};

use super::{idea, set};
use crate::causes::template::{blamed_read, template_path};
use crate::edit::{Edit, Idea, TradeOff};
use crate::needs::Reader;
use crate::site::Site;

/// `place` is the line that is blamed.
pub(crate) fn for_template(reader: Reader, place: Option<&Place>) -> Vec<Idea> {
    match (blamed_read(reader), &reader.rendered.trouble) {
        (Some(read), _) => for_read(reader, read, place),
        (_, Some(Trouble::Template(position, error))) => {
            Vec::from_iter(for_template_error(reader.site, reader.task, *position, &error.kind, place))
        }
        _ => Vec::new(),
    }
}

fn is_of_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn line_at<'a>(site: Site<'a>, place: &Place) -> Option<&'a str> {
    site.run.setup.text(&place.file).lines().nth(place.line as usize - 1)
}

/// Replaces the last `old` on that line that is not a part of a longer name.
fn reworded(site: Site, place: Option<&Place>, old: &str, new: &str) -> Option<Edit> {
    let (place, line) = (place?, line_at(site, place?)?);
    let stands_alone = |&(at, _): &(usize, &str)| {
        let continues = old.starts_with(is_of_name) && line[..at].ends_with(is_of_name);
        !continues && !line[at + old.len()..].starts_with(is_of_name)
    };
    let (at, _) = line.rmatch_indices(old).find(stands_alone)?;
    let text = [&line[..at], new, &line[at + old.len()..]].concat();
    Some(Edit::Line { file: place.file.clone(), number: place.line, text })
}

pub(crate) fn for_template_error(
    site: Site,
    task: &Task,
    position: usize,
    kind: &ErrorKind,
    place: Option<&Place>,
) -> Option<Idea> {
    let write =
        |old: &str, new: &str, gives_up| idea(format!("Write {new}"), gives_up, [reworded(site, place, old, new)]);
    match kind {
        ErrorKind::Undefined { name, near: Some(near) } | ErrorKind::MissingKey { name, near: Some(near) } => {
            write(name, near, TradeOff::IfMisspelt)
        }
        ErrorKind::Undefined { .. } => {
            let path = template_path(site, task, position);
            let edits = [("left_delimiter", "[["), ("right_delimiter", "]]")]
                .map(|(key, value)| set(site, path.child(key), quote(value)));
            idea("Leave the braces to the program", "Actions that are meant for Nomad must be written in [[ ]].", edits)
        }
        ErrorKind::ItemForText(key) => write(&format!(".{key}"), &format!(".{key}.Value"), TradeOff::None),
        ErrorKind::DashedField(field) => {
            let (before, _) = line_at(site, place?)?.split_once(&format!(".{field}"))?;
            let owner = &before[before.trim_end_matches(|it| is_of_name(it) || ".$".contains(it)).len()..];
            let indexed = format!("(index {} `{field}`)", if owner.is_empty() { "." } else { owner });
            write(&format!("{owner}.{field}"), &indexed, TradeOff::None)
        }
        _ => None,
    }
}

fn for_read(reader: Reader, read: &Read, place: Option<&Place>) -> Vec<Idea> {
    let cluster = &reader.site.run.cluster;
    let (path, known): (&String, Vec<&String>) = match &read.query {
        _ if read.answer != Answer::Missing => return Vec::new(),
        Query::Variable { path, namespace, .. } => {
            (path, cluster.variables().keys().filter(|(own, _)| own == namespace).map(|(_, path)| path).collect())
        }
        Query::Key { path, .. } => (path, cluster.outside().consul.iter().flat_map(|it| it.keys.keys()).collect()),
        Query::Secret(path) => (path, cluster.outside().vault.iter().flat_map(|it| it.keys()).collect()),
        _ => return Vec::new(),
    };
    let respelt = near(path, known.into_iter().map(String::as_str)).and_then(|near| {
        idea(format!("Read {near}"), TradeOff::IfMisspelt, [reworded(reader.site, place, path, near)])
    });
    let blocks: Vec<String> = reader.rendered.held_up().filter_map(|read| description(&read.query)).collect();
    let blocks = std::collections::BTreeSet::from_iter(blocks);
    let title =
        if blocks.len() > 1 { format!("Put {path}, and the others that it reads") } else { format!("Put {path}") };
    let edit = Edit::Cluster(Vec::from_iter(blocks).join("\n"));
    let put = idea(title, "This only tells sandtable. It must be written on the real cluster too.", [Some(edit)]);
    respelt.into_iter().chain(put).collect()
}

/// The block of `cluster.hcl` that says that it exists.
fn description(query: &Query) -> Option<String> {
    Some(match query {
        Query::Variable { path, namespace, .. } if namespace == "default" => format!("variable {} {{}}\n", quote(path)),
        Query::Variable { path, namespace, .. } => {
            format!("variable {} {{\n  namespace = {}\n}}\n", quote(path), quote(namespace))
        }
        Query::Key { path, .. } => format!("consul {{\n  keys = {{ {} = {} }}\n}}\n", quote(path), quote(STAND_IN)),
        Query::Secret(path) => format!("vault {{\n  secrets = {{ {} = {{}} }}\n}}\n", quote(path)),
        _ => return None,
    })
}
