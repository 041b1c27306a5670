//! Why a template or a `secret` block keeps a task from starting, and where that is written.

use sandtable_cluster::{Block, PathFault, Read, Trouble};
use sandtable_model::job::Task;
use sandtable_model::written::Path;
use sandtable_scenario::Place;
use sandtable_template::{Answer, ErrorKind, Query};

use crate::needs::{Reader, subject};
use crate::site::Site;

pub(crate) fn template_path(site: Site, task: &Task, position: usize) -> Path {
    site.task_path(&task.name).nth("template", position)
}

/// For a template: that line of its heredoc or of the file that its `data` is read from, or else its `data`.
pub(crate) fn place(site: Site, task: &Task, block: Block) -> Option<Place> {
    let (position, line) = match block {
        Block::Secret(position) => {
            return site
                .place(&site.task_path(&task.name).labelled("secret", &task.secrets[position].name).child("path"));
        }
        Block::Template(position, line) => (position, u32::try_from(line).ok()?),
    };
    let map = &site.origin()?.source_map;
    let data = map.find(&template_path(site, task, position).child("data"));
    let written = data.value.map_or("", |span| map.source().slice(span));
    if written.starts_with("<<") {
        let last = written.trim_end().lines().count() as u32 - 1;
        return Some(Place::line(map.file(), map.source().locate(data.value?).line + line.min(last)));
    }
    let text = task.templates[position]["EmbeddedTmpl"].as_str()?;
    match site.run.setup.files.iter().find(|(_, own)| *own == text) {
        Some((file, _)) => Some(Place::line(file, line.min(text.lines().count() as u32))),
        None => Some(Place::new(map.file(), data.location)),
    }
}

/// The read that is to blame, if one is.
pub(crate) fn blamed_read<'a>(reader: Reader<'a>) -> Option<&'a Read> {
    match reader.rendered.trouble.as_ref()? {
        Trouble::Waits => reader.rendered.held_up().next(),
        Trouble::GaveUp(read) => Some(read),
        _ => None,
    }
}

/// What happens to the task, where, and what there is to know about it.
pub(crate) fn account(reader: Reader, trouble: &Trouble) -> (String, Option<Place>, Option<String>) {
    let Reader { site, task, rendered, .. } = reader;
    let name = |position: &usize| rendered.files.get(*position).map_or("", |file| &file.destination);
    match trouble {
        Trouble::Waits | Trouble::GaveUp(_) => {
            let Some(read) = blamed_read(reader) else { return ("waits for its templates".to_owned(), None, None) };
            let verb = if *trouble == Trouble::Waits { "waits for" } else { "is killed after waiting for" };
            let what = subject(&read.query).map(|(kind, name)| format!("the {} {name}", kind.noun()));
            let (why, advice) = hindrance(reader, read);
            let what = what.unwrap_or_else(|| read.query.to_string());
            (format!("{verb} {what}, {why}"), place(site, task, read.block), Some(advice))
        }
        Trouble::Template(position, error) => {
            let how = if error.kind.is_of_parsing() { "does not parse" } else { "fails" };
            let what = format!("is killed: the template for {} {how}: {}", name(position), error.cause);
            (what, place(site, task, Block::Template(*position, error.line)), rule(&error.kind))
        }
        Trouble::EnvFile(position, error) => {
            let what =
                format!("is killed: line {} of {} is not KEY=value: {}", error.line, name(position), error.message);
            let advice = "With env = true, each rendered line sets one variable. A value with a quote or a line break \
                          needs `| toJSON`.";
            (what, place(site, task, Block::Template(*position, error.line)), Some(advice.to_owned()))
        }
        Trouble::Path(position, fault) => {
            let (key, why) = match fault {
                PathFault::DestinationEscapes => ("destination", "is outside the task's folder and alloc/"),
                PathFault::DestinationIsFolder => ("destination", "is a folder"),
                PathFault::SourceEscapes => ("source", "is outside the task's folder and alloc/"),
                PathFault::SourceMissing => ("source", "is a file that nothing puts there"),
                PathFault::SourceAndData => ("source", "is given beside `data`"),
            };
            let advice = "`source` is a file on the client. To send one with the job, write `data = file(\"...\")`.";
            let at = site.place(&template_path(site, task, *position).child(key));
            (
                format!("cannot start: a template's {key} {why}"),
                at,
                if key == "source" { Some(advice.into()) } else { None },
            )
        }
    }
}

pub(crate) fn rule(kind: &ErrorKind) -> Option<String> {
    Some(match kind {
        ErrorKind::Undefined { near: Some(near), .. } | ErrorKind::MissingKey { near: Some(near), .. } => {
            format!("Did you mean `{near}`?")
        }
        ErrorKind::Undefined { .. } => {
            "If these braces are for another program, give the template other delimiters.".to_owned()
        }
        ErrorKind::DashedField(_) => "A name with a dash can only be read with `index`.".to_owned(),
        ErrorKind::ItemForText(key) => format!("An item of a variable is not a text. `.{key}.Value` is."),
        ErrorKind::IndexBeforeAnswer => {
            "A template first runs with no answers, so the list is empty then even if the service exists. Put the \
             `index` inside `with` or `if` on the list, or use `range`."
                .to_owned()
        }
        ErrorKind::Denied(name) => format!("The client's template.function_denylist has `{name}`."),
        _ => return None,
    })
}

/// How a task comes to read a variable outside its own paths.
pub(crate) fn access_rule(site: Site, task: &Task) -> String {
    let (job, group) =
        (if site.job.parent_id.is_empty() { &site.job.id } else { &site.job.parent_id }, &site.group.name);
    format!(
        "With ACLs, this task reads only nomad/jobs, nomad/jobs/{job}, nomad/jobs/{job}/{group} and \
         nomad/jobs/{job}/{group}/{}. For other paths: `nomad acl policy apply -namespace={} -job={job} NAME FILE`.",
        task.name, site.job.namespace
    )
}

fn hindrance(reader: Reader, read: &Read) -> (String, String) {
    let node = &reader.site.state().node(reader.alloc.node).node.name;
    let missing = "which does not exist".to_owned();
    match (&read.answer, &read.query) {
        (Answer::Forbidden, _) => ("which it may not read".to_owned(), access_rule(reader.site, reader.task)),
        (Answer::Unreachable, query) => {
            let store = if query.is_of_vault() { "Vault" } else { "Consul" };
            (
                format!("and {node} has no {store}"),
                format!("A template adds no constraint that keeps a task near {store}."),
            )
        }
        (_, Query::Variable { path, namespace, .. }) => {
            let flag = if namespace == "default" { String::new() } else { format!("-namespace={namespace} ") };
            (missing, format!("The task starts once it is written: `nomad var put {flag}{path} KEY=VALUE`."))
        }
        _ => (missing, "The scenario describes this store, so what it does not name is missing.".to_owned()),
    }
}
