"""Five hosts in network namespaces run jobs while everything fails in turn.

ROTA_TEST_SEED chooses other faults, and ROTA_TEST_FULL_SIZE makes it 20,000 jobs.
"""

import collections
import contextlib
import os
import random
import signal
import subprocess
import threading
import time

import pytest

from conftest import FULL_SIZE, Refused, until
from databases import Postgres

SEED = int(os.environ.get("ROTA_TEST_SEED", 1))
JOBS = 20000 if FULL_SIZE else 900
CONTROLLERS, NODES = ["c1", "c2"], ["n1", "n2", "n3"]
HUB = "10.77.0.1"
LEASE = 6
# The lock goes when the last process of an attempt does.
JOB = """exec 9>locks/$ROTA_JOB_ID; flock -n 9 || echo $ROTA_JOB_ID >> overlaps
         echo $ROTA_JOB_ID $ROTA_ATTEMPT >> ran; [ $0 = 0 -o $ROTA_ATTEMPT != 1 ] || sleep $0"""


class Network:
    """A namespace for each host, wired to a bridge in one more, where NATS and PostgreSQL run."""

    def __init__(self, hosts):
        self.holders = {}
        self.add("hub")
        self.ip("hub", f"link add wire type bridge\naddr add {HUB}/24 dev wire\nlink set wire up")
        for number, host in enumerate(hosts, 2):
            self.add(host)
            self.ip("hub", f"link add {host} type veth peer eth0 netns {self.holders[host].pid}\n"
                           f"link set {host} master wire up")
            self.ip(host, f"addr add 10.77.0.{number}/24 dev eth0\nlink set eth0 up")

    def add(self, host):
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.holders[host] = holder
        assert holder.stdout.readline()
        self.ip(host, "link set lo up")

    def enter(self, host):
        return ["nsenter", "--net", "--target", str(self.holders[host].pid)]

    def ip(self, host, commands):
        subprocess.run([*self.enter(host), "ip", "-batch", "-"], input=commands + "\n", text=True,
                       check=True)

    def close(self):
        for holder in self.holders.values():
            holder.communicate()


class Upheaval:
    def __init__(self, cluster, network, postgres):
        self.cluster, self.network, self.postgres = cluster, network, postgres
        self.random = random.Random(SEED)

    def ask(self, host, method, **params):
        """None if there was no answer."""
        with contextlib.suppress(OSError, Refused), self.cluster.at(host).connect() as daemon:
            return daemon(method, **params)

    def leader(self):
        return until(lambda: next((host for host in CONTROLLERS
                                   if "policy" in (self.ask(host, "status") or {})), None))

    def pause(self, least, most):
        time.sleep(self.random.uniform(least, most))

    def kill_an_agent(self):
        node = self.random.choice(NODES)
        self.cluster.stop(node)
        self.pause(0, 1)
        self.cluster.start_agent(node)

    def kill_nats(self):
        self.cluster.stop("nats")
        self.pause(0, 1)
        self.cluster.start_nats()

    def kill_postgresql(self):
        self.postgres.crash()
        self.postgres.start()

    def kill_the_leader(self):
        leader = self.leader()
        self.cluster.stop(leader)
        self.pause(0, 1)
        self.cluster.start_controller(leader)

    def pause_the_leader(self):
        leader = self.cluster.processes[self.leader()]
        leader.send_signal(signal.SIGSTOP)
        self.pause(3.5, 4.5)
        leader.send_signal(signal.SIGCONT)

    def cut(self, host, least, most):
        self.network.ip("hub", f"link set {host} down")
        self.pause(least, most)
        self.network.ip("hub", f"link set {host} up")

    def cut_off_the_leader(self):
        self.cut(self.leader(), 3.5, 4.5)

    def cut_off_a_node(self):
        self.cut(self.random.choice(NODES), LEASE + 3, LEASE + 4)

    def faults(self):
        """Each once, in any order."""
        faults = [self.kill_an_agent, self.kill_nats, self.kill_postgresql, self.kill_the_leader,
                  self.pause_the_leader, self.cut_off_the_leader, self.cut_off_a_node]
        return self.random.sample(faults, len(faults))


@pytest.fixture
def upheaval(cluster):
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
        pytest.skip("a network namespace cannot be made")
    with contextlib.closing(Network(CONTROLLERS + NODES)) as network:
        postgres = Postgres(cluster.rota.root / "postgres", HUB, 5432, network.enter("hub"))
        cluster.address = f"{HUB}:4222"
        cluster.prefix = {host: network.enter(host) for host in network.holders}
        cluster.prefix["nats"] = network.enter("hub")
        cluster.configure("[{name: 'n[1-3]', cpus: 4}]", f"lease: {LEASE}s, login: ['n[1-3]']",
                          f"store: {postgres.url()}\nkill_grace: 1s\n")
        cluster.start_nats()
        for host in CONTROLLERS:
            cluster.start_controller(host)
        for host in NODES:
            cluster.start_agent(host)
        yield Upheaval(cluster, network, postgres)
        cluster.shut_down()
        postgres.crash()


def submit_through_faults(upheaval, acknowledged):
    """Fifty at a time from any node, sent again with the same keys until there is an answer."""
    chance = random.Random(SEED)
    defaults = {"directory": str(upheaval.cluster.rota.work), "output": "/dev/null", "retries": 20}
    lengths = [0, 0.3, 2 * LEASE], [1000, 20, 1 if FULL_SIZE else 20]
    for first in range(0, JOBS, 50):
        jobs = [{"command": ["/bin/sh", "-c", JOB, str(*chance.choices(*lengths))], "key": str(key)}
                for key in range(first, first + 50)]
        acknowledged += until(lambda: upheaval.ask(chance.choice(NODES), "submit", jobs=jobs,
                                                   defaults=defaults))["ids"]
        time.sleep(0.3 if FULL_SIZE else 1)


@pytest.mark.large
def test_every_job_ends_once_and_no_attempt_is_repeated_or_overlaps(upheaval):
    work = upheaval.cluster.rota.work
    (work / "locks").mkdir()
    acknowledged, suffered = [], collections.Counter()
    submitter = threading.Thread(target=submit_through_faults, args=(upheaval, acknowledged))
    submitter.start()
    until(lambda: acknowledged)
    while not suffered or (FULL_SIZE and submitter.is_alive()):
        for fault in upheaval.faults():
            upheaval.pause(0.5, 6 if FULL_SIZE else 1.5)
            fault()
            suffered[fault.__name__] += 1
    submitter.join()

    leader = upheaval.cluster.at(upheaval.leader())
    until(lambda: leader("wait", "--all", status=None) and not leader.json("ls"))
    jobs = leader.json("ls", "--all")
    assert len(acknowledged) == JOBS and [job["id"] for job in jobs] == acknowledged
    runs = collections.Counter((work / "ran").read_text().splitlines())
    assert max(runs.values()) == 1 and not (work / "overlaps").exists()
    for job in jobs:
        *earlier, last = (attempt["state"] for attempt in job["attempts"])
        assert job["state"] == last == "succeeded" and set(earlier) <= {"lost"}, job
        assert runs.pop(f"{job['id']} {len(earlier) + 1}")
        for number in range(len(earlier)):
            runs.pop(f"{job['id']} {number + 1}", None)
    assert not runs, "attempts ran that were not recorded"
    lost = sum(len(job["attempts"]) - 1 for job in jobs)
    print(f"seed {SEED}: {len(jobs)} jobs, {lost} attempts lost, after {dict(suffered)}")
