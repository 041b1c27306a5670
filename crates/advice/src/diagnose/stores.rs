//! What the jobs need from outside, what their identities may not read, and how services tie them together.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_cluster::acl::Enforcement;
use sandtable_scenario::words::{count, list};
use sandtable_scenario::{Code, Finding, Run, Severity};
use sandtable_template::Query;

use crate::causes::template::{access_rule, place};
use crate::needs::{self, Kind, Need, Reader, Standing, readers, subject};
use crate::problem::Problem;

type Needs = BTreeMap<(Kind, String), Need>;

pub(super) fn problems(run: &Run) -> Vec<Problem> {
    let (needs, mut readers) = (needs::all(run), readers(run));
    readers.retain(Reader::is_current);
    let mut problems = beyond_identity(run, &readers);
    problems.extend(needs::cycles(&needs).iter().filter_map(|cycle| of_cycle(cycle, &needs, &readers)));
    problems.extend(restarts(&readers));
    problems.extend(checklist(&needs));
    problems
}

fn checklist(needs: &Needs) -> Option<Problem> {
    let outside = || needs.iter().filter(|(_, need)| need.providers.is_empty());
    let mut kinds: BTreeMap<Kind, usize> = BTreeMap::new();
    for ((kind, _), _) in outside() {
        *kinds.entry(*kind).or_default() += 1;
    }
    if kinds.is_empty() {
        return None;
    }
    let title =
        format!("the jobs need from outside: {}", list(kinds.iter().map(|(kind, n)| count(*n, kind.noun())), 5));
    let line = |((kind, name), need): (&(Kind, String), &Need)| {
        let standing = match need.standing {
            Standing::Present => "described",
            Standing::Assumed => "assumed to exist",
            Standing::Absent => "absent, so read as empty",
            Standing::Awaited => "waited for",
        };
        format!("{} {name}, for {}: {standing}", kind.noun(), list(&need.readers, 3))
    };
    Some(Problem::new("needs", Finding::new(Severity::Note, Code::Needs, title).details(outside().map(line))))
}

/// With ACLs on, such a read fails the task, and has its finding then.
fn beyond_identity(run: &Run, readers: &[Reader]) -> Vec<Problem> {
    let (access, mut problems) = (run.cluster.access(), BTreeMap::new());
    if access.enforcement != Enforcement::Unknown {
        return Vec::new();
    }
    for &Reader { site, task, rendered, .. } in readers {
        let mut closed = rendered.reads.iter().filter_map(|read| match &read.query {
            Query::Variable { path, namespace, .. }
                if !access.lets((site.job, &site.group.name, &task.name), namespace, path, "read") =>
            {
                Some((read, subject(&read.query)?.1))
            }
            _ => None,
        });
        let Some((first, name)) = closed.next() else { continue };
        let paths: BTreeSet<String> = closed.map(|(_, name)| name).chain([name]).collect();
        problems.entry((site.name(), &task.name)).or_insert_with(|| {
            let title =
                format!("{}: if ACLs are on, task {:?} may not read {}", site.name(), task.name, list(paths, 3));
            let finding = Finding::new(Severity::Warning, Code::VariableAccess, title)
                .detail(access_rule(site, task))
                .detail("No server config says whether ACLs are on.")
                .at(place(site, task, first.block));
            Problem { facet: task.name.to_string(), is_secondary: true, ..Problem::of_group(site, finding) }
        });
    }
    problems.into_values().collect()
}

fn of_cycle(cycle: &BTreeSet<&str>, needs: &Needs, readers: &[Reader]) -> Option<Problem> {
    let among = |groups: &'_ BTreeSet<String>| -> Vec<String> {
        groups.iter().filter(|it| cycle.contains(it.as_str())).cloned().collect()
    };
    let is_link = |need: &Need| !among(&need.readers).is_empty() && !among(&need.providers).is_empty();
    let links = needs.iter().filter(|(_, need)| is_link(need)).map(|((_, name), need)| {
        format!("{} of {} is read by {}.", name, list(among(&need.providers), 3), list(among(&need.readers), 3))
    });
    let reader = readers.iter().find(|reader| cycle.contains(&*reader.site.name()))?;
    let read =
        reader.rendered.reads.iter().find(|it| subject(&it.query).and_then(|it| needs.get(&it)).is_some_and(is_link));
    let title = format!("{} depend on one another in a cycle", list(cycle, 4));
    let finding = Finding::new(Severity::Warning, Code::DependencyCycle, title)
        .details(links)
        .detail(
            "A template does not wait for a service, so whichever starts first gets an empty list, and must bear that.",
        )
        .at(read.and_then(|read| place(reader.site, reader.task, read.block)));
    Some(Problem::of_group(reader.site, finding))
}

fn restarts(readers: &[Reader]) -> Vec<Problem> {
    let mut by_task: BTreeMap<(String, &str), (Reader, u32)> = BTreeMap::new();
    for reader in readers.iter().filter(|reader| reader.rendered.restarts > 0) {
        by_task.entry((reader.site.name(), &reader.task.name)).or_insert((*reader, 0)).1 += reader.rendered.restarts;
    }
    let problem = |((group, name), (Reader { site, task, rendered, .. }, times)): ((String, &str), (Reader, u32))| {
        let names: BTreeSet<String> = rendered.reads.iter().filter_map(|read| Some(subject(&read.query)?.1)).collect();
        let title =
            format!("{group}: {} of task {name:?}, since what its templates read changed", count(times, "restart"));
        let finding = Finding::new(Severity::Note, Code::TemplateRestart, title)
            .detail(format!("They read {}. All of the group's allocations restart within one splay.", list(names, 4)))
            .detail("With change_mode = \"signal\" or \"noop\", the task keeps running.")
            .at(rendered.reads.first().and_then(|read| place(site, task, read.block)));
        Problem { facet: name.to_owned(), ..Problem::of_group(site, finding) }
    };
    by_task.into_iter().map(problem).collect()
}
