"""Several users, policies and reloads for a while: 20 minutes with ROTA_TEST_FULL_SIZE."""

import json
import os
import random
import statistics
import time
from pathlib import Path

import pytest

from conftest import FULL_SIZE
from test_shared import ADMIN, ANN, BOB, SETTINGS, identity, machine  # noqa: F401

pytestmark = [pytest.mark.large,
              pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be several users")]

SECONDS = 1200 if FULL_SIZE else 8
POLICIES = ["balanced", "fcfs", "easy", "conservative", "fairshare", "matchmaker", "endtime"]
QUARTERS = 4


def footprint(pid):
    """KiB of its own memory, and descriptors."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]), len(os.listdir(f"/proc/{pid}/fd"))


def one_round(rota, chance):
    rota.configure(f"{SETTINGS}policy: {chance.choice(POLICIES)}\nkeep_history: {{count: 500}}\n")
    rota("server", "reload")
    users = [identity(name) for name in (ANN, BOB, ADMIN)]
    for who in users:
        jobs = [{"command": chance.choice([["true"], ["false"], ["sleep", "0.2"]]),
                 "cpus": chance.randint(1, 4), "time": chance.randint(60, 6000)}
                | chance.choice([{}, {}, {"array": "1-4"}, {"retries": 1}]) for _ in range(4)]
        ids = rota.submit("--from", "-", "-o", "/dev/null", **who,
                          input="".join(json.dumps(job) + "\n" for job in jobs)).split()
        rota("why", ids[-1], **who)
        rota(chance.choice(["cancel", "show", "logs"]), chance.choice(ids), status=None, **who)
        rota(chance.choice(["ls", "history", "shares", "top"]), **who)
    for who in users:
        rota("wait", "--all", status=None, **who)


def test_memory_and_descriptors_stay_flat(rota, machine):  # noqa: F811
    chance, daemon_pid = random.Random(1), rota.daemon_pid()
    quarters = []
    with rota.connect() as daemon:
        for _ in range(QUARTERS):
            samples, end = [], time.monotonic() + SECONDS / QUARTERS
            while time.monotonic() < end:
                one_round(rota, chance)
                began = time.perf_counter()
                daemon("status")
                samples.append(((time.perf_counter() - began) * 1000, *footprint(daemon_pid),
                                *footprint(machine.runner.pid)))
            quarters.append([statistics.median(column) for column in zip(*samples)])
            print("{} rounds: a reply {:.2f} ms; daemon {} KiB, {} descriptors; runner {} KiB, {}"
                  .format(len(samples), *quarters[-1]))
    _, *early = quarters[1]
    _, *late = quarters[-1]
    assert all(after <= before + room for before, after, room in zip(early, late, [2048, 2] * 2))
