//! Nomad's scheduler as a pure function: a state, an evaluation and a seed give a plan with its reasons.
//!
//! It changes nothing, and knows nothing of timers, clients or files. It keeps Nomad's shuffle and
//! sampling, so that outcomes have Nomad's distribution, and gets its speed from remembering verdicts.

mod ask;
mod commit;
mod draft;
mod explain;
mod fill;
mod filter;
mod fit;
mod operator;
mod place;
mod plan;
mod reconcile;
mod rejection;
mod score;
mod sparse;

use sandtable_model::alloc::TaskGrant;
use sandtable_model::eval::Eval;
use sandtable_model::job::Constraint;
use sandtable_model::node::{Amount, Node};
use sandtable_model::state::EasedMark;
use sandtable_model::{Id, JobId, State};

pub use commit::{PlanFault, Veto};
pub use explain::{Explanation, NodeVerdict, explain};
pub use fill::fill;
pub use plan::{Blocked, Eviction, Followup, InPlace, Plan, Stop};
pub use reconcile::destructive::destructive_fields;
pub use rejection::{Check, ConstraintAt, CsiProblem, Holder, Level, Rejection, VolumeProblem};

use crate::draft::Draft;
use crate::operator::Comparison;
use crate::place::Placer;

/// Compares the evaluation's job with the cluster. The work depends on the state, not on the trigger.
pub fn schedule(state: &State, eval: &Eval, seed: u64) -> Plan {
    evaluate(Draft::new(state, eval.job, seed), eval, true)
}

/// The same plan, for a caller that will not store it. Its placements lack the best nodes' scores.
pub fn schedule_dry_run(state: &State, eval: &Eval, seed: u64) -> Plan {
    evaluate(Draft::new(state, eval.job, seed), eval, false)
}

/// Whether a blocked evaluation would only go back to sleep, given that its failures were [local](Blocked::is_local)
/// at `mark`. This tries the nodes that have eased since, and no others.
pub fn is_futile(state: &State, eval: &Eval, seed: u64, mark: EasedMark) -> bool {
    let mut draft = Draft::new(state, eval.job, seed);
    draft.eased_since = Some(mark);
    let plan = evaluate(draft, eval, false);
    let is_known =
        |class: &u32| eval.ineligible_classes.as_ref().is_some_and(|known| known.binary_search(class).is_ok());
    let is_as_before =
        |it: &Blocked| it.is_local && it.ineligible_classes.as_deref().unwrap_or_default().iter().all(is_known);
    plan.changes_nothing() && plan.blocked.as_ref().is_some_and(is_as_before)
}

fn evaluate(draft: Draft, eval: &Eval, keeps_scores: bool) -> Plan {
    let Some(job) = draft.state.job(eval.job) else { return Plan::default() };
    let allocs = draft.allocs_by_group();
    let asks = typed_arena::Arena::new();
    let mut placer = Placer::new(draft, eval, &allocs, &asks);
    placer.sample.keeps_scores = keeps_scores;
    reconcile::lose_stopping(&allocs, &mut placer.draft);
    if job.kind.is_per_node() {
        reconcile::system::schedule(job, eval, &allocs, &mut placer);
    } else {
        reconcile::service::schedule(job, eval, &allocs, &mut placer);
    }
    commit::check(job, &mut placer.draft);
    // A node is judged only once, so the attempt that went furthest stands for all.
    let Plan { failures, placements, .. } = &placer.draft.plan;
    let attempts = failures.iter().map(|failure| &failure.metrics).chain(placements.iter().map(|alloc| &alloc.metrics));
    placer.draft.count_reads(attempts.map(|metrics| metrics.evaluated).max().unwrap_or(0) as usize);
    placer.draft.into_plan()
}

/// Whether a node meets a constraint, as a dynamic host volume's placement asks.
pub fn satisfies(state: &State, node: &Node, constraint: &Constraint) -> bool {
    let comparison = Comparison::new(&constraint.l_target, &constraint.operand, &constraint.r_target);
    comparison.holds_on(node, &Draft::new(state, JobId::from_index(0), 0))
}

/// What counts against a node for an allocation that was granted these, such as an imported one.
pub fn demand_of(state: &State, tasks: &[TaskGrant], disk: i64) -> Amount {
    ask::demand(tasks, disk, &Draft::new(state, JobId::from_index(0), 0))
}
