"""A stand-in for the Docker Engine API, so that Nomad's docker driver runs all of its own checks.

Every image is already on the machine, and every container runs until it is stopped and then exits
with 0. Nothing is fetched or executed, and nothing is refused that only a real daemon would refuse.
"""

import hashlib
import itertools
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]
API_VERSION = "1.47"
FIXED: dict[str, object] = {
    "/_ping": "OK",
    "/version": {
        "Version": "27.5.1",
        "ApiVersion": API_VERSION,
        "MinAPIVersion": "1.24",
        "Os": "linux",
        "Arch": "amd64",
    },
    "/info": {"OSType": "linux", "CgroupDriver": "cgroupfs", "Runtimes": {"io.containerd.runc.v2": {}, "runc": {}}},
    "/networks": [{"Name": "bridge", "IPAM": {"Config": [{"Subnet": "172.17.0.0/16", "Gateway": "172.17.0.1"}]}}],
}
FATAL_SIGNALS = {"SIGINT", "SIGKILL", "SIGQUIT", "SIGTERM"}
PULL_SECONDS = 0.5  # Long enough that the driver's "Downloading image" always comes before "Started".


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass
class Container:
    number: int
    name: str
    config: Json
    created: int = field(default_factory=lambda: int(time.time()))
    started: bool = False
    exited: threading.Event = field(default_factory=threading.Event)

    @property
    def id(self) -> str:
        return digest(f"{self.number} {self.name}")

    @property
    def status(self) -> str:
        return "exited" if self.exited.is_set() else "running" if self.started else "created"

    def summary(self) -> Json:
        return {
            "Id": self.id,
            "Names": [f"/{self.name}"],
            "Labels": self.config["Labels"],
            "State": self.status,
            "Created": self.created,
        }

    def details(self) -> Json:
        host = self.config["HostConfig"]
        network = "bridge" if host["NetworkMode"] == "default" else host["NetworkMode"]
        has_address = network not in ("host", "none") and not network.startswith("container:")
        address = f"172.17.{self.number // 250}.{2 + self.number % 250}" if has_address else ""
        return {
            "Id": self.id,
            "Name": f"/{self.name}",
            "Image": "sha256:" + digest(self.config["Image"]),
            "State": {"Status": self.status, "Running": self.status == "running", "ExitCode": 0},
            "Config": self.config,
            "HostConfig": host,
            "NetworkSettings": {"Networks": {network: {"IPAddress": address}}},
        }


class Dockerd(ThreadingUnixStreamServer):
    """One machine's daemon. It serves from a thread of its own until `power_off`."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, socket: Path) -> None:
        socket.unlink(missing_ok=True)
        super().__init__(str(socket), Handler)
        self.containers: dict[str, Container] = {}
        self.numbers = itertools.count()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def power_off(self) -> None:
        self.shutdown()
        self.server_close()
        for container in list(self.containers.values()):
            container.exited.set()


class Handler(BaseHTTPRequestHandler):
    """Speaks HTTP/1.0, so that a body ends when its connection closes and may take as long as it likes."""

    server: Dockerd

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # Nomad hangs up on logs and statistics that it no longer wants.
            pass

    def log_message(self, format: str, *args: object) -> None:
        pass

    def route(self) -> None:
        url = urlsplit(self.path)
        path, query = re.sub(r"^/v[\d.]+", "", unquote(url.path)), dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path in FIXED:
            self.reply(200, FIXED[path])
        elif path == "/images/create":
            time.sleep(PULL_SECONDS)
            self.reply(200, {"status": "Image is up to date"})
        elif image := re.fullmatch(r"/images/(.+)/json", path):
            self.reply(200, {"Id": "sha256:" + digest(image[1]), "Os": "linux", "Config": {}})
        elif path.startswith("/images/") and self.command == "DELETE":
            self.reply(200, [])
        elif path == "/containers/json":
            containers = list(self.server.containers.values())
            self.reply(200, [c.summary() for c in containers if "all" in query or c.status == "running"])
        elif path == "/containers/create":
            self.create(query["name"], json.loads(body))
        elif target := re.fullmatch(r"/containers/(\w+)/?(\w*)", path):
            self.act(target[1], target[2], query)
        else:
            self.unsupported()

    do_DELETE = do_GET = do_HEAD = do_POST = route

    def create(self, name: str, config: Json) -> None:
        if any(other.name == name for other in list(self.server.containers.values())):
            self.reply(409, {"message": f'Conflict. The container name "/{name}" is already in use'})
            return
        container = Container(next(self.server.numbers), name, config)
        self.server.containers[container.id] = container
        self.reply(201, {"Id": container.id})

    def act(self, container_id: str, verb: str, query: dict[str, str]) -> None:
        container = self.server.containers.get(container_id)
        if container is None:
            self.reply(404, {"message": f"No such container: {container_id}"})
        elif verb == "json":
            self.reply(200, container.details())
        elif verb == "stats":
            self.reply(200, {})
        elif verb == "start":
            container.started = True
            self.reply(204)
        elif verb in ("stop", "kill"):
            if verb == "stop" or query.get("signal", "SIGKILL") in FATAL_SIGNALS:
                container.exited.set()
            self.reply(204)
        elif verb in ("wait", "logs"):
            self.reply(200)
            container.exited.wait()
            self.wfile.write(b'{"StatusCode": 0}' if verb == "wait" else b"")
        elif self.command == "DELETE":
            container.exited.set()
            self.server.containers.pop(container_id, None)
            self.reply(204)
        else:
            self.unsupported()

    def unsupported(self) -> None:
        self.reply(501, {"message": f"not implemented by the stand-in: {self.command} {self.path}"})

    def reply(self, status: int, body: object = None) -> None:
        self.send_response(status)
        self.send_header("Api-Version", API_VERSION)
        self.send_header("Ostype", "linux")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if body is not None and self.command != "HEAD":
            self.wfile.write(json.dumps(body).encode())
