"""PBS's commands, as its manual pages and its real clients have them."""

import json
import re

import pytest

from conftest import until
from peers import dask_sum, front_end, run_workflow


@pytest.fixture
def pbs(rota):
    return front_end(rota, "pbs")


def attributes(pbs, job):
    return json.loads(pbs.out("qstat", "-x", "-f", "-F", "json", job))["Jobs"][job]


def test_a_script_starts_at_home_with_its_own_variables_and_files(pbs, rota):
    (rota.work / "relax.sh").write_text("""#!/bin/bash
#PBS -l select=1:ncpus=2:mpiprocs=2:mem=100mb -l walltime=10:00
#PBS -v A=1,B
#PBS -M nobody@example.org
echo $PBS_JOBID $PBS_JOBNAME $PBS_QUEUE $NCPUS $PWD $PBS_O_WORKDIR $A $B ${OUTSIDE:-none}
wc -l < $PBS_NODEFILE >&2
exit 3
""")
    done = pbs("qsub", "-W", "block=true", "relax.sh", status=3, env={"B": "2", "OUTSIDE": "x"})
    job = done.stdout.strip()
    assert re.fullmatch(r"1\.\S+", job) and done.stderr.count("relax.sh:4") == 1
    assert (rota.work / "relax.sh.o1").read_text() == (
        f"{job} relax.sh main 2 {rota.root} {rota.work} 1 2 none\n")
    assert (rota.work / "relax.sh.e1").read_text() == "2\n"
    found = attributes(pbs, job)
    assert (found["job_state"], found["Exit_status"]) == ("F", 3)
    assert [found["Resource_List"][key] for key in ("ncpus", "mem", "walltime")] == [
        2, "100mb", "00:10:00"]
    assert "Job has finished" in pbs("qstat", job, status=35).stderr
    assert "Job has finished" in pbs("qdel", "1", status=35).stderr
    assert "Unknown Job Id" in pbs("qstat", "9", status=153).stderr
    assert "Unknown queue" in pbs("qsub", "-q", "none", input="true", status=170).stderr


def test_holding_altering_listing_and_deleting(pbs, rota):
    first = pbs.out("qsub", "-h", "-N", "first", input="sleep 600")
    second = pbs.out("qsub", "-W", f"depend=afterany:{first}", input="true")
    header, rule, *rows = pbs.out("qstat").splitlines()
    assert header == "Job id            Name             User              Time Use S Queue"
    assert [row.split()[1::3] for row in rows] == [["first", "H"], ["STDIN", "H"]]
    pbs("qalter", "-l", "walltime=1:00:00,ncpus=4", "-N", "renamed", first)
    pbs("qrls", first)
    rota.await_state(1, "running")
    full = pbs.out("qstat", "-f", first)
    assert full.startswith(f"Job Id: {first}\n")
    assert {"    job_state = R", "    Job_Name = renamed", "    Resource_List.ncpus = 4",
            "    Resource_List.walltime = 01:00:00"} <= set(full.splitlines())
    assert "state = job-busy" in pbs.out("pbsnodes", "-a")
    node, = json.loads(pbs.out("pbsnodes", "-aSj", "-F", "json"))["nodes"].values()
    assert (node["ncpus f/t"], node["Total Jobs"]) == ("0/4", 1)
    assert pbs.out("qselect", "-s", "R") == first

    pbs("qhold", second)
    assert pbs("qdel", "1").stdout == ""
    rota.await_state(1, "cancelled")
    assert (attributes(pbs, first)["Exit_status"], rota.state(2)) == (271, "held")
    pbs("qrls", second)
    rota("wait", 2)
    assert pbs.out("qstat") == ""
    assert [row.split()[4] for row in pbs.out("qstat", "-x").splitlines()[2:]] == ["F", "F"]


@pytest.mark.parametrize("option, variable", [("-J", "PBS_ARRAY_INDEX"), ("-t", "PBS_ARRAYID")])
def test_arrays(pbs, rota, option, variable):
    job = pbs.out("qsub", "-N", "sweep", "-j", "oe", option, "1-3",
                  input=f"echo ${variable}; [ ${variable} != 3 ] || sleep 600")
    assert job.startswith("1[].")
    rota.await_state("1.3", "running")
    until(lambda: [row.split()[4] for row in pbs.out("qstat", "-t").splitlines()[2:]] == [*"BXXR"])
    pbs("qdel", job.replace("[]", "[3]"))
    rota("wait", 1, status=1)
    assert sorted(path.read_text() for path in rota.work.glob("sweep.o1?[12]")) == ["1\n", "2\n"]


@pytest.mark.large
def test_dask(pbs, rota):
    assert dask_sum(pbs, "PBSCluster") == (285, "1")
    rota.await_state(1, "cancelled", "succeeded", "failed")


@pytest.mark.large
def test_snakemake(pbs):
    assert run_workflow(pbs, "qsub -V -l nodes=1:ppn={threads},walltime=5:00") == "1\n2\n3\n"


def test_paths_dates_and_names_that_are_easily_misread(pbs, rota):
    folder = rota.work / "50%"
    (folder / "logs").mkdir(parents=True)
    pbs("qsub", "-W", "block=true", "-o", folder / "logs", "-e", "$HOME_SCRATCH", input="true")
    assert any((folder / "logs").iterdir()) and (rota.work / "$HOME_SCRATCH").exists()
    pbs("qsub", "-h", "-N", "résumé", "-a", "310900", input="true")
    assert rota.job(2)["request"]["begin"] > rota.job(2)["submitted"]
    pbs("qsub", "-h", "-N", "resume", input="true")
    assert len({len(row) for row in pbs("qstat").stdout.splitlines()[2:]}) == 1


def test_qalter_does_not_fold_a_job_onto_one_node(pbs, rota):
    rota.configure(nodes="nodes: [{name: n, count: 2, cpus: 8}]\n")
    job = pbs.out("qsub", "-h", "-l", "select=2:ncpus=2", "-l", "place=scatter", input="true")
    assert "several nodes" in pbs("qalter", "-l", "ncpus=8", job, status=None).stderr
    assert rota.job(1)["nodes"] == 2
