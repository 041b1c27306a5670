//! `nomad node pool`.

use sandtable_model::api;
use sandtable_model::spec::NodePool;

use crate::call::{Call, Done, Exit, OrRefused, json, json_list};
use crate::job;
use crate::text::{self, row};

fn subject<'c>(call: &'c Call) -> Result<&'c NodePool, Exit> {
    call.state()
        .node_pools()
        .get(call.subject())
        .ok_or_else(|| format!("No node pool with prefix {:?} found", call.subject()).into())
}

pub(super) fn apply(call: &mut Call) -> Done {
    let pool = call.read_spec(sandtable_jobspec::parse_node_pool)?;
    let done = format!("Successfully applied node pool {:?}!", pool.name);
    call.cluster.put_node_pool(pool).or_refused("Error applying node pool")?;
    call.finish(done)
}

pub(super) fn delete(call: &mut Call) -> Done {
    call.cluster.delete_node_pool(call.subject()).or_refused("Error deleting node pool")?;
    call.finish(format!("Successfully deleted node pool {:?}!", call.subject()))
}

pub(super) fn list(call: &mut Call) -> Done {
    let pools = call.state().node_pools().values();
    call.finish(if call.wants_json() {
        json_list(pools.map(api::node_pool))
    } else {
        text::listing("Name|Description", pools.map(|pool| row![pool.name, pool.description]))
    })
}

pub(super) fn info(call: &mut Call) -> Done {
    let pool = subject(call)?;
    if call.wants_json() {
        return call.finish(json(api::node_pool(pool)));
    }
    let head = text::pairs([row!["Name", pool.name], row!["Description", pool.description]]);
    let meta = if pool.meta.is_empty() {
        "No metadata".to_owned()
    } else {
        text::pairs(pool.meta.iter().map(|(key, value)| row![key, value]))
    };
    call.finish(format!("{head}\n\nMetadata\n{meta}\n\nScheduler Configuration\nNo scheduler configuration"))
}

pub(super) fn nodes(call: &mut Call) -> Done {
    let name = &subject(call)?.name;
    call.finish(super::listing(
        call,
        call.state().nodes_by_uuid("").filter(|entry| name == "all" || entry.node.pool == *name),
        false,
    ))
}

pub(super) fn jobs(call: &mut Call) -> Done {
    let name = &subject(call)?.name;
    call.finish(job::listing(call, call.state().jobs().filter(|(_, job)| job.node_pool == *name)))
}
