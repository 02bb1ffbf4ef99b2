"""Other people's programs: real schedulers to compare with, and real clients of the front ends.

Where ROTA_TEST_DATA is set, as in CI, one that is missing fails the test. Elsewhere it is skipped.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import PATIENCE

DATA = os.environ.get("ROTA_TEST_DATA")


def require(found, what):
    if not found:
        (pytest.fail if DATA else pytest.skip)(f"{what} is not installed; ./run test gets it")
    return found


class Commands:
    """`commands("squeue", "-h")` runs a scheduler's command in the folder `work`."""

    def __init__(self, env, work, as_user=()):
        self.env, self.work, self.as_user = env, work, list(as_user)

    def __call__(self, *args, status=0, input="", env=None):
        """Checks the exit status unless `status` is None. `env` is added to our own."""
        done = subprocess.run([*self.as_user, *map(str, args)], env=self.env | (env or {}),
                              cwd=self.work, input=input, capture_output=True, text=True,
                              timeout=2 * PATIENCE)
        assert status in (None, done.returncode), f"{args}: {done.returncode}\n{done.stderr}"
        return done

    def out(self, *args, **options):
        return self(*args, **options).stdout.strip()


def front_end(rota, name):
    """The commands that `rota env NAME` brings in."""
    script = rota("env", name).stdout + 'printf %s "$PATH"'
    path = subprocess.check_output(["/bin/sh", "-c", script], env=rota.env, text=True)
    return Commands(rota.env | {"PATH": path}, rota.work)


@contextlib.contextmanager
def peer_running(kind, **settings):
    root = Path(tempfile.mkdtemp(prefix=f"{kind}-"))
    root.chmod(0o755)
    work = root / "work"
    work.mkdir()
    work.chmod(0o777)
    env = {"PATH": "/usr/bin:/bin", "HOME": str(work), "TZ": "UTC"}

    def peer(verb):
        return subprocess.check_output([Path(DATA) / "peers/peer", kind, verb, root], text=True,
                                       env=env | {"PEER_SLOTS": "4"} | settings)

    try:
        peer("install")
        exports = peer("up").replace('"$PATH"', env["PATH"]).splitlines()
        found = dict(shlex.split(line)[1].split("=", 1) for line in exports)
        yield Commands(env | found, work, found["PEER_AS"].split())
    finally:
        peer("down")
        shutil.rmtree(root)


@pytest.fixture(scope="session")
def slurm():
    """One node, n1, of four cpus. Give its tests xdist_group("slurm"), so that one serves all."""
    if not DATA:
        pytest.skip("ROTA_TEST_DATA is not set")
    require(shutil.which("slurmctld", path="/usr/sbin:/usr/bin"), "Slurm")
    with peer_running("slurm", PEER_CONF="MinJobAge=300") as commands:
        yield commands


@pytest.fixture(scope="session")
def htcondor():
    """Four cpus. Give its tests xdist_group("htcondor"), so that one serves all."""
    if not DATA:
        pytest.skip("ROTA_TEST_DATA is not set")
    with peer_running("condor", PEER_CONF="SUBMIT_SKIP_FILECHECK = False") as commands:
        yield commands


DASK_PROGRAM = """
import dask_jobqueue, distributed, sys
kind, options = sys.argv[1], eval(sys.argv[2])
with getattr(dask_jobqueue, kind)(
        cores=1, processes=1, memory="1GB", nanny=False, **options,
        scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard"]) as cluster:
    cluster.scale(jobs=1)
    with distributed.Client(cluster) as client:
        squares = client.map(lambda n: n * n, range(10))
        job = client.submit(lambda: __import__("os").environ["ROTA_JOB_ID"])
        print(client.submit(sum, squares).result(), job.result())
"""


def dask_sum(commands, kind, **options):
    """Has a dask-jobqueue cluster add up ten squares. Returns the sum, and the job that did it."""
    python = Path(os.environ.get("ROTA_TEST_DASK", "/nonexistent")) / "bin/python"
    require(python.exists(), "dask-jobqueue")
    total, job = commands.out(python, "-c", DASK_PROGRAM, kind, repr(options)).split()
    return int(total), job


WORKFLOW = """
rule gather:
    input: expand("part{number}", number=[1, 2, 3])
    output: "all"
    shell: "cat {input} > {output}"
rule part:
    output: "part{number}"
    threads: 2
    shell: "[ $ROTA_CPUS = 2 ] && echo {wildcards.number} > {output}"
"""


def run_workflow(commands, submit):
    """Has Snakemake make three parts and join them, each in a job. Returns what it made."""
    require(shutil.which("snakemake", path="/usr/bin"), "Snakemake")
    (commands.work / "Snakefile").write_text(WORKFLOW)
    # CI=true only shortens the ten seconds between its looks at the jobs.
    commands("snakemake", "--jobs", "3", "--cluster", submit, env={"CI": "true"})
    return (commands.work / "all").read_text()
