//! Every node against every check.

use std::cmp::Ordering;

use sandtable_model::alloc::Alloc;
use sandtable_scheduler::{Explanation, NodeVerdict};

use super::{Check, CopyHealth, Grid, GridRow, HealthAccount};
use crate::Session;
use crate::diagnose::Site;
use crate::diagnose::health::{fewest_serving, reason};
use crate::diagnose::lack::intended_deployment;
use crate::diagnose::placement::nomad_words;
use crate::diagnose::wording::{check_label, describe, occupants};
use crate::words::count;

const MOST_ROWS: usize = 40;

impl Session {
    /// Where one more copy of a group could go, and what stops each other node.
    pub fn explain(&self, group: &str) -> Result<Grid, String> {
        let site = Site::named(self, group)?;
        let deployment = health_account(site);
        let lack =
            self.lacks().into_iter().find(|it| it.unplaced.job == site.id && it.unplaced.group == site.group.name);
        let then = lack.as_ref().and_then(|lack| lack.then(self));
        let now = || Some((site, self.cluster.explain(site.id, &site.group.name)?));
        let explained = lack.as_ref().and_then(|lack| lack.explain(self, then.as_ref())).or_else(now);
        let (site, explanation) = explained.ok_or_else(|| format!("{group} cannot be explained"))?;
        let unplaced = lack.map(|lack| lack.unplaced);
        let mut rows: Vec<GridRow> = explanation.nodes.iter().map(|verdict| row(site, &explanation, verdict)).collect();
        let failures = |row: &GridRow| row.failures.iter().flatten().count();
        rows.sort_by(|a, b| {
            failures(a).cmp(&failures(b)).then(b.score.partial_cmp(&a.score).unwrap_or(Ordering::Equal))
        });
        let fitting = rows.iter().filter(|row| failures(row) == 0).count();
        let when = if then.is_some() { " when the deployment failed" } else { "" };
        let room = format!("{fitting} of {} could take one more copy{when}", count(rows.len(), "node"));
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
                .map_or(room.clone(), |it| format!("{} not placed; {room}", count(it.count, "copy"))),
            nomad: unplaced.map(|it| nomad_words(&it.failure)),
            checks: explanation.checks.iter().map(check).collect(),
            rows,
            deployment,
        })
    }
}

fn health_account(site: Site) -> Option<HealthAccount> {
    let deployment = intended_deployment(site.state(), site.id).filter(|it| it.group(site.slot()).is_some())?;
    let copy = |alloc: &Alloc| CopyHealth {
        name: alloc.name(),
        node: site.session.machine_name(alloc.node),
        healthy: alloc.is_healthy(),
        reason: reason(alloc)
            .zip(alloc.health.as_ref())
            .map(|((why, _), it)| format!("at {}, {why}", site.session.clock(it.at))),
    };
    let own = site.state().allocs_of(site.id).filter(|it| site.owns(it) && it.deployment == Some(deployment.id));
    let mut copies: Vec<CopyHealth> = own.map(copy).collect();
    copies.sort_by_key(|copy| copy.healthy == Some(true));
    Some(HealthAccount {
        version: deployment.job_version,
        status: deployment.status().to_string(),
        fewest_serving: fewest_serving(site.session, deployment, site.slot()),
        copies,
    })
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
            let verdict = row
                .score
                .map_or("does not fit".to_owned(), |score| format!("fits, score {score:.3} ({})", parts.join(", ")));
            lines.push(format!("{} ({}, has {}): {verdict}", row.node, row.datacenter, count(row.copies, "copy")));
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
        let heading = format!("\nDeployment of version {version}: {status}; fewest copies serving: {fewest_serving}");
        let line = |CopyHealth { name, node, healthy, reason }: &CopyHealth| match (healthy, reason) {
            (Some(true), Some(reason)) => format!("  {name} on {node}: healthy: {reason}"),
            (_, Some(reason)) => format!("  {name} on {node}: unhealthy: {reason}"),
            (_, None) => format!("  {name} on {node}: not decided yet"),
        };
        let hidden =
            copies.len().checked_sub(MOST_ROWS + 1).map(|more| format!("  and {}", count(more + 1, "more copy")));
        [heading].into_iter().chain(copies.iter().take(MOST_ROWS).map(line)).chain(hidden).collect()
    }
}
