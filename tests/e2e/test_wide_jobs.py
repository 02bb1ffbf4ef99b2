"""Jobs across nodes: starting whole, `rota exec`, and MPI."""

import subprocess

import pytest

from conftest import is_alive, kill, read_when_written, until

RING = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int rank, size, sum;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d of %d on %s: %d\n", rank, size, getenv("ROTA_NODE"), sum);
    return MPI_Finalize();
}
"""


def test_exec_runs_ranks_on_every_node(cluster):
    rota = cluster.start(3)
    script = """
        cat "$ROTA_HOSTFILE"
        mkdir below && cd below && export WORD='a b'
        rota exec --per-node 2 -- sh -c 'echo $ROTA_RANK/$ROTA_RANKS $ROTA_NODE $WORD ${PWD##*/}
                                         exit $ROTA_RANK' > ranks
        echo status $?
        sort ranks
        rota exec --on n3 -- seq 300000 | cksum
        rota exec --on n2 -- missing 2>/dev/null; echo status $?
        rota exec --on n9 -- true 2>&1; echo status $?"""
    lines = rota("run", "-N3", "-c2", "--", "sh", "-c", script).stdout.splitlines()
    assert lines == [
        "n1", "n1", "n2", "n2", "n3", "n3", "status 5",
        *(f"{rank}/6 n{rank // 2 + 1} a b below" for rank in range(6)),
        subprocess.check_output("seq 300000 | cksum", shell=True, text=True).strip(),
        "status 127", "rota: job 1 has no node 'n9'", "status 255"]
    assert "only inside a job" in rota("exec", "--", "true", status=1).stderr


@pytest.mark.large
def test_a_real_mpi_program_runs_on_three_nodes(cluster):
    rota = cluster.start(3)
    (rota.work / "ring.c").write_text(RING)
    subprocess.run(["mpicc", "ring.c", "-o", "ring"], cwd=rota.work, check=True)
    # These three share one machine, so MPI must not take them to share its memory or its cpus.
    options = ("--allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1 "
               "--mca btl tcp,self --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo "
               "--mca rtc ^hwloc --mca if_base_retain_loopback 1")
    done = rota("run", "-N3", "-c2", "--", "mpirun", *options.split(), "./ring",
                env={"TMPDIR": str(rota.work)})
    assert sorted(done.stdout.splitlines()) == [
        f"{rank} of 6 on n{rank // 2 + 1}: 15" for rank in range(6)]


def test_a_wide_job_starts_whole_and_ends_whole(cluster):
    rota = cluster.start(2, settings="kill_grace: 1s\n")
    cluster.stop("n2", 15)
    job = rota.submit("-N2", "--", "rota", "exec", "--shell", "echo $$ >> $ROTA_NODE; sleep 600")
    rota("run", "--", "true")
    assert rota.state(job) == "starting" and not (rota.work / "n1").exists()
    cluster.start_agent("n2")
    pids = [int(read_when_written(rota.work / node)) for node in ("n1", "n2")]

    kill(rota.daemon_pid())  # the question is asked again, and starts nothing twice
    rota("server", "start")
    cluster.await_nodes("n1", "n2")
    kill(cluster.runners()[cluster.at("n2").home])
    assert rota.await_state(job, "lost")["note"].startswith("on node n2: ")
    assert not any(map(is_alive, pids))
    assert (rota.work / "n2").read_text() == f"{pids[1]}\n"


def test_ranks_are_held_to_the_limits_of_their_job(cluster):
    rota = cluster.start(2, settings="kill_grace: 1s\n")
    greedy = rota.submit("-N2", "-m200M", "--", "rota", "exec", "--on", "n2", "--",
                         "/usr/bin/python3", "-c", "x = b'x' * (400 << 20); import time; "
                         "time.sleep(600)")
    job = rota.await_state(greedy, "out_of_memory", "failed")
    assert job["state"] == "out_of_memory" and job["note"].startswith("on node n2: ")
    leaver = rota.submit("-N2", "--", "rota", "exec", "--on", "n2", "--shell",
                         "setsid sleep 600 >/dev/null 2>&1 & echo $! > pid")
    rota("wait", leaver)
    assert not is_alive(int(read_when_written(rota.work / "pid")))
    until(lambda: not list(rota.root.glob("n?/runner/*.hosts")))
