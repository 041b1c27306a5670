//! A job's diff as the CLI prints it.

use sandtable_model::diff::{Diff, DiffType, FieldDiff};

fn marker(kind: DiffType) -> &'static str {
    match kind {
        DiffType::Added => "+ ",
        DiffType::Deleted => "- ",
        DiffType::Edited => "+/- ",
        DiffType::None => "",
    }
}

/// The width of the widest marker among the parts.
fn gutter(kinds: impl Iterator<Item = DiffType>) -> usize {
    kinds.map(|kind| marker(kind).len()).max().unwrap_or(0)
}

fn in_brackets(notes: &[impl AsRef<str>]) -> String {
    if notes.is_empty() {
        String::new()
    } else {
        format!(" ({})", notes.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", "))
    }
}

/// Without `is_verbose`, the contents of what is added or deleted whole are left out.
pub(super) fn render(job: &Diff, is_verbose: bool) -> String {
    let mut lines = vec![format!("{}Job: {:?}", marker(job.kind), job.id)];
    let width = contents(job, 0, is_verbose, &mut lines);
    for group in &job.task_groups {
        let updates: Vec<String> = group.updates.iter().map(|(update, count)| format!("{count} {update}")).collect();
        lines.push(format!("{:width$}Task Group: {:?}{}", marker(group.kind), group.name, in_brackets(&updates)));
        let width = contents(group, 2, is_verbose, &mut lines);
        for task in &group.tasks {
            lines.push(format!(
                "  {:width$}Task: {:?}{}",
                marker(task.kind),
                task.name,
                in_brackets(&task.annotations)
            ));
            contents(task, 4, is_verbose, &mut lines);
        }
        lines.push(String::new());
    }
    lines.join("\n").trim_end().to_owned()
}

/// Writes the fields and blocks of a job, group or task. Returns the gutter that its groups or tasks line up with.
fn contents(diff: &Diff, indent: usize, is_verbose: bool, lines: &mut Vec<String>) -> usize {
    let own = gutter(diff.fields.iter().map(|field| field.kind).chain(diff.objects.iter().map(|object| object.kind)));
    if diff.kind == DiffType::Edited || is_verbose {
        body(diff, indent, own, lines);
    }
    own.max(gutter(diff.task_groups.iter().chain(&diff.tasks).map(|child| child.kind)))
}

fn body(diff: &Diff, indent: usize, width: usize, lines: &mut Vec<String>) {
    let longest = diff.fields.iter().map(|field| field.name.chars().count()).max().unwrap_or(0);
    lines.extend(diff.fields.iter().map(|field| {
        let padding = " ".repeat(longest - field.name.chars().count());
        format!(
            "{:indent$}{:width$}{}: {padding}{}{}",
            "",
            marker(field.kind),
            field.name,
            values(field),
            in_brackets(&field.annotations)
        )
    }));
    for object in &diff.objects {
        lines.push(format!("{:indent$}{:width$}{} {{", "", marker(object.kind), object.name));
        let inner =
            gutter(object.fields.iter().map(|field| field.kind).chain(object.objects.iter().map(|inner| inner.kind)));
        body(object, indent + 2, inner, lines);
        lines.push(format!("{:indent$}{:width$}}}", "", ""));
    }
}

fn values(field: &FieldDiff) -> String {
    match field.kind {
        DiffType::Edited => format!("{:?} => {:?}", field.old, field.new),
        DiffType::Deleted => format!("{:?}", field.old),
        DiffType::Added | DiffType::None => format!("{:?}", field.new),
    }
}
