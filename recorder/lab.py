"""A real Nomad cluster on this machine: one server, and one network namespace per client.

The caller must already be in private network, mount and PID namespaces (record.py sees to
that), so nothing is reachable from the cluster and nothing outlives it.
"""

import json
import re
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dockerd import Dockerd
from hcl2.api import loads as parse_hcl

Json = dict[str, Any]
SERVER = "172.20.0.1"
MACHINE_KEYS = {
    "count",
    "config",
    "id",
    "datacenter",
    "node_class",
    "node_pool",
    "meta",
    "cpu",
    "memory",
    "disk",
    "started",
    "interface",
    "drivers",
    # These two tell sandtable what the lab lacks, and change nothing here.
    "programs",
    "users",
}
# What `drivers` may list. A config turns raw_exec on; exec would need cgroups, which are the host's and outlive the lab.
DRIVERS = {"docker", "mock_driver"}
# What a recorded machine lacks and a default sandtable machine has. A case that depends on it says so.
LACKING = {"consul": False, "vault": False, "cni_plugins": {}}
NO_OUTSIDE_CALLS = """
disable_update_check = true
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
"""


def sh(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def get(route: str) -> Any:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:4646/v1/{route}", timeout=20) as response:
        return json.load(response)


class Lab:
    def __init__(self, nomad: Path, folder: Path, cluster_hcl: str) -> None:
        self.nomad, self.folder = nomad, folder
        self.cluster: Json = parse_hcl(cluster_hcl)
        self.agents: dict[str, subprocess.Popen[bytes]] = {}
        self.dockerds: dict[str, Dockerd] = {}
        self.machines: dict[str, Json] = {}
        for block in self.cluster.get("machine", []):
            ((name, machine),) = block.items()
            if unknown := {key for key in set(machine) - MACHINE_KEYS if machine[key] != LACKING.get(key)}:
                raise ValueError(f"the recorder cannot build a machine with {sorted(unknown)}")
            if unknown := set(machine.get("drivers", [])) - DRIVERS:
                raise ValueError(f"the recorder cannot install the drivers {sorted(unknown)}")
            names = [f"{name}-{n + 1}" for n in range(machine["count"])] if "count" in machine else [name]
            for each in names:
                self.machines[each] = {**machine, "number": len(self.machines) + 1}

    def boot(self) -> None:
        sh("mkdir -p /run/netns && mount -t tmpfs none /run/netns && ip link set lo up")
        sh(f"ip link add lan type bridge && ip addr add {SERVER}/16 dev lan && ip link set lan up")
        own = f"""
            advertise {{
              http = "{SERVER}"
              rpc  = "{SERVER}"
              serf = "{SERVER}"
            }}
            server {{
              enabled          = true
              bootstrap_expect = 1
            }}"""
        config = self.cluster.get("server", [{}])[0].get("config")
        self.launch("server", "", 'log_level = "debug"', config, own)
        for name in self.machines:
            self.wire(name)
        self.await_("server", lambda: get("status/leader") and get("jobs") is not None)
        started = [name for name, machine in self.machines.items() if machine.get("started", True)]
        for name in started:
            self.launch_client(name)
        for name in started:
            self.await_ready(name)

    def wire(self, name: str) -> None:
        n = self.machines[name]["number"]
        ip = f"ip -n m{n}"
        sh(
            f"ip netns add m{n} && ip link add p{n} type veth peer name eth0 netns m{n} && ip link set p{n} master lan up"
        )
        sh(f"{ip} link set lo up && {ip} link set eth0 addrgenmode none && {ip} addr add 172.20.0.{10 + n}/16 dev eth0")
        sh(f"{ip} link set eth0 up && {ip} route add default via {SERVER}")
        for block in self.machines[name].get("interface", []):
            ((device, interface),) = block.items()
            sh(
                f"{ip} link add {device} type bridge && {ip} link set {device} addrgenmode none && {ip} link set {device} up"
            )
            for address in interface["addresses"]:
                sh(f"{ip} addr add {address} dev {device}" + (" nodad" if ":" in address else ""))

    def launch_client(self, name: str) -> None:
        machine = self.machines[name]
        state = self.folder / ".lab" / name / "client"
        state.mkdir(parents=True, exist_ok=True)
        (state / "client-id").write_text(self.node_id(name))
        drivers = machine.get("drivers", ["mock_driver"])
        if "docker" in drivers:
            self.dockerds[name] = Dockerd(self.docker_socket(name))
        disk = f"disk_total_mb = {machine.get('disk', 102400)}\ndisk_free_mb = {machine.get('disk', 102400)}"
        if self.cluster.get("nomad_version", "").startswith(("1.3.", "1.4.")):
            disk = ""  # These releases cannot be told their disk size.
        defaults = f"""
            name = "{name}"
            client {{
              cpu_total_compute = {machine.get("cpu", 4000)}
              memory_total_mb   = {machine.get("memory", 8192)}
              {disk}
            }}"""
        settings = "".join(f'{key} = "{machine[key]}"\n' for key in ("node_class", "node_pool") if key in machine)
        meta = "".join(f'"{key}" = "{value}"\n' for key, value in machine.get("meta", {}).items())
        own = f"""
            {f'datacenter = "{machine["datacenter"]}"' if "datacenter" in machine else ""}
            bind_addr = "172.20.0.{10 + machine["number"]}"
            client {{
              enabled = true
              servers = ["{SERVER}"]
              {settings}
              meta {{
                {meta}
              }}
              options {{
                "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
                "driver.allowlist"     = "{",".join([*drivers, "raw_exec"])}"
              }}
            }}"""
        jail = f"ip netns exec m{machine['number']} unshare --uts --pid --fork --kill-child --mount-proc"
        self.launch(name, jail, defaults, machine.get("config"), own)

    def launch(self, name: str, jail: str, defaults: str, config: str | None, own: str) -> None:
        """Starts an agent on three configs, the later winning: defaults, the case's, the lab's."""
        home = self.folder / ".lab" / name
        home.mkdir(parents=True, exist_ok=True)
        (home / "defaults.hcl").write_text(defaults + "\n")
        (home / "own.hcl").write_text(f'data_dir = "{home}"\n{NO_OUTSIDE_CALLS}{own}\n')
        configs = [home / "defaults.hcl", *([self.folder / config] if config else []), home / "own.hcl"]
        # Every agent gets its own socket, served or not, so that none looks for the host's Docker.
        agent = f"exec env DOCKER_HOST=unix://{self.docker_socket(name)} {self.nomad} agent " + " ".join(
            f"-config={path}" for path in configs
        )
        with (self.folder / f"{name}.log").open("a") as log:
            self.agents[name] = subprocess.Popen(
                [*jail.split(), "sh", "-c", f"hostname {name}; {agent}"], stdout=log, stderr=log
            )

    def docker_socket(self, name: str) -> Path:
        return self.folder / ".lab" / name / "docker.sock"

    def node_id(self, name: str) -> str:
        machine = self.machines[name]
        return str(machine.get("id", f"{machine['number']:08x}-0000-4000-8000-000000000000"))

    def await_ready(self, name: str) -> None:
        self.await_(name, lambda: get(f"node/{self.node_id(name)}")["Status"] == "ready")

    def await_(self, agent: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline and self.agents[agent].poll() is None:
            try:
                if condition():
                    return
            except urllib.error.HTTPError as error:
                if error.code == 403:  # ACLs are on: the server is up, which is all that can be asked.
                    return
            except OSError:
                pass
            time.sleep(0.2)
        raise RuntimeError(f"{agent} did not come up:\n" + (self.folder / f"{agent}.log").read_text()[-1500:])

    def start(self, name: str) -> None:
        self.launch_client(name)
        self.await_ready(name)

    def stop(self, name: str) -> None:
        self.agents[name].kill()
        self.agents[name].wait()
        if dockerd := self.dockerds.pop(name, None):
            dockerd.power_off()

    def partition(self, name: str) -> None:
        sh(f"ip link set p{self.machines[name]['number']} nomaster")

    def heal(self, name: str) -> None:
        sh(f"ip link set p{self.machines[name]['number']} master lan")

    def resolve(self, word: str) -> str:
        """Turns a reference such as @alloc:web.app[0] into the id of the newest match."""
        reference = re.fullmatch(r"(.*=)?@(node|alloc|deployment|volume|claim):(.+)", word)
        if not reference:
            return word
        flag, kind, name = reference[1] or "", reference[2], reference[3]
        if kind == "node":
            return flag + self.node_id(name)
        if kind in ("alloc", "deployment"):
            route, field = ("allocations", "Name") if kind == "alloc" else ("deployments", "JobID")
            found = [item for item in get(f"{route}?namespace=*") if item[field] == name]
        else:
            volume, machine = name.split(":")
            found = [v for v in self.volumes() if (v["Name"], v["NodeID"]) == (volume, self.node_id(machine))]
            if kind == "claim":
                found = [c for c in get("volumes/claims?namespace=*") if c["VolumeID"] in {v["ID"] for v in found}]
        if not found:
            raise RuntimeError(f"nothing matches {word}")
        return flag + str(max(found, key=lambda item: item["CreateIndex"])["ID"])

    def volumes(self) -> list[Json]:
        try:
            return get("volumes?type=host&namespace=*") or []
        except (urllib.error.HTTPError, json.JSONDecodeError):  # Dynamic host volumes arrive in 1.10.
            return []

    def snapshot(self, label: str) -> Json:
        allocations = [
            {**stub, **get(f"allocation/{stub['ID']}"), "Job": None} for stub in get("allocations?namespace=*")
        ]
        return {
            "label": label,
            "nodes": [get(f"node/{stub['ID']}") for stub in get("nodes")],
            "jobs": [get(f"job/{stub['ID']}?namespace={stub['Namespace']}") for stub in get("jobs?namespace=*")],
            "allocations": allocations,
            "evaluations": get("evaluations?namespace=*"),
            "deployments": get("deployments?namespace=*"),
            "volumes": self.volumes(),
        }
