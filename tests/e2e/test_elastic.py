"""Nodes that are borrowed when jobs wait, and given back."""

from conftest import until


def test_only_the_nodes_that_jobs_would_use_are_borrowed_and_none_past_its_end(cluster):
    rota, asked = cluster.rota, cluster.rota.work / "asked"
    (rota.work / "provider").write_text(
        f'echo $ROTA_NODE $ROTA_CPUS $ROTA_MEM_MB $ROTA_WALLTIME >> {asked}\n'
        f'TMPDIR={rota.work} sh -c "$ROTA_AGENT" &\n')
    cluster.configure("[{name: 'e[1-5]', cpus: 2, mem: 1G, elastic: true}]",
                      f"elastic: {{command: sh {rota.work}/provider, walltime: 1h, idle: 500ms}}")
    cluster.start_nats()
    too_long = [rota.submit("-t", "2h", "--", "true"), rota.submit("--", "true")]
    jobs = rota.submit_all([{"command": rota.gated("gate")[1:], "time": 600}] * 3)
    for job in jobs:
        rota.await_state(job, "running")
    assert sorted(asked.read_text().splitlines()) == ["e1 2 1024 01:00:00", "e2 2 1024 01:00:00"]
    assert {window["name"] for window in rota.json("reserve", "list")} == {"end-of-e1", "end-of-e2"}

    rota.open("gate")
    rota("wait", *jobs)
    cluster.await_nodes("e1", "e2", state="down")
    until(lambda: not list(rota.work.glob("tmp.*")) and not rota.json("reserve", "list"))
    assert [rota.state(job) for job in too_long] == ["queued"] * 2
    assert len(asked.read_text().splitlines()) == 2
