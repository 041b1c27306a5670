//! Steps typed at a console, where a slip must not become the verdict.

use super::Attempt;
use crate::Session;

impl Session {
    /// As `exec`, except that a line which fails and changes nothing leaves no trace in the run.
    pub fn attempt(&mut self, line: &str) -> Attempt {
        let mut tried = self.clone();
        let step = tried.exec(line);
        let mark = |session: &Session| (session.cluster.now(), session.cluster.state().index());
        // A plan exits 1 to say that there are changes, and is no slip.
        let is_slip = tried.played.len() == self.played.len() || tried.incidents.len() > self.incidents.len();
        let is_kept = step.exit_code == 0 || mark(&tried) != mark(self) || !is_slip;
        if is_kept {
            *self = tried;
        }
        Attempt { step, is_kept }
    }
}
