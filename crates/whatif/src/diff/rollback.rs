//! Whether the old version of a job could come back, were the new one to crash.

use sandtable_advice::Session;
use sandtable_advice::site::{Site, job_name};
use sandtable_model::deployment::Revert;
use sandtable_model::{Dur, JobId};
use sandtable_scenario::Variation;
use sandtable_scenario::words::duration;

use super::Rollback;
use crate::service::{Service, seconds};

/// Plays the change again with every task of the job's new version crashing. `None` for a job with nothing to go
/// back to.
pub(super) fn try_it(before: &Session, after: &Session, id: JobId) -> Option<Rollback> {
    let old = before.run().cluster.state().job(id).filter(|job| !job.kind.is_batch())?;
    let variation = Variation { crash: Some((old.id.clone(), old.version + 1)), ..Variation::default() };
    let mut trial = after.replay(after.run().setup.files.clone(), &variation);
    let mut deployments = trial.run().cluster.state().deployments_of(id);
    let is_automatic = deployments.any(|it| it.job_version > old.version && matches!(it.revert, Some(Revert::To(_))));
    drop(deployments);
    if !is_automatic {
        let site = Site::of(before.run(), id, &old.task_groups.first()?.name)?;
        trial.exec(&format!("{} {}", site.command("job revert -detach"), old.version));
        trial.roll_out();
    }
    let run = trial.run();
    let sites: Vec<Site> = old.task_groups.iter().filter_map(|group| Site::of(run, id, &group.name)).collect();
    let is_own = |subject: &str| sites.iter().any(|site| site.name() == subject);
    // The crash itself is an error too, but not one of the way back.
    let has_recovered = |site: &Site| {
        let service = Service::since(*site, run.began());
        run.cluster.availability(id, site.slot()).last().is_none_or(|now| now.running >= service.before)
    };
    let problem = sites.iter().find(|site| !has_recovered(site)).map(|site| {
        let mut errors = trial.problems().iter().filter(|problem| problem.is_error() && is_own(&problem.subject));
        errors.next().map_or(format!("{} does not come back whole", site.name()), |it| it.finding.title.clone())
    });
    let outages = sites.iter().map(|site| Service::since(*site, run.began())).filter(|service| service.before > 0);
    let outage = outages.map(|service| service.outage).max().unwrap_or(Dur::ZERO);
    let job = job_name(old);
    let by = if is_automatic { "auto_revert" } else { "`nomad job revert`, once its deployment has failed," };
    let end = match (&problem, outage) {
        (Some(_), _) => "not bring the old version back whole".to_owned(),
        (None, Dur::ZERO) => "bring the old version back, with no outage".to_owned(),
        (None, _) => format!("bring the old version back, after {} with nothing serving", duration(outage)),
    };
    let summary = format!("If {job} crashed, {by} would {end}.");
    Some(Rollback { job, summary, is_automatic, problem, outage_seconds: seconds(outage) })
}
