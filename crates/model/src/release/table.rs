//! The version table: one row for each way in which releases differ.

use super::{Evidence, Number, Row, RowKind};

macro_rules! table {
    ($($name:ident: $id:literal, $kind:ident, from $from:tt until [$($until:tt),*], issue $issue:literal, $evidence:ident,
        $behaviour:literal, $workaround:literal;)*) => {
        /// A row of the version table. A release *has* a quirk when the row affects it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Quirk {
            $(#[doc = $behaviour] $name,)*
        }

        impl Quirk {
            pub const ALL: &[Quirk] = &[$(Quirk::$name),*];

            pub fn row(self) -> &'static Row {
                static ROWS: &[Row] = &[$(Row {
                    id: $id,
                    kind: RowKind::$kind,
                    from: Number $from,
                    until: &[$(Number $until),*],
                    issue: $issue,
                    evidence: Evidence::$evidence,
                    behaviour: $behaviour,
                    workaround: $workaround,
                }),*];
                &ROWS[self as usize]
            }
        }
    };
}

table! {
    StaticPortFirstAddress: "static-port-first-address", Bug,
        from (1, 0, 0) until [(1, 8, 3)], issue 23693, Recorded,
        "A static port is tried only on the first address of its host network, so a second allocation on the node collides.",
        "Give each address a host_network of its own (a /32), and each network a group.";
    PoststartUnhealthy: "poststart-unhealthy", Bug,
        from (1, 0, 2) until [(1, 2, 7), (1, 1, 13)], issue 10058, History,
        "A poststart task that ends before the health verdict, or before an in-place update, makes the allocation unhealthy.",
        "Set sidecar = true on the task, and keep it alive.";
    AwsMetadataDeadline: "aws-metadata-deadline", Bug,
        from (1, 9, 5) until [], issue 25591, Recorded,
        "env_aws has 2 s for all its requests together, and the agent exits when a slow metadata service uses them up.",
        "Add options { \"fingerprint.denylist\" = \"env_aws\" } to the client block.";
    StickyClaimsBlock: "sticky-claims-block", Bug,
        from (1, 10, 0) until [(1, 11, 2)], issue 27002, History,
        "Every claim of a group on a sticky volume holds its placements back, even one whose allocation is running or whose volume is gone.",
        "Delete every claim of the group and evaluate the job, or purge the job and run it again.";
    StickyClaimMetByStopping: "sticky-claim-met-by-stopping", Bug,
        from (1, 11, 2) until [(1, 11, 3)], issue 27613, Recorded,
        "An allocation that is still shutting down meets its claim, so its successor may start on another node's empty volume.", "";
    PoststopBlocksHealth: "poststop-blocks-health", Bug,
        from (1, 0, 0) until [(1, 0, 2)], issue 9361, ReleaseNotes,
        "A waiting poststop task keeps the allocation from becoming healthy.", "";
    DatacenterChangeInPlace: "datacenter-change-in-place", Bug,
        from (1, 0, 0) until [(1, 1, 3), (1, 0, 9)], issue 10864, ReleaseNotes,
        "Changing datacenters leaves allocations where they are.", "";
    VolumeChangeInPlace: "volume-change-in-place", Bug,
        from (1, 0, 0) until [(1, 3, 2), (1, 2, 9), (1, 1, 15)], issue 13008, ReleaseNotes,
        "Adding, changing or removing a volume is an in-place update.", "";
    ReservedPortsOverlap: "reserved-ports-overlap", Bug,
        from (1, 0, 0) until [(1, 3, 2), (1, 2, 9), (1, 1, 15)], issue 13651, ReleaseNotes,
        "A port reserved twice for one address counts as a collision, and plans for the node are rejected.",
        "Reserve each port once.";
    LexicalOrder: "lexical-order", Change,
        from (1, 0, 0) until [(1, 4, 0)], issue 14722, Recorded,
        "The operators <, <=, > and >= compare text, so 10 is less than 5.",
        "Use the version operator.";
    StoppingAllocsFree: "stopping-allocs-free", Change,
        from (1, 0, 0) until [(1, 4, 0)], issue 10446, ReleaseNotes,
        "Resources and ports are free once an allocation is told to stop, before it has ended.", "";
    BatchEvalsKept: "batch-evals-kept", Change,
        from (1, 0, 0) until [(1, 5, 0), (1, 4, 5), (1, 3, 10)], issue 15097, ReleaseNotes,
        "A batch job's old evaluations and allocations stay as long as the job.", "";
    MissingCheckPasses: "missing-check-passes", Bug,
        from (1, 0, 0) until [(1, 5, 0), (1, 4, 5)], issue 15822, ReleaseNotes,
        "A check that Consul has not registered is overlooked, so health can come early.", "";
    TaskCheckRestart: "task-check-restart", Bug,
        from (1, 4, 0) until [(1, 5, 0), (1, 4, 5)], issue 16240, ReleaseNotes,
        "check_restart does nothing on a task's Nomad service.",
        "Move the service to the group.";
    ReconnectOrder: "reconnect-order", Bug,
        from (1, 3, 0) until [(1, 5, 0), (1, 4, 5), (1, 3, 10)], issue 15808, ReleaseNotes,
        "A reconnecting node is ready before its allocations are reported, so stale states are scheduled on.", "";
    PerAllocSystem: "per-alloc-system", Change,
        from (1, 0, 0) until [(1, 5, 0), (1, 4, 5), (1, 3, 10)], issue 16030, ReleaseNotes,
        "System jobs may use per_alloc volumes, and all ask for index 0.", "";
    LiteralDatacenters: "literal-datacenters", Change,
        from (1, 0, 0) until [(1, 5, 0)], issue 11170, Recorded,
        "datacenters is required, and * in it is an ordinary character.",
        "List each datacenter by name.";
    DistinctHostsFalse: "distinct-hosts-false", Bug,
        from (1, 0, 0) until [(1, 5, 4), (1, 4, 9), (1, 3, 14)], issue 16907, ReleaseNotes,
        "The distinct_hosts operator applies even with the value false.",
        "Remove the constraint.";
    SpreadImplicitTargets: "spread-implicit-targets", Bug,
        from (1, 0, 0) until [(1, 5, 6), (1, 4, 10), (1, 3, 15)], issue 17195, ReleaseNotes,
        "Each value that a spread does not name is scored as a target of its own.",
        "Name every value as a target.";
    KillTimeoutUnchecked: "kill-timeout-unchecked", Change,
        from (1, 0, 0) until [(1, 5, 6), (1, 4, 10), (1, 3, 14)], issue 16761, ReleaseNotes,
        "A kill_timeout above progress_deadline is accepted.", "";
    KillTimeoutZeroDeadline: "kill-timeout-zero-deadline", Bug,
        from (1, 0, 0) until [(1, 5, 7), (1, 4, 11), (1, 3, 16)], issue 17342, ReleaseNotes,
        "Where kill_timeout is checked, a progress_deadline of 0 is not exempt.", "";
    DeploymentFailsLate: "deployment-fails-late", Change,
        from (1, 0, 0) until [(1, 6, 0)], issue 17341, Recorded,
        "Out of reschedule attempts, a deployment runs on to its progress deadline.", "";
    ReplacedInNewDatacenters: "replaced-in-new-datacenters", Bug,
        from (1, 0, 0) until [(1, 6, 0), (1, 5, 7), (1, 4, 11), (1, 3, 16)], issue 17651, Recorded,
        "While canaries wait, an old version's allocation is replaced in the datacenters of the new version.", "";
    HostNetworkHidesDefault: "host-network-hides-default", Bug,
        from (1, 0, 0) until [(1, 6, 2), (1, 5, 9), (1, 4, 13)], issue 18096, Recorded,
        "An address that matches a host_network is no longer in the default network.",
        "Add a host_network named default.";
    DistinctHostsNamespace: "distinct-hosts-namespace", Bug,
        from (1, 0, 0) until [(1, 7, 0), (1, 6, 4), (1, 5, 11)], issue 19004, Recorded,
        "A job with the same id in another namespace counts against distinct_hosts.",
        "Give the jobs different ids.";
    ReservedCpuTwice: "reserved-cpu-twice", Bug,
        from (1, 7, 0) until [(1, 8, 2)], issue 23386, Recorded,
        "reserved.cpu is subtracted twice, unless cpu_total_compute is set.",
        "Set cpu_total_compute.";
    BridgeWithoutCni: "bridge-without-cni", Change,
        from (1, 0, 0) until [(1, 8, 0)], issue 15473, ReleaseNotes,
        "A bridge group is placed on a node without CNI plugins, and fails there.",
        "Install the CNI plugins, or constrain the group to nodes that have them.";
    PoststartTakesNoRoom: "poststart-takes-no-room", Bug,
        from (1, 0, 0) until [(1, 9, 2)], issue 24297, Recorded,
        "Poststart tasks are left out of an allocation's size.", "";
    AffinityUpdateDestructive: "affinity-update-destructive", Change,
        from (1, 0, 0) until [(1, 10, 0)], issue 25109, Recorded,
        "Changing an affinity or a spread replaces allocations.", "";
    OldDisconnectFields: "old-disconnect-fields", Change,
        from (1, 10, 0) until [], issue 25284, ReleaseNotes,
        "max_client_disconnect, stop_after_client_disconnect and prevent_reschedule_on_lost parse and do nothing.",
        "Use the disconnect block.";
    ZeroAffinityUnscored: "zero-affinity-unscored", Bug,
        from (1, 0, 0) until [(1, 10, 2)], issue 25800, ReleaseNotes,
        "An affinity score of 0 is left out of the mean, so that node can beat one with a weak match.", "";
    LifecycleWithoutHook: "lifecycle-without-hook", Change,
        from (1, 0, 0) until [(1, 10, 4)], issue 26285, Recorded,
        "A lifecycle block without a hook is dropped.", "";
    TaskNamedAlloc: "task-named-alloc", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 27001, Recorded,
        "A task may be named alloc.", "";
    SystemNoDeployment: "system-no-deployment", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 26708, Recorded,
        "System jobs have no deployment, health or canaries.", "";
    BatchDrainReplaced: "batch-drain-replaced", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 26961, Recorded,
        "A batch allocation that a drain kills starts again elsewhere.", "";
    DiskIsFreeSpace: "disk-is-free-space", Change,
        from (1, 0, 0) until [(1, 11, 1)], issue 27019, ReleaseNotes,
        "A node's disk is its free space at startup, not its size.", "";
    ConstraintTargetUnchecked: "constraint-target-unchecked", Change,
        from (1, 0, 0) until [(1, 11, 2)], issue 27355, Recorded,
        "A constraint on an unknown target such as ${node.name} registers, and matches no node.", "";
    DisconnectReplacedAtOnce: "disconnect-replaced-at-once", Change,
        from (1, 8, 0) until [(1, 11, 2)], issue 27053, Recorded,
        "With a disconnect block, a disconnected allocation is replaced at once, without the reschedule delay.", "";
    MaxDisconnectReplacedAtOnce: "max-disconnect-replaced-at-once", Bug,
        from (1, 3, 0) until [(1, 7, 0), (1, 6, 3), (1, 5, 10)], issue 18701, Recorded,
        "With max_client_disconnect, a disconnected allocation is replaced at once, whatever the reschedule policy.", "";
    RunsThroughShutdownDelay: "runs-through-shutdown-delay", Change,
        from (1, 0, 0) until [(1, 5, 0)], issue 0, Recorded,
        "A task shows as running, not as pending, during its shutdown_delay.", "";
    StoppedWhenRescheduleDue: "stopped-when-reschedule-due", Change,
        from (1, 0, 0) until [(1, 11, 1)], issue 27129, Recorded,
        "A failed allocation is stopped once its reschedule is due, even if no node takes the replacement.", "";
    EndsWithoutVerdict: "ends-without-verdict", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 0, Recorded,
        "An allocation that is stopped before its health verdict, or fails outside a deployment, gets no verdict.", "";
    SystemKeptOnIneligible: "system-kept-on-ineligible", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 0, Recorded,
        "A system job's old version keeps running on an ineligible node when the job is updated.", "";
    SystemGoneAfterDrain: "system-gone-after-drain", Bug,
        from (1, 11, 2) until [(1, 11, 3)], issue 27499, Recorded,
        "A change to a node does not evaluate a system job that has had an allocation there, so the job does not return after a drain, and is not lost with the node.",
        "Run nomad job eval on the system job.";
    DeadWhileRescheduling: "dead-while-rescheduling", Bug,
        from (1, 0, 0) until [(2, 0, 1)], issue 27852, ReleaseNotes,
        "A job can show as dead while a delayed reschedule is due.", "";
    DownscaleKeepsFailed: "downscale-keeps-failed", Change,
        from (1, 0, 0) until [(2, 0, 4)], issue 27971, ReleaseNotes,
        "Lowering count passes over failed allocations when choosing what to stop.", "";
    StickySkipsChecks: "sticky-skips-checks", Bug,
        from (1, 10, 0) until [(2, 0, 4)], issue 28097, ReleaseNotes,
        "A satisfied sticky volume ends the checks of the group's other volumes, and sticky on a static volume fails the evaluation.",
        "Use sticky only on dynamic host volumes.";
    InPlaceSkipsIneligible: "in-place-skips-ineligible", Bug,
        from (1, 0, 0) until [(1, 3, 0)], issue 12264, ReleaseNotes,
        "An in-place update passes over the allocations on an ineligible node, which keep their old version.",
        "Make the node eligible, and evaluate the job.";
    DrainEndsAtStop: "drain-ends-at-stop", Change,
        from (1, 0, 0) until [(1, 5, 4), (1, 4, 9), (1, 3, 14)], issue 14348, ReleaseNotes,
        "A drain is complete once its allocations are told to stop, before they have ended.", "";
    ConsulUnconstrained: "consul-unconstrained", Change,
        from (1, 0, 0) until [(1, 3, 0)], issue 0, ReleaseNotes,
        "A Consul service does not ask for a node with Consul.", "";
    OlderConsulMinimum: "older-consul-minimum", Change,
        from (1, 3, 0) until [(1, 7, 0)], issue 0, Recorded,
        "A Consul service asks for Consul 1.7.0, not 1.8.0.", "";
    UnplacedRescheduleForgotten: "unplaced-reschedule-forgotten", Bug,
        from (1, 0, 0) until [(1, 8, 1)], issue 12319, ReleaseNotes,
        "A reschedule that finds no node loses its history, so the job gets more attempts than its policy allows.", "";
    SystemScaleRefused: "system-scale-refused", Change,
        from (1, 0, 0) until [(1, 9, 4)], issue 24363, Recorded,
        "A system job cannot be scaled.", "";
    TopologyMustBeEqual: "topology-must-be-equal", Bug,
        from (1, 0, 0) until [(1, 9, 4)], issue 24522, ReleaseNotes,
        "A node whose CSI topology has more segments than the volume's does not match it.",
        "Give the volume every segment that the node has.";
    RescheduleStopDescribed: "reschedule-stop-described", Change,
        from (1, 0, 0) until [(1, 10, 1)], issue 0, Recorded,
        "A failed allocation that is rescheduled is stopped with a description that says so.", "";
    SystemConstraintFailure: "system-constraint-failure", Bug,
        from (1, 0, 0) until [(1, 10, 2)], issue 25850, Recorded,
        "A system job that already runs wherever it may reports a placement failure for the nodes that its constraints rule out.", "";
    StickyDiskOtherPool: "sticky-disk-other-pool", Bug,
        from (1, 0, 0) until [(1, 11, 0)], issue 26662, Recorded,
        "With a sticky or migrating disk, an allocation stays on its node when the job moves to another pool or datacenter.",
        "Turn sticky and migrate off for the version that moves the job.";
    SysbatchRescheduleIgnored: "sysbatch-reschedule-ignored", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 26279, Recorded,
        "A sysbatch job may have a reschedule block, which does nothing.", "";
    DevicesOfOneModel: "devices-of-one-model", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 26649, ReleaseNotes,
        "A request for several devices passes the filter only if one vendor and model can meet it.", "";
    PlacementsPastCount: "placements-past-count", Change,
        from (1, 0, 0) until [(1, 11, 0)], issue 0, ReleaseNotes,
        "One evaluation may place more allocations than the group's count, so canaries beyond it come all at once.", "";
    StopsOneGroup: "stops-one-group", Bug,
        from (1, 11, 0) until [(1, 11, 1)], issue 27175, ReleaseNotes,
        "Stopping a job with several groups stops the allocations of only one of them.",
        "Stop the job again, once for each group.";
    SystemUpdateOutrunsHealth: "system-update-outruns-health", Bug,
        from (1, 11, 0) until [(1, 11, 2)], issue 27284, ReleaseNotes,
        "A system update does not count allocations without a verdict against max_parallel, so each evaluation updates more nodes.", "";
    PausedDeploymentFails: "paused-deployment-fails", Change,
        from (1, 0, 0) until [(2, 0, 1)], issue 27804, ReleaseNotes,
        "A paused deployment fails at its progress deadline, and resuming does not start the deadline afresh.", "";
    DrainedBatchRunsAgain: "drained-batch-runs-again", Change,
        from (1, 0, 0) until [(2, 0, 4)], issue 28018, ReleaseNotes,
        "A batch allocation that a drain stopped runs again at the next evaluation of its job.", "";
    SecretsAddedToMemoryMax: "secrets-added-to-memory-max", Bug,
        from (1, 8, 3) until [(2, 0, 4)], issue 0, Recorded,
        "With oversubscription on, resources.secrets is added to memory_max even where that is unset.",
        "Set memory_max.";
    CsiVolumeWakesNothing: "csi-volume-wakes-nothing", Change,
        from (1, 0, 0) until [(2, 0, 5)], issue 28275, ReleaseNotes,
        "Registering a CSI volume does not wake the evaluations that are blocked for want of it.",
        "Run nomad job eval on the job.";
    ErrorMessageIsSentence: "error-message-is-sentence", Change,
        from (1, 0, 0) until [(2, 0, 5)], issue 28246, ReleaseNotes,
        "A variable's error_message must be a full sentence.", "";
    NoMemoryMax: "memory-max", Missing,
        from (1, 0, 0) until [(1, 1, 0)], issue 10247, ReleaseNotes,
        "There is no memory_max.", "";
    NoReservedCores: "reserved-cores", Missing,
        from (1, 0, 0) until [(1, 1, 0)], issue 10203, ReleaseNotes,
        "There is no cores in resources.", "";
    NoSysbatch: "sysbatch", Missing,
        from (1, 0, 0) until [(1, 2, 0)], issue 9160, ReleaseNotes,
        "There is no sysbatch job type.", "";
    NoNomadServices: "nomad-services", Missing,
        from (1, 0, 0) until [(1, 3, 0)], issue 12368, ReleaseNotes,
        "Services have no nomad provider.", "";
    NoVariables: "variables", Missing,
        from (1, 0, 0) until [(1, 4, 0)], issue 13000, ReleaseNotes,
        "There are no variables, and templates have no nomadVar.", "";
    ImpureSprig: "impure-sprig", Change,
        from (1, 0, 0) until [(1, 10, 2)], issue 25998, ReleaseNotes,
        "Templates have Sprig's functions that read the clock, the environment or the network.", "";
    ExecuteTemplateAllowed: "execute-template-allowed", Change,
        from (1, 0, 0) until [(1, 9, 4)], issue 24541, ReleaseNotes,
        "The default function_denylist does not have executeTemplate.", "";
    NoNomadServiceChecks: "nomad-service-checks", Missing,
        from (1, 0, 0) until [(1, 4, 0)], issue 13715, ReleaseNotes,
        "Nomad services have no checks.", "";
    NoDisconnectedClients: "disconnected-clients", Missing,
        from (1, 0, 0) until [(1, 3, 0)], issue 12476, ReleaseNotes,
        "There is no max_client_disconnect, and no unknown status.", "";
    NoDisconnectBlock: "disconnect-block", Missing,
        from (1, 0, 0) until [(1, 8, 0)], issue 20029, ReleaseNotes,
        "There is no disconnect block.", "";
    NoCniAttributes: "cni-attributes", Missing,
        from (1, 0, 0) until [(1, 5, 0), (1, 4, 5), (1, 3, 10)], issue 15452, ReleaseNotes,
        "Nodes have no plugins.cni.version attributes.", "";
    NoDeviceIds: "device-ids", Missing,
        from (1, 0, 0) until [(1, 5, 0), (1, 4, 5)], issue 15455, ReleaseNotes,
        "${device.ids} is unset.", "";
    NoHostVolumePerAlloc: "host-volume-per-alloc", Missing,
        from (1, 0, 0) until [(1, 5, 0)], issue 15780, ReleaseNotes,
        "Host volumes have no per_alloc.", "";
    NoNodePools: "node-pools", Missing,
        from (1, 0, 0) until [(1, 6, 0)], issue 11041, ReleaseNotes,
        "There are no node pools.", "";
    NoIgnoreCollision: "ignore-collision", Missing,
        from (1, 0, 0) until [(1, 9, 0)], issue 23956, ReleaseNotes,
        "Static ports have no ignore_collision.", "";
    NoDynamicHostVolumes: "dynamic-host-volumes", Missing,
        from (1, 0, 0) until [(1, 10, 0)], issue 24479, ReleaseNotes,
        "There are no dynamic host volumes, and no sticky.", "";
    NoMaxRunDuration: "max-run-duration", Missing,
        from (1, 0, 0) until [(2, 0, 3)], issue 27803, ReleaseNotes,
        "Batch and sysbatch groups have no time limit.", "";
    NoIdentity: "identity", Missing,
        from (1, 0, 0) until [(1, 5, 0)], issue 0, ReleaseNotes,
        "Tasks have no identity block.", "";
    NoCrons: "crons", Missing,
        from (1, 0, 0) until [(1, 6, 2)], issue 0, ReleaseNotes,
        "A periodic block has no crons.", "";
    NoRenderTemplates: "render-templates", Missing,
        from (1, 0, 0) until [(1, 6, 2)], issue 0, ReleaseNotes,
        "A restart block has no render_templates.", "";
    NoActions: "actions", Missing,
        from (1, 0, 0) until [(1, 7, 0)], issue 0, Recorded,
        "Tasks have no action block.", "";
    NoPreventReschedule: "prevent-reschedule-on-lost", Missing,
        from (1, 0, 0) until [(1, 7, 2)], issue 0, ReleaseNotes,
        "Groups have no prevent_reschedule_on_lost.", "";
    NoCniArgs: "cni-args", Missing,
        from (1, 0, 0) until [(1, 8, 2)], issue 0, ReleaseNotes,
        "Networks have no cni block.", "";
    NoSecretsSize: "secrets-size", Missing,
        from (1, 0, 0) until [(1, 8, 3)], issue 0, Recorded,
        "There is no secrets in resources.", "";
    NoTemplateOnce: "template-once", Missing,
        from (1, 0, 0) until [(1, 10, 2)], issue 0, Recorded,
        "Templates have no once.", "";
    NoSecretBlock: "secret-block", Missing,
        from (1, 0, 0) until [(1, 11, 0)], issue 0, ReleaseNotes,
        "Tasks have no secret block.", "";
    NoPlanApplyPipeline: "plan-apply-pipeline", Missing,
        from (1, 0, 0) until [(2, 0, 5)], issue 28249, ReleaseNotes,
        "Servers have no plan_apply_pipeline.", "";
    NoRunOnFirstRender: "run-on-first-render", Missing,
        from (1, 0, 0) until [(2, 0, 5)], issue 27819, ReleaseNotes,
        "A change_script has no run_on_first_render.", "";
    NoJobTokens: "job-tokens", Missing,
        from (1, 10, 0) until [], issue 0, Recorded,
        "Jobs have no vault_token or consul_token.", "Use workload identities.";
    NoDynamicPortRange: "dynamic-port-range", Missing,
        from (1, 0, 0) until [(1, 2, 0)], issue 0, ReleaseNotes,
        "Clients have no min_dynamic_port or max_dynamic_port.", "";
    NoDiskOverrides: "disk-overrides", Missing,
        from (1, 0, 0) until [(1, 5, 0)], issue 0, ReleaseNotes,
        "Clients have no disk_total_mb or disk_free_mb.", "";
    NoPriorityLimits: "priority-limits", Missing,
        from (1, 0, 0) until [(1, 5, 0)], issue 0, ReleaseNotes,
        "Servers have no job_default_priority or job_max_priority.", "";
    NoTrackedVersions: "tracked-versions", Missing,
        from (1, 0, 0) until [(1, 6, 2)], issue 0, ReleaseNotes,
        "Servers have no job_tracked_versions.", "";
    NoPreferredAddressFamily: "preferred-address-family", Missing,
        from (1, 0, 0) until [(1, 8, 2)], issue 0, ReleaseNotes,
        "Clients have no preferred_address_family.", "";
    NoUniqueAdvertiseAddress: "unique-advertise-address", Missing,
        from (1, 0, 0) until [(1, 9, 7)], issue 0, ReleaseNotes,
        "The attribute unique.advertise.address is named nomad.advertise.address.", "";
    NoNodeMaxAllocs: "node-max-allocs", Missing,
        from (1, 0, 0) until [(1, 10, 2)], issue 0, ReleaseNotes,
        "Clients have no node_max_allocs.", "";
    NoJobMaxCount: "job-max-count", Missing,
        from (1, 0, 0) until [(1, 11, 0)], issue 0, ReleaseNotes,
        "Servers have no job_max_count.", "";
    NoFingerprintRetries: "fingerprint-retries", Missing,
        from (1, 0, 0) until [(1, 11, 2)], issue 27161, ReleaseNotes,
        "Clients have no fingerprint block.", "";
    NoRaftLogstore: "raft-logstore", Missing,
        from (1, 0, 0) until [(2, 0, 0)], issue 0, ReleaseNotes,
        "Servers have no raft_logstore or non_production.", "";
    NoFeasibilityLimit: "feasibility-limit", Missing,
        from (1, 0, 0) until [(2, 0, 1)], issue 0, ReleaseNotes,
        "The scheduler config has no node_limit_for_feasibility_checks.", "";
    NoDefaultIneligible: "default-ineligible", Missing,
        from (1, 0, 0) until [(2, 0, 3)], issue 0, ReleaseNotes,
        "Clients have no default_ineligible.", "";
    NoShortAllocId: "short-alloc-id", Missing,
        from (1, 0, 0) until [(1, 3, 0)], issue 0, ReleaseNotes,
        "Tasks have no NOMAD_SHORT_ALLOC_ID.", "";
    NetRawAllowed: "net-raw-allowed", Change,
        from (1, 0, 0) until [(1, 0, 5)], issue 0, ReleaseNotes,
        "The default allow_caps includes net_raw.", "";
}
