//! The one server that the API says there is.

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::call::{Answer, Call, reply};

const NAME: &str = "sandtable";
const ID: &str = "00000000-0000-4000-8000-000000000000";
const DATACENTER: &str = "dc1";

fn rpc_address(call: &Call) -> String {
    SocketAddr::new(call.world.address.ip(), 4647).to_string()
}

fn region<'a>(call: &'a Call) -> &'a str {
    &call.cluster().server_config().region
}

fn member(call: &Call) -> Value {
    json!({
        "Name": format!("{NAME}.{}", region(call)),
        "Addr": call.world.address.ip(),
        "Port": 4648,
        "Status": "alive",
        "ProtocolCur": 2, "ProtocolMin": 1, "ProtocolMax": 5, "DelegateCur": 4, "DelegateMin": 2, "DelegateMax": 5,
        "Tags": {
            "id": ID, "role": "nomad", "region": region(call), "dc": DATACENTER, "build": call.state().release,
            "port": "4647", "rpc_addr": call.world.address.ip(), "raft_vsn": "3", "vsn": "1", "expect": "1",
        },
    })
}

pub(super) fn describe(call: &mut Call) -> Answer {
    reply(&json!({
        "config": {
            "NodeName": NAME,
            "Region": region(call),
            "Datacenter": DATACENTER,
            "ACL": { "Enabled": call.world.acl.is_enabled },
            "Server": { "Enabled": true },
            "Client": { "Enabled": false },
            // The hints are links into Nomad's own page.
            "UI": { "Enabled": false, "ShowCLIHints": false },
            "Version": { "Version": call.state().release, "VersionMetadata": "", "VersionPrerelease": "" },
        },
        "member": member(call),
        "stats": {
            "nomad": { "server": "true", "leader": "true", "leader_addr": rpc_address(call), "known_regions": "1" },
            "raft": { "state": "Leader", "applied_index": call.state().index().to_string() },
            "sandtable": { "version": env!("CARGO_PKG_VERSION") },
        },
    }))
}

pub(super) fn members(call: &mut Call) -> Answer {
    reply(
        &json!({ "Members": [member(call)], "ServerName": NAME, "ServerDC": DATACENTER, "ServerRegion": region(call) }),
    )
}

pub(super) fn raft(call: &mut Call) -> Answer {
    let (node, address) = (&member(call)["Name"], rpc_address(call));
    let server =
        json!({ "ID": ID, "Node": node, "Address": address, "Leader": true, "Voter": true, "RaftProtocol": "3" });
    reply(&json!({ "Index": 0, "Servers": [server] }))
}

pub(super) fn health(_: &mut Call) -> Answer {
    reply(&json!({ "server": { "ok": true, "message": "ok" } }))
}

pub(super) fn leader(call: &mut Call) -> Answer {
    reply(&rpc_address(call))
}

pub(super) fn peers(call: &mut Call) -> Answer {
    reply(&[rpc_address(call)])
}

pub(super) fn regions(call: &mut Call) -> Answer {
    reply(&[region(call)])
}
