//! Every route under `/v1/` but the event stream, with what a caller needs for it. The first that fits is taken.

use super::Need::{Filtered, Here, Management, Nothing, Pool, Somewhere};
use super::{
    Need, READ_JOB, Route, acl, agent, allocs, client, control, csi, deployments, enterprise_only, evals, job_reads,
    job_writes, metrics, nodes, not_simulated, scaling, search, services, settings, statuses, submit, tokens,
    variables, volumes,
};
use crate::acl::{Area, Level};
use crate::request::Method;

const GET: Option<Method> = Some(Method::Get);
const PUT: Option<Method> = Some(Method::Put);
const DELETE: Option<Method> = Some(Method::Delete);
const ANY: Option<Method> = None;

const AGENT_READ: Need = Need::Level(Area::Agent, Level::Read);
const NODE_READ: Need = Need::Level(Area::Node, Level::Read);
const NODE_WRITE: Need = Need::Level(Area::Node, Level::Write);
const OPERATOR_READ: Need = Need::Level(Area::Operator, Level::Read);
const OPERATOR_WRITE: Need = Need::Level(Area::Operator, Level::Write);

macro_rules! routes {
    ($($method:ident $path:literal $need:expr => $handler:path;)*) => {
        &[$(Route { method: $method, path: $path, need: $need, handler: $handler }),*]
    };
}

pub(super) static ROUTES: &[Route] = routes! {
    GET "jobs" Here(job_reads::LIST) => job_reads::list;
    PUT "jobs" Somewhere(submit::REGISTER) => submit::register;
    ANY "jobs/statuses" Here(READ_JOB) => statuses::list;
    PUT "jobs/parse" Here(&["parse-job", "submit-job"]) => submit::parse;
    PUT "validate/job" Somewhere(READ_JOB) => submit::validate;
    PUT "job/*/plan" Somewhere(submit::PLAN) => submit::plan;
    GET "job/*/submission" Here(READ_JOB) => submit::submission;
    GET "job/*/summary" Here(READ_JOB) => job_reads::summary;
    GET "job/*/versions" Here(READ_JOB) => job_reads::versions;
    GET "job/*/actions" Here(READ_JOB) => job_reads::actions;
    GET "job/*/allocations" Here(READ_JOB) => allocs::of_job;
    GET "job/*/evaluations" Here(READ_JOB) => evals::of_job;
    GET "job/*/deployments" Here(READ_JOB) => deployments::of_job;
    GET "job/*/deployment" Here(READ_JOB) => deployments::latest;
    GET "job/*/services" Here(READ_JOB) => services::of_job;
    GET "job/*/scale" Here(&["read-job", "read-job-scaling"]) => scaling::status;
    PUT "job/*/scale" Here(&["submit-job", "scale-job"]) => scaling::scale;
    PUT "job/*/revert" Here(&["submit-job", "revert-job"]) => job_writes::revert;
    PUT "job/*/stable" Here(&["submit-job", "stable-job"]) => job_writes::set_stable;
    PUT "job/*/evaluate" Here(&["submit-job", "evaluate-job"]) => job_writes::evaluate;
    PUT "job/*/dispatch" Here(&["dispatch-job"]) => job_writes::dispatch;
    PUT "job/*/dispatch/payload" Here(&["dispatch-job"]) => job_writes::dispatch_payload;
    PUT "job/*/periodic/force" Here(&["submit-job", "dispatch-job", "force-periodic-job"]) => job_writes::force;
    PUT "job/*/tag" Here(&["submit-job", "tag-job-version"]) => job_writes::tag;
    DELETE "job/*/tag" Here(&["submit-job", "tag-job-version"]) => job_writes::untag;
    ANY "job/*/action" Here(&["alloc-exec"]) => not_simulated;
    GET "job/*" Here(READ_JOB) => job_reads::read;
    PUT "job/*" Somewhere(submit::REGISTER) => submit::register;
    DELETE "job/*" Here(&["submit-job", "deregister-job", "purge-job"]) => job_writes::stop;
    GET "scaling/policies" Filtered => scaling::policies;
    GET "scaling/policy/?" Somewhere(scaling::READ) => scaling::policy;

    GET "evaluations" Here(READ_JOB) => evals::list;
    DELETE "evaluations" Management => not_simulated;
    GET "evaluations/count" Here(READ_JOB) => evals::count;
    GET "evaluation/?/allocations" Somewhere(READ_JOB) => allocs::of_eval;
    GET "evaluation/?" Somewhere(READ_JOB) => evals::read;

    GET "allocations" Here(READ_JOB) => allocs::list;
    PUT "allocation/?/stop" Somewhere(allocs::LIFECYCLE) => allocs::stop;
    GET "allocation/?/services" Somewhere(READ_JOB) => services::of_alloc;
    GET "allocation/?/checks" Somewhere(READ_JOB) => client::checks;
    GET "allocation/?" Filtered => allocs::read;

    GET "deployments" Here(READ_JOB) => deployments::list;
    GET "deployment/allocations/?" Somewhere(READ_JOB) => allocs::of_deployment;
    PUT "deployment/promote/?" Somewhere(deployments::PROMOTE) => deployments::promote;
    PUT "deployment/fail/?" Somewhere(deployments::FAIL) => deployments::fail;
    PUT "deployment/pause/?" Somewhere(deployments::PAUSE) => deployments::pause;
    PUT "deployment/allocation-health/?" Somewhere(deployments::SET_HEALTH) => deployments::set_health;
    PUT "deployment/unblock/?" Somewhere(deployments::UNBLOCK) => deployments::unblock;
    GET "deployment/?" Somewhere(READ_JOB) => deployments::read;

    GET "node/pools" Filtered => settings::pools;
    PUT "node/pools" Filtered => settings::put_pool;
    GET "node/pool/?/nodes" Pool("read") => nodes::of_pool;
    GET "node/pool/?/jobs" Pool("read") => job_reads::of_pool;
    GET "node/pool/?" Pool("read") => settings::pool;
    PUT "node/pool/?" Pool("write") => settings::put_pool;
    DELETE "node/pool/?" Pool("delete") => settings::delete_pool;
    GET "nodes" NODE_READ => nodes::list;
    GET "node/?/allocations" NODE_READ => allocs::of_node;
    PUT "node/?/drain" NODE_WRITE => nodes::drain;
    PUT "node/?/eligibility" NODE_WRITE => nodes::set_eligibility;
    PUT "node/?/evaluate" NODE_WRITE => nodes::evaluate;
    PUT "node/?/purge" NODE_WRITE => nodes::purge;
    GET "node/?" NODE_READ => nodes::read;

    GET "client/stats" NODE_READ => client::host_stats;
    GET "client/metadata" NODE_READ => client::meta;
    PUT "client/metadata" NODE_WRITE => client::apply_meta;
    GET "client/allocation/?/stats" Somewhere(READ_JOB) => client::alloc_stats;
    GET "client/allocation/?/checks" Somewhere(READ_JOB) => client::checks;
    PUT "client/allocation/?/restart" Somewhere(allocs::LIFECYCLE) => client::restart;
    PUT "client/allocation/?/signal" Somewhere(allocs::LIFECYCLE) => client::signal;
    ANY "client/allocation/?/exec" Somewhere(&["alloc-exec"]) => not_simulated;
    ANY "client/fs/logs/*" Somewhere(&["read-logs", "read-fs"]) => not_simulated;
    ANY "client/fs/*" Somewhere(&["read-fs"]) => not_simulated;
    ANY "client/*" NODE_READ => not_simulated;

    GET "namespaces" Filtered => settings::namespaces;
    PUT "namespace" Management => settings::put_namespace;
    GET "namespace/?" Somewhere(&[]) => settings::namespace;
    PUT "namespace/?" Management => settings::put_namespace;
    DELETE "namespace/?" Management => settings::delete_namespace;

    GET "volumes" Filtered => volumes::list;
    GET "volumes/claims" Here(volumes::READ) => volumes::claims;
    DELETE "volumes/claim/?" Somewhere(volumes::DELETE) => volumes::delete_claim;
    ANY "volumes/*" Here(csi::READ) => not_simulated;
    PUT "volume/host/create" Somewhere(volumes::CREATE) => volumes::create;
    PUT "volume/host/register" Somewhere(volumes::REGISTER) => volumes::register;
    GET "volume/host/?" Somewhere(volumes::READ) => volumes::read;
    DELETE "volume/host/?" Somewhere(volumes::DELETE) => volumes::delete;
    PUT "volume/csi/?/create" Somewhere(csi::WRITE) => csi::register;
    DELETE "volume/csi/?/delete" Here(csi::WRITE) => csi::delete;
    ANY "volume/csi/?/detach" Here(csi::WRITE) => not_simulated;
    GET "volume/csi/?" Here(csi::READ) => csi::read;
    PUT "volume/csi/?" Somewhere(csi::WRITE) => csi::register;
    DELETE "volume/csi/?" Here(csi::WRITE) => csi::delete;
    GET "plugins" Need::Level(Area::Plugin, Level::List) => csi::plugins;
    GET "plugin/csi/?" Need::Level(Area::Plugin, Level::Read) => csi::plugin;

    GET "services" Filtered => services::list;
    GET "service/?" Here(READ_JOB) => services::read;
    DELETE "service/*" Here(&["submit-job", "delete-service-registration"]) => services::delete;

    GET "vars" Filtered => variables::list;
    GET "var/*" Filtered => variables::read;
    PUT "var/*" Filtered => variables::put;
    DELETE "var/*" Filtered => variables::delete;

    PUT "search" Filtered => search::by_prefix;
    PUT "search/fuzzy" Filtered => search::fuzzy;

    GET "operator/scheduler/configuration" OPERATOR_READ => settings::scheduler;
    PUT "operator/scheduler/configuration" OPERATOR_WRITE => settings::set_scheduler;
    GET "operator/raft/configuration" Management => agent::raft;
    ANY "operator/*" OPERATOR_READ => not_simulated;
    PUT "system/gc" Management => settings::collect_garbage;
    PUT "system/reconcile/summaries" Management => settings::reconcile_summaries;
    GET "agent/self" AGENT_READ => agent::describe;
    GET "agent/members" NODE_READ => agent::members;
    GET "agent/health" Nothing => agent::health;
    ANY "agent/*" AGENT_READ => not_simulated;
    GET "status/leader" Nothing => agent::leader;
    GET "status/peers" Nothing => agent::peers;
    GET "regions" Nothing => agent::regions;
    GET "metrics" Nothing => metrics::read;
    ANY "quota*" Nothing => enterprise_only;
    ANY "sentinel/*" Nothing => enterprise_only;
    ANY "recommendation*" Nothing => enterprise_only;

    PUT "acl/bootstrap" Nothing => tokens::bootstrap;
    GET "acl/tokens" Management => tokens::list;
    PUT "acl/token" Management => tokens::put;
    GET "acl/token/self" Filtered => tokens::own;
    ANY "acl/token/onetime*" Management => not_simulated;
    GET "acl/token/?" Filtered => tokens::read;
    PUT "acl/token/?" Management => tokens::put;
    DELETE "acl/token/?" Management => tokens::delete;
    GET "acl/policies" Filtered => acl::policies;
    GET "acl/policy/self" Filtered => acl::own_policies;
    GET "acl/policy/?" Filtered => acl::policy;
    PUT "acl/policy/?" Management => acl::put_policy;
    DELETE "acl/policy/?" Management => acl::delete_policy;
    GET "acl/roles" Filtered => acl::roles;
    PUT "acl/role" Management => acl::put_role;
    GET "acl/role/name/?" Filtered => acl::role_by_name;
    GET "acl/role/?" Filtered => acl::role;
    PUT "acl/role/?" Management => acl::put_role;
    DELETE "acl/role/?" Management => acl::delete_role;
    ANY "acl/*" Management => not_simulated;

    GET "sandtable/clock" OPERATOR_READ => control::clock;
    PUT "sandtable/clock/pause" OPERATOR_WRITE => control::pause;
    PUT "sandtable/clock/resume" OPERATOR_WRITE => control::resume;
    PUT "sandtable/clock/advance" OPERATOR_WRITE => control::advance;
    PUT "sandtable/clock/settle" OPERATOR_WRITE => control::settle;
    GET "sandtable/machines" NODE_READ => control::machines;
    PUT "sandtable/machine/*/start" NODE_WRITE => control::start;
    PUT "sandtable/machine/*/stop" NODE_WRITE => control::stop;
    PUT "sandtable/machine/*/partition" NODE_WRITE => control::partition;
    PUT "sandtable/machine/*/heal" NODE_WRITE => control::heal;
    GET "sandtable/explain/*" Management => control::explain;
};
