"""Kills and power cuts at random moments under load. ROTA_TEST_SEED chooses other moments."""

import collections
import contextlib
import os
import random
import signal
import threading
import time

import pytest
from conftest import FULL_SIZE, descendants, is_alive, kill, until

SEED = int(os.environ.get("ROTA_TEST_SEED", 1))
BACKLOG = 200
NOTE_RUN = 'echo "$ROTA_JOB_ID${ROTA_ARRAY_INDEX:+.$ROTA_ARRAY_INDEX}" >> ran'


class Load:
    """Keeps the queue full from a thread. Each job notes that it ran, and has a name of its own
    that ends with its exit code."""

    def __init__(self, rota):
        self.rota, self.random = rota, random.Random(SEED)
        self.acknowledged = []  # (id, name)
        self.made = 0
        self.is_over = False
        self.fault = None
        self.thread = threading.Thread(target=self.feed)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.is_over = True
        self.thread.join()
        assert not self.fault

    def request(self):
        self.made += 1
        code = self.random.choice([0, 0, 0, 3, 7])
        pause = "sleep 0.05" if self.random.random() < 0.01 else ":"
        request = {"command": ["/bin/sh", "-c", f"{NOTE_RUN}; {pause}; exit {code}"],
                   "name": f"{self.made}-{code}"}
        extras = [{}, {"cpus": 2}, {"array": "1-12"}, {"key": str(self.made)}]
        if self.acknowledged:
            extras.append({"after_any": [self.acknowledged[-1][0]],
                           "name": "child" + request["name"]})
        return request | self.random.choices(extras, [40, 2, 1, 4, 2][:len(extras)])[0]

    def submit(self, daemon):
        if daemon("status")["waiting"] > BACKLOG:
            time.sleep(0.005)
            return
        jobs = [self.request() for _ in range(self.random.choice([1, 3, 30]))]
        defaults = {"directory": str(self.rota.work), "output": "/dev/null", "time": 600}
        ids = daemon("submit", jobs=jobs, defaults=defaults)["ids"]
        self.acknowledged += zip(ids, (job["name"] for job in jobs))

    def feed(self):
        while not self.is_over:
            try:
                with self.rota.connect() as daemon:
                    while not self.is_over:
                        self.submit(daemon)
            except OSError:
                time.sleep(0.002)
            except Exception as fault:
                self.fault, self.is_over = fault, True

    def audit(self):
        """Lets the queue empty, checks every job, and returns those that were lost."""
        self.rota("wait", "--all", status=None)
        names = {job["id"]: job["name"] for job in self.rota.json("ls", "--all")}
        assert [(id, names.get(id)) for id, _ in self.acknowledged] == self.acknowledged
        assert len(set(names.values())) == len(names)
        runs = collections.Counter((self.rota.work / "ran").read_text().split())
        assert [id for id, count in runs.items() if count > 1] == []
        jobs = [job for job in self.rota.json("ls", "--all", "--expand") if "-" in job["name"]]
        assert set(runs) <= {job["id"] for job in jobs}
        for job in jobs:
            code = int(job["name"].partition("-")[2])
            assert len(job["attempts"]) == 1, job
            if job["state"] != "lost":
                assert (job["state"], job["exit_code"], runs[job["id"]]) == (
                    "failed" if code else "succeeded", code, 1), job
        lost = [job for job in jobs if job["state"] == "lost"]
        print(f"seed {SEED}: {len(self.acknowledged)} acknowledged, {len(runs)} ran, "
              f"{len(lost)} lost")
        return lost


@pytest.mark.parametrize("policy", [pytest.param("easy", marks=pytest.mark.large), "fcfs"])
@pytest.mark.usefixtures("either_store")
def test_killing_the_daemon_loses_nothing_and_repeats_nothing(rota, policy):
    kills = {"easy": 1000, "fcfs": 200} if FULL_SIZE else {"easy": 50, "fcfs": 15}
    rota.configure(f"policy: {policy}\n")
    moments = random.Random(SEED)
    survivor = rota.submit("-J", "survivor", "-t1h", *rota.gated("go", "exit 42"))
    rota.await_state(survivor, "running")
    with Load(rota) as load:
        for _ in range(kills[policy]):
            pid = rota.json("server", "start")["pid"]
            time.sleep(moments.uniform(0, 0.12))
            kill(pid)
    assert rota.state(survivor) == "running"
    rota.open("go")
    assert load.audit() == []
    assert rota.job(survivor)["exit_code"] == 42
    if policy == "fcfs":
        jobs = rota.json("ls", "--all", "--expand")
        starts = [job["started"] for job in jobs if not job["name"].startswith("child")]
        assert starts == sorted(starts)


def test_killing_the_runner_loses_only_what_it_was_running(rota):
    kills = 100 if FULL_SIZE else 8
    moments = random.Random(SEED)
    with Load(rota) as load:
        for _ in range(kills):
            status = until(lambda: (now := rota.json("server", "start"))["runner_pid"] and now)
            time.sleep(moments.uniform(0, 0.12))
            kill(status["runner_pid"])
            until(lambda: rota.json("server", "status")["runner_pid"] != status["runner_pid"])
    assert len(load.audit()) <= 4 * kills


def cut_power(rota, status, chance):
    """Ends every process. Of each file, a page that was not synced may or may not survive."""
    kill(status["pid"])
    os.kill(status["runner_pid"], signal.SIGSTOP)
    doomed = descendants(status["runner_pid"])
    for pid in doomed:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    kill(status["runner_pid"])
    until(lambda: not any(map(is_alive, doomed)))
    state = rota.home / "state"
    survival = chance.choice([0, 0, 0.5, 0.95])
    for name in "rota.db", "rota.db-wal":
        synced = state / f"{name}.synced"
        disk = bytearray(synced.read_bytes() if synced.exists() else b"")
        cache = (state / name).read_bytes()
        for at in range(0, len(cache), 4096):
            if chance.random() < survival:
                disk += bytes(max(at - len(disk), 0))
                disk[at:at + 4096] = cache[at:at + 4096]
        (state / name).write_bytes(disk)
        synced.write_bytes(disk)
    for name in "rota.db-shm", "rota.witness":
        (state / name).unlink()


def test_a_power_cut_loses_no_acknowledged_job_and_runs_none_twice(rota):
    cuts = 200 if FULL_SIZE else 12
    chance = random.Random(SEED)
    volatile = rota.preloading("volatile_disk")
    with Load(rota) as load:
        for _ in range(cuts):
            status = rota.json("server", "start", env=volatile)
            assert status["warnings"] == []
            time.sleep(chance.uniform(0.02, 0.25))
            cut_power(rota, status, chance)
    assert load.audit(), "some job must have been running at some cut"


def test_a_power_cut_spares_jobs_that_were_not_about_to_start(rota):
    rota.configure(nodes="nodes: [{name: local, cpus: 1}]\npolicy: fcfs\n")
    status = rota.json("server", "start", env=rota.preloading("volatile_disk"))
    quick, slow = {"command": ["true"]}, {"command": ["sleep", "600"]}
    ids = rota.submit_all([quick] * 100 + [slow] + [quick] * 100, "-o", "/dev/null")
    rota.await_state(ids[100], "running")
    time.sleep(0.1)
    rota("release", rota.submit("--hold", "--", "true"))  # a commit, however slow the machine
    cut_power(rota, status, random.Random(SEED))
    rota("wait", "--all", status=None)
    assert [job["id"] for job in rota.json("ls", "--all") if job["state"] != "succeeded"] == [
        ids[100]]
    assert "went down" in rota.job(ids[100])["note"]
