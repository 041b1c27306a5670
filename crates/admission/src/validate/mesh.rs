//! The rules for Connect sidecars and gateways.

use std::collections::BTreeMap;

use sandtable_model::written::{Connect, Gateway, Group, Listener, Proxy, Service, Terminating};

use crate::problems::{List, refuse};
use crate::{group_path, services};

pub(crate) fn proxy(service: &Service) -> Option<&Proxy> {
    service.connect.as_ref()?.sidecar_service.as_ref()?.proxy.as_ref()
}

fn network(group: &Group, user: &str, list: &mut List) {
    let (name, path) = (&group.name, group_path(group).child("network"));
    let [network] = &group.networks[..] else {
        let count = group.networks.len();
        let message = format!(
            "connect {user}: must have exactly one network for Consul Connect: group {name:?} has {count} networks"
        );
        return list.add_at(if count == 0 { list.path.child("connect") } else { path }, &message);
    };
    let (mode, may_be_host) = (&network.mode, user == "gateway");
    if !(mode == "bridge" || mode.starts_with("cni/") || (may_be_host && mode == "host")) {
        let allowed = if may_be_host { "\"bridge\", \"host\", or \"cni/*\"" } else { "\"bridge\" or \"cni/*\"" };
        let message = format!(
            "connect {user}: invalid network mode for Consul Connect: group {name:?} uses network mode {mode:?}; must be {allowed}"
        );
        list.add_at(path.child("mode"), &message);
    }
}

pub(super) fn group(group: &Group, list: &mut List) {
    let connected = || {
        group
            .services
            .iter()
            .enumerate()
            .filter_map(|(index, service)| Some((index, service, service.connect.as_ref()?)))
    };
    let connect_blocks = connected().count();
    for (index, service, connect) in connected() {
        list.each(group_path(group).nth("service", index), format_args!(""), |list| {
            if connect.sidecar_service.is_some() {
                sidecar(group, service, connect_blocks, list);
            } else if connect.native {
                native(group, service, list);
            } else if connect.gateway.is_some() {
                network(group, "gateway", list);
            }
        });
    }
    let mut listeners = BTreeMap::new();
    for (index, service, _) in connected() {
        for upstream in proxy(service).into_iter().flat_map(|proxy| &proxy.upstreams) {
            let socket = Some(upstream.local_bind_socket_path.clone()).filter(|path| !path.is_empty());
            let address =
                socket.unwrap_or_else(|| format!("{}:{}", upstream.local_bind_address, upstream.local_bind_port));
            if let Some(earlier) = listeners.insert(address.clone(), &service.name) {
                let (name, group_name) = (&service.name, &group.name);
                let message = format!(
                    "Consul Connect services {name:?} and {earlier:?} in group {group_name:?} using same address for upstreams ({address})"
                );
                list.add_at(group_path(group).nth("service", index).child("connect"), &message);
            }
        }
    }
}

fn sidecar(group: &Group, service: &Service, connect_blocks: usize, list: &mut List) {
    network(group, "sidecar", list);
    let (name, group_name) = (&service.name, &group.name);
    if let Some(transparent) = proxy(service).and_then(|proxy| proxy.transparent_proxy.as_ref()) {
        refuse!(
            list,
            connect_blocks > 1,
            "connect",
            "Consul Connect transparent proxy requires there is only one connect block"
        );
        for cidr in transparent.exclude_outbound_cidrs.iter().flatten() {
            let is_prefix = cidr.split_once('/').is_some_and(|(address, bits)| {
                address.parse::<std::net::IpAddr>().is_ok() && bits.parse::<u8>().is_ok()
            });
            refuse!(
                list,
                !is_prefix,
                "connect",
                "could not parse transparent proxy excluded outbound CIDR as network prefix: {cidr:?}"
            );
        }
        for uid in transparent.exclude_uids.iter().flatten().chain([&transparent.uid]).filter(|uid| !uid.is_empty()) {
            refuse!(
                list,
                uid.parse::<u16>().is_err(),
                "connect",
                "transparent proxy block has invalid UID field: invalid user ID {uid:?}"
            );
        }
        let has_dns = group.networks.iter().any(|network| network.dns.is_some());
        refuse!(
            list,
            has_dns && !transparent.no_dns,
            "connect",
            "Consul Connect transparent proxy cannot be used with network.dns unless no_dns=true"
        );
        let ports =
            || group.networks.iter().flat_map(|network| network.dynamic_ports.iter().chain(&network.reserved_ports));
        for label in transparent.exclude_inbound_ports.iter().flatten() {
            let is_known = label.parse::<u16>().is_ok() || ports().any(|port| port.label == *label);
            refuse!(
                list,
                !is_known,
                "connect",
                "Consul Connect transparent proxy port {label:?} must be numeric or one of network.port labels"
            );
        }
    }
    let has_capital = |name: &str| name.contains(char::is_uppercase);
    refuse!(
        list,
        has_capital(name),
        "name",
        "Consul Connect service name {name:?} in group {group_name:?} must not contain uppercase characters"
    );
    refuse!(
        list,
        has_capital(group_name),
        "",
        "Consul Connect group {group_name:?} with service {name:?} must not contain uppercase characters"
    );
}

fn native(group: &Group, service: &Service, list: &mut List) {
    let (task, whole) = (&service.task, format!("Consul Connect Native service {}->{}", group.name, service.name));
    refuse!(list, task.is_empty() && group.tasks.len() != 1, "", "task for {whole} is ambiguous and must be set");
    refuse!(
        list,
        !task.is_empty() && group.tasks.iter().all(|each| each.name != *task),
        "task",
        "task {task} named by {whole} does not exist"
    );
}

pub(super) fn exposed_checks(group: &Group, list: &mut List) {
    for (path, task, service) in services(group) {
        for (index, check) in service.checks.iter().enumerate().filter(|(_, check)| check.expose) {
            let (group_name, route) = (&group.name, format!("->{}->{}", service.name, check.name));
            let has_sidecar = service.connect.as_ref().is_some_and(|connect| connect.sidecar_service.is_some());
            list.each(path.nth("check", index), format_args!(""), |list| match task {
                Some(task) => list.add(
                    "expose",
                    format_args!(
                        "exposed service check {group_name}[{}]{route} is not a task-group service",
                        task.name
                    ),
                ),
                None if has_sidecar => network(group, "expose check", list),
                None => list.add(
                    "expose",
                    format_args!("exposed service check {group_name}{route} requires use of sidecar_proxy"),
                ),
            });
        }
    }
}

/// A service's own `connect` block.
pub(super) fn connect(connect: &Connect, list: &mut List) {
    let roles = [connect.native, connect.sidecar_service.is_some(), connect.gateway.is_some()];
    refuse!(
        list,
        count(roles) != 1,
        "",
        "Consul Connect must be exclusively native, make use of a sidecar, or represent a Gateway"
    );
    if let Some(each) = &connect.gateway {
        list.within("gateway", |list| gateway(each, list));
    }
}

fn count(flags: [bool; 3]) -> usize {
    flags.into_iter().filter(|flag| *flag).count()
}

fn gateway(gateway: &Gateway, list: &mut List) {
    if let Some(proxy) = &gateway.proxy {
        let kind = proxy.envoy_dns_discovery_type.as_str();
        refuse!(
            list,
            !matches!(kind, "" | "STRICT_DNS" | "LOGICAL_DNS"),
            "proxy",
            "Consul Gateway Proxy Envoy DNS Discovery type must be STRICT_DNS or LOGICAL_DNS"
        );
        for address in proxy.envoy_gateway_bind_addresses.values() {
            refuse!(list, address.address.is_empty(), "proxy", "Consul Gateway Bind Address must be set");
            refuse!(
                list,
                address.port <= 0 && address.port != -1,
                "proxy",
                "Consul Gateway Bind Address must set valid Port"
            );
        }
    }
    if let Some(ingress) = &gateway.ingress {
        refuse!(list, ingress.listeners.is_empty(), "ingress", "Consul Ingress Gateway requires at least one listener");
        for (index, each) in ingress.listeners.iter().enumerate() {
            list.each(list.path.child("ingress").nth("listener", index), format_args!(""), |list| listener(each, list));
        }
    }
    if let Some(each) = &gateway.terminating {
        list.within("terminating", |list| terminating(each, list));
    }
    let kinds = [gateway.ingress.is_some(), gateway.terminating.is_some(), gateway.mesh.is_some()];
    refuse!(list, count(kinds) != 1, "", "One Consul Gateway Configuration must be set");
}

fn listener(listener: &Listener, list: &mut List) {
    refuse!(list, listener.port <= 0, "port", "Consul Ingress Listener requires valid Port");
    let protocol = listener.protocol.as_str();
    let is_known = matches!(protocol, "tcp" | "http" | "http2" | "grpc");
    refuse!(
        list,
        !is_known,
        "protocol",
        "Consul Ingress Listener requires protocol of tcp, http, http2, grpc, got {protocol:?}"
    );
    refuse!(list, listener.services.is_empty(), "", "Consul Ingress Listener requires one or more services");
    for service in &listener.services {
        let is_tcp = listener.protocol == "tcp";
        let has_hosts = service.hosts.as_ref().is_some_and(|hosts| !hosts.is_empty());
        refuse!(list, service.name.is_empty(), "service", "Consul Ingress Service requires a name");
        refuse!(
            list,
            is_tcp && service.name == "*",
            "service",
            "Consul Ingress Service doesn't support wildcard name for \"tcp\" protocol"
        );
        refuse!(
            list,
            is_tcp && has_hosts,
            "service",
            "Consul Ingress Service doesn't support associating hosts to a service for the \"tcp\" protocol"
        );
        refuse!(
            list,
            service.name == "*" && has_hosts,
            "service",
            "Consul Ingress Service with a wildcard \"*\" service name can not also specify hosts"
        );
    }
}

fn terminating(terminating: &Terminating, list: &mut List) {
    refuse!(list, terminating.services.is_empty(), "", "Consul Terminating Gateway requires at least one service");
    for service in &terminating.services {
        let [ca, cert, key, sni] =
            [&service.ca_file, &service.cert_file, &service.key_file, &service.sni].map(|text| !text.is_empty());
        refuse!(list, service.name.is_empty(), "service", "Consul Linked Service requires Name");
        refuse!(list, (cert || key) && !ca, "service", "Consul Linked Service TLS requires CAFile");
        refuse!(list, cert != key, "service", "Consul Linked Service TLS Cert and Key must both be set");
        refuse!(list, sni && !ca, "service", "Consul Linked Service TLS SNI requires CAFile");
    }
}
