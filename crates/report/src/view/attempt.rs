//! Steps typed at a console, where a mistake must not become the verdict.

use sandtable_advice::Session;

use super::Attempt;

/// As `exec`, except that a line which fails and changes nothing leaves no trace in the run.
pub fn attempt(session: &mut Session, line: &str) -> Attempt {
    let mut tried = session.clone();
    let step = tried.exec(line);
    let mark = |session: &Session| (session.run().cluster.now(), session.run().cluster.state().index());
    // A plan exits 1 to say that there are changes, and is no mistake.
    let is_mistake =
        tried.run().played.len() == session.run().played.len() || tried.step_problems() > session.step_problems();
    let is_kept = step.exit_code == 0 || mark(&tried) != mark(session) || !is_mistake;
    if is_kept {
        *session = tried;
    }
    Attempt { step, is_kept }
}
