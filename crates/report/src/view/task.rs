//! What a task is started with, and what the jobs read.

use std::collections::BTreeMap;

use sandtable_advice::needs;
use sandtable_advice::site::Site;
use sandtable_cluster::{STAND_IN, StoredValues};
use sandtable_model::alloc::Alloc;
use sandtable_scenario::Run;
use sandtable_scenario::words::list;
use serde::Serialize;

/// A task of one allocation, as its driver gets it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct TaskContents {
    /// `JOB.GROUP.TASK`.
    pub task: String,
    pub allocation: String,
    pub node: String,
    #[cfg_attr(feature = "ts", ts(type = "Record<string, string>"))]
    pub environment: BTreeMap<String, String>,
    /// The driver's config after interpolation.
    #[cfg_attr(feature = "ts", ts(type = "unknown"))]
    pub config: serde_json::Value,
    pub files: Vec<TaskFile>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct TaskFile {
    pub destination: String,
    /// `null` if it has not rendered.
    pub text: Option<String>,
    /// Why it has not, or why its text cannot be relied on.
    pub remark: Option<String>,
}

/// The tasks that have been placed, and what their templates read.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Dependencies {
    /// Each as `JOB.GROUP.TASK`.
    pub tasks: Vec<String>,
    pub needs: Vec<Dependency>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Dependency {
    /// Such as `variable` or `Nomad service`.
    pub kind: String,
    pub name: String,
    #[cfg_attr(feature = "ts", ts(type = r#""present" | "assumed" | "absent" | "awaited""#))]
    pub standing: String,
    /// The groups that read it.
    pub readers: Vec<String>,
    /// The groups that register it.
    pub providers: Vec<String>,
    pub is_in_cycle: bool,
}

/// For each task, its group's allocation that shows the most: a live one, of the newest version, with the lowest index.
fn placed(run: &Run) -> BTreeMap<String, (&Alloc, &str)> {
    let mut tasks = BTreeMap::new();
    for site in Site::all(run) {
        let allocs = site.state().allocs_of(site.id).filter(|alloc| site.owns(alloc));
        let rank = |alloc: &&Alloc| (alloc.job.version, !alloc.is_terminal(), std::cmp::Reverse(alloc.index));
        let Some(alloc) = allocs.max_by_key(rank) else { continue };
        tasks.extend(
            alloc.group().tasks.iter().map(|task| (format!("{}.{}", site.name(), task.name), (alloc, &*task.name))),
        );
    }
    tasks
}

pub fn dependencies(run: &Run) -> Dependencies {
    let all = needs::all(run);
    let cycles = needs::cycles(&all);
    let dependency = |((kind, name), need): (&(needs::Kind, String), &needs::Need)| Dependency {
        kind: kind.noun().to_owned(),
        name: name.clone(),
        standing: need.standing.word().to_owned(),
        readers: need.readers.iter().cloned().collect(),
        providers: need.providers.iter().cloned().collect(),
        is_in_cycle: cycles.iter().any(|cycle| {
            [&need.readers, &need.providers].iter().all(|groups| groups.iter().any(|it| cycle.contains(it.as_str())))
        }),
    };
    Dependencies { tasks: placed(run).into_keys().collect(), needs: all.iter().map(dependency).collect() }
}

/// `name` is `JOB.GROUP.TASK`.
pub fn task(run: &Run, name: &str, values: StoredValues) -> Result<TaskContents, String> {
    let tasks = placed(run);
    let unknown = || match tasks.len() {
        0 => format!("no allocation has a task {name:?}: nothing was placed"),
        _ => format!("no allocation has a task {name:?}; there are: {}", list(tasks.keys(), 12)),
    };
    let &(alloc, task) = tasks.get(name).ok_or_else(unknown)?;
    let (setup, files) = run.cluster.task_contents(alloc.id, task, values).ok_or_else(unknown)?;
    let kept = run.cluster.rendered().get(&(alloc.id, task.to_owned()));
    // An event may quote a value.
    let event = if values == StoredValues::Shown { kept.and_then(|kept| kept.event.clone()) } else { None };
    let file = |file: sandtable_cluster::RenderedFile| TaskFile {
        remark: match (&file.text, file.unchecked) {
            (None, _) => Some(event.clone().unwrap_or_else(|| "It has not rendered.".to_owned())),
            (_, why) => why.map(|why| format!("Not checked: {why}.")),
        },
        destination: file.destination,
        text: file.text,
    };
    Ok(TaskContents {
        task: name.to_owned(),
        allocation: alloc.name(),
        node: run.cluster.state().node(alloc.node).node.name.clone(),
        environment: setup.environment,
        config: setup.config,
        files: files.into_iter().map(file).collect(),
    })
}

impl TaskContents {
    /// Headings, and the text under each.
    fn sections(&self) -> Vec<(String, String)> {
        let variables = self.environment.iter().map(|(name, value)| format!("{name}={}\n", value.replace('\n', "\\n")));
        let own =
            [("environment".to_owned(), variables.collect()), ("config".to_owned(), format!("{:#}", self.config))];
        let file = |file: &TaskFile| {
            let remark = file.remark.as_ref().map(|remark| format!(" ({remark})")).unwrap_or_default();
            (format!("{}{remark}", file.destination), file.text.clone().unwrap_or_default())
        };
        own.into_iter().chain(self.files.iter().map(file)).collect()
    }

    pub fn text(&self) -> String {
        let mut text = format!("{}, as {} on {}\n", self.task, self.allocation, self.node);
        for (heading, body) in self.sections() {
            text += &format!("\n-- {heading} --\n{}\n", body.trim_end_matches('\n'));
        }
        text.lines().map(|line| crate::printable(line).to_string() + "\n").collect()
    }

    /// For contents that were asked for masked. It is one fenced block, so no text of the user's is read as markup.
    pub fn markdown(&self) -> String {
        let text = self.text().replace(STAND_IN, "***");
        let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        format!("Values from stores are shown as `***`.\n\n{fence}text\n{text}{fence}\n")
    }

    /// Likewise. Each line begins with a bar, so that none can be a command to the runner.
    pub fn github(&self) -> String {
        let text = self.text().replace(STAND_IN, "***").replace("##[", "## [");
        format!(
            "::group::Rendered task\n{}::endgroup::\n",
            text.lines().map(|line| format!("| {line}\n")).collect::<String>()
        )
    }
}
