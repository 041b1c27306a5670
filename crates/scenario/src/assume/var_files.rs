//! Which of the var files that lie about go with which job.
//!
//! Files that set the same variable are alternatives, as those of `dev` and `prod` are. A job gets the nearest of
//! them, and another only for a value that it cannot do without.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sandtable_jobspec::Variable;

use crate::files::{shared_folders, stem};
use crate::kind::INPUTS;
use crate::setup::Setup;
use crate::{FileKind, specs};

pub(crate) struct Loose<'a> {
    setup: &'a Setup,
    /// Each with the names that it sets.
    files: Vec<(&'a str, Vec<&'a str>)>,
    jobs: Vec<&'a str>,
    /// The variables of all jobs.
    declared: BTreeSet<String>,
}

impl<'a> Loose<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        let mut names = setup.all(FileKind::Variables);
        // Var files that the caller has chosen take the place of those that lie about.
        names.retain(|name| *name != INPUTS && setup.options.var_files.is_empty());
        let jobs = if names.is_empty() { Vec::new() } else { setup.all(FileKind::Jobspec) };
        let declared = jobs.iter().flat_map(|job| specs::variables(job, setup.text(job))).map(|it| it.name).collect();
        let files = names.into_iter().map(|name| (name, specs::assigned(setup.text(name)))).collect();
        Loose { setup, files, jobs, declared }
    }

    /// The flags with which `job run` takes this jobspec.
    pub fn flags(&self, job: &str) -> Vec<String> {
        let declared = if self.files.is_empty() { Vec::new() } else { specs::variables(job, self.setup.text(job)) };
        let chosen = self.chosen(job, &declared);
        // Of two var files the later wins.
        let mut flags: Vec<String> = chosen.iter().rev().map(|(name, _)| format!("-var-file={name}")).collect();
        if chosen.iter().flat_map(|(_, set)| set).any(|name| declared.iter().all(|it| it.name != *name)) {
            flags.push("-hcl2-strict=false".to_owned());
        }
        if specs::is_api_json(self.setup.text(job)) {
            flags.push("-json".to_owned());
        }
        flags
    }

    /// The job's variables that get no value from anywhere.
    pub fn unset(&self, job: &str) -> Vec<String> {
        let Setup { options, .. } = self.setup;
        let declared = specs::variables(job, self.setup.text(job));
        let mut set: BTreeSet<&str> = options.vars.keys().chain(options.env_vars.keys()).map(String::as_str).collect();
        set.extend(self.setup.var_files().into_iter().flat_map(|name| specs::assigned(self.setup.text(name))));
        set.extend(self.chosen(job, &declared).into_iter().flat_map(|(_, names)| names));
        declared.into_iter().filter(|it| it.default.is_none() && !set.contains(&*it.name)).map(|it| it.name).collect()
    }

    /// Nearest first.
    fn chosen(&self, job: &str, declared: &[Variable]) -> Vec<&(&'a str, Vec<&'a str>)> {
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|(name, _)| {
            (Reverse((shared_folders(name, job), stem(name) == stem(job), name.contains("prod"))), *name)
        });
        let (mut chosen, mut set) = (Vec::new(), BTreeSet::new());
        for file @ (name, names) in files {
            let own: Vec<&Variable> = declared.iter().filter(|it| names.contains(&&*it.name)).collect();
            let is_needed = own.iter().any(|it| it.default.is_none() && !set.contains(&it.name));
            let is_alternative = own.iter().any(|it| set.contains(&it.name));
            let is_meant = || !self.is_of_another(name, job) && !self.may_be_foreign(name, names);
            if is_needed || !own.is_empty() && !is_alternative && is_meant() {
                set.extend(own.into_iter().map(|it| &it.name));
                chosen.push(file);
            }
        }
        chosen
    }

    /// Terraform's and Packer's var files parse as Nomad's, and so does a config that has no block.
    fn may_be_foreign(&self, file: &str, names: &[&str]) -> bool {
        let is_named_as_ours = file.contains("var") && !file.contains("tfvars") && !file.contains("pkrvars");
        self.setup.options.found.contains(file)
            && !is_named_as_ours
            && names.iter().any(|it| !self.declared.contains(*it))
    }

    /// It is named after another job, or lies nearer to one and outside the folders that hold this one.
    fn is_of_another(&self, file: &str, job: &str) -> bool {
        let shared = shared_folders(file, job);
        let is_nearer = |other: &str| shared_folders(file, other) > shared;
        let is_named_after_another = stem(file) != stem(job) && self.jobs.iter().any(|other| stem(other) == stem(file));
        is_named_after_another || self.jobs.iter().copied().any(is_nearer)
    }
}
