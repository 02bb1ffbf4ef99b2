"""For the `cluster` fixture: a controller, nats-server and agents, each in a folder of its own."""

import contextlib
import copy
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from conftest import PATIENCE, children, is_alive, until

NATS = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def end(process, number=signal.SIGTERM):
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    process.wait(PATIENCE)


class Cluster:
    """`rota` is the controller's instance, and `at(NAME)` that of a node."""

    def __init__(self, rota):
        assert NATS, "nats-server is not installed; ./run test gets it"
        self.rota = rota
        self.address = f"127.0.0.1:{free_port()}"
        self.processes = {}
        self.prefix = {}  # by the name of a process, the words that come before its own

    def configure(self, nodes, cluster="", settings=""):
        self.rota.configure(f"cluster: {{nats: '{self.address}', {cluster}}}\n{settings}",
                            f"nodes: {nodes}\n")
        self.rota("cluster", "init")

    def at(self, name):
        node = copy.copy(self.rota)
        node.home = self.rota.root / name
        node.env = self.rota.env | {"ROTA_HOME": str(node.home)}
        return node

    def credential(self, name):
        return self.rota.home / f"cluster/nodes/{name}.json"

    def spawn(self, name, *command, env=None):
        with open(self.rota.root / f"{name}.log", "ab") as log:
            self.processes[name] = subprocess.Popen(
                [*self.prefix.get(name, ()), *command], env=env, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log)

    def log(self, name):
        return (self.rota.root / f"{name}.log").read_text()

    def stop(self, name, number=signal.SIGKILL):
        end(self.processes.pop(name), number)

    def start_nats(self):
        self.spawn("nats", NATS, "-c", self.rota.home / "cluster/nats.conf")

    def start_agent(self, name, *options, credential=None):
        self.spawn(name, self.rota.bin / "rotad", "agent", credential or self.credential(name),
                   *options, env=self.at(name).env)

    def start_controller(self, name):
        """One more, with the first one's settings and credential."""
        controller = self.at(name)
        shutil.copytree(self.rota.home, controller.home, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("state", "runner", "*.sock"))
        self.spawn(name, self.rota.bin / "rotad", env=controller.env)
        return controller

    def nodes(self):
        with self.rota.connect() as daemon:
            return {node["name"]: node for node in daemon("nodes")}

    def await_nodes(self, *names, state="up"):
        def have_come():
            nodes = self.nodes()
            return all(nodes[name]["state"] == state and (state != "up" or nodes[name]["found"])
                       for name in names)
        until(have_come, f"{names} to be {state}")

    def start(self, count, cluster="", settings="", cpus=2):
        """Nodes n1, n2 and so on."""
        names = [f"n{number + 1}" for number in range(count)]
        self.configure(f"[{{name: 'n[1-{count}]', cpus: {cpus}}}]", cluster, settings)
        self.start_nats()
        self.rota("server", "start")
        for name in names:
            self.start_agent(name)
        self.await_nodes(*names)
        return self.rota

    def start_login(self, name):
        self.start_agent(name)
        until((self.at(name).home / "rota.sock").exists)
        return self.at(name)

    def runners(self):
        """The process of each runner, by its folder."""
        found = {}
        for pid in children():
            with contextlib.suppress(OSError):
                words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
                if words[0].endswith("rota-runner"):
                    found[Path(words[-2])] = pid
        return found

    def shut_down(self):
        self.rota("server", "stop", status=None)
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            end(process, signal.SIGCONT)
        for pid in self.runners().values():
            os.kill(pid, signal.SIGTERM)
            until(lambda: not is_alive(pid))
        self.rota.shut_down = lambda: None
        for log in [*self.rota.root.glob("*.log"), *self.rota.root.glob("*/state/rotad.log")]:
            print(log, log.read_text()[-2000:], sep="\n")
