"""What `rota submit` sends, and what reaches the job."""

import json
import os
import resource

import pytest

AWKWARD = [b"2025-09-15 00:00:00", b"it's", b'"a" & b', b"", b"$HOME", b"*", b"--cpus", b"-c4",
           b"--", b"two\nlines", b"back\\slash", "naïve ☃".encode(), b"latin-1 \xe9\xff"]


def output_of(rota, *args, **options):
    rota("wait", rota.submit("-o", rota.work / "out", *args, **options))
    return (rota.work / "out").read_bytes()


def environment_of(rota, **options):
    pairs = output_of(rota, "--", "/usr/bin/env", "-0", **options).split(b"\0")[:-1]
    return dict(pair.split(b"=", 1) for pair in pairs)


def test_submit_prints_the_id_alone_and_output_goes_to_a_file_named_after_it(rota):
    result = rota("submit", "--", "sh", "-c", "echo out; echo err >&2")
    assert (result.stdout, result.stderr) == ("1\n", "")
    rota("wait", 1)
    assert (rota.work / "rota-1.out").read_text() == "out\nerr\n"
    assert rota.json("submit", "--", "true")["id"] == "2"


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_arguments_reach_the_job_byte_for_byte(rota, locale):
    got = output_of(rota, "--", "printf", r"%s\0", *AWKWARD, env={"LC_ALL": locale})
    assert got.split(b"\0")[:-1] == AWKWARD


def test_a_scripts_arguments_are_its_own_even_if_they_look_like_options(rota):
    (rota.work / "job.sh").write_text('#!/bin/sh\nprintf "%s\\0" "$@"\n')
    assert output_of(rota, "-c2", "job.sh", *AWKWARD).split(b"\0")[:-1] == AWKWARD
    assert rota.job(1)["cpus"] == 2


def test_a_shell_is_involved_only_on_request(rota):
    assert rota("run", "--", "echo", "$((6*7)) | cat").stdout == "$((6*7)) | cat\n"
    assert rota("run", "--shell", "echo $((6*7)) | cat").stdout == "42\n"


def test_variables_reach_the_job_byte_for_byte(rota):
    sent = {b"LIST": b"A,B,C", b"SLASHES": b"a\\b\\\\n", b"EMPTY": b"", b"RAW\xff": b"=\xfe\x01",
            b"BASH_FUNC_greet%%": b"() {  echo 'hi';\n echo \"$1\"\n}"}
    got = environment_of(rota, env=sent)
    assert {name: got.get(name) for name in sent} == sent


def test_the_daemons_own_variables_do_not_reach_a_job(rota):
    rota("server", "start", env={"DAEMON_SECRET": "1"})
    added = {name.decode() for name in environment_of(rota)} - set(rota.env)
    assert "ROTA_JOB_ID" in added
    assert {name for name in added if not name.startswith("ROTA_")} == {"CUDA_VISIBLE_DEVICES"}


def test_the_directory_umask_and_limits_are_the_submitters(rota):
    def prepare():
        os.umask(0o027)
        resource.setrlimit(resource.RLIMIT_NOFILE, (321, 321))

    rota("server", "start")
    folder = bytes(rota.work) + b"/a b\n\xe9%j"
    os.mkdir(folder)
    result = rota("run", "--", "sh", "-c", "pwd; umask; ulimit -n", cwd=folder, preexec_fn=prepare)
    assert os.fsencode(result.stdout) == folder + b"\n0027\n321\n"
    rota("wait", rota.submit("--", "true", cwd=folder))
    assert os.listdir(folder) == [b"rota-2.out"]


def test_a_relative_directory_is_from_where_the_job_was_submitted(rota):
    (rota.work / "below").mkdir()
    assert rota("run", "-D", "below", "--", "pwd").stdout == f"{rota.work}/below\n"


def test_options_override_a_scripts_directives_and_the_script_is_copied(rota):
    script = rota.work / "job.sh"
    script.write_text("#!/bin/sh\n#ROTA --cpus 2 --time 5m\necho as submitted\n")
    job = rota.submit("--hold", "--cpus", 3, "job.sh")
    script.write_text("#!/bin/sh\necho changed\n")
    assert [rota.job(job)[key] for key in ("name", "cpus", "time")] == ["job.sh", 3, 300]
    assert "#ROTA --cpus 2" in rota("show", "--script", job).stdout
    rota("release", job)
    assert rota("logs", "-f", job).stdout == "as submitted\n"


def test_a_forgotten_double_dash_gets_the_line_that_was_meant(rota):
    assert "rota submit -- sleep 10" in rota("submit", "sleep", 10, status=1).stderr


@pytest.mark.parametrize("option, value", [("--time", 10), ("--mem", 512), ("--cpus", "x")])
def test_a_bad_value_is_wrong_usage_and_starts_no_daemon(rota, option, value):
    assert option in rota("submit", option, value, "--", "true", status=2).stderr
    rota("server", "status", status=1)


@pytest.mark.parametrize("ask, figures", [(("-c", 5), ("5", "4")), (("-m", "5G"), ("5G", "4G"))])
def test_a_job_that_can_never_fit_is_refused_with_both_figures(rota, ask, figures):
    message = rota("submit", *ask, "--", "true", status=1).stderr
    assert all(figure in message for figure in figures)
    assert rota.json("ls", "--all") == []


def test_a_missing_output_folder_is_made(rota):
    rota("wait", rota.submit("-o", "new/deep/log", "--", "echo", "kept"))
    assert (rota.work / "new/deep/log").read_text() == "kept\n"


def test_an_output_that_cannot_be_opened_is_reported_with_path_and_cause(rota):
    (rota.work / "file").touch()
    job = rota.submit("-o", "file/log", "--", "true")
    rota("wait", job, status=1)
    note = rota.job(job)["note"]
    assert "file/log" in note and "not a directory" in note.lower()


def test_a_program_that_does_not_exist_is_named(rota):
    assert "no-such-program" in rota("run", "--", "no-such-program", status=127).stderr


def lines(*requests):
    return "".join(json.dumps(request) + "\n" for request in requests)


def test_a_file_of_jobs_gives_an_id_for_each_line_and_options_are_defaults(rota):
    jobs = [{"command": ["true"], "name": f"n{i}"} for i in range(2500)]
    jobs[1] |= {"time": 60, "after": [1]}
    result = rota("submit", "--hold", "-t", "5m", "--from", "-", input=lines(*jobs))
    assert result.stdout.split() == [str(i + 1) for i in range(2500)]
    listed = rota.json("ls")
    assert [job["name"] for job in listed] == [job["name"] for job in jobs]
    assert [job["time"] for job in listed[:3]] == [300, 60, 300]
    assert len(rota("ls").stdout.splitlines()) == 1 + 2500


@pytest.mark.parametrize("bad", ['{"command": ["true"], "cpus": 5}', '{"comand": ["true"]}', "{"])
def test_a_file_of_jobs_is_all_or_none_and_the_bad_line_is_named(rota, bad):
    good = lines({"command": ["true"]})
    (rota.work / "jobs").write_text(good * 1200 + "\n" + bad + "\n" + good * 1200)
    result = rota("submit", "--from", "jobs", status=1)
    assert "jobs:1202:" in result.stderr and result.stdout == ""
    assert rota.json("ls", "--all") == []


def test_a_dry_run_submits_nothing_and_says_when_the_job_would_start(rota):
    assert "would start at once" in rota("submit", "--dry-run", "--", "true").stdout
    running = rota.await_state(rota.submit("-c4", "-t1h", *rota.gated("go")), "running")
    job = rota.json("submit", "--dry-run", "-c2", "-t10m", "--", "true")
    assert (job["id"], job["cpus"], job["time"]) == (None, 2, 600)
    assert job["planned_start"] == pytest.approx(running["started"] + 3600, abs=60)
    assert "would wait" in rota("submit", "--dry-run", "--", "true").stdout
    assert len(rota.json("ls", "--all")) == 1


def test_a_key_makes_it_safe_to_submit_twice(rota):
    first = rota.submit("--key", "nightly", "--", "true")
    rota("wait", first)
    rota("server", "stop")
    again = rota("submit", "--key", "nightly", "--", "true")
    assert again.stdout.strip() == first and "used before" in again.stderr
    assert len(rota.json("ls", "--all")) == 1


def test_check_reads_a_script_or_settings_with_no_daemon(rota):
    (rota.work / "job").write_text("#!/bin/sh\n#ROTA -c 2 -t 90s --mem 1G\ntrue\n")
    request = rota.json("check", "job")
    assert (request["cpus"], request["time"], request["mem"]) == (2, 90, 1 << 30)
    assert "--cpus 2 --mem 1G --time 1m30s" in rota("check", "job").stdout
    assert "1 node, 1 queue" in rota("check").stdout
    (rota.work / "new.yaml").write_text("policy: easy\nbackfil_depth: 2\n")
    message = rota("check", "new.yaml", status=1).stderr
    assert "new.yaml:2:1" in message and "backfill_depth" in message
    rota("server", "status", status=1)
