//! The waiting that commands do without `-detach`: for an evaluation, and then for its deployment.

use sandtable_cluster::Cluster;
use sandtable_model::deployment::{Deployment, DeploymentStatus, Revert};
use sandtable_model::eval::EvalStatus;
use sandtable_model::{DeploymentId, Dur, EvalId, SimTime};

use crate::call::{Call, Done, Exit};
use crate::{deployment, eval, text};

/// The CLI polls an evaluation once a second.
const POLL: Dur = Dur::secs(1);
/// With no deadline in sight, this long without a change is taken for ever.
const PATIENCE: Dur = Dur::hours(1);
/// More lines or frames of one kind than this are left out.
pub(crate) const MOST_SHOWN: usize = 50;

impl Call<'_> {
    pub fn headline(&mut self, line: impl AsRef<str>) {
        self.say(format!("==> {}: {}", self.cluster.now().to_rfc3339(), line.as_ref()));
    }

    pub fn detail(&mut self, line: impl AsRef<str>) {
        self.say(format!("    {}: {}", self.cluster.now().to_rfc3339(), line.as_ref()));
    }

    /// Lets time pass until `is_done`. Returns false if nothing is left that could bring it about.
    pub fn wait(&mut self, deadline: Option<SimTime>, is_done: impl Fn(&Cluster) -> bool) -> Result<bool, Exit> {
        let now = self.cluster.now();
        let deadline = deadline.filter(|&deadline| deadline >= now && deadline != SimTime::NEVER);
        let limit = deadline.unwrap_or(now) + PATIENCE;
        let is_hopeless =
            |cluster: &Cluster| deadline.is_none_or(|deadline| cluster.now() > deadline) && cluster.is_settled();
        self.cluster
            .advance_until(limit.min(SimTime::NEVER - POLL), |cluster| is_done(cluster) || is_hopeless(cluster))?;
        Ok(is_done(self.cluster))
    }

    /// With `-detach`, says what `detached` makes of the evaluation's id. Otherwise monitors it.
    pub fn follow(&mut self, eval: Option<EvalId>, detached: fn(String) -> String) -> Done {
        match eval {
            Some(eval) if self.flags.is_on("detach") => self.finish(detached(self.state().uuid(eval).to_string())),
            Some(eval) => self.monitor(eval),
            None => Ok(()),
        }
    }

    pub fn monitor(&mut self, id: EvalId) -> Done {
        let short = self.id(id);
        self.headline(format!("Monitoring evaluation {short:?}"));
        let job = self.state().evals()[id].job;
        self.detail(format!("Evaluation triggered by job {:?}", self.state().job_entry(job).name));
        let changes = self.alloc_changes(id);
        self.cluster.advance(POLL)?;
        let is_open = |cluster: &Cluster| cluster.state().evals().get(id).is_some_and(|eval| eval.status.is_open());
        let wait_until = self.state().evals().get(id).and_then(|eval| eval.wait_until);
        if !self.wait(wait_until, |cluster| !is_open(cluster))? {
            return Err(Exit::Stuck(format!("evaluation {short:?} is never finished")));
        }
        let Some(done) = self.state().evals().get(id).cloned() else { return Ok(()) };
        if let Some(deployment) = done.deployment {
            self.detail(format!("Evaluation within deployment: {:?}", self.id(deployment)));
        }
        for line in changes {
            self.detail(line);
        }
        self.detail(format!("Evaluation status changed: \"pending\" -> \"{}\"", done.status));
        let verdict = if done.failures.is_empty() { "" } else { " but failed to place all allocations:" };
        self.headline(format!("Evaluation {short:?} finished with status \"{}\"{verdict}", done.status));
        for failure in &done.failures {
            self.detail(failure.heading());
            self.say(text::indented(&eval::bullets(failure), 6));
        }
        if let Some(blocked) = done.blocked {
            self.detail(format!(
                "Evaluation {:?} waiting for additional capacity to place remainder",
                self.id(blocked)
            ));
        }
        if let Some(deployment) = done.deployment {
            if !self.monitor_deployment(deployment)? {
                return Err(Exit::SawFailure(1));
            }
        } else if !done.failures.is_empty() || done.status == EvalStatus::Failed {
            return Err(Exit::SawFailure(2));
        }
        Ok(())
    }

    fn alloc_changes(&self, id: EvalId) -> Vec<String> {
        let (state, eval) = (self.state(), &self.state().evals()[id]);
        let allocs = state.allocs_of(eval.job).filter(|alloc| alloc.eval == id);
        let lines = allocs.clone().take(MOST_SHOWN).map(|alloc| {
            let verb = if alloc.stamp.create_index < eval.stamp.create_index { "modified" } else { "created" };
            let node = self.shorten(&state.node(alloc.node).node.id);
            format!("Allocation {:?} {verb}: node {node:?}, group {:?}", self.id(alloc.id), alloc.group().name)
        });
        let rest = allocs.count().saturating_sub(MOST_SHOWN);
        lines.chain((rest > 0).then(|| format!("... and {rest} more allocations"))).collect()
    }

    /// Returns whether the deployment succeeded. After a failure it follows the rollback too.
    pub fn monitor_deployment(&mut self, id: DeploymentId) -> Result<bool, Exit> {
        self.headline(format!("Monitoring deployment {:?}", self.id(id)));
        let ended = self.follow_deployment(id)?;
        if let Some(Revert::To(_)) = ended.revert {
            self.cluster.advance(POLL)?;
            if let Some(rollback) =
                self.state().latest_deployment(ended.job).map(|newer| newer.id).filter(|&newer| newer != id)
            {
                self.follow_deployment(rollback)?;
            }
        }
        Ok(ended.status() == DeploymentStatus::Successful)
    }

    fn follow_deployment(&mut self, id: DeploymentId) -> Result<Deployment, Exit> {
        let mut frames = 0;
        loop {
            let current =
                self.state().deployments().get(id).ok_or("Error fetching deployment: deployment not found")?;
            let (index, is_over) = (current.stamp.modify_index, !current.is_active());
            let deadline = current
                .groups
                .iter()
                .filter(|group| group.is_short_of_healthy())
                .filter_map(|group| group.require_progress_by)
                .min();
            let ended = is_over.then(|| Deployment::clone(current));
            if frames < MOST_SHOWN || is_over {
                self.say(format!(
                    "    \n{}\n{}",
                    self.cluster.now().to_rfc3339(),
                    deployment::describe(self, current, true)
                ));
                frames += 1;
            }
            if let Some(ended) = ended {
                return Ok(ended);
            }
            let has_changed = |cluster: &Cluster| {
                cluster.state().deployments().get(id).is_none_or(|now| now.stamp.modify_index != index)
            };
            if !self.wait(deadline, has_changed)? {
                return Err(Exit::Stuck(self.why_stuck(&self.state().deployments()[id])));
            }
        }
    }

    fn why_stuck(&self, deployment: &Deployment) -> String {
        let unplaced = self.cluster.unplaced_of(deployment.job);
        match (unplaced.first(), deployment.groups.iter().find(|group| group.awaits_promotion())) {
            _ if deployment.status() == DeploymentStatus::Paused => "the deployment is paused".to_owned(),
            (Some(unplaced), _) => {
                format!("group {:?} cannot be placed, and has no progress deadline running", unplaced.group)
            }
            (None, Some(group)) => {
                format!("the canaries of group {:?} wait for `nomad deployment promote`", group.name)
            }
            (None, None) => "nothing will change the deployment, and it has no progress deadline".to_owned(),
        }
    }
}
