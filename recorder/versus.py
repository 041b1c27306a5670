#!/usr/bin/env python3
"""Times the same plan requests on a real Nomad server and on `sandtable serve`, side by side.

A plan runs the whole scheduler and writes nothing, so neither side pays for storage. Needs what
record.py needs. Without --bin it times Nomad alone.
"""

import argparse
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import msgpack  # type: ignore[import-untyped]
from case import Case
from lab import Json, Lab, get
from record import ISOLATE, nomad_for

RACKS, CPU, MEMORY = 50, 14000, 32000
NOMAD_PORT, SANDTABLE_PORT = 4646, 4747


def workloads(nodes: int) -> dict[str, tuple[Json, int]]:
    """Each workload's group settings, and how many of its allocations cannot be placed."""
    count = min(1200, nodes)
    return {
        "binpack": ({"Count": count}, 0),
        "spread": ({"Count": 300, "Spreads": [{"Attribute": "${meta.rack}", "Weight": 100}]}, 0),
        "dynamic-ports": ({"Count": count, "Networks": [{"DynamicPorts": [{"Label": "a"}, {"Label": "b"}]}]}, 0),
        "static-port-full": (
            {
                "Count": nodes // 10 + 7,
                "Constraints": [{"LTarget": "${meta.rack}", "Operand": "regexp", "RTarget": "^r[0-4]$"}],
                "Networks": [{"ReservedPorts": [{"Label": "a", "Value": 7000}]}],
            },
            7,
        ),
    }


def plan_seconds(port: int, group: Json, unplaced: int) -> float:
    name = f"bench-{uuid.uuid4().hex[:8]}"
    task = {
        "Name": "t",
        "Driver": "mock_driver",
        "Config": {"run_for": "1h"},
        "Resources": {"CPU": 500, "MemoryMB": 256},
    }
    job = {"ID": name, "Name": name, "Type": "service", "TaskGroups": [{"Name": "g", "Tasks": [task], **group}]}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
    connection.connect()
    began = time.perf_counter()
    connection.request("PUT", f"/v1/job/{name}/plan", json.dumps({"Job": job}))
    body = connection.getresponse().read()
    seconds = time.perf_counter() - began
    answer = json.loads(body)
    failure = (answer.get("FailedTGAllocs") or {}).get("g")
    got = answer["Annotations"]["DesiredTGUpdates"]["g"]["Place"], failure["CoalescedFailures"] + 1 if failure else 0
    if got != (group["Count"], unplaced):
        raise SystemExit(f"port {port} planned (wanted, unplaced) = {got}, not {(group['Count'], unplaced)}: {failure}")
    return seconds


def register_nodes(nodes: int) -> None:
    """Gives the real server its nodes over RPC, since that many agents do not fit on one machine."""
    link = socket.create_connection(("127.0.0.1", 4647))
    link.sendall(b"\x01")
    replies = msgpack.Unpacker(link.makefile("rb", buffering=0), strict_map_key=False, unicode_errors="replace")
    for n in range(nodes):
        address = {"Family": "ipv4", "Alias": "default", "Address": f"172.20.{n // 250}.{n % 250 + 1}"}
        node = {
            "ID": str(uuid.uuid4()),
            "SecretID": str(uuid.uuid4()),
            "Name": f"n{n}",
            "Datacenter": "dc1",
            "Status": "ready",
            "Attributes": {"kernel.name": "linux", "nomad.version": "1.11.3", "driver.mock_driver": "1"},
            "Meta": {"rack": f"r{n % RACKS}"},
            "Drivers": {"mock_driver": {"Detected": True, "Healthy": True}},
            "NodeResources": {
                "Cpu": {"CpuShares": CPU, "TotalCpuCores": 4},
                "Memory": {"MemoryMB": MEMORY},
                "Disk": {"DiskMB": 102400},
                "NodeNetworks": [{"Mode": "host", "Device": "eth0", "Addresses": [address]}],
                "Networks": [
                    {
                        "Mode": "host",
                        "Device": "eth0",
                        "IP": address["Address"],
                        "CIDR": f"{address['Address']}/32",
                        "MBits": 1000,
                    }
                ],
                "MinDynamicPort": 20000,
                "MaxDynamicPort": 32000,
            },
            "ReservedResources": {},
        }
        link.sendall(
            msgpack.packb({"ServiceMethod": "Node.Register", "Seq": n})
            + msgpack.packb({"Node": node, "Region": "global"})
        )
        header, _ = next(replies), next(replies)
        if header.get("Error"):
            raise SystemExit(header["Error"])


def serve_sandtable(binary: str, folder: Path, nodes: int) -> None:
    machine = 'machine "r{0}" {{\n count = {1}\n cpu = {2}\n memory = {3}\n meta = {{ rack = "r{0}" }}\n}}\n'
    folder.mkdir()
    (folder / "cluster.hcl").write_text("".join(machine.format(r, nodes // RACKS, CPU, MEMORY) for r in range(RACKS)))
    server = subprocess.Popen(
        [binary, "serve", str(folder), "--bind", f"127.0.0.1:{SANDTABLE_PORT}"], stdout=subprocess.DEVNULL
    )
    while server.poll() is None:
        try:
            socket.create_connection(("127.0.0.1", SANDTABLE_PORT)).close()
            return
        except OSError:
            time.sleep(0.05)
    raise SystemExit("sandtable serve exited")


def compare(nomad: Path, binary: str | None, nodes: int, repeats: int, folder: Path) -> None:
    (folder / "server.hcl").write_text('log_level = "error"\nserver { heartbeat_grace = "1h" }\n')
    lab = Lab(nomad, folder, 'server { config = "server.hcl" }\n')
    lab.boot()
    lab.await_("server", lambda: get("operator/keyring/keys"))
    register_nodes(nodes)
    ports = [NOMAD_PORT]
    if binary:
        serve_sandtable(binary, folder / "scenario", nodes)
        ports.append(SANDTABLE_PORT)
    ratios = []
    for name, (group, unplaced) in workloads(nodes).items():
        rounds = [[plan_seconds(port, group, unplaced) for port in ports] for _ in range(repeats)]
        theirs, *ours = (statistics.median(times) for times in zip(*rounds, strict=True))
        line = f"{name:17} {nodes} nodes {group['Count']:5} allocs  nomad {theirs * 1e3:8.1f} ms"
        if ours:
            ratios.append(theirs / ours[0])
            line += f"  sandtable {ours[0] * 1e3:7.2f} ms  {ratios[-1]:.1f}x"
        print(line, flush=True)
    if ratios:
        print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=os.path.abspath, help="a release build of sandtable")
    parser.add_argument("--nodes", type=int, default=10000, help=f"a multiple of {RACKS}")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    nomad = nomad_for(Case(Path(), set(), {"cluster.hcl": ""}))
    if os.getpid() != 1:
        return subprocess.run([*ISOLATE, sys.executable, *sys.argv], check=False).returncode
    with tempfile.TemporaryDirectory(prefix="lab", ignore_cleanup_errors=True) as folder:
        compare(nomad, args.bin, args.nodes, args.repeats, Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
