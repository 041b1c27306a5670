"""Invents a scenario from a number: a small cluster, jobs that mix features, and an operator's bad day."""

import copy
import json
from random import Random
from typing import Any

Json = dict[str, Any]
FIRST_WIDE = 1_000_000
SERVER = """server {
  min_heartbeat_ttl = "4s"
  heartbeat_grace   = "4s"
  default_scheduler_config {
    scheduler_algorithm = "%s"
    preemption_config {
      service_scheduler_enabled = %s
      system_scheduler_enabled  = true
    }
  }
}
"""


def block(name: str, body: Json) -> str:
    """HCL for a block. A dict is a nested block, and a list of dicts is several."""
    lines = []
    for key, value in body.items():
        if isinstance(value, dict):
            lines.append(block(key, value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            lines += [block(key, each) for each in value]
        elif value is not None:
            lines.append(f"{key} = {json.dumps(value)}")
    inner = "".join(f"  {line}\n" for text in lines for line in text.splitlines())
    return f"{name} {{\n{inner}}}"


class Inventor:
    def __init__(self, number: int) -> None:
        self.random = Random(number)
        self.machines = [f"m{n + 1}" for n in range(self.random.randint(2, 4))]
        self.off: set[str] = set()
        self.cut: set[str] = set()
        self.files: dict[str, str] = {}
        self.jobs: dict[str, Json] = {}
        self.steps: list[str] = []

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def cluster(self) -> str:
        text = 'server { config = "server.hcl" }\n'
        for n, name in enumerate(self.machines):
            late = n > 1 and self.chance(0.25)
            self.off |= {name} if late else set()
            text += (
                f'machine "{name}" {{\n  datacenter = "{self.pick("dc1", "dc1", "dc2")}"\n  memory = {self.pick(1000, 1500, 3000)}\n'
                f'  meta = {{ rack = "{self.pick("r1", "r2")}" }}\n  started = {json.dumps(not late)}\n}}\n'
            )
        return text

    def task(self, run_for: str, hook: str | None = None, sidecar: bool = False) -> Json:
        return {
            "driver": "mock_driver",
            "lifecycle": {"hook": hook, "sidecar": sidecar} if hook else None,
            "config": {"run_for": run_for},
            "logs": {"disabled": True},
            "resources": {"cpu": 100, "memory": 50 if hook else self.pick(100, 200, 400, 700)},
        }

    def update(self, kind: str) -> Json:
        canary = self.pick(0, 0, 1, 2) * (50 if kind == "system" else 1)
        return {
            "max_parallel": self.pick(1, 2, 3),
            "canary": canary,
            "auto_promote": canary > 0 and self.chance(0.4),
            "auto_revert": self.chance(0.4),
            "min_healthy_time": "2s",
            "healthy_deadline": "9s",
            "progress_deadline": "14s",
        }

    def group(self, kind: str, port: int) -> Json:
        everywhere, finite = kind in ("system", "sysbatch"), kind in ("batch", "sysbatch")
        group: Json = {"restart": {"attempts": self.pick(0, 0, 1), "delay": "1s", "interval": "10m", "mode": "fail"}}
        if not everywhere:
            group["count"] = self.random.randint(1, 4)
            attempts = self.pick(0, 1, 1)
            group["reschedule"] = {
                "attempts": attempts,
                "interval": "1h",
                "delay": "5s",
                "delay_function": "constant",
                "unlimited": False,
            }
            if self.chance(0.2):
                group["spread"] = {"attribute": self.pick("${node.datacenter}", "${meta.rack}")}
            if self.chance(0.15):
                group["affinity"] = {"attribute": "${meta.rack}", "value": "r1", "weight": self.pick(100, -100)}
            if self.chance(0.15):
                group["ephemeral_disk"] = {"sticky": True}
        if not finite:
            group["update"] = self.update(kind)
        if kind == "service":
            group["migrate"] = {"max_parallel": 1, "min_healthy_time": "1s"}
        if self.chance(0.3):
            choices: list[Json] = [{"attribute": "${meta.rack}", "value": self.pick("r1", "r2")}]
            if not everywhere:
                choices += [
                    {"distinct_hosts": True},
                    {"distinct_property": "${meta.rack}", "value": self.pick("1", "2")},
                ]
            group["constraint"] = self.pick(*choices)
        if self.chance(0.2):
            group["network"] = {'port "p"': {"static": self.pick(port, 8000)}}
        if self.chance(0.25):
            group["disconnect"] = {
                "lost_after": self.pick("45s", "1h"),
                "replace": self.chance(0.7),
                "reconcile": self.pick("keep_original", "keep_replacement"),
            }
        group['task "main"'] = self.task(self.pick("2s", "2h") if finite else "2h")
        if self.chance(0.25):
            hook, sidecar = self.pick(
                ("prestart", False), ("prestart", True), ("poststart", False), ("poststart", True), ("poststop", False)
            )
            group['task "aux"'] = self.task("2h" if sidecar else "1s", hook, sidecar)
        return group

    def new_job(self) -> None:
        name = "abcdefgh"[len(self.jobs)]
        kind = self.pick(*["service"] * 6, "system", "system", "batch", "sysbatch")
        job: Json = {
            "type": kind,
            "priority": self.pick(20, 50, 50, 80),
            "datacenters": self.pick(["*"], ["*"], ["dc1"]),
        }
        for n in range(self.pick(1, 1, 2)):
            job[f'group "g{n}"'] = self.group(kind, 8001 + 2 * len(self.jobs) + n)
        self.run(name, job)

    def run(self, name: str, job: Json) -> None:
        self.jobs[name] = job
        file = f"{name}{sum(f.startswith(name) and f.endswith('.nomad.hcl') for f in self.files)}.nomad.hcl"
        self.files[file] = block(f'job "{name}"', job) + "\n"
        self.steps.append(f"nomad job run -detach {file}")

    def change_job(self) -> None:
        name = self.pick(*self.jobs)
        job = copy.deepcopy(self.jobs[name])
        for _ in range(self.pick(1, 1, 2)):
            key = self.pick(*(key for key in job if key.startswith("group")))
            group, task = job[key], job[key]['task "main"']
            change = self.pick("release", "release", "crash", "count", "memory", "constraint", "datacenters", "restart")
            if change == "release":
                task["env"] = {"RELEASE": str(len(self.files))}
                task["config"] = {"run_for": "2h"}
            elif change == "crash":
                task["config"] = {"run_for": "200ms", "exit_code": 1}
            elif change == "count" and "count" in group:
                group["count"] = self.random.randint(1, 5)
            elif change == "memory":
                task["resources"]["memory"] = self.pick(150, 600, 900)
            elif change == "constraint":
                group["constraint"] = self.pick(None, {"attribute": "${meta.rack}", "value": self.pick("r1", "r2")})
            elif change == "datacenters":
                job["datacenters"] = self.pick(["*"], ["dc1"], ["dc2"])
            else:
                group["restart"]["interval"] = f"{10 + len(self.files)}m"
        self.run(name, job)

    def operate_job(self) -> None:
        name = self.pick(*self.jobs)
        job = self.jobs[name]
        commands = [
            f"job stop -detach {name}",
            f"job eval -detach -force-reschedule {name}",
            "system gc",
            f"job revert -detach {name} 0",
        ]
        if job["type"] == "service":
            commands += [
                f"job scale -detach {name} g0 {self.random.randint(0, 5)}",
                f"alloc stop -detach @alloc:{name}.g0[0]",
            ]
        if job["type"] in ("service", "system"):
            commands += [f"job promote -detach {name}"] * 2 + [f"deployment fail -detach @deployment:{name}"]
        self.steps.append("nomad " + self.pick(*commands))

    def operate_machine(self) -> None:
        broken = sorted(self.off | self.cut)
        name = self.pick(*broken) if broken and self.chance(0.6) else self.pick(*self.machines)
        if name in self.off or name in self.cut:
            self.steps.append(f"{'start' if name in self.off else 'heal'} {name}")
            self.off.discard(name)
            self.cut.discard(name)
            return
        step = self.pick(
            f"stop {name}",
            f"partition {name}",
            f"nomad node drain -enable -yes -detach @node:{name}",
            f"nomad node drain -enable -yes -detach -force @node:{name}",
            f"nomad node eligibility {self.pick('-enable', '-disable')} @node:{name}",
        )
        self.off |= {name} if step.startswith("stop") else set()
        self.cut |= {name} if step.startswith("partition") else set()
        self.steps.append(step)

    def bundle(self, title: str) -> str:
        self.files["cluster.hcl"] = self.cluster()
        self.files["server.hcl"] = SERVER % (self.pick("binpack", "spread"), json.dumps(self.chance(0.3)))
        self.new_job()
        self.steps.append("sleep 8s")
        for n in range(4):
            self.pick(
                self.new_job,
                self.change_job,
                self.change_job,
                self.change_job,
                self.operate_job,
                self.operate_machine,
                self.operate_machine,
            )()
            self.steps += ["sleep 30s", f"snapshot after-{n + 1}"]
        self.files["steps.txt"] = "".join(f"{step}\n" for step in self.steps)
        return f"{title}\n" + "".join(f"-- {name} --\n{text}" for name, text in self.files.items())


class WideInventor(Inventor):
    """Adds node pools, host volumes, host networks, launched jobs, start-up failures and an older release."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.is_older = self.chance(0.25)

    def cluster(self) -> str:
        text = super().cluster()
        for n, name in enumerate(self.machines):
            client: Json = {}
            extra = f'  config = "{name}.hcl"\n'
            if self.chance(0.5):
                client['host_volume "data"'] = {"path": "/tmp", "read_only": self.chance(0.25)}
            if self.chance(0.5):
                client['host_network "private"'] = {"cidr": "10.0.1.0/24"}
                extra += f'  interface "eth1" {{ addresses = ["10.0.1.{n + 1}/24"] }}\n'
            if n > 0 and self.chance(0.3):
                extra += '  node_pool = "blue"\n'
            self.files[f"{name}.hcl"] = block("client", client) + "\n"
            text = text.replace(f'machine "{name}" {{\n', f'machine "{name}" {{\n{extra}')
        return ('nomad_version = "1.9.7"\n' if self.is_older else "") + text

    def group(self, kind: str, port: int) -> Json:
        group = super().group(kind, port)
        if self.chance(0.25):
            group['volume "data"'] = {"type": "host", "source": "data", "read_only": self.chance(0.5)}
        if self.chance(0.2):
            group["network"] = {'port "p"': {"static": self.pick(port, None), "host_network": "private"}}
        if self.chance(0.1):
            group['task "main"']["config"] |= {"start_error": "no", "start_error_recoverable": self.chance(0.5)}
        return group

    def run(self, name: str, job: Json) -> None:
        if self.chance(0.25):
            job["node_pool"] = self.pick("default", "blue", "all")
        if name not in self.jobs and job["type"] == "batch":
            job |= self.pick({}, {"parameterized": {}}, {"periodic": {"crons": ["0 0 29 2 *"]}})
        super().run(name, job)
        if "parameterized" in job:
            self.steps.append(f"nomad job dispatch -detach {name}")
        elif "periodic" in job:
            self.steps.append(f"nomad job periodic force -detach {name}")


def invent(number: int) -> str:
    """A number always gives the same scenario, so new features go to a new range."""
    inventor = WideInventor(number) if number >= FIRST_WIDE else Inventor(number)
    return inventor.bundle(f"Invented scenario {number}.")
