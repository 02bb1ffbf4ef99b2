"""The `rota` fixture: a throw-away instance of the programs in $ROTA_BIN_DIR.

Whatever a test does, its jobs, runner and daemon are gone afterwards, and the test fails if a
sanitizer reported anything in any of them.
"""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PATIENCE = 60  # seconds; only a test that is failing ever waits so long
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
        self.configure()

    def configure(self, settings="", nodes=FOUR_CPUS):
        """Writes rota.yaml. A daemon that is already running needs `server reload`."""
        (self.home / "rota.yaml").write_text(nodes + settings)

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
        killed = reap(strangers)
        reports = [path.read_text() for path in instance.reports.iterdir()]
        shutil.rmtree(instance.root)
        assert not reports, "\n".join(reports)
    assert not killed, f"left running: {killed}"
