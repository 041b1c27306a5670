//! The thread that plays the scenario. A newer edit ends an older run.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use sandtable_advice::site::Site;
use sandtable_advice::{Session, tally};
use sandtable_model::Dur;
use sandtable_report::view;
use sandtable_scenario::words::duration;
use sandtable_scenario::{Code, Files, Finding, Place, Severity};

use crate::{Buffers, Load};

/// The pause in typing after which a run starts.
const PAUSE: Duration = Duration::from_millis(80);

pub struct Edit {
    pub number: u64,
    pub root: PathBuf,
    pub buffers: Buffers,
}

/// Comes twice for each edit: at once, and again when the fixes have been tried.
#[derive(Clone, Default)]
pub struct Outcome {
    pub edit: u64,
    pub files: Files,
    pub findings: Vec<Finding>,
    pub hints: Vec<(Place, String)>,
}

struct Overtaken;

pub fn start(load: Load) -> (Sender<Edit>, Receiver<Outcome>) {
    let ((edits, waiting), (told, outcomes)) = (unbounded::<Edit>(), unbounded());
    // As deep as the main thread's, for which the limits on nesting are set.
    let builder = thread::Builder::new().stack_size(8 << 20);
    // If it cannot start, both channels close, and the server ends.
    let _ = builder.spawn(move || {
        while let Ok(mut edit) = waiting.recv() {
            while let Ok(newer) = waiting.recv_timeout(PAUSE) {
                edit = newer;
            }
            let played = panic::catch_unwind(AssertUnwindSafe(|| play(load, &edit, &waiting, &told)));
            if played.is_err_and(|cause| !cause.is::<Overtaken>()) {
                let title = "sandtable crashed on these files, so nothing was checked; its log has the cause";
                let findings = vec![Finding::new(Severity::Error, Code::Unreadable, title)];
                let _ = told.send(Outcome { edit: edit.number, findings, ..Outcome::default() });
            }
        }
    });
    (edits, outcomes)
}

fn play(load: Load, edit: &Edit, waiting: &Receiver<Edit>, told: &Sender<Outcome>) {
    let newer = waiting.clone();
    let watcher = Arc::new(move |_| {
        if !newer.is_empty() {
            panic::resume_unwind(Box::new(Overtaken));
        }
    });
    let session = match load(&edit.root, &edit.buffers) {
        // The editor may have started the server for HCL that is some other tool's.
        Ok((files, _)) if files.is_empty() => {
            return drop(told.send(Outcome { edit: edit.number, ..Outcome::default() }));
        }
        Ok((files, options)) => Session::open_watched(files, options, watcher),
        Err(error) => Session::unreadable(&error),
    };
    let files = session.run().setup.files.clone();
    let outcome = Outcome { edit: edit.number, files, findings: session.findings(), hints: hints(&session) };
    if told.send(outcome.clone()).is_ok() && waiting.is_empty() {
        let _ = told.send(Outcome { findings: session.findings_with_fixes(), ..outcome });
    }
}

/// How each group stands, as in "3 of 3 placed, healthy in 40s".
fn hints(session: &Session) -> Vec<(Place, String)> {
    let run = session.run();
    let timelines = view::timelines(run);
    let hint = |group: tally::GroupSummary| {
        let job = Site::named(run, &group.name).ok()?.job;
        let mut label = format!("{} of {} placed", group.desired.saturating_sub(group.unplaced), group.desired);
        let rollout =
            timelines.iter().rfind(|it| it.namespace == job.namespace && it.job == job.id && it.version == job.version);
        if job.stop {
            label = "stopped".to_owned();
        } else if group.failed > 0 {
            label += &format!(", {} failed", group.failed);
        } else if job.kind.is_batch() {
            label += &format!(", {} complete", group.complete);
        } else if let Some(rollout) = rollout
            && let Some(end) = rollout.end_ms
            && group.desired > 0
            && group.healthy >= group.desired
        {
            label += &format!(", healthy in {}", duration(Dur::millis(end.saturating_sub(rollout.start_ms) as i64)));
        } else {
            label += &format!(", {} running", group.running);
        }
        Some((group.place?, label))
    };
    tally::groups(run).into_iter().filter_map(hint).collect()
}
