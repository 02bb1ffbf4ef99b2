"""Many jobs. With ROTA_TEST_FULL_SIZE set, all of them really run."""

import itertools
import random
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conftest import FULL_SIZE, until

MANY = 100_000 if FULL_SIZE else 20_000
RUN = MANY if FULL_SIZE else 200


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def submit(daemon, jobs):
    defaults = {"command": ["/bin/true"], "directory": "/", "output": "/dev/null"}
    for first in range(0, len(jobs), 1000):
        reply = daemon("submit", jobs=jobs[first:first + 1000], defaults=defaults,
                       more=first + 1000 < len(jobs))
    return reply["ids"]


@pytest.mark.large
def test_under_fcfs_jobs_from_many_submitters_start_in_exactly_the_order_of_their_ids(rota):
    each = 1250 if FULL_SIZE else 200
    rota.configure("policy: fcfs\n")
    rota("server", "start")
    flaky = {"command": ["/bin/sh", "-c", "[ $ROTA_ATTEMPT = 2 ]"], "retries": 1}

    def submitter(seed):
        chance = random.Random(seed)
        with rota.connect() as daemon:
            for _ in range(each):
                retried = flaky if chance.random() < 0.1 else {}
                submit(daemon, [{"cpus": chance.choice([1, 1, 1, 2, 3, 4])} | retried])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(submitter, range(8)))
    with rota.connect() as daemon:
        assert daemon("wait", all=True)["succeeded"]
    jobs = rota.json("ls", "--all")
    assert [job["id"] for job in jobs] == [str(id + 1) for id in range(8 * each)]
    assert {len(job["attempts"]) for job in jobs} == {1, 2}
    starts = [job["attempts"][0]["started"] for job in jobs]
    assert starts == sorted(starts)


def test_under_fcfs_a_retry_goes_before_every_job_that_came_later(rota):
    rota.configure("policy: fcfs\nmax_running: 1\n")
    line = "echo $ROTA_JOB_ID >> order; [ $ROTA_JOB_ID != 2 -o $ROTA_ATTEMPT = 3 ]"
    rota("wait", *rota.submit_all([{"command": ["sh", "-c", line]}] * 4, "--retries", 2))
    assert (rota.work / "order").read_text().split() == ["1", "2", "2", "2", "3", "4"]


def test_an_array_of_a_million_costs_what_one_job_does(rota):
    log = rota.home / "state/rota.db-wal"
    rota.submit("--hold", "--", "true")
    sizes = [log.stat().st_size]
    for array in (), ("--array", "1-1000000%2"):
        job = rota.submit("--hold", *array, *rota.gated("go"))
        sizes.append(log.stat().st_size)
    assert sizes[2] - sizes[1] <= sizes[1] - sizes[0]
    rota("release", job)
    rota.await_state(f"{job}.2", "running")
    rota("server", "stop")
    assert rota.job(job)["counts"] == {"running": 2, "queued": 999_998}
    rota("cancel", job)
    assert rota.await_state(job, "cancelled")["counts"] == {"cancelled": 1_000_000}
    assert rota.state(f"{job}.1000000") == "cancelled"


@pytest.mark.large
def test_adding_and_showing_a_job_cost_about_the_same_at_any_depth(rota):
    rota.await_state(rota.submit("-c4", *rota.gated("go")), "running")
    pid = rota.daemon_pid()
    with rota.connect() as daemon:
        def cost():
            before = cpu_seconds(pid)
            for _ in range(200):
                daemon("show", id=submit(daemon, [{}])[0])
            return cpu_seconds(pid) - before

        shallow = cost()
        submit(daemon, [{}] * MANY)
        deep = cost()
        print(f"{shallow * 5:.2f} ms of cpu at depth 0, and {deep * 5:.2f} ms at {MANY}")
        assert deep < 4 * shallow


def chain(first, length):
    return [{"hold": True}] + [{"after": [first + i]} for i in range(length - 1)]


@pytest.mark.large
def test_a_long_chain_is_skipped_revived_and_restored_in_a_small_stack(rota):
    rota("server", "start",
         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (1 << 19, 1 << 19)))
    rota("drain", "local")
    with rota.connect() as daemon:
        ids = submit(daemon, chain(1, MANY))
        daemon("cancel", ids=[1])
        assert daemon("show", id=MANY)["state"] == "skipped"
        assert daemon("rerun", ids=[1])["done"] == ids
    rota("server", "stop")
    assert rota.state(MANY) == "blocked"
    rota("cancel", 1)
    assert rota.json("ls") == []


def test_a_chain_runs_one_job_after_another(rota):
    rota("server", "start")
    with rota.connect() as daemon:
        submit(daemon, chain(1, RUN))
        daemon("release", ids=[1])
        assert daemon("wait", all=True)["succeeded"]
    jobs = rota.json("ls", "--all")
    assert all(a["ended"] <= b["started"] for a, b in itertools.pairwise(jobs))


@pytest.mark.large
def test_a_job_after_very_many_others_starts_when_the_last_has_ended(rota):
    rota("server", "start")
    with rota.connect() as daemon:
        ids = submit(daemon, [{"hold": True}] * MANY)
        [child] = submit(daemon, [{"after_any": ids}])
        daemon("release", ids=ids[:RUN - 1])
        daemon("cancel", ids=ids[RUN - 1:-1])
        assert daemon("wait", ids=ids[:RUN - 1])["succeeded"]
    rota("server", "stop")
    assert rota.json("why", child)["blockers"] == ids[-1:]
    rota("release", ids[-1])
    rota("wait", child)


@pytest.mark.large
def test_400_jobs_run_at_once_with_512_descriptors(rota):
    rota.configure(nodes="nodes: [{name: local, cpus: 400}]\n")
    rota("server", "start",
         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)))
    ids = rota.submit_all([{"command": ["sleep", "600"]}] * 400)
    until(lambda: len(rota.json("ls", "--state", "running")) == 400)
    rota("server", "stop")
    rota("cancel", *ids)
    rota("wait", *ids, status=1)
    assert {(job["state"], job["exit_code"]) for job in rota.json("history")} == {
        ("cancelled", 143)}
