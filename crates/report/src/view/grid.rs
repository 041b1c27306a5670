//! Every node against every check.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use sandtable_advice::causes::lack::{intended_deployment, lacks};
use sandtable_advice::causes::shortfall::nomad_words;
use sandtable_advice::causes::wording::{check_label, describe, occupants};
use sandtable_advice::diagnose::health::{fewest_serving, reason};
use sandtable_advice::site::Site;
use sandtable_model::AllocId;
use sandtable_model::alloc::{Alloc, ClientStatus, StopReason};
use sandtable_scenario::Run;
use sandtable_scenario::words::count;
use sandtable_scheduler::{Explanation, NodeVerdict};

use super::{Check, CopyHealth, Grid, GridRow, HealthAccount};

const MOST_ROWS: usize = 40;

/// Where the next allocation of a group could go, and what stops each other node.
pub fn explain(run: &Run, group: &str) -> Result<Grid, String> {
    let site = Site::named(run, group)?;
    let deployment = health_account(site);
    let lack = lacks(run).into_iter().find(|it| it.unplaced.job == site.id && it.unplaced.group == site.group.name);
    let then = lack.as_ref().and_then(|lack| lack.then(run));
    let now = || Some((site, run.cluster.explain(site.id, &site.group.name)?));
    let explained = lack.as_ref().and_then(|lack| lack.explain(run, then.as_ref())).or_else(now);
    let (site, explanation) = explained.ok_or_else(|| format!("{group} cannot be explained"))?;
    let unplaced = lack.map(|lack| lack.unplaced);
    let mut rows: Vec<GridRow> = explanation.nodes.iter().map(|verdict| row(site, &explanation, verdict)).collect();
    let failures = |row: &GridRow| row.failures.iter().flatten().count();
    rows.sort_by(|a, b| failures(a).cmp(&failures(b)).then(b.score.partial_cmp(&a.score).unwrap_or(Ordering::Equal)));
    let fitting = rows.iter().filter(|row| failures(row) == 0).count();
    let when = if then.is_some() { " when the deployment failed" } else { "" };
    let (kind, nodes) = (site.job.kind, count(rows.len(), "node"));
    let room = if !kind.is_per_node() {
        format!("{fitting} of {nodes} could take one more allocation{when}")
    } else if kind.is_batch() {
        format!("{fitting} of {nodes} fit{when}, and a {kind} job runs once on each that does")
    } else {
        let hosts = rows.iter().filter(|row| row.copies > 0).count();
        format!("it is on {hosts} of {nodes}{when}, and a {kind} job has one allocation on each that fits")
    };
    let check = |check: &sandtable_scheduler::Check| Check {
        label: check_label(check),
        implied_by: match check {
            sandtable_scheduler::Check::Constraint(_, constraint) => {
                constraint.implied_by.0.as_ref().map(|it| it.reason.to_owned())
            }
            _ => None,
        },
        place: site.place(&site.check_path(check)),
    };
    Ok(Grid {
        group: site.name(),
        summary: unplaced
            .as_ref()
            .map_or(room.clone(), |it| format!("{} not placed; {room}", count(it.count, "allocation"))),
        is_per_node: kind.is_per_node(),
        nomad: unplaced.map(|it| nomad_words(&it.failure)),
        checks: explanation.checks.iter().map(check).collect(),
        rows,
        deployment,
    })
}

fn health_account(site: Site) -> Option<HealthAccount> {
    let deployment = intended_deployment(site.state(), site.id).filter(|it| it.group(site.slot()).is_some())?;
    let own = || site.state().allocs_of(site.id).filter(|it| site.owns(it));
    let replacements: BTreeMap<AllocId, &Alloc> = own().filter_map(|it| Some((it.previous?, it))).collect();
    let is_member = |alloc: &Alloc| alloc.deployment == Some(deployment.id);
    // One that was healthy and has handed over to another in this deployment has nothing left to explain.
    let has_handed_over =
        |alloc: &Alloc| alloc.is_healthy() == Some(true) && replacements.get(&alloc.id).is_some_and(|it| is_member(it));
    let account = |alloc: &Alloc| {
        let mut latest = alloc;
        while let Some(next) = replacements.get(&latest.id).filter(|next| next.deployment.is_none()) {
            latest = next;
        }
        CopyHealth {
            name: alloc.name(),
            node: site.run.machine_name(latest.node),
            healthy: alloc.is_healthy(),
            reason: reason(alloc)
                .zip(alloc.health.as_ref())
                .map(|((why, _), it)| format!("at {}, {why}", site.run.clock(it.at))),
            since: since(site.run, alloc, latest),
        }
    };
    let mut copies: Vec<CopyHealth> = own().filter(|it| is_member(it) && !has_handed_over(it)).map(account).collect();
    copies.sort_by_key(|it| it.healthy == Some(true));
    Some(HealthAccount {
        version: deployment.job_version,
        status: deployment.status().to_string(),
        fewest_serving: fewest_serving(site.run, deployment, site.slot()),
        copies,
    })
}

/// What has become of an allocation. `latest` is the last of its replacements, or itself.
fn since(run: &Run, alloc: &Alloc, latest: &Alloc) -> Option<String> {
    let status = match latest.stop_reason {
        StopReason::Unstated => format!("now {}", latest.client),
        _ => format!("now {}: {}", latest.client, latest.desired_description(run.cluster.state())),
    };
    if latest.id != alloc.id {
        let (from, at) = (run.machine_name(alloc.node), run.clock(latest.stamp.create_time));
        return Some(format!("that was on {from}; its replacement came at {at}, and is {status}"));
    }
    let is_on_course = matches!(alloc.client, ClientStatus::Pending | ClientStatus::Running) && !alloc.is_stopped();
    (!is_on_course).then_some(status)
}

fn row(site: Site, explanation: &Explanation, verdict: &NodeVerdict) -> GridRow {
    let entry = site.state().node(verdict.node);
    let mut failures: Vec<Option<String>> = vec![None; explanation.checks.len()];
    for (position, rejection) in &verdict.rejections {
        let text = describe(site, entry, rejection);
        failures[*position] =
            Some(failures[*position].take().map_or(text.clone(), |earlier| format!("{earlier}; {text}")));
    }
    let own = occupants(site, entry).filter(|it| site.owns(it) && !it.is_stopped());
    GridRow {
        node: entry.node.name.clone(),
        datacenter: entry.node.datacenter.clone(),
        copies: own.count() as u32,
        failures,
        score: verdict.score.as_ref().map(|scored| scored.mean()),
        scores: verdict
            .score
            .iter()
            .flat_map(|scored| scored.parts())
            .map(|(kind, value)| (kind.to_string(), value))
            .collect(),
    }
}

impl Grid {
    /// The checks, then the nodes with their scores or with all that they fail. Long lists are cut short.
    pub fn text(&self) -> String {
        let mut lines = vec![format!("{}: {}", self.group, self.summary), String::new()];
        lines
            .push(format!("Checks: {}", self.checks.iter().map(|it| it.label.as_str()).collect::<Vec<_>>().join(", ")));
        let implied = |check: &Check| Some(format!("  Nomad adds {}: {}", check.label, check.implied_by.as_ref()?));
        lines.extend(self.checks.iter().filter_map(implied).chain([String::new()]));
        for row in self.rows.iter().take(MOST_ROWS) {
            let parts: Vec<String> =
                row.scores.iter().filter(|it| *it.1 != 0.0).map(|(name, score)| format!("{name} {score:.3}")).collect();
            let verdict = match row.score {
                _ if self.is_per_node && row.copies > 0 => "runs here".to_owned(),
                Some(_) if self.is_per_node => "fits".to_owned(),
                Some(score) => format!("fits, score {score:.3} ({})", parts.join(", ")),
                None => "does not fit".to_owned(),
            };
            lines.push(format!(
                "{} ({}, has {}): {verdict}",
                row.node,
                row.datacenter,
                count(row.copies, "allocation")
            ));
            let failures = self.checks.iter().zip(&row.failures);
            lines.extend(
                failures.filter_map(|(check, failure)| Some(format!("  {}: {}", check.label, failure.as_ref()?))),
            );
        }
        let hidden = self.rows.len().saturating_sub(MOST_ROWS);
        lines.extend((hidden > 0).then(|| format!("and {}, which --json lists", count(hidden, "more node"))));
        lines.extend(self.nomad.iter().map(|words| format!("\nNomad says:\n  {}", words.replace('\n', "\n  "))));
        lines.extend(self.deployment.iter().flat_map(HealthAccount::lines));
        crate::printable(&(lines.join("\n") + "\n"))
    }
}

impl HealthAccount {
    fn lines(&self) -> Vec<String> {
        let HealthAccount { version, status, fewest_serving, copies } = self;
        let heading =
            format!("\nDeployment of version {version}: {status}; fewest allocations serving: {fewest_serving}");
        let line = |CopyHealth { name, node, healthy, reason, since }: &CopyHealth| {
            let health = match (healthy, reason) {
                (Some(true), Some(reason)) => format!("healthy: {reason}"),
                (_, Some(reason)) => format!("unhealthy: {reason}"),
                (_, None) => "not decided yet".to_owned(),
            };
            let since = since.as_ref().map(|since| format!(" ({since})")).unwrap_or_default();
            format!("  {name} on {node}: {health}{since}")
        };
        let hidden =
            copies.len().checked_sub(MOST_ROWS + 1).map(|more| format!("  and {}", count(more + 1, "more allocation")));
        [heading].into_iter().chain(copies.iter().take(MOST_ROWS).map(line)).chain(hidden).collect()
    }
}
