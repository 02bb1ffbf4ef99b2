"""Throw-away instances of rota, and of the schedulers that it is compared with."""

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, TypeVar

from measure import Command, Skipped, traces

Figures = TypeVar("Figures")


def until(condition: Callable[[], object], what: str, pause: float = 0.05) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"bench: gave up waiting for {what}")
        time.sleep(pause)


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def local_node(cpus: int) -> str:
    return f"nodes: [{{name: local, cpus: {cpus}, mem: 1G}}]\n"


class Shell:
    """Runs one scheduler's commands in its folder."""

    def __init__(self, home: Path, env: dict[str, str], prefix: Optional[list[str]] = None):
        self.home, self.env, self.prefix = home, env, prefix or []

    def __call__(self, *words: object, stdin: Optional[bytes] = None) -> bytes:
        return subprocess.check_output([*self.prefix, *map(str, words)], cwd=self.home,
                                       env=self.env, input=stdin or b"", stderr=subprocess.PIPE)

    def seconds(self, *words: object, stdin: Optional[bytes] = None) -> float:
        began = time.perf_counter()
        self(*words, stdin=stdin)
        return time.perf_counter() - began

    def json(self, *words: object) -> Any:
        return json.loads(self(*words, "--json"))

    def with_bystander(self, work: Callable[[], object]) -> tuple[float, float]:
        """Seconds for `work`, and for the slowest reply to a client that asks every 2 ms."""
        delays, is_over = [0.0], threading.Event()

        def ask() -> None:
            with socket.socket(socket.AF_UNIX) as link:
                link.connect(str(self.home / "rota.sock"))
                replies = link.makefile()
                while not is_over.wait(0.002):
                    sent = time.perf_counter()
                    link.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "methods"}\n')
                    replies.readline()
                    delays.append(time.perf_counter() - sent)

        bystander = threading.Thread(target=ask)
        bystander.start()
        began = time.perf_counter()
        try:
            work()
            return time.perf_counter() - began, max(delays)
        finally:
            is_over.set()
            bystander.join()

    def post(self, path: str, body: Optional[bytes] = None) -> Callable[[], bytes]:
        """A request to rota's HTTP port, ready to be sent: a GET if it has no body."""
        token = self("rota", "token", "create").decode().strip()
        request = urllib.request.Request(self.json("rota", "server", "status")["http"] + path, body,
                                         {"Authorization": f"Bearer {token}"})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return lambda: bytes(opener.open(request).read())

    @contextlib.contextmanager
    def running(self, command: Command) -> Iterator[int]:
        with subprocess.Popen([*self.prefix, *command], cwd=self.home, env=self.env,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield process.pid
            finally:
                process.terminate()


@contextlib.contextmanager
def instance(scratch: Path, settings: str) -> Iterator[Shell]:
    """Its daemon starts on first use. Deleting its folder ends whatever is left of it."""
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        shell = Shell(Path(home), dict(os.environ, ROTA_HOME=home))
        (shell.home / "rota.yaml").write_text(settings)
        try:
            yield shell
        finally:
            shell("rota", "server", "stop")


@contextlib.contextmanager
def peer(kind: str, slots: int) -> Iterator[Shell]:
    """A tuned Slurm or HTCondor, on loopback."""
    script = traces().parent / "peers/peer"
    if kind == "slurm" and not shutil.which("slurmctld", path="/usr/sbin:/usr/bin"):
        raise Skipped("it needs Slurm, which ./run test installs")
    with tempfile.TemporaryDirectory(prefix=f"{kind}-", dir="/var/tmp") as root:
        Path(root).chmod(0o755)
        work = Path(root) / "work"
        work.mkdir()
        work.chmod(0o777)
        control = Shell(work, {"PATH": "/usr/bin:/bin", "HOME": str(work),
                               "PEER_SLOTS": str(slots)})
        try:
            control(script, kind, "install", root)
            exports = control(script, kind, "up", root).decode().replace('"$PATH"', "/usr/bin:/bin")
            found = dict(shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
            yield Shell(work, control.env | found, found["PEER_AS"].split())
        finally:
            control(script, kind, "down", root)


@contextlib.contextmanager
def spooler(scratch: Path, slots: int) -> Iterator[Shell]:
    if not shutil.which("tsp"):
        raise Skipped("it needs task-spooler")
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        shell = Shell(Path(home), dict(os.environ, TMPDIR=home, TS_SOCKET=f"{home}/socket",
                                       TS_SLOTS=str(slots)))
        shell("tsp")
        try:
            yield shell
        finally:
            shell("tsp", "-K")


def if_present(measure: Callable[[], Figures]) -> Optional[Figures]:
    with contextlib.suppress(Skipped):
        return measure()
    return None


def usage(pid: int) -> tuple[float, int]:
    """The cpu seconds that a process has had, and the bytes that it has in memory."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ((int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
            int(fields[21]) * os.sysconf("SC_PAGE_SIZE"))
