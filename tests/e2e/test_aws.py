"""AWS Batch's API, through Debian's own boto3 and aws CLI. Both only ever reach the daemon."""

import datetime
import json
import os
import subprocess
from unittest import mock

import pytest

from conftest import until
from over_http import serve
from peers import require

IMAGES = "aws: {images: {busybox: host}}\n"


class Aws:
    def __init__(self, rota, settings=""):
        self.api = serve(rota, settings=IMAGES + settings)
        self.env = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "eu-west-1",
                    "AWS_ACCESS_KEY_ID": self.api.keys["access_key_id"], "AWS_MAX_ATTEMPTS": "1",
                    "AWS_SECRET_ACCESS_KEY": self.api.keys["secret_access_key"],
                    "HOME": str(rota.root), "PATH": "/usr/bin:/bin"}
        self.batch, self.logs = self.client("batch"), self.client("logs")

    def client(self, service, **changes):
        import boto3  # it is slow to load
        with mock.patch.dict(os.environ, self.env | changes, clear=True):
            return boto3.Session().client(service, endpoint_url=self.api.url)

    def cli(self, *words):
        require(os.path.exists("/usr/bin/aws"), "awscli")
        out = subprocess.check_output(["/usr/bin/aws", "--endpoint-url", self.api.url, *words],
                                      env=self.env)
        return json.loads(out or "{}")

    def define(self, script="true", name="work", container=(), **more):
        usual = {"image": "busybox", "command": ["sh", "-c", script]}
        return self.batch.register_job_definition(jobDefinitionName=name, type="container", **more,
                                                  containerProperties=usual | dict(container))

    def submit(self, script=None, **more):
        if script:
            more["containerOverrides"] = {"command": ["sh", "-c", script]}
        defaults = dict(jobName="job", jobQueue="main", jobDefinition="work")
        return self.batch.submit_job(**defaults | more)["jobId"]

    def job(self, job):
        return self.batch.describe_jobs(jobs=[job])["jobs"][0]

    def await_status(self, job, status):
        return until(lambda: (found := self.job(job))["status"] == status and found, status)

    def read(self, stream, **options):
        page = self.logs.get_log_events(logGroupName="/aws/batch/job", logStreamName=stream,
                                        **options)
        return [event["message"] for event in page["events"]], page

    def output(self, run):
        return self.read(run["container"]["logStreamName"], startFromHead=True)[0]


def refusal(call, *args, **options):
    with pytest.raises(Exception) as caught:
        call(*args, **options)
    return "{Code}: {Message}".format(**caught.value.response["Error"])


@pytest.fixture
def aws(rota):
    return Aws(rota)


FLAKY = ('echo $AWS_BATCH_JOB_ID $AWS_BATCH_JOB_ARRAY_INDEX $AWS_BATCH_JOB_ATTEMPT; '
         '[ $AWS_BATCH_JOB_ARRAY_INDEX = 4 ] && sleep 600; [ $AWS_BATCH_JOB_ATTEMPT = 2 ]')


def test_boto3_runs_an_array_with_a_dependency_and_a_retry(aws, rota):
    aws.define(FLAKY, retryStrategy={"attempts": 2})
    parent = aws.submit(rota.gated("gate")[-1])
    array = aws.submit(arrayProperties={"size": 5}, dependsOn=[{"jobId": parent}])
    assert aws.job(f"{array}:0")["status"] == "PENDING"
    rota.open("gate")
    for index in range(4):
        child = aws.await_status(f"{array}:{index}", "SUCCEEDED")
    assert child["arrayProperties"] == {"index": 3}
    assert [(run["container"]["exitCode"], aws.output(run)) for run in child["attempts"]] == [
        (1, [f"{array}:3 3 1"]), (0, [f"{array}:3 3 2"])]
    assert "stoppedAt" not in aws.await_status(f"{array}:4", "RUNNING")

    pages = aws.batch.get_paginator("list_jobs").paginate(
        arrayJobId=array, jobStatus="SUCCEEDED", PaginationConfig={"PageSize": 3})
    assert [[job["jobId"] for job in page["jobSummaryList"]] for page in pages] == [
        [f"{array}:{index}" for index in range(3)], [f"{array}:3"]]
    assert aws.job(array)["status"] == "PENDING"
    aws.batch.cancel_job(jobId=array, reason="too late")
    assert aws.job(f"{array}:4")["status"] == "RUNNING"
    aws.batch.terminate_job(jobId=array, reason="enough")
    summary = aws.await_status(array, "FAILED")["arrayProperties"]["statusSummary"]
    assert {status: count for status, count in summary.items() if count} == {
        "SUCCEEDED": 4, "FAILED": 1}
    assert aws.job(f"{array}:4")["statusReason"] == "enough"


@pytest.mark.large
def test_the_cli_does_the_same(aws):
    aws.cli("batch", "register-job-definition", "--job-definition-name", "work", "--type",
            "container", "--container-properties",
            json.dumps({"image": "busybox", "command": ["sh", "-c", FLAKY]}))
    parent = aws.submit("true")
    array = aws.cli("batch", "submit-job", "--job-name", "a", "--job-queue", "main",
                    "--job-definition", "work", "--array-properties", "size=5", "--depends-on",
                    f"jobId={parent}", "--retry-strategy", "attempts=2")["jobId"]
    children = [aws.await_status(f"{array}:{index}", "SUCCEEDED") for index in range(4)]
    listed = aws.cli("batch", "list-jobs", "--array-job-id", array, "--job-status", "SUCCEEDED",
                     "--page-size", "1")["jobSummaryList"]
    assert [job["jobId"] for job in listed] == [job["jobId"] for job in children]
    log = aws.cli("logs", "get-log-events", "--log-group-name", "/aws/batch/job",
                  "--log-stream-name", children[1]["container"]["logStreamName"])
    assert [event["message"] for event in log["events"]] == [f"{array}:1 1 2"]
    aws.cli("batch", "terminate-job", "--job-id", array, "--reason", "enough")
    aws.await_status(array, "FAILED")


def test_a_wrong_stale_or_missing_signature_is_refused(aws, rota):
    def try_as(**changes):
        return refusal(aws.client("batch", **changes).describe_job_queues)
    assert "InvalidSignatureException: the signature" in try_as(AWS_SECRET_ACCESS_KEY="madeup")
    assert "UnrecognizedClientException" in try_as(AWS_ACCESS_KEY_ID="AKIAMADEUP")

    class Earlier(datetime.datetime):
        @classmethod
        def utcnow(cls):
            return super().utcnow() - datetime.timedelta(minutes=6)
    with mock.patch("botocore.auth.datetime.datetime", Earlier):
        assert "Signature expired" in try_as()

    def tamper(request, **_):
        request.body = request.body.replace(b"1", b"2")
    aws.batch.meta.events.register("before-send", tamper)
    assert "InvalidSignatureException" in refusal(aws.batch.describe_jobs, jobs=["1"])
    assert aws.api("POST", "/v1/listjobs", {}, 403, {})["__type"].startswith("MissingAuth")
    rota("token", "revoke", aws.api.keys["id"])
    assert "UnrecognizedClientException" in try_as()


def test_jobs_sent_to_an_fcfs_queue_start_in_exact_order(rota):
    aws = Aws(rota, "policy: fcfs\n")
    aws.define("[ $((AWS_BATCH_JOB_ID % 7)) != 0 -o $AWS_BATCH_JOB_ATTEMPT = 2 ]",
               retryStrategy={"attempts": 2})
    rota("drain", "local")
    ids = [aws.submit(containerOverrides={"vcpus": 1 + number * 7 % 4}) for number in range(60)]
    rota("resume", "local")
    rota("wait", "--all")
    jobs = aws.batch.describe_jobs(jobs=ids)["jobs"]
    starts = [job["attempts"][0]["startedAt"] for job in jobs]
    assert [job["jobId"] for job in jobs] == ids and starts == sorted(starts)
    assert sum(len(job["attempts"]) for job in jobs) == 68


def test_definitions_have_revisions_parameters_and_overrides(aws, rota):
    aws.define()
    second = aws.define(parameters={"a": "one", "b": "two"}, container={
        "command": ["sh", "-c", 'echo "$*" $X $Y $AWS_BATCH_JQ_NAME', "-", "Ref::a", "Ref::b",
                    "Ref::c"],
        "environment": [{"name": "X", "value": "x"}, {"name": "Y", "value": "y"}],
        "resourceRequirements": [{"type": "VCPU", "value": "0.25"},
                                 {"type": "MEMORY", "value": "512"}]})
    assert second["jobDefinitionArn"].endswith(":eu-west-1:000000000000:job-definition/work:2")
    job = aws.submit(parameters={"b": "2"}, timeout={"attemptDurationSeconds": 90}, tags={"k": "v"},
                     containerOverrides={"environment": [{"name": "Y", "value": "%j"}],
                                         "resourceRequirements": [{"type": "VCPU", "value": "2"}]})
    ended = aws.await_status(job, "SUCCEEDED")
    assert aws.output(ended) == ["one 2 Ref::c x %j main"]
    assert (ended["jobDefinition"], ended["tags"]) == (second["jobDefinitionArn"], {"k": "v"})
    assert [rota.job(job)[key] for key in ("cpus", "mem", "time")] == [2, 512 << 20, 90]

    aws.batch.deregister_job_definition(jobDefinition=second["jobDefinitionArn"])
    rota("server", "stop")
    rota("server", "start")
    aws.api.find(rota)
    aws.batch = aws.client("batch")
    pages = aws.batch.get_paginator("describe_job_definitions").paginate(
        jobDefinitionName="work", PaginationConfig={"PageSize": 1})
    assert [(found["revision"], found["status"]) for page in pages
            for found in page["jobDefinitions"]] == [(2, "INACTIVE"), (1, "ACTIVE")]
    assert aws.job(aws.submit())["jobDefinition"].endswith("work:1")
    assert "not active" in refusal(aws.submit, jobDefinition="work:2")


def test_retry_rules_and_dependencies_between_arrays(aws, rota):
    aws.define()
    rules = {"attempts": 3, "evaluateOnExit": [{"onExitCode": "7*", "action": "retry"},
                                               {"onReason": "*", "action": "EXIT"}]}
    jobs = [aws.submit(f"exit {code}", retryStrategy=rules) for code in (75, 1)]
    assert [len(aws.await_status(job, "FAILED")["attempts"]) for job in jobs] == [3, 1]

    chain = aws.submit("exit $((AWS_BATCH_JOB_ARRAY_INDEX == 1))", arrayProperties={"size": 3},
                       dependsOn=[{"type": "SEQUENTIAL"}])
    twin = aws.submit(arrayProperties={"size": 3}, dependsOn=[{"jobId": chain, "type": "N_TO_N"}])
    aws.await_status(twin, "FAILED")
    assert aws.job(chain)["statusReason"] == "Array Child Job failed"
    exited, skipped = "Essential container in task exited", "Dependent Job failed"
    assert [aws.job(f"{job}:{index}")["statusReason"] for job in (chain, twin)
            for index in range(3)] == [exited, exited, skipped, exited, skipped, skipped]

    long = aws.submit("sleep 600", jobName="Long-one", arrayProperties={"size": 9})
    aws.await_status(f"{long}:3", "RUNNING")
    aws.batch.cancel_job(jobId=long, reason="no")
    assert rota.job(long)["counts"] == {"running": 4, "cancelled": 5}

    def listed(**options):
        page = aws.batch.list_jobs(jobQueue="main", **options)
        return [job["jobId"] for job in page["jobSummaryList"]]
    assert (listed(), listed(jobStatus="PENDING")) == ([], [long])
    assert listed(filters=[{"name": "JOB_NAME", "values": ["long*"]}]) == [long]
    assert listed(filters=[{"name": "JOB_DEFINITION", "values": ["work"]}])[-2:] == jobs[::-1]


def test_a_log_is_paged_from_either_end(aws):
    aws.define("seq 100000; printf last")
    stream = aws.await_status(aws.submit(), "SUCCEEDED")["container"]["logStreamName"]
    expected = [*map(str, range(1, 100001)), "last"]
    for direction, options in ("Forward", {"startFromHead": True}), ("Backward", {}):
        seen = []
        while True:
            lines, page = aws.read(stream, **options)
            seen = seen + lines if direction == "Forward" else lines + seen
            if page[f"next{direction}Token"] == options.get("nextToken"):
                break
            options = {"nextToken": page[f"next{direction}Token"]}
        assert seen == expected
    assert aws.read(stream, limit=2)[0] == expected[-2:]
    assert "ResourceNotFoundException" in refusal(aws.read, "work/default/99-1")


def test_queues_are_described_and_mistakes_are_named(aws, rota):
    queue, = aws.batch.describe_job_queues()["jobQueues"]
    environment, = aws.batch.describe_compute_environments(
        computeEnvironments=[queue["computeEnvironmentOrder"][0]["computeEnvironment"]]
    )["computeEnvironments"]
    assert environment["computeResources"]["maxvCpus"] == 4
    assert aws.batch.describe_jobs(jobs=["99", "0f8f-ad5b"])["jobs"] == []

    assert "'ubuntu' is not mapped" in refusal(aws.define, container={"image": "ubuntu"})
    assert "cannot honour 'user'" in refusal(aws.define, container={"user": "root"})
    aws.define()
    for mistake, words in [({"jobName": "a b"}, "jobName takes"),
                           ({"jobQueue": "other"}, "other"),
                           ({"jobDefinition": "none"}, "no job definition"),
                           ({"arrayProperties": {"size": 1}}, "from 2 to"),
                           ({"retryStrategy": {"attempts": 99}}, "from 1 to"),
                           ({"timeout": {"attemptDurationSeconds": 1}}, "at least 60"),
                           ({"dependsOn": [{"jobId": "99"}]}, "no job 99"),
                           ({"containerOverrides": {"vcpus": 5}}, "5 cpus")]:
        said = refusal(aws.submit, **mistake)
        assert said.startswith("ClientException") and words in said, said
    assert "no job" in refusal(aws.batch.terminate_job, jobId="99", reason="why not")
    assert "does not have" in refusal(aws.batch.delete_job_queue, jobQueue="main")
    assert rota.json("ls", "--all") == []
