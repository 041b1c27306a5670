//! `nomad job`.

mod change;
mod diff;
mod restart;
mod status;
mod submit;

pub(crate) use self::status::listing;
use crate::Command;

pub(crate) const COMMANDS: &[Command] = &[
    Command::new(
        "job run",
        "<path>",
        "detach var= var-file= json hcl2-strict output check-index= eval-priority= preserve-counts preserve-resources \
         policy-override consul-namespace= vault-namespace=",
        submit::run,
        "Register a job, or a new version of one",
    ),
    Command::new(
        "job plan",
        "<path>",
        "var= var-file= json hcl2-strict diff policy-override vault-namespace=",
        submit::plan,
        "Show what running a job would do",
    ),
    Command::new(
        "job validate",
        "<path>",
        "var= var-file= json hcl2-strict vault-namespace=",
        submit::validate,
        "Check a job",
    ),
    Command::new(
        "job status",
        "[<job>]",
        "json short evals all-allocs",
        status::status,
        "Show a job, or list them all",
    ),
    Command::new("job inspect", "<job>", "json version=", status::inspect, "Print a job as stored"),
    Command::new("job history", "<job>", "json p full version=", status::history, "List a job's versions"),
    Command::new("job allocs", "<job>", "json all", status::allocs, "List a job's allocations"),
    Command::new("job deployments", "<job>", "json latest all", status::deployments, "List a job's deployments"),
    Command::new("job scaling-events", "<job>", "", status::scaling_events, "List the times a job was scaled"),
    Command::new(
        "job stop",
        "<job>...",
        "detach purge yes global no-shutdown-delay eval-priority=",
        change::stop,
        "Stop jobs",
    ),
    Command::new("job start", "<job>", "detach", change::start, "Start a stopped job"),
    Command::new("job scale", "<job> [<group>] <count>", "detach check-index=", change::scale, "Set a group's count"),
    Command::new("job revert", "<job> <version|tag>", "detach", change::revert, "Register an older version anew"),
    Command::new(
        "job promote",
        "<job>",
        "detach group=",
        change::promote,
        "Promote the canaries of a job's deployment",
    ),
    Command::new("job eval", "<job>", "detach force-reschedule", change::evaluate, "Have a job evaluated"),
    Command::new(
        "job dispatch",
        "<job> [<payload>]",
        "detach meta= idempotency-token= id-prefix-template= priority=",
        change::dispatch,
        "Run an instance of a parameterized job",
    ),
    Command::new("job periodic force", "<job>", "detach", change::force_periodic, "Launch a periodic job now"),
    Command::new(
        "job tag apply",
        "<job>",
        "name= description= version=",
        change::tag,
        "Tag a version, so that it is kept",
    ),
    Command::new("job tag unset", "<job>", "name=", change::untag, "Take a tag off"),
    Command::new(
        "job restart",
        "<job>",
        "all-tasks batch-size= batch-wait= group= task= no-shutdown-delay on-error= reschedule yes",
        restart::restart,
        "Restart or reschedule a job's allocations in batches",
    ),
];
