"""GPUs, on a stand-in for NVML that has an 80G card and an 8G one."""

import os

import pytest

CARDS = {"GPU-aaaa", "GPU-cccc"}
SHOW = 'echo "${CUDA_VISIBLE_DEVICES-unset}"'


@pytest.fixture
def server(rota, tmp_path):
    nvml = os.environ.get("FAKE_NVML", rota.bin / "../../tests/unit/runner/libfake_nvml.so")
    (tmp_path / "libnvidia-ml.so.1").symlink_to(nvml)
    rota.env["LD_LIBRARY_PATH"] = str(tmp_path)
    rota.configure("policy: easy\n")
    return rota


def cards_of(rota, job):
    return rota.await_state(job, "running")["attempts"][0]["gpus"]


def test_a_job_that_asks_for_no_gpu_sees_none_whatever_it_inherited(server):
    assert server("run", "--shell", SHOW).stdout == "\n"
    assert server("run", "--shell", SHOW, env={"CUDA_VISIBLE_DEVICES": "0"}).stdout == "\n"


def test_cards_are_granted_by_uuid_and_one_job_at_a_time(server):
    jobs = [server.submit("-g1", *server.gated("go", SHOW)) for _ in range(3)]
    held = [cards_of(server, job) for job in jobs[:2]]
    assert set(held[0] + held[1]) == CARDS
    assert held[0][0] in server("show", jobs[0]).stdout
    assert {card["uuid"] for card in server.json("nodes")[0]["cards"] if card["busy"]} == CARDS
    assert "GPU" in server("why", jobs[2]).stdout
    server("run", "-t1m", "--", "true")
    server.open("go")
    assert [server("logs", "-f", job).stdout.split() for job in jobs[:2]] == held


def test_small_jobs_share_a_card_by_what_they_declared(server):
    whole = cards_of(server, server.submit("-g1", *server.gated("go")))
    jobs = [server.submit("-g1", "--gpu-mem", "3G", *server.gated("go")) for _ in range(3)]
    assert cards_of(server, jobs[0]) == cards_of(server, jobs[1]) == list(CARDS - set(whole))
    assert server.state(jobs[2]) == "queued"
