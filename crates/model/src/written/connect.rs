//! Consul's service mesh: sidecars and gateways.

use std::collections::BTreeMap;

use super::Form::Label;
use super::schema::{self, Field, Mismatch, Record, Shape, Written, records};
use super::{Identity, Logs, Resources, TextMap, Texts, VolumeMount};
use crate::Dur;
use crate::job::Opaque;

records! {
    Connect {
        /// The task speaks Connect itself and needs no proxy.
        native: bool = "Native",
        /// Adds an Envoy task of 250 MHz and 128 MB, and a port. Needs a bridge or CNI network.
        sidecar_service: Option<SidecarService> = "SidecarService",
        /// Changes the added task. Any such block resets it to 100 MHz and 300 MB, unless it says otherwise.
        sidecar_task: Option<SidecarTask> = "SidecarTask",
        /// Adds an Envoy task that is a gateway of the mesh.
        gateway: Option<Gateway> = "Gateway",
    }

    SidecarService {
        /// The label of the proxy's port.
        port: String = "Port",
        /// Tags for the proxy's own service.
        tags: Texts = "Tags",
        /// Register no TCP check for the proxy.
        disable_default_tcp_check: bool = "DisableDefaultTCPCheck",
        /// Labels for the proxy's own service.
        meta: TextMap = "Meta",
        /// What the proxy does.
        proxy: Option<Proxy> = "Proxy",
    }

    Proxy {
        /// The address on which the service listens.
        local_service_address: String = "LocalServiceAddress",
        /// The port on which the service listens.
        local_service_port: i64 = "LocalServicePort",
        /// A service to reach through a local port.
        upstreams: Vec<Upstream> = "Upstreams",
        /// Paths that can be reached from outside the mesh.
        expose: Option<Expose> = "Expose",
        /// Sends all traffic through the proxy. Needs the consul-cni plugin.
        transparent_proxy: Option<TransparentProxy> = "TransparentProxy",
        /// Settings passed to Envoy.
        config: Opaque = "Config",
    }

    Upstream {
        /// The service to reach.
        destination_name: String = "DestinationName",
        /// Its Consul namespace.
        destination_namespace: String = "DestinationNamespace",
        /// The peered cluster that it is in.
        destination_peer: String = "DestinationPeer",
        /// Its admin partition.
        destination_partition: String = "DestinationPartition",
        /// service or prepared_query.
        destination_type: String = "DestinationType",
        /// Its Consul datacenter.
        datacenter: String = "Datacenter",
        /// The local address that leads to it.
        local_bind_address: String = "LocalBindAddress",
        /// The local port that leads to it.
        local_bind_port: i64 = "LocalBindPort",
        /// A local socket that leads to it.
        local_bind_socket_path: String = "LocalBindSocketPath",
        /// That socket's mode.
        local_bind_socket_mode: String = "LocalBindSocketMode",
        /// How traffic crosses datacenters.
        mesh_gateway: Option<MeshGatewayMode> = "MeshGateway",
        /// Settings passed to Envoy.
        config: Opaque = "Config",
    }

    MeshGatewayMode {
        /// local, remote or none.
        mode: String = "Mode",
    }

    Expose {
        /// One path.
        paths: Vec<ExposePath> = "Paths".named("path"),
    }

    ExposePath {
        /// The HTTP path.
        path: String = "Path",
        /// http or http2.
        protocol: String = "Protocol",
        /// The port on which the service serves it.
        local_path_port: i64 = "LocalPathPort",
        /// The label of the port on which the proxy offers it.
        listener_port: String = "ListenerPort",
    }

    TransparentProxy {
        /// The proxy's user id.
        uid: String = "UID",
        /// The port to which outgoing traffic is sent.
        outbound_port: u16 = "OutboundPort",
        /// Ports, by label or number, whose incoming traffic passes the proxy by.
        exclude_inbound_ports: Texts = "ExcludeInboundPorts",
        /// Ports to which traffic passes the proxy by.
        exclude_outbound_ports: Option<Vec<u16>> = "ExcludeOutboundPorts",
        /// Networks to which traffic passes the proxy by.
        exclude_outbound_cidrs: Texts = "ExcludeOutboundCIDRs",
        /// Users whose traffic passes the proxy by.
        exclude_uids: Texts = "ExcludeUIDs",
        /// Do not make Consul the name server.
        no_dns: bool = "NoDNS",
    }

    SidecarTask {
        /// The task's name.
        name: String = "Name",
        /// Its driver. A different one starts from an empty config.
        driver: String = "Driver",
        /// The user to run as.
        user: String = "User",
        /// The signal that asks it to stop.
        kill_signal: String = "KillSignal",
        /// How long it has to stop before it is killed.
        kill_timeout: Option<Dur> = "KillTimeout".or("5s"),
        /// The wait before it is signalled.
        shutdown_delay: Option<Dur> = "ShutdownDelay".or("0s"),
        /// Driver settings, laid over Nomad's by key.
        config: Opaque = "Config",
        /// Environment variables.
        env: TextMap = "Env",
        /// Labels.
        meta: TextMap = "Meta",
        /// The CPU and memory to reserve.
        resources: Option<Resources> = "Resources",
        /// How much of its output is kept.
        logs: Option<Logs> = "LogConfig",
        /// Mounts one of the group's volumes.
        volume_mounts: Vec<VolumeMount> = "VolumeMounts".named("volume_mount"),
        /// A signed token that says which task this is.
        identities: Vec<Identity> = "Identities".named("identity"),
    }

    Gateway {
        /// How Envoy listens.
        proxy: Option<GatewayProxy> = "Proxy",
        /// Lets outside traffic into the mesh.
        ingress: Option<Ingress> = "Ingress",
        /// Lets the mesh reach outside services.
        terminating: Option<Terminating> = "Terminating",
        /// Carries mesh traffic between datacenters.
        mesh: Option<Mesh> = "Mesh",
    }

    GatewayProxy {
        /// How long a connection to a service may take.
        connect_timeout: Option<Dur> = "ConnectTimeout".or("5s"),
        /// Listen on the service's tagged addresses too.
        envoy_gateway_bind_tagged_addresses: bool = "EnvoyGatewayBindTaggedAddresses",
        /// A further address to listen on.
        envoy_gateway_bind_addresses: BTreeMap<String, BindAddress> = "EnvoyGatewayBindAddresses",
        /// Do not listen on the service's own address.
        envoy_gateway_no_default_bind: bool = "EnvoyGatewayNoDefaultBind",
        /// STRICT_DNS or LOGICAL_DNS.
        envoy_dns_discovery_type: String = "EnvoyDNSDiscoveryType",
        /// Settings passed to Envoy.
        config: Opaque = "Config",
    }

    BindAddress {
        name: String = "Name".form(Label),
        /// The address.
        address: String = "Address",
        /// The port.
        port: i64 = "Port",
    }

    Ingress {
        /// TLS for every listener.
        tls: Option<Tls> = "TLS",
        /// A port, and the services behind it.
        listeners: Vec<Listener> = "Listeners".named("listener"),
    }

    Listener {
        /// The port to listen on.
        port: i64 = "Port",
        /// tcp, http, http2 or grpc.
        protocol: String = "Protocol".or("tcp"),
        /// A service behind it.
        services: Vec<IngressService> = "Services".named("service"),
    }

    IngressService {
        /// The service, or * for all.
        name: String = "Name",
        /// The host names that lead to it.
        hosts: Texts = "Hosts",
        /// TLS for this service.
        tls: Option<Tls> = "TLS",
        /// Changes to requests.
        request_headers: Option<HeaderChanges> = "RequestHeaders",
        /// Changes to responses.
        response_headers: Option<HeaderChanges> = "ResponseHeaders",
        /// The most connections to it.
        max_connections: Option<u32> = "MaxConnections",
        /// The most requests waiting for a connection.
        max_pending_requests: Option<u32> = "MaxPendingRequests",
        /// The most requests under way.
        max_concurrent_requests: Option<u32> = "MaxConcurrentRequests",
    }

    HeaderChanges {
        /// Headers to add.
        add: TextMap = "Add",
        /// Headers to add or replace.
        set: TextMap = "Set",
        /// Headers to remove.
        remove: Texts = "Remove",
    }

    Tls {
        /// Serve TLS.
        enabled: bool = "Enabled",
        /// The oldest version, such as TLSv1_2.
        tls_min_version: String = "TLSMinVersion",
        /// The newest version.
        tls_max_version: String = "TLSMaxVersion",
        /// The ciphers to offer.
        cipher_suites: Texts = "CipherSuites",
        /// Takes certificates from a secret discovery service.
        sds: Option<Sds> = "SDS",
    }

    Sds {
        /// The Envoy cluster that serves them.
        cluster_name: String = "ClusterName",
        /// The certificate's name there.
        cert_resource: String = "CertResource",
    }

    Terminating {
        /// An outside service.
        services: Vec<LinkedService> = "Services".named("service"),
    }

    LinkedService {
        /// Its name in Consul.
        name: String = "Name",
        /// The authority to trust.
        ca_file: String = "CAFile",
        /// The certificate to present.
        cert_file: String = "CertFile",
        /// That certificate's key.
        key_file: String = "KeyFile",
        /// The server name to ask for.
        sni: String = "SNI",
    }

    Mesh {}
}
