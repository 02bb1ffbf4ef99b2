"""A job's states, from held to each way of ending, and what can be done in each."""

import shutil
import subprocess
import time

import pytest
from conftest import is_alive, read_when_written, until


def test_a_job_has_the_documented_keys_and_its_instants_are_in_order(rota):
    rota("run", "-c2", "-m1G", "-t1m", "-J", "mine", "--", "true")
    job = rota.job(1)
    expected = {"id": "1", "name": "mine", "state": "succeeded", "exit_code": 0, "nodes": 1,
                "cpus": 2, "mem": 1 << 30, "gpus": 0, "time": 60}
    assert expected.items() <= job.items()
    assert {"user", "queue", "planned_start", "promised_start", "estimated_end"} <= set(job)
    assert job["submitted"] <= job["started"] <= job["ended"] <= time.time()
    assert {"cpu_time", "peak_mem"} <= set(job["attempts"][0])
    assert "2 cpus, 1G of memory" in rota("show", 1).stdout


def test_cancelling_ends_every_descendant_before_the_room_is_reused(rota):
    (rota.work / "inner.sh").write_text("trap '' TERM; echo $$ > pid; exec sleep 600\n")
    rota.configure("kill_grace: 100ms\n")
    job = rota.submit("-c4", "--shell", "sh -c 'setsid sh inner.sh &'; sleep 600")
    pid = int(read_when_written(rota.work / "pid"))
    successor = rota.submit("--", "test", "!", "-e", f"/proc/{pid}")
    rota("cancel", job)
    rota("wait", successor)
    assert rota.state(job) == "cancelled" and not is_alive(pid)


def test_cancel_does_what_it_can_and_says_what_it_could_not(rota):
    jobs = [rota.submit("--hold", "--", "true") for _ in range(3)]
    assert "99" in rota("cancel", 99, jobs[0], status=1).stderr
    assert rota.json("cancel", "--all")["done"] == jobs[1:]
    assert [job["state"] for job in rota.json("ls", "--all")] == ["cancelled"] * 3
    rota("cancel", "--all")


def test_a_time_limit_is_enforced(rota):
    assert "timed out" in rota("run", "-t", "200ms", "--", "sleep", 600, status=143).stderr
    assert rota.state(1) == "timed_out"


def test_a_job_that_outgrows_its_memory_is_reported_as_that(rota):
    hog = "import time; hoard = b'x' * (256 << 20); time.sleep(600)"
    result = rota("run", "-m", "32M", "--", "/usr/bin/python3", "-c", hog, status=None)
    assert result.returncode != 0 and "32M" in result.stderr
    assert rota.state(1) == "out_of_memory"


def test_a_held_job_waits_for_release_and_can_be_edited_meanwhile(rota):
    gate = rota.submit("-c4", *rota.gated("go"))
    job = rota.submit("--", "true")
    rota("hold", job)
    rota.open("go")
    rota("wait", gate)
    rota("edit", job, "--cpus", 2, "--name", "renamed", "--time", "5m")
    rota("edit", job, "--cpus", 5, status=1)
    rota("edit", job, status=2)
    rota("server", "stop")
    assert [rota.job(job)[key] for key in ("state", "cpus", "name", "time")] == [
        "held", 2, "renamed", 300]
    rota("release", "--all")
    rota("wait", job)
    rota("hold", job, status=1)


def test_shortening_a_running_jobs_limit_takes_effect(rota):
    job = rota.await_state(rota.submit("-t1h", "--", "sleep", 600), "running")["id"]
    rota("edit", job, "-t", "100ms")
    rota.await_state(job, "timed_out")


def test_a_job_starts_no_sooner_than_it_asked(rota):
    later = rota.submit("--begin", "+1h", "--", "true")
    asked = time.time()
    soon = rota.submit("--begin", "+300ms", "--", "true")
    rota("wait", soon)
    assert rota.job(soon)["started"] >= asked + 0.29
    assert rota.json("why", later)["causes"][0]["code"] == "not_before"
    rota("edit", later, "--begin", "now")
    rota("wait", later)


@pytest.mark.parametrize("exit_code, expected", [(0, ["succeeded", "succeeded", "skipped"]),
                                                 (1, ["skipped", "succeeded", "succeeded"])])
def test_each_kind_of_dependency_before_and_after_the_parent_has_ended(rota, exit_code, expected):
    def children():
        return [rota.submit(option, parent, "--", "true")
                for option in ("--after", "--after-any", "--after-fail")]

    parent = rota.submit(*rota.gated("go", f"exit {exit_code}"))
    early = children()
    assert rota.state(early[0]) == "blocked"
    assert rota.json("why", early[0])["blockers"] == [parent]
    rota.open("go")
    rota("wait", *early, status=1)
    rota("server", "stop")
    late = children()
    rota("wait", *late, status=1)
    assert [job["state"] for job in rota.json("ls", *early, *late)] == expected * 2
    assert "99" in rota("submit", "--after", 99, "--", "true", status=1).stderr


@pytest.mark.usefixtures("either_store")
def test_skipped_jobs_name_their_parent_and_a_rerun_of_it_revives_them(rota):
    parent = rota.submit("--", "test", "-e", "mended")
    child = rota.submit("--after", parent, "--", "true")
    grandchild = rota.submit("--after", child, "--", "true")
    assert f"job {parent}" in rota("wait", child, grandchild, status=1).stderr
    assert rota.state(grandchild) == "skipped"
    rota.open("mended")
    assert rota.json("rerun", parent)["done"] == [parent, child, grandchild]
    rota("wait", parent, child, grandchild)
    assert [attempt["state"] for attempt in rota.job(parent)["attempts"]] == ["failed", "succeeded"]


def test_an_array_is_one_row_with_counts_and_runs_only_so_many_at_once(rota):
    job = rota.submit("--array", "1001-1005%2", *rota.gated("go", "echo $ROTA_ARRAY_INDEX"))
    until(lambda: rota.job(job)["counts"] == {"running": 2, "queued": 3})
    assert len(rota.json("ls")) == 1
    assert "3 queued, 2 running" in rota("ls").stdout
    assert [row["id"] for row in rota.json("ls", "--expand")] == [
        f"{job}.{index}" for index in range(1001, 1006)]
    rota("cancel", f"{job}.1004")
    rota.open("go")
    rota("wait", job, status=1)
    assert rota.job(job)["counts"] == {"succeeded": 4, "cancelled": 1}
    assert rota("logs", job).stdout == "1001\n1002\n1003\n1005\n"


def test_only_the_number_of_an_arrays_elements_is_limited(rota):
    rota.submit("--hold", "--array", "2000000001-2010000000", "--", "true")
    assert rota.job(1)["counts"] == {"held": 10_000_000}
    message = rota("submit", "--array", "1-10000001", "--", "true", status=2).stderr
    assert "10000000" in message.replace(",", "")


def test_elements_can_follow_those_of_another_array_and_be_rerun(rota):
    first = rota.submit("--array", "1-3", "--shell", "[ $ROTA_ARRAY_INDEX != 2 -o -e mended ]")
    second = rota.submit("--array", "1-3", "--after-each", first, "--", "true")
    rota("wait", second, status=1)
    assert [row["state"] for row in rota.json("ls", "--expand", second)] == [
        "succeeded", "skipped", "succeeded"]
    rota.open("mended")
    rota("rerun", first)
    rota("wait", first, second)
    assert [len(row["attempts"]) for row in rota.json("ls", "--expand", first)] == [1, 2, 1]


@pytest.mark.usefixtures("either_store")
def test_retries_keep_the_output_of_every_attempt(rota):
    job = rota.submit("--retries", 5, "--shell", "echo try | tee -a n; [ $(wc -l < n) = 3 ]")
    rota("wait", job)
    assert [attempt["exit_code"] for attempt in rota.job(job)["attempts"]] == [1, 1, 0]
    assert rota("logs", job).stdout == "try\n" * 3


@pytest.mark.parametrize("exit_code, attempts", [(75, 3), (1, 1)])
def test_only_the_failures_that_are_named_are_retried(rota, exit_code, attempts):
    rota("run", "--retries", 2, "--retry-on", 75, "--shell", f"exit {exit_code}", status=exit_code)
    assert len(rota.job(1)["attempts"]) == attempts


def test_a_warning_signal_reaches_the_program_under_the_script(rota):
    (rota.work / "inner.sh").write_text(
        "trap 'echo saved; exit' USR1; echo ready; while :; do sleep 0.02; done\n")
    job = rota.submit("-t2h", "--signal", "USR1@1h", "--shell", "trap : USR1; sh inner.sh; true")
    read_when_written(rota.work / "rota-1.out")
    rota("edit", job, "-t", "1h1s")
    assert "saved" in rota("logs", "-f", job).stdout
    assert rota.state(job) == "succeeded"


@pytest.mark.usefixtures("either_store")
def test_a_command_runs_when_the_job_has_ended(rota):
    report = "echo $ROTA_JOB_ID $ROTA_JOB_STATE $ROTA_EXIT_CODE > ended"
    job = rota.submit("--on-end", report, "--shell", "exit 4")
    assert read_when_written(rota.work / "ended") == f"{job} failed 4\n"


def test_a_job_submitted_from_inside_another_gets_variables_of_its_own(rota):
    show = "echo $ROTA_JOB_ID ${ROTA_ARRAY_INDEX-none} $ROTA_CPUS"
    result = rota("run", "-c2", "--array", "7", "--shell", f"{show}; rota run --shell '{show}'")
    assert result.stdout.splitlines() == ["1 7 2", "2 none 1"]


def test_a_job_can_run_in_an_image(rota):
    if not shutil.which("bwrap") or subprocess.call(["bwrap", "--bind", "/", "/", "true"]) != 0:
        pytest.skip("bubblewrap cannot run here")
    image = rota.root / "image"
    needed = subprocess.check_output(["ldd", "/bin/cat"], text=True).split()
    for path in ["/bin/cat", *(word for word in needed if word.startswith("/"))]:
        (image / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, image / path[1:])
    (image / "marker").write_text("inside\n")
    assert rota("run", "--image", image, "--", "/bin/cat", "/marker").stdout == "inside\n"
    rota("run", "--image", image, "--", "/bin/cat", "/etc/debian_version", status=1)


def test_hold_all_and_release_all_reach_an_array_that_has_begun(rota):
    array = rota.submit("--array", "1-3%1", *rota.gated("go"))
    rota.await_state(f"{array}.1", "running")
    rota("hold", "--all")
    assert rota.state(f"{array}.3") == "held"
    rota("release", "--all")
    assert rota.state(f"{array}.3") == "queued"
