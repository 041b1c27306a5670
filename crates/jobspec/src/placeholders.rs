//! Text that some other tool should have filled in before Nomad saw the file.

use sandtable_model::written::{Job, Path};
use sandtable_syntax::{Diagnostic, Source, hcl, paste};

use crate::{MOST_ERRORS, SourceMap};

pub(crate) const UNRESOLVED: &str = "Nomad does not resolve ${...} here. For an input, write var.NAME; if this is a \
    placeholder for Terraform's templatefile() or envsubst, render the file with that first";

/// Adds the tool's name to the first error, if its line holds a placeholder.
pub(crate) fn name_tool(source: &Source, mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if let Some(first) = errors.first_mut().filter(|first| first.file == source.name()) {
        let line = first.line().and_then(|line| source.text().lines().nth(line as usize - 1));
        if line.and_then(paste::placeholder).is_some() {
            *first = hcl::name_the_tool(source, first.clone());
        }
    }
    errors
}

impl crate::Parsed {
    /// Whether a field that nothing resolves later still holds some tool's placeholder.
    pub fn has_placeholders(&self) -> bool {
        !left_in(&self.job, &self.source_map).is_empty()
    }
}

/// Warnings of placeholders inside strings, which parse, in the fields that nothing resolves later.
pub(crate) fn left_in(job: &Job, map: &SourceMap) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let mut check = |path: &dyn Fn() -> Path, text: Option<&str>| {
        if let Some((tool, text)) = text.and_then(tool_of).zip(text)
            && warnings.len() < MOST_ERRORS
        {
            let message = format!("Placeholder left in; Nomad takes \"{text}\" as it stands.");
            warnings.push(
                map.warning(&path(), message)
                    .with_help(format!("it looks like input for {tool}: render the file with that first")),
            );
        }
    };
    for (name, text) in [
        ("id", &job.id),
        ("region", &job.region),
        ("namespace", &job.namespace),
        ("node_pool", &job.node_pool),
        ("type", &job.kind),
    ] {
        check(&|| Path::job().child(name), text.as_deref());
    }
    for datacenter in job.datacenters.iter().flatten() {
        check(&|| Path::job().child("datacenters"), Some(datacenter));
    }
    for group in &job.groups {
        for task in &group.tasks {
            let path = || Path::job().labelled("group", &group.name).labelled("task", &task.name);
            check(&|| path().child("driver"), Some(&task.driver));
            // The client resolves an image's name from the task's environment.
            let is_set =
                |image: &str| task.env.iter().flatten().any(|(name, _)| image.contains(&format!("${{{name}}}")));
            check(
                &|| path().child("config").child("image"),
                task.config["image"].as_str().filter(|image| !is_set(image)),
            );
        }
    }
    warnings
}

fn tool_of(text: &str) -> Option<&'static str> {
    let is_input = |name: &str| hcl::is_name(name) && !name.contains(char::is_uppercase);
    let has_input =
        text.split("${").skip(1).filter_map(|rest| rest.split_once('}')).any(|(name, _)| is_input(name.trim()));
    let jinja = (text.contains("{{") && text.contains("}}")).then_some("Jinja (Ansible)");
    paste::placeholder(text).map(|(_, tool)| tool).or(has_input.then_some("Terraform's templatefile()")).or(jinja)
}
