//! A watcher gets the chance to end a search for fixes, however short each trial is.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use sandtable_advice::Session;
use sandtable_scenario::{Bundle, Options};

#[test]
fn a_watcher_hears_of_short_trials() {
    let bundle = Bundle::parse("example", include_str!("../../../examples/report-static-port.txtar")).unwrap();
    let calls = Arc::new(AtomicU32::new(0));
    let counted = calls.clone();
    let watcher = Arc::new(move |_| _ = counted.fetch_add(1, Ordering::Relaxed));
    let session = Session::open_watched(bundle.files, Options::default(), watcher);
    session.findings();
    let before = calls.load(Ordering::Relaxed);
    assert!(session.findings_with_fixes().iter().any(|finding| !finding.fixes.is_empty()));
    assert!(calls.load(Ordering::Relaxed) > before);
}
