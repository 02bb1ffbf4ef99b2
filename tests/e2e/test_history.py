"""Replays of other schedulers' accounting records, and of rota's own."""

import csv
import gzip
import io
import json

import pytest

T0 = 1803888000  # 2027-03-01T08:00:00Z


def replay(rota, log, *options, **how):
    """The report, and "user submit run-time cpus name" by id, with submit times counted from T0."""
    (rota.work / "log").write_bytes(log if isinstance(log, bytes) else log.encode())
    options = options or ("--cpus", 1000)
    report = rota.json("sim", "log", "--policy", "easy", "--jobs", "jobs.csv", *options, **how)
    rows = csv.DictReader(io.StringIO((rota.work / "jobs.csv").read_text()))
    return report, {row["id"]: describe(row) for row in rows}


def describe(row):
    submit, runtime = float(row["submit"]) - T0, float(row["end"]) - float(row["start"])
    return f"{row['user']} {submit:g} {runtime:g} {row['cpus']} {row['name']}".strip()


def refusal(rota, log):
    (rota.work / "log").write_text(log)
    return rota("sim", "log", "--cpus", 1, status=1).stderr


def pbs(kind, id, text=""):
    return f"03/01/2027 09:00:00;{kind};{id};{text}\n"


def pbs_ended(id, submit, start, end, text):
    return pbs("E", id, f"{text} ctime={T0 + submit} start={T0 + start} end={T0 + end}")


PBS_LOG = "".join([
    pbs("L", "license", "floating license hour:0"),
    pbs("Q", "1.head", "queue=work"),
    pbs("Q", "2.head", "queue=work"),
    pbs("D", "2.head", "requestor=ann@head"),
    pbs("S", "3.head", f"user=ann start={T0}"),
    pbs_ended("1.head", 0, 5, 65, 'jobname="a user=eve; b" user=ann exec_host=n1/0*4+n2/0*4 '
              "Resource_List.ncpus=8 Resource_List.mem=2gb Resource_List.walltime=100:00:00"),
    pbs("D", "1.head", "requestor=ann@head"),
    pbs_ended("4.head", 1, 1, 11, "user=bob jobname=two words Resource_List.ncpus=1 "
              "Resource_List.nodes=2:ppn=3:gpus=1+big Exit_status=1"),
    pbs_ended("5[1].head", 2, 2, 99, "user=cy exec_host=n1/0-3,6+n2/1 Resource_List.walltime=0:30"),
    pbs_ended("5[].head", 2, 2, 99, "user=cy"),
    pbs_ended("6.head", 3, 9, 8, "user=cy Resource_List.ncpus=1"),
    pbs_ended("7.head", 9, 4, 8, "user=cy"),
])

SACCT_LOG = """\
JobID|User|JobName|Partition|Submit|Start|End|Timelimit|NNodes|AllocCPUS|State
7|ann|a|b||c|work|2027-03-01T08:00:00|2027-03-01T08:00:05|2027-03-01T08:01:05|1-00:00:00|2|8|COMPLETED
7.batch||batch||2027-03-01T08:00:05|2027-03-01T08:00:05|2027-03-01T08:01:05||1|4|COMPLETED
8_2|bob|x|work|2027-03-01T08:00:01|2027-03-01 08:00:01|1803888011|UNLIMITED|2|3|CANCELLED by 1234
8_[3-6,9%2]|bob|x|work|2027-03-01T08:00:01|Unknown|Unknown|10:00|1|1|PENDING
9|cy|y|work|2027-03-01T08:00:02|None|2027-03-01T08:00:09|10:00|1|0|CANCELLED by 0
10|cy|y|work|2027-03-01T08:00:02|2027-03-01T08:00:09|2027-03-01T08:00:09|10:00|1|1|CANCELLED by 0
11|cy|z|work|2027-03-01T08:00:03|2027-03-01T08:00:03|2027-03-01T08:01:00|00:30|1|1|TIMEOUT
"""


def ad(cluster, proc, submit, **more):
    attributes = {"ClusterId": cluster, "ProcId": proc, "Owner": '"ann"', "QDate": T0 + submit,
                  "JobStatus": 4, "Iwd": r'"C:\"', "RequestCpus": 1, **more}
    return "".join(f"{name} = {value}\n" for name, value in sorted(attributes.items())) + "\n"


def ran(start, end):
    return {"JobCurrentStartDate": T0 + start, "CompletionDate": T0 + end}


CONDOR_LOG = "".join([
    ad(4, 0, 9, JobStatus=3, EnteredCurrentStatus=T0 + 10),
    ad(3, 0, 8, JobUniverse=7, **ran(8, 9)),
    ad(2, 0, 5, JobStatus=3, JobCurrentStartDate=T0 + 6, CompletionDate=0,
       EnteredCurrentStatus=T0 + 900, RemoteWallClockTime="7.0", JobBatchName=r'"a \"b\" \n\"'),
    ad(1, 10, 0, RequestCpus="1 + 1", **ran(20, 40)),
    ad(1, 9, 0, AllowedExecuteDuration=15, **ran(0, 20)),
])


def test_pbs_and_torque(rota):
    report, jobs = replay(rota, PBS_LOG)
    assert jobs == {"1.head": "ann 0 60 8 a user=eve; b", "4.head": "bob 1 10 7 two",
                    "5[1].head": "cy 2 30 6", "7.head": "cy 9 4 1"}
    assert report["skipped_by_reason"] == {"never_ran": 1, "unfinished": 1, "ends_before_start": 1}
    assert report["changed_by_reason"] == {"starts_before_submit": 1, "width_assumed": 1,
                                           "gpus_ignored": 1, "cut_at_limit": 1}


def test_sacct_keeps_its_fields_whatever_a_name_or_state_holds(rota):
    report, jobs = replay(rota, SACCT_LOG)
    assert jobs == {"7": "ann 0 60 8 a|b||c", "8_2": "bob 1 10 3 x", "11": "cy 3 30 1 z"}
    assert report["skipped_by_reason"] == {"unfinished": 5, "never_ran": 2}
    assert report["changed_by_reason"] == {"step": 1, "queue_unknown": 3, "cut_at_limit": 1}


def test_sacct_reads_past_two_free_fields_or_reports_the_line(rota):
    times = f"{T0}|{T0}|{T0 + 5}"
    log = f"JobID|JobName|WorkDir|User|Submit|Start|End|NCPUS\n1|a|b|/c|d|ann|{times}|2K\n"
    assert replay(rota, log, "--cpus", 2048)[1] == {"1": "ann 0 5 2048"}
    log = f"JobID|JobName|User|WorkDir|Submit|Start|End|NCPUS\n1|a|b|ann|/c|{times}|2\n"
    assert "log:2: this line has 9 fields, not 8" in refusal(rota, log)


@pytest.mark.parametrize("line", [
    "3|3_[1,4]|ann|lab|lab|work|{0}|{0}|{0}|{1}|60|1|1|2|2|4G|cpu=2,mem=4G|COMPLETED|0:0|a|b",
    "3_[1,4]|3|site|work|qos|lab|lab|10|ann|11|{0}|{0}|{0}|{1}|00:01:00|0:0|COMPLETED|1|2|2|"
    "4Gn|||00:01:00|n[1-2]|a|b"])
def test_sacct_without_a_header(rota, line):
    log = line.format("2027-03-01T09:00:00", "2027-03-01T09:01:30")
    report, jobs = replay(rota, log, env={"TZ": "Europe/Paris"})
    assert jobs == {"3_1": "ann 0 60 2 a|b", "3_4": "ann 0 60 2 a|b"}
    assert report["changed_by_reason"] == {"queue_unknown": 2}
    assert replay(rota, log + "|", env={"TZ": "Europe/Paris"})[1] == jobs


@pytest.mark.parametrize("separator", ";\t")
def test_sacct_with_another_delimiter(rota, separator):
    log = SACCT_LOG.replace("a|b||c", "abc")
    assert replay(rota, log.replace("|", separator)) == replay(rota, log)


def test_condor_history_is_put_back_in_order(rota):
    report, jobs = replay(rota, CONDOR_LOG)
    assert list(jobs.items()) == [("1.9", "ann 0 15 1"), ("1.10", "ann 0 20 2"),
                                  ("2.0", 'ann 5 7 1 a "b" \\n\\')]
    assert report["skipped_by_reason"] == {"never_ran": 1, "no_slot": 1}
    assert replay(rota, CONDOR_LOG.replace("\n\n", "\n*** ProcId = 0\n")) == (report, jobs)


@pytest.mark.parametrize("log", [PBS_LOG, SACCT_LOG, CONDOR_LOG], ids=["pbs", "sacct", "condor"])
def test_logs_as_people_save_them(rota, log):
    saved = ("\ufeff\n" + log + "\n \n").replace("\n", " \r\n").encode()
    assert replay(rota, gzip.compress(saved)) == replay(rota, log)
    assert replay(rota, log + log)[0]["jobs"] == 2 * replay(rota, log)[0]["jobs"]


@pytest.mark.parametrize("log, message", [
    (PBS_LOG + "03/01/2027 09:00:00;E", "log:13: '03/01/2027 09:00:00;E' is not an accounting"),
    (pbs("E", 1, "start=soon"), "log:1: start: 'soon' is not a time"),
    (SACCT_LOG + "12|cy|cut sh", "log:9: this line has 3 fields, not 11"),
    (SACCT_LOG.replace("2027-03-01T08:00:03", "03/01/27", 1), "log:8: Submit: '03/01/27' is not"),
    ("JobID|Start|End|NCPUS\n", "log:1: the header lacks Submit"),
    ("JobID    JobName  Partition\n", "run sacct -a -X -P"),
    ("March|||\n" + SACCT_LOG, "log:1: 'March|||' is neither a job nor a header"),
    ("7|ann|COMPLETED\n", "log:1: there is no header"),
    (CONDOR_LOG.replace("\n\n", "\n"), "a second ClusterId"),
    (ad(1, 0, 0, RequestCpus="1 +"), "log:7: RequestCpus: "),
    ('Owner = "ann"\n', "log:1: the ad that ends here lacks ClusterId"),
    ('[{"submit": 0, "runtime": 1},\n{"submit": 0', "log:2: job 2 of the list: "),
    ('[{"submit": 0, "runtime": 1}', "is the file cut short?"),
    ('[{"id": "1", "state": "failed", "submitted": "noon"}]', "submitted: expected null, or a"),
])
def test_what_cannot_be_read_is_reported_with_its_line(rota, log, message):
    assert message in refusal(rota, log)


def test_requests_and_queues_carry_over_to_nodes(rota):
    (rota.work / "site.yaml").write_text(
        "nodes: [{name: 'n[1-2]', cpus: 4, mem: 8G}]\nqueues: [{name: main}, {name: big}]\n")
    log = "JobID|Partition|Submit|Eligible|Start|ElapsedRaw|NNodes|NCPUS|ReqMem\n" + "".join(
        f"{id}|{queue}|{T0}|{T0 + eligible}|{T0 + 99}|10|{nodes}|{cpus}|{mem}\n"
        for id, queue, eligible, nodes, cpus, mem in [
            (1, "big", 0, 1, 8, "2Gc"), (2, "gone", 50, 2, 2, "8Gn"), (3, "big", 0, 1, 1, "9G")])
    report, _ = replay(rota, log, "--config", "site.yaml")
    rows = csv.DictReader(io.StringIO((rota.work / "jobs.csv").read_text()))
    assert [(row["queue"], int(row["start"]) - T0) for row in rows] == [("big", 0), ("main", 50)]
    assert report["skipped_by_reason"] == {"refused": 1}


def test_a_replay_is_held_against_the_real_starts(rota):
    log = "".join(pbs_ended(id, 0, start, start + 100, "Resource_List.ncpus=3")
                  for id, start in enumerate([0, 160, 4200]))
    report, _ = replay(rota, log, "--json")
    assert report["cpus"] == 3  # the most that were busy at once
    assert report["recorded"] == pytest.approx({
        "jobs": 3, "mean_wait": 4360 / 3, "max_wait": 4200, "mean_start_error": 4060 / 3,
        "mean_bounded_slowdown": (1 + 2.6 + 43) / 3, "within_minute": 2 / 3, "within_hour": 2 / 3})
    shown = rota("sim", "log")
    assert "real mean wait 24m13s" in " ".join(shown.stdout.split())
    assert "a pool of 3 cpus" in shown.stderr


def own(id, **more):
    return {"id": str(id), "name": "n", "user": "ann", "queue": "main", "state": "succeeded",
            "nodes": 2, "cpus": 3, "mem": None, "gpus": 0, "time": None, "attempts": [{}],
            "submitted": T0 + 0.5, "started": T0 + 1, "ended": T0 + 1.25, **more}


@pytest.mark.parametrize("indent", [None, 2])
def test_own_history_as_a_list(rota, indent):
    log = [own(4, state="running", ended=None), own(3, array="1-5%2"),
           own("2.1", note="x" * 300000), own(1, state="cancelled", started=None)]
    report, jobs = replay(rota, json.dumps(log, indent=indent))
    assert jobs == {"2.1": "ann 0.5 0.25 6 n"}
    assert report["skipped_by_reason"] == {"unfinished": 1, "array_unexpanded": 5, "never_ran": 1}


def test_a_list_may_be_longer_than_any_line(rota):
    log = json.dumps([own(id, note="é" * 20000) for id in range(450)], ensure_ascii=False)
    assert len(log.encode()) > 16 << 20
    assert len(replay(rota, log)[1]) == 450


def test_own_history_from_a_daemon(rota):
    rota.submit("--cpus", 2, "--", "true")
    rota.submit("--array", "1-2", "--", "true")
    rota("wait", "--all")
    report, jobs = replay(rota, rota("history", "--expand", "--json").stdout)
    assert [(id, job.split()[3]) for id, job in jobs.items()] == [
        ("1", "2"), ("2.1", "1"), ("2.2", "1")]
    assert report["recorded"]["jobs"] == 3
