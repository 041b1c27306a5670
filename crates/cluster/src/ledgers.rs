//! Which jobs are scheduled with a [`Ledger`]: those that are large, and are evaluated again and again.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::deployment::DeploymentStatus;
use sandtable_model::eval::Eval;
use sandtable_model::state::Watched;
use sandtable_model::{DeploymentId, JobId};
use sandtable_scheduler::{Ledger, Plan};

use crate::Cluster;

/// In allocations, and for a system job nodes as well.
const LEAST_SIZE: usize = 128;
/// Starting a ledger costs about as much as this many evaluations without one.
const PATIENCE: u32 = 8;

/// It changes no outcome, only the work done. `Always` and `Never` are for checking that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LedgerUse {
    #[default]
    WhereItPays,
    Always,
    Never,
}

#[derive(Clone, Default)]
pub(crate) struct Ledgers {
    policy: LedgerUse,
    accounts: BTreeMap<JobId, Account>,
}

/// The job's modify index, and its latest deployment.
type Basis = (u64, Option<(DeploymentId, DeploymentStatus)>);

#[derive(Clone, Default)]
struct Account {
    basis: Basis,
    /// On this basis.
    evaluations: u32,
    /// How many evaluations come before the next ledger.
    patience: u32,
    ledger: Option<Arc<Ledger>>,
}

impl Cluster {
    pub fn set_ledger_use(&mut self, policy: LedgerUse) {
        self.ledgers.policy = policy;
    }

    pub(crate) fn schedule(&mut self, eval: &Eval) -> Plan {
        let seed = self.rng.next_u64();
        self.schedule_by_ledger(eval, seed).unwrap_or_else(|| sandtable_scheduler::schedule(&self.state, eval, seed))
    }

    fn schedule_by_ledger(&mut self, eval: &Eval, seed: u64) -> Option<Plan> {
        let (state, policy) = (&mut self.state, self.ledgers.policy);
        let size =
            state.job_entry(eval.job).allocs.len() + if eval.kind.is_per_node() { state.listings().len() } else { 0 };
        let is_optional = policy != LedgerUse::Always;
        if policy == LedgerUse::Never || is_optional && size < LEAST_SIZE {
            self.close_ledger(eval.job);
            return None;
        }
        let latest = state.latest_deployment(eval.job).map(|latest| (latest.id, latest.status()));
        let basis = (state.job(eval.job)?.job_modify_index, latest);
        let account = self.ledgers.accounts.entry(eval.job).or_default();
        if account.basis != basis {
            *account = Account { basis, evaluations: 0, patience: PATIENCE, ledger: None };
        }
        account.evaluations = account.evaluations.saturating_add(1);
        if is_optional && account.evaluations <= account.patience {
            state.stop_watching(Watched::Job(eval.job));
            return None;
        }
        let touched = state.take_touched(Watched::Job(eval.job));
        let ledger = Arc::make_mut(account.ledger.get_or_insert_with(|| Arc::new(Ledger::new(state, eval.job))));
        let plan = ledger.schedule(state, touched, eval, seed);
        // One that saves little is given up, and the wait for the next grows.
        if plan.is_none() || is_optional && ledger.unrest() > size / 4 {
            (account.ledger, account.patience) = (None, account.evaluations + account.patience);
        }
        plan
    }

    pub(crate) fn close_ledger(&mut self, job: JobId) {
        self.ledgers.accounts.remove(&job);
        self.state.stop_watching(Watched::Job(job));
    }
}
