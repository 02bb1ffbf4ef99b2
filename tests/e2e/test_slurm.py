"""Slurm's commands. Tests that take `site` run twice: on rota, and on a real Slurm."""

import re

import pytest

from conftest import until
from peers import dask_sum, front_end, run_workflow, slurm  # noqa: F401


@pytest.fixture
def commands(rota):
    rota.configure("queues: [{name: main}]\n")
    return front_end(rota, "slurm")


@pytest.fixture(params=["commands", pytest.param("slurm", marks=[
    pytest.mark.large, pytest.mark.xdist_group("slurm")])])
def site(request):
    return request.getfixturevalue(request.param)


def submit(site, *options, script=""):
    return site.out("sbatch", "--parsable", *options, input=script)


def fields(site, job, form):
    return site.out("squeue", "-h", "-t", "all", "-j", job, "-o", form)


def await_state(site, job, state):
    until(lambda: fields(site, job, "%T") == state, state)


def test_a_script_gets_its_variables_files_and_exit_code(site):
    (site.work / "job.sh").write_text("""#!/bin/bash
#SBATCH -J 'the name' -n 2 --cpus-per-task=2   # a comment
#SBATCH --mem=100 -t 1:30
#SBATCH -e %x-%j.err
echo $SLURM_JOB_ID "$SLURM_JOB_NAME" $SLURM_NTASKS $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE \\
    $SLURM_JOB_NUM_NODES $SLURM_TASKS_PER_NODE $SLURM_JOB_CPUS_PER_NODE $SLURM_CPUS_ON_NODE
[ "$PWD" = "$SLURM_SUBMIT_DIR" ] && echo "$OUTSIDE" "$@"
echo complaint >&2
exit 3
""")
    done = site("sbatch", "--wait", "job.sh", "a  b", "-c", status=3, env={"OUTSIDE": "x,y"})
    job, = re.fullmatch(r"Submitted batch job (\d+)\n", done.stdout).groups()
    assert (site.work / f"slurm-{job}.out").read_text() == (
        f"{job} the name 2 2 100 1 2 4 4\nx,y a  b -c\n")
    assert (site.work / f"the name-{job}.err").read_text() == "complaint\n"
    assert fields(site, job, "%i|%j|%t|%T|%l|%D|%C|%m") == f"{job}|the name|F|FAILED|2:00|1|4|100M"
    shown = site.out("scontrol", "-o", "show", "job", job)
    assert re.findall(r"\b(?:JobState|ExitCode|TimeLimit|NumCPUs|StdOut)=\S*", shown) == [
        "JobState=FAILED", "ExitCode=3:0", "TimeLimit=00:02:00", "NumCPUs=4",
        f"StdOut={site.work}/slurm-{job}.out"]


def test_arrays(site):
    job = submit(site, "-W", "-a", "1,4-5", "--export=NONE", "--wrap",
                 "echo $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID $SLURM_ARRAY_TASK_COUNT "
                 "$SLURM_ARRAY_TASK_MIN $SLURM_ARRAY_TASK_MAX ${OUTSIDE:-none}")
    assert {path.name: path.read_text() for path in site.work.glob(f"slurm-{job}_*")} == {
        f"slurm-{job}_{index}.out": f"{job} {index} 3 1 5 none\n" for index in (1, 4, 5)}

    held = submit(site, "-H", "-a", "0-3", "--wrap", "true")
    assert fields(site, held, "%i %t %r") == f"{held}_[0-3] PD JobHeldUser"
    site("scancel", f"{held}_1")
    assert site.out("squeue", "-hr", "-j", held, "-t", "PD", "-o", "%i").split() == [
        f"{held}_{index}" for index in (0, 2, 3)]
    site("scancel", held)


def test_holding_depending_listing_and_cancelling(site):
    first = submit(site, "-H", "-J", "first", "--mem=10", "--wrap", "exec sleep 600")
    second = submit(site, "-d", f"afterany:{first}", "--mem=10", "--wrap", "true")
    header, *rows = site("squeue", "-j", f"{first},{second}").stdout.splitlines()
    assert header == ("             JOBID PARTITION     NAME     USER ST       TIME  NODES "
                      "NODELIST(REASON)")
    assert {row.split()[0]: row.split()[4:7] for row in rows} == {
        job: ["PD", "0:00", "1"] for job in (first, second)}
    until(lambda: fields(site, second, "%R") == "(Dependency)")
    site("scontrol", "release", first)
    await_state(site, first, "RUNNING")
    assert site.out("squeue", "-h", "--me", "-n", "first", "-O", "JobArrayID,StateCompact"
                    ).split() == [first, "R"]
    assert site.out("sinfo", "-h", "-o", "%F %C %t") == "1/0/0/1 1/3/0/4 mix"
    assert site("scancel", first).stdout == ""
    await_state(site, first, "CANCELLED")
    await_state(site, second, "COMPLETED")
    assert site.out("squeue", "-h", "-j", f"{first},{second}") == ""
    site("scancel", "-Q", first)


def test_srun_starts_a_copy_for_each_task(site):
    task = "echo $SLURM_PROCID of $SLURM_NTASKS; exit $SLURM_PROCID"
    job = submit(site, "-W", "-n3", "-e/dev/null", "--wrap",
                 f"srun -l sh -c '{task}' | sort; srun -n2 sh -c '{task}' >/dev/null; echo $?")
    assert (site.work / f"slurm-{job}.out").read_text() == "0: 0 of 3\n1: 1 of 3\n2: 2 of 3\n1\n"
    assert sorted(site("srun", "-n2", "sh", "-c", task, status=1).stdout.splitlines()) == [
        "0 of 2", "1 of 2"]
    assert site.out("scontrol", "show", "hostnames", "n[08-10],gpu1").split() == [
        "n08", "n09", "n10", "gpu1"]


@pytest.mark.parametrize("command, words", [
    ("sbatch -p none --wrap true", "Invalid partition name specified"),
    ("squeue -j 99999", "Invalid job id specified"),
    ("scontrol show job 99999", "Invalid job id specified")])
def test_refusals(site, command, words):
    assert words in site(*command.split(), status=1).stderr


def test_a_parent_that_never_was_is_refused(commands):
    said = commands("sbatch", "-d", "afterok:99999", "--wrap", "true", status=1).stderr
    assert "Job dependency problem" in said


def test_sacct_gives_what_workflow_tools_read(commands, rota):
    jobs = [submit(commands, "-J", "bad" if code else "ok", "--wrap", f"exit {code}")
            for code in (0, 7)]
    rota("wait", *jobs, status=1)
    assert commands.out("sacct", "-X", "-P", "-b", "-n", "-j", ",".join(jobs)).split() == [
        "1|COMPLETED|0:0", "2|FAILED|7:0"]
    assert commands("sacct", "-X", "--noheader", "--format=jobid,state%20", "--job", "1"
                    ).stdout == "1                       COMPLETED \n"
    assert commands.out("sacct", "-X", "--parsable2", "--clusters", "all", "--noheader",
                        "--format=JobIdRaw,State", "--starttime", "now-1hour", "--endtime", "now",
                        "--name", "ok") == "1|COMPLETED"


def test_srun_reaches_the_other_nodes_of_a_job(cluster):
    site = front_end(cluster.start(2), "slurm")
    job = submit(site, "-W", "-N2", "-n4", "--wrap",
                 "srun sh -c 'echo $SLURM_PROCID $SLURM_NODEID $SLURMD_NODENAME $ROTA_NODE' | sort")
    assert (site.work / f"slurm-{job}.out").read_text().splitlines() == [
        "0 0 n1 n1", "1 0 n1 n1", "2 1 n2 n2", "3 1 n2 n2"]


@pytest.mark.large
def test_dask(commands, rota):
    assert dask_sum(commands, "SLURMCluster") == (285, "1")
    rota.await_state(1, "cancelled", "succeeded", "failed")


@pytest.mark.large
def test_snakemake(commands):
    assert run_workflow(commands, "sbatch --parsable -c {threads} -t 5 --mem 500") == "1\n2\n3\n"


def test_odd_but_ordinary_arguments(commands, rota):
    assert "size" in commands("sbatch", "--mem=", "--wrap", "true", status=1).stderr
    job = submit(commands, "-H", "--nice=100", "-a", "0-8:2%2", "--wrap", "true")
    commands("scontrol", "update", f"JobId={job}", "Nice=0")
    assert rota.job(job)["priority"] == 0
    assert commands.out("sacct", "-XPn", "-o", " State,") == "PENDING"
    commands("scancel", commands.out("squeue", "-h", "-o", "%i"))
    assert rota.state(job) == "cancelled"
