"""Scripts with the headers of real sites, and the requests that they should make."""

import json
from pathlib import Path

import pytest

from peers import DATA


def understood(request):
    """In the terms of the recorded answers, whose amounts are totals."""
    return {"cpus": request["cpus"] * request["nodes"], "nodes": request["nodes"],
            "mem_bytes": request["mem"] * request["nodes"] if "mem" in request else None,
            "walltime_s": request.get("time"), "name": request["name"],
            "queue": request.get("queue"), "array": request.get("array"),
            "dependencies": [(kind, request[key]) for kind, key in
                             [("afterok", "after"), ("afterany", "after_any")] if key in request]}


@pytest.mark.skipif(not DATA, reason="ROTA_TEST_DATA is not set")
def test_every_recorded_script_is_understood(rota):
    cases = (Path(DATA) / "reference/job-scripts.jsonl").read_text().splitlines()
    assert cases
    for case in map(json.loads, cases):
        (rota.work / "job.sh").write_text(case["script"])
        expected = case["expect"]
        if array := expected["array"]:
            expected["array"] = "{first}-{last}".format(**array) + (
                f"%{array['max_running']}" if array["max_running"] else "")
        expected |= {"name": expected["name"] or "job.sh", "nodes": expected["nodes"] or 1,
                     "dependencies": [(on["type"], [job.split(".")[0] for job in on["ids"]])
                                      for on in expected["dependencies"]]}
        assert understood(rota.json("check", "job.sh")) == expected, case["script"]
