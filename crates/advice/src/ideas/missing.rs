//! The idea for a cluster that was assumed: the machines that it lacks.

use sandtable_model::job::Job;
use sandtable_scenario::words::count;
use sandtable_scenario::{Run, assume};

use super::idea;
use crate::edit::{Edit, Idea};
use crate::site::Site;

/// More than this describes no one's cluster.
const MOST_MACHINES: usize = 99;

pub(crate) fn for_missing_machines(run: &Run, homeless: &[Site]) -> Vec<Idea> {
    let alone = |site: &Site| Job { task_groups: vec![site.group.clone()], ..site.job.clone() };
    let others: Vec<Job> = run.cluster.state().jobs().map(|(_, job)| Job::clone(job)).collect();
    let (blocks, machines) =
        assume::missing_machines(&run.setup, &homeless.iter().map(alone).collect::<Vec<_>>(), &others);
    if !(1..=MOST_MACHINES).contains(&machines) {
        return Vec::new();
    }
    let title = format!("Describe the cluster in cluster.hcl, with {}", count(machines, "more machine"));
    Vec::from_iter(idea(
        title,
        "They are made to suit the jobs: correct them to match the real ones.",
        [Some(Edit::Cluster(blocks))],
    ))
}
