//! The job, and the blocks that it shares with its groups.

use super::Form::{ApiOnly, BlockOrAttribute, Label};
use super::schema::{self, Field, Mismatch, Record, Shape, Written, records};
use super::{Group, Secret, Task, TextMap, Texts, Vault};
use crate::{Dur, Quirk};

records! {
    Job {
        /// Replaces the label as the job's id.
        id: Option<String> = "ID",
        /// The name to show; the label, if unset.
        name: Option<String> = "Name",
        /// The region to run in; the agent's, if unset.
        region: Option<String> = "Region",
        /// The namespace that the job belongs to.
        namespace: Option<String> = "Namespace".or("default"),
        /// The pool of nodes that it may use; "all" is every node.
        node_pool: Option<String> = "NodePool".or("default").unless(Quirk::NoNodePools),
        /// service, batch, system (one on every node) or sysbatch.
        kind: Option<String> = "Type".named("type").or("service"),
        /// From 1 to 100, and 50 if unset. Higher goes first, and may preempt jobs more than 10 lower.
        priority: Option<i64> = "Priority",
        /// Apply a plan whole or not at all.
        all_at_once: Option<bool> = "AllAtOnce".or("false"),
        /// The datacenters that it may use. * is a wildcard.
        datacenters: Texts = "Datacenters",
        /// Tasks that are placed together on one node.
        groups: Vec<Group> = "TaskGroups".named("group"),
        /// Rules nodes out for every group.
        constraints: Vec<Constraint> = "Constraints".named("constraint"),
        /// Makes every group prefer or avoid some nodes.
        affinities: Vec<Affinity> = "Affinities".named("affinity"),
        /// Shares each group's allocations among the values of an attribute.
        spreads: Vec<Spread> = "Spreads".named("spread"),
        /// How new versions roll out, for groups that do not say.
        update: Option<Update> = "Update",
        /// When a failed allocation is placed again, for groups that do not say.
        reschedule: Option<Reschedule> = "Reschedule",
        /// How allocations leave a draining node, for groups that do not say.
        migrate: Option<Migrate> = "Migrate",
        /// Launches a batch job on a schedule.
        periodic: Option<Periodic> = "Periodic",
        /// Makes a batch job wait to be dispatched.
        parameterized: Option<Parameterized> = "ParameterizedJob",
        /// Runs the job in several regions. Needs Nomad Enterprise.
        multiregion: Option<Multiregion> = "Multiregion",
        /// Labels, which tasks see as NOMAD_META_ variables.
        meta: TextMap = "Meta".form(BlockOrAttribute),
        /// Text and links for the job's page in Nomad's web interface.
        ui: Option<Ui> = "UI",
        stop: Option<bool> = "Stop".form(ApiOnly),
        parent_id: Option<String> = "ParentID".form(ApiOnly),
        dispatched: bool = "Dispatched".form(ApiOnly),
        dispatch_idempotency_token: Option<String> = "DispatchIdempotencyToken".form(ApiOnly),
        payload: Option<String> = "Payload".form(ApiOnly),
        consul_namespace: Option<String> = "ConsulNamespace".form(ApiOnly),
        vault_namespace: Option<String> = "VaultNamespace".form(ApiOnly),
    } [folded
        /// A task in a group of its own, with the same name.
        "task": Vec<Task>,
        /// Vault access for tasks that have no vault block nearer.
        "vault": Option<Vault>,
        /// A secret for every task.
        "secret": Vec<Secret> where unless Quirk::NoSecretBlock,
        /// The submitter's Vault token, which Nomad checks and does not store. Removed in Nomad 1.10.
        "vault_token": String where unless Quirk::NoJobTokens,
        /// The submitter's Consul token, which Nomad checks and does not store. Removed in Nomad 1.10.
        "consul_token": String where unless Quirk::NoJobTokens,
    ]

    Constraint {
        /// What to look at on the node, such as ${attr.kernel.name} or ${meta.rack}.
        attribute: String = "LTarget",
        /// What to compare it with.
        value: String = "RTarget",
        /// One of = != < <= > >= regexp version semver set_contains set_contains_any is_set is_not_set
        /// distinct_hosts distinct_property.
        operator: String = "Operand".early("="),
    } [folded
        /// The attribute must be a version in this range.
        "version": Option<String>,
        /// As version, by the strict rules of semantic versioning.
        "semver": Option<String>,
        /// The attribute must match this pattern.
        "regexp": Option<String>,
        /// The attribute's comma-separated items must include all of these.
        "set_contains": Option<String>,
        /// No two allocations on one node.
        "distinct_hosts": Option<bool>,
        /// At most `value` allocations, or one, for each value of this attribute.
        "distinct_property": Option<String>,
        /// Does nothing. Write it as the operator.
        "set_contains_all": Option<String>,
        /// Does nothing. Write it as the operator.
        "set_contains_any": Option<String>,
        /// Does nothing. Write it as the operator.
        "is_set": Option<String>,
        /// Does nothing. Write it as the operator.
        "is_not_set": Option<String>,
    ]

    Affinity {
        /// What to look at on the node.
        attribute: String = "LTarget",
        /// What to compare it with.
        value: String = "RTarget",
        /// One of = != < <= > >= regexp version semver set_contains_all set_contains_any.
        operator: String = "Operand".early("="),
        /// From -100, to avoid matching nodes, to 100, to prefer them.
        weight: Option<i64> = "Weight".or("50"),
    } [folded
        /// Matches a version in this range.
        "version": Option<String>,
        /// As version, by the strict rules of semantic versioning.
        "semver": Option<String>,
        /// Matches this pattern.
        "regexp": Option<String>,
        /// Matches if the attribute's items include any of these.
        "set_contains_any": Option<String>,
        /// Matches if the attribute's items include all of these.
        "set_contains_all": Option<String>,
        /// The same as set_contains_all.
        "set_contains": Option<String>,
    ]

    Spread {
        /// What to spread over, such as ${node.datacenter}.
        attribute: String = "Attribute",
        /// From 1 to 100, against other spreads.
        weight: Option<i8> = "Weight".or("50"),
        /// The share for one value. With no targets the spread is even.
        targets: Vec<SpreadTarget> = "SpreadTarget".named("target"),
    }

    SpreadTarget {
        value: String = "Value".form(Label),
        /// The share of the allocations that this value should get.
        percent: u8 = "Percent",
    }

    Update {
        /// How many allocations are replaced at once. 0 replaces all, with no deployment.
        max_parallel: Option<i64> = "MaxParallel".or("1"),
        /// What makes an allocation healthy: checks, task_states or manual.
        health_check: Option<String> = "HealthCheck".or("checks"),
        /// How long it must stay well to count as healthy.
        min_healthy_time: Option<Dur> = "MinHealthyTime".or("10s"),
        /// How long one allocation has to become healthy.
        healthy_deadline: Option<Dur> = "HealthyDeadline".or("5m"),
        /// The deployment fails if no allocation becomes healthy for this long. With 0 the first failure fails it.
        progress_deadline: Option<Dur> = "ProgressDeadline".or("10m"),
        /// The pause between batches of a system job that has no deployment.
        stagger: Option<Dur> = "Stagger".or("30s"),
        /// How many new allocations run beside the old ones until they are promoted.
        canary: Option<i64> = "Canary".or("0"),
        /// Go back to the last stable version if the deployment fails.
        auto_revert: Option<bool> = "AutoRevert".or("false"),
        /// Promote as soon as every canary is healthy.
        auto_promote: Option<bool> = "AutoPromote".or("false"),
    }

    Reschedule {
        /// How many replacements are made within the interval.
        attempts: Option<i64> = "Attempts",
        /// The window in which attempts are counted.
        interval: Option<Dur> = "Interval",
        /// The wait before the first replacement; at least 5s.
        delay: Option<Dur> = "Delay",
        /// How the wait grows: constant, exponential or fibonacci.
        delay_function: Option<String> = "DelayFunction",
        /// The longest that the wait gets.
        max_delay: Option<Dur> = "MaxDelay",
        /// Never give up. Services start with this on, so turn it off to use attempts.
        unlimited: Option<bool> = "Unlimited",
    }

    Migrate {
        /// How many allocations move at once.
        max_parallel: Option<i64> = "MaxParallel".or("1"),
        /// What makes a replacement healthy: checks or task_states.
        health_check: Option<String> = "HealthCheck".or("checks"),
        /// How long a replacement must stay well before the next one moves.
        min_healthy_time: Option<Dur> = "MinHealthyTime".or("10s"),
        /// How long a replacement has to become healthy.
        healthy_deadline: Option<Dur> = "HealthyDeadline".or("5m"),
    }

    Periodic {
        /// One cron expression. Prefer crons.
        cron: Option<String> = "Spec",
        /// Cron expressions; the job launches at each.
        crons: Texts = "Specs".unless(Quirk::NoCrons),
        /// Whether it launches at all.
        enabled: Option<bool> = "Enabled".or("true"),
        /// Skip a launch while the last one is still running.
        prohibit_overlap: Option<bool> = "ProhibitOverlap".or("false"),
        /// The zone in which the schedule is read, such as Europe/Berlin.
        time_zone: Option<String> = "TimeZone".or("UTC"),
        spec_type: Option<String> = "SpecType".form(ApiOnly).or("cron"),
    }

    Parameterized {
        /// Whether a dispatch carries input: optional, required or forbidden.
        payload: String = "Payload".or("optional"),
        /// Keys that each dispatch must set.
        meta_required: Texts = "MetaRequired",
        /// Keys that a dispatch may set.
        meta_optional: Texts = "MetaOptional",
    }

    Multiregion {
        /// How the deployment moves through the regions.
        strategy: Option<MultiregionStrategy> = "Strategy",
        /// One region to run in.
        regions: Vec<Region> = "Regions".named("region"),
    }

    MultiregionStrategy {
        /// How many regions deploy at once.
        max_parallel: Option<i64> = "MaxParallel",
        /// Which regions fail with one: fail_all or fail_local.
        on_failure: Option<String> = "OnFailure",
    }

    Region {
        name: String = "Name".form(Label),
        /// The count here, for groups whose own is 0.
        count: Option<i64> = "Count",
        /// The datacenters to use here.
        datacenters: Texts = "Datacenters",
        /// The pool to use here.
        node_pool: String = "NodePool",
        /// Labels for the job here.
        meta: TextMap = "Meta",
    }

    Ui {
        /// Markdown for the top of the job's page.
        description: String = "Description",
        /// A button on the job's page.
        links: Vec<Link> = "Links".named("link"),
    }

    Link {
        /// The button's text.
        label: String = "Label",
        /// Where it leads.
        url: String = "URL",
    }
}
