//! The idea for a cluster that was assumed: the machines that it lacks.

use sandtable_model::job::Job;

use super::idea;
use crate::diagnose::Site;
use crate::fix::{Edit, Idea};
use crate::words::count;
use crate::{Session, assume};

/// More than this describes no one's cluster.
const MOST_MACHINES: usize = 99;

pub(crate) fn for_missing_machines(session: &Session, homeless: &[Site]) -> Vec<Idea> {
    let alone = |site: &Site| Job { task_groups: vec![site.group.clone()], ..site.job.clone() };
    let others: Vec<Job> = session.cluster.state().jobs().map(|(_, job)| Job::clone(job)).collect();
    let (blocks, machines) =
        assume::missing_machines(&session.setup, &homeless.iter().map(alone).collect::<Vec<_>>(), &others);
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
