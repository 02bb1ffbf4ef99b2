"""The `rota` fixture: a throw-away instance of the programs in $ROTA_BIN_DIR.

Whatever a test does, its jobs, runner and daemon are gone afterwards, and the test fails if a
sanitizer reported anything in any of them.
"""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PATIENCE = 60  # seconds; only a test that is failing ever waits so long
FULL_SIZE = bool(os.environ.get("ROTA_TEST_FULL_SIZE"))  # takes many minutes
PR_SET_CHILD_SUBREAPER = 36
FOUR_CPUS = "nodes:\n  - {name: local, cpus: 4, mem: 4G}\n"


def until(condition, what="a condition"):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children():
    """Our own child processes. As a subreaper we inherit daemons, runners and orphaned jobs."""
    lists = Path("/proc/self/task").glob("*/children")
    return {int(pid) for path in lists for pid in path.read_text().split()}


def descendants(pid):
    """Parents first."""
    found = [pid]
    for parent in found:
        try:
            for path in Path(f"/proc/{parent}/task").glob("*/children"):
                found += map(int, path.read_text().split())
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found[1:]


def kill(pid):
    """Returns once every thread of a child of ours has gone."""
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def read_when_written(path):
    return until(lambda: path.exists() and path.read_text().endswith("\n") and path.read_text())


class Refused(Exception):
    """Its arguments are the daemon's error code and message."""


class Connection:
    """`daemon("show", id=7)` calls a method, and raises OSError if the daemon has gone."""

    def __init__(self, home):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(home / "rota.sock"))
            connection.settimeout(20 * PATIENCE if FULL_SIZE else PATIENCE)
            self.stream = connection.makefile("rwb", buffering=1 << 16)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self.stream.close()

    def exchange(self, line):
        self.stream.write(line + b"\n")
        self.stream.flush()
        if not (reply := self.stream.readline()).endswith(b"\n"):
            raise ConnectionResetError
        return json.loads(reply)

    def __call__(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = self.exchange(json.dumps(request).encode())
        if "error" in reply:
            raise Refused(reply["error"]["code"], reply["error"]["message"])
        return reply["result"]


class Instance:
    """`rota("ls")` runs a command in the folder `work`; `home` is ROTA_HOME."""

    def __init__(self, root):
        self.root = root
        self.bin = Path(os.environ["ROTA_BIN_DIR"]).resolve()
        self.home, self.work, self.reports = root / "home", root / "work", root / "reports"
        for folder in self.home, self.work, self.reports:
            folder.mkdir()
        self.reports.chmod(0o1777)
        self.env = {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(root),
            "ROTA_HOME": str(self.home),
            "TZ": "UTC",
            "G_DEBUG": "fatal-warnings",
            "G_SLICE": "always-malloc",
            "ASAN_OPTIONS": f"log_path={self.reports}/asan",
            "UBSAN_OPTIONS": f"log_path={self.reports}/ubsan:print_stacktrace=1",
        }
        self.last_wishes = []  # called once its programs have been stopped
        self.store = ""  # a line of the settings
        self.configure()

    def configure(self, settings="", nodes=FOUR_CPUS):
        """Writes rota.yaml. A daemon that is already running needs `server reload`."""
        (self.home / "rota.yaml").write_text(self.store + nodes + settings)

    def start(self, *args, env=None, **options):
        """Starts `rota ARGS` without waiting for it. `env` is added to the instance's."""
        words = [arg if isinstance(arg, bytes) else str(arg) for arg in args]
        defaults = dict(cwd=self.work, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE, encoding="utf-8", errors="surrogateescape")
        return subprocess.Popen([self.bin / "rota", *words], env=self.env | (env or {}),
                                **defaults | options)

    def __call__(self, *args, status=0, input=None, **options):
        """Runs `rota ARGS`, and checks its exit status unless `status` is None."""
        process = self.start(*args, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(input, timeout=PATIENCE)
        assert status in (None, process.returncode), f"rota {args}: {process.returncode}\n{err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, command, *args, **options):
        return json.loads(self(command, "--json", *args, **options).stdout)

    def submit(self, *args, **options):
        return self("submit", *args, **options).stdout.strip()

    def submit_all(self, requests, *args):
        lines = "".join(json.dumps(request) + "\n" for request in requests)
        return self.submit("--from", "-", *args, input=lines).split()

    def connect(self):
        return Connection(self.home)

    def preloading(self, library):
        """The variables that load one of tests/e2e/faults into a program."""
        return {"LD_PRELOAD": str(self.bin / f"../../tests/e2e/lib{library}.so"),
                "ASAN_OPTIONS": self.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}

    def job(self, job):
        return self.json("show", job)

    def state(self, job):
        return self.job(job)["state"]

    def await_state(self, job, *states):
        """Returns the job once it is in one of `states`."""
        return until(lambda: (found := self.job(job))["state"] in states and found,
                     f"job {job} to be {' or '.join(states)}")

    def gated(self, gate, then="true"):
        """The end of a submit command line, for a job that runs until `open(gate)`."""
        path = self.work / gate
        return "--", "sh", "-c", f"until [ -e '{path}' ]; do sleep 0.02; done; {then}"

    def open(self, gate):
        (self.work / gate).touch()

    def daemon_pid(self):
        return self.json("server", "status")["pid"]

    def shut_down(self):
        """Asks nicely, so that the programs reach their leak checks."""
        if not children() or self("server", "start", status=None).returncode != 0:
            return
        jobs = [job["id"] for job in self.json("ls")]
        for first in range(0, len(jobs), 5000):
            self("cancel", *jobs[first:first + 5000], status=None)
        until(lambda: not self.json("ls"), "the jobs to end")
        self("server", "stop")


def reap(strangers):
    """Waits for the instance's processes, and kills those that will not go. Returns their names."""
    deadline = time.monotonic() + 10
    killed = set()
    while left := children() - strangers:
        for pid in left:
            if os.waitpid(pid, os.WNOHANG)[0] == 0 and time.monotonic() > deadline:
                killed.add(Path(f"/proc/{pid}/comm").read_text().strip())
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)
    return killed


@pytest.fixture
def rota():
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    strangers = children()
    instance = Instance(Path(tempfile.mkdtemp(prefix="rota-")))
    yield instance
    try:
        instance.shut_down()
    finally:
        for wish in instance.last_wishes:
            wish()
        killed = reap(strangers)
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)  # or others' zombies stay
        reports = [path.read_text() for path in instance.reports.iterdir()]
        shutil.rmtree(instance.root)
        assert not reports, "\n".join(reports)
    assert not killed, f"left running: {killed}"


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver  # it is slow to load, and few tests need it
    from selenium.webdriver.chrome.service import Service
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "window-size=1300,1000"]:
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = Service(shutil.which("chromedriver"), env=os.environ | {"TZ": "Europe/Paris"})
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def postgres(rota):
    """A server of its own, which `rota` uses as its store."""
    from clusters import free_port
    from databases import Postgres
    server = Postgres(rota.root / "postgres", "127.0.0.1", free_port())
    rota.store = f"store: {server.url()}\n"
    rota.configure()
    rota.last_wishes.append(server.crash)
    return server


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")


@pytest.fixture
def cluster(rota):
    from clusters import Cluster
    made = Cluster(rota)
    yield made
    made.shut_down()
