"""HTCondor's commands. Tests that take `pool` run twice: on rota, and on a real HTCondor."""

import json
import re

import pytest

from conftest import until
from peers import dask_sum, front_end, htcondor  # noqa: F401

JOB = """\
#!/bin/sh
printf '[%s]' "$@"; echo
echo "$A|$B|$OUTSIDE|$OMP_NUM_THREADS|$BATCH_SYSTEM|$(basename "$PWD")"
[ -d "$_CONDOR_SCRATCH_DIR" ] && [ "$TMPDIR" = "$_CONDOR_SCRATCH_DIR" ] && cat
echo complaint >&2
[ "$1" = kill ] && kill -9 $$
exit ${CODE:-0}
"""


@pytest.fixture
def condor(rota):
    return front_end(rota, "condor")


@pytest.fixture(params=["rota", pytest.param("htcondor", marks=[
    pytest.mark.large, pytest.mark.xdist_group("htcondor")])])
def pool(request):
    return request.getfixturevalue("condor" if request.param == "rota" else "htcondor")


def write(pool, name, text, mode=0o666):
    (pool.work / name).write_text(text)
    (pool.work / name).chmod(mode)


def submit(pool, text, *options, **more):
    """Returns the cluster."""
    return int(pool.out("condor_submit", "-terse", *options, input=text, **more).split(".")[0])


def events(pool, name, process=0):
    """Those of one job, without the ones about sizes and transfers."""
    text = (pool.work / name).read_text()
    found = re.findall(r"^(\d{3}) \(\d{3,}\.(\d{3})\.000\) [\d-]{10} [\d:]{8} (.*?)\n\.\.\.\n",
                       text, re.M | re.S)
    return [(int(code), body) for code, job, body in found
            if int(job) == process and code not in ("006", "040")]


def codes(pool, name, process=0):
    return [code for code, _ in events(pool, name, process)]


def last_event(pool, name, process=0):
    until(lambda: {5, 9} & set(codes(pool, name, process)), "the job's last event")
    return events(pool, name, process)[-1][1]


def test_jobs_run_as_their_file_says(pool):
    write(pool, "job.sh", JOB, 0o777)
    (pool.work / "sub").mkdir()
    (pool.work / "sub").chmod(0o777)
    write(pool, "sub/in", "from stdin\n")
    write(pool, "sub/run.2", "left over from before\n" * 20)
    write(pool, "run.sub", """\
executable = job.sh
initialdir = sub
input = in
output = run.$(Process)
error = err.$(Cluster).$(Process)
log = ../run.log
request_memory = 64M
environment = "A=$(Cluster).$(Process) B='x ''y''' CODE=$(code)"
arguments = $(words)
queue code, words from (
  0 "a 'b c' ""d"" 'e''f' ''"
  3 "$(ItemIndex) \\"
  0 "kill"
)
""")
    printed = pool("condor_submit", "run.sub", env={"OUTSIDE": "leaked"}).stdout
    cluster = int(printed.split()[-1].rstrip("."))
    assert printed == f"Submitting job(s)...\n3 job(s) submitted to cluster {cluster}.\n"
    endings = [last_event(pool, "run.log", process).splitlines()[:2] for process in range(3)]
    assert endings == [["Job terminated.", "\t(1) Normal termination (return value 0)"],
                       ["Job terminated.", "\t(1) Normal termination (return value 3)"],
                       ["Job terminated.", "\t(0) Abnormal termination (signal 9)"]]
    for process, words in enumerate(['[a][b c]["d"][e\'f][]', "[1][\\]", "[kill]"]):
        assert codes(pool, "run.log", process) == [0, 1, 5]
        assert (pool.work / f"sub/run.{process}").read_text() == (
            f"{words}\n{cluster}.{process}|x 'y'||1|HTCondor|sub\nfrom stdin\n")
        assert (pool.work / f"sub/err.{cluster}.{process}").read_text() == "complaint\n"

    def history():
        return sorted(pool.out("condor_history", cluster, "-af", "ProcId", "JobStatus", "ExitCode",
                               "ExitSignal").splitlines())

    until(lambda: len(history()) == 3)
    assert history() == ["0 4 0 undefined", "1 4 3 undefined", "2 4 undefined 9"]


def test_transfer_retries_and_a_job_left_in_the_queue(pool):
    write(pool, "bare.sh",
          'cat given > made; echo "$OUTSIDE|$B|$1|$2" > other; exit 2\n')
    write(pool, "given", "data\n")
    cluster = submit(pool, """\
executable = /bin/sh
transfer_executable = false
arguments = bare.sh \\"old\\" it's
environment = A=1;B=x y
should_transfer_files = YES
transfer_input_files = bare.sh, given
transfer_output_remaps = "other = renamed"
getenv = OUT*
max_retries = 1
leave_in_queue = TRUE
requirements =
+projectname =
log = retry.log
queue
""", env={"OUTSIDE": "inherited"})
    assert "(return value 2)" in last_event(pool, "retry.log")
    assert codes(pool, "retry.log") == [0, 1, 4, 1, 5]
    assert (pool.work / "made").read_text() == "data\n"
    assert (pool.work / "renamed").read_text() == 'inherited|x y|"old"|it\'s\n'
    assert not (pool.work / "other").exists()
    until(lambda: pool.out("condor_q", f"{cluster}.0", "999.0", "-af:jr", "JobStatus")
          == f"{cluster}.0 4")
    pool("condor_rm", f"{cluster}.0", status=None)
    pool("condor_rm", "-forcex", f"{cluster}.0")


def test_listing_holding_and_removing(pool):
    cluster = submit(pool, "executable = /bin/sleep\narguments = 600\nhold = true\nlog = rm.log\n"
                           'priority = 4\n+Tag = "t$(Process)"\nqueue 3', "-batch-name", "nap")
    first, second, third = (f"{cluster}.{process}" for process in range(3))
    assert pool.out("condor_release", first) == f"Job {first} released"
    until(lambda: 1 in codes(pool, "rm.log"))
    table = pool("condor_q", "-nobatch", cluster).stdout
    rows = [line.split() for line in table.split("\n ID ")[1].split("\n\n")[0].splitlines()[1:]]
    assert [(row[0], row[5], row[6]) for row in rows] == [
        (first, "R", "4"), (second, "H", "4"), (third, "H", "4")]
    assert "3 jobs; 0 completed, 0 removed, 0 idle, 1 running, 2 held, 0 suspended" in table
    batch = pool("condor_q", cluster).stdout.splitlines()[4].split()
    assert batch[1:2] + batch[4:] == ["nap", "_", "1", "_", "2", "3", f"{cluster}.0-2"]
    assert pool.out("condor_q", cluster, "-constraint", 'Tag == "t1"', "-af:l,", "ProcId",
                    "Args") == "ProcId = 1, Args = 600"
    assert pool.out("condor_q", cluster, "-format", "%d;", "ProcId") == "0;1;2;"
    assert json.loads(pool.out("condor_q", third, "-json", "-attributes", "Cmd,JobStatus,Tag")) == [
        {"Cmd": "/bin/sleep", "JobStatus": 5, "Tag": "t2"}]
    assert 'JobBatchName = "nap"' in pool.out("condor_q", third, "-long").splitlines()
    assert pool.out("condor_status", "-af", "OpSys", "TotalCpus").split()[0] == "LINUX"
    assert re.search(r"^\S+ +50\d\.\d\d +1000\.00 ", pool.out("condor_userprio"), re.M)

    assert pool("condor_release", first, status=1).stderr == (
        f"\nJob {first} not held to be released\n")
    assert pool.out("condor_rm", first, second) == (
        f"Job {first} marked for removal\nJob {second} marked for removal")
    assert last_event(pool, "rm.log").startswith("Job was aborted.\n\tvia condor_rm")
    assert (codes(pool, "rm.log"), codes(pool, "rm.log", 1)) == ([0, 13, 1, 4, 9], [0, 9])
    until(lambda: pool.out("condor_history", second, "-af", "JobStatus") == "3")
    assert pool.out("condor_rm", cluster) == (
        f"All jobs in cluster {cluster} have been marked for removal")
    until(lambda: codes(pool, "rm.log", 2) == [0, 9])
    assert pool("condor_rm", "999.0", status=1).stderr == "\nJob 999.0 not found\n"
    assert pool("condor_rm", "999", status=1).stderr == (
        "\nCouldn't find/remove all jobs in cluster 999\n")
    until(lambda: pool.out("condor_q", cluster, "-af", "ProcId") == "")


FORMS = [
    ("queue 1+1", "$(Step)", ["0", "1"]),
    ("queue 2 in (a, b)", "$(Item)$(Step)$(Row)", ["a00", "a10", "b01", "b11"]),
    ("queue n in [1::2] (a b c\n d\n)", "$(n)$(ItemIndex)", ["b1", "d3"]),
    ("queue a,b from items.txt", "$(a)|$(b)", ["1|2 3", "4|5"]),
    ("queue a from cat items.txt |", "$(a)", ["1, 2 3", "4 5"]),
    ("queue f matching files item*", "$Fn(f) $Fx(f)", ["items .txt"]),
    ("x = 1\nx = $(x)2\nn = 2*3\nqueue", "$(x) $(no:d$(x)) $INT(n,%03d) $(DOLLAR)(x) $(a b)",
     ["12 d12 006 $(x) $(a b)"]),
    ("p = a/b/c.dat\nqueue 2", "$Fp(p) $Fdb(p) $Fnx(p) $SUBSTR(p,-3) $CHOICE(Process,y,z) $ENV(V)",
     ["a/b/ b c.dat dat y v", "a/b/ b c.dat dat z v"]),
    ("if defined y\nx = 1\nelif true\nx = a \\\n b\nelse\nx = 3\nendif\nQUEUE", "$(X)", ["a b"]),
    ("include : more.inc\nqueue", "$(x)", ["included"]),
]


def test_queue_forms_and_macros(pool):
    write(pool, "items.txt", "1, 2 3\n4 5\n")
    write(pool, "more.inc", "x = included\n")
    for ending, value, expected in FORMS:
        cluster = submit(pool, f'executable = /bin/true\nhold = true\n+V = "{value}"\n{ending}\n',
                         env={"V": "v"})
        assert pool.out("condor_q", cluster, "-af", "V").splitlines() == expected, ending


def test_requests_and_refusals(pool):
    cluster = submit(pool, "executable = /bin/true\nhold = true\nMY.Cores = 2\n"
                           "RequestCpus = MY.Cores\nrequest_memory = $(size)\nqueue", "size=1500K")
    assert pool.out("condor_q", cluster, "-af", "RequestCpus", "RequestMemory") == "2 2"
    for text in ["executable = /bin/true", "executable = missing\nqueue", "queue",
                 'executable = /bin/true\narguments = a"b\nqueue',
                 "executable = /bin/true\nrequirements = 1 +\nqueue"]:
        assert "ERROR" in pool("condor_submit", input=text, status=1).stderr


# ---- What only rota does ----


@pytest.mark.large
def test_dask(rota, condor):
    assert dask_sum(condor, "HTCondorCluster", disk="1GB", log_directory="logs") == (285, "1")
    rota.await_state(1, "cancelled", "succeeded", "failed")
    assert "Start worker" in (rota.work / "logs/worker-1.0.err").read_text()


def test_what_the_scheduler_is_asked_for(rota, condor):
    cluster = submit(condor, """\
executable = /bin/true
request_cpus = 2
request_memory = 2 GB
machine_count = 1
periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 2 * 60
requirements = TARGET.Memory >= Need && OpSys == "LINUX"
rank = Memory
accounting_group = physics
+Need = 100
+Project = "x"
+Own = $(Process)
+queue = "short"
+JobStatus = 4
output = out.$(Cluster).$(Process)
queue 1000
""", "hold=true")
    job = rota.job(cluster)
    assert (job["array"], job["cpus"], job["mem"], job["time"]) == ("0-999", 2, 2 << 30, 120)
    assert (job["account"], job["request"]["rank"]) == ("physics", "Memory")
    assert set(job["request"]["attr"]) == {"Need", "Project", "JobStatus"}
    assert job["output"] == f"{rota.work}/out.{cluster}.%a"
    assert len(job["script"]) < 1000
    assert condor.out("condor_q", f"{cluster}.7", "-af", "Own", "JobStatus") == "7 5"


def test_jobs_that_ask_for_different_things_make_several_clusters(rota, condor):
    done = condor("condor_submit", input="executable = /bin/echo\narguments = $(Process)\n"
                  "output = o$(Process)\nrequest_cpus = $(Item)\nqueue in (1, 1, 2)")
    assert done.stdout.splitlines()[1:] == ["2 job(s) submitted to cluster 1.",
                                            "1 job(s) submitted to cluster 2."]
    assert "these make 2 clusters" in done.stderr
    rota("wait", 1, 2)
    assert [(rota.work / f"o{n}").read_text() for n in range(3)] == ["0\n", "1\n", "2\n"]


@pytest.mark.parametrize("lines, expected, cause", [
    ("executable = /bin/sleep\narguments = 60\nallowed_execute_duration = 1",
     [0, 1, 4, 9], "timed_out"),
    ("executable = /dev/null", [0, 1, 7, 9], "failed"),
    ("executable = /bin/true\nshould_transfer_files = YES\ntransfer_input_files = gone",
     [0, 7, 9], "failed"),
])
def test_every_job_gets_a_last_event(rota, condor, lines, expected, cause):
    submit(condor, f"{lines}\nlog = l\nqueue")
    assert cause in last_event(condor, "l")
    assert codes(condor, "l") == expected


def test_a_job_cancelled_through_rota_gets_one_too(rota, condor):
    submit(condor, "executable = /bin/true\nhold = true\nlog = l$(Process)\nqueue 2")
    rota("cancel", 1)
    assert last_event(condor, "l0") == last_event(condor, "l1", 1)


BOMB = "a0 = x\n" + "".join(f"a{n + 1} = $(a{n})$(a{n})$(a{n})\n" for n in range(25))


@pytest.mark.parametrize("lines, message", [
    ("universe = docker\nqueue", "input:2: universe: it cannot be honoured"),
    ("periodic_remove = JobStatus == 5\nqueue", "input:2: periodic_remove: rota honours only"),
    ("a = $(b)\nb = $(a)\narguments = $(a)\nqueue", "input:4: arguments: the macros refer"),
    (BOMB + "arguments = $(a25)\nqueue", "the macros expand too far"),
    ("a = xx\n" + "a = $(a)$(a)\n" * 40, "the macros expand too far"),
    ("queue 1000000000", "input:2: that makes 1000000000 jobs"),
    ("queue in (a\nb", "input:2: the list needs a line with ')'"),
    ("priority = $(Cluster)\nqueue", "input:2: priority: $(Cluster) cannot be used here"),
    ("request_cpus = 9\nqueue", "the largest node has 4"),
    ("request_cpus 1\nqueue", "input:2: expected 'name = value'"),
    ("log = missing/l\nqueue", "cannot write the log"),
], ids=lambda value: value[:20])
def test_refused_files_leave_no_job(rota, condor, lines, message):
    done = condor("condor_submit", input=f"executable = /bin/true\n{lines}", status=1)
    assert message in done.stderr and not done.stdout
    assert rota.json("ls") == []


def test_warnings_come_once_and_a_windows_file_is_read(condor):
    text = "\ufeffexecutable = /bin/true\r\nnotification = Always\r\nreqest_cpus = 2\r\nqueue 3\r\n"
    assert condor("condor_submit", "-dry-run", "-", input=text).stderr.splitlines() == [
        "condor_submit: warning: standard input:2: notification is ignored: rota sends no mail",
        "condor_submit: warning: standard input:3: the line 'reqest_cpus = 2' was unused. "
        "Is it a typo?"]
    assert condor.out("condor_q", "-af", "ProcId") == ""


def test_a_percent_sign_in_a_format_and_a_reason_for_removal(condor, rota):
    job = submit(condor, "executable = /bin/true\nhold = true\nqueue\n")
    assert condor.out("condor_q", "-format", "1%% %d%%", "ProcId") == "1% 0%"
    assert condor("condor_rm", "-reason", "wrong input", job).stderr == ""
    assert rota.job(job)["note"] == "wrong input"
