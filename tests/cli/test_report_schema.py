"""schemas/report.schema.json describes every key of `analyze --json`, and the reports obey it."""

import json
import subprocess
import sys

from harness import RECORDINGS, ROOT, Case
from stuck import stuck_job
from lockstep import job
from timeline import Timeline

SCHEMA = json.loads((ROOT / "schemas" / "report.schema.json").read_text())
VALIDATE = """
import json, sys, jsonschema
schema, reports = json.load(sys.stdin)
validator = jsonschema.Draft202012Validator(schema)
validator.check_schema(schema)
for problem in sorted({f"{e.json_path}: {e.message[:200]}" for r in reports for e in validator.iter_errors(r)}):
    print(problem)
"""


def closed(schema):
    """The same schema, but with no room for keys that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **inner} if "properties" in schema else inner


def python_with_jsonschema():
    """The distribution's package serves only the distribution's Python."""
    for python in (sys.executable, "/usr/bin/python3"):
        probe = [python, "-c", "from jsonschema import Draft202012Validator"]
        if subprocess.run(probe, capture_output=True, check=False).returncode == 0:
            return python
    return None


class ReportSchema(Case):
    def problems(self, reports):
        python = python_with_jsonschema()
        if not python:
            self.skipTest("jsonschema is not installed")
        return subprocess.run([python, "-c", VALIDATE], input=json.dumps([closed(SCHEMA), reports]),
                              stdout=subprocess.PIPE, text=True, check=True).stdout

    def test_the_reports_of_the_recordings_an_empty_trace_and_a_job(self):
        recordings = sorted(RECORDINGS.glob("*.gputrace.gz"))
        reports = [self.analyze(trace) for trace in (*recordings, Timeline(), Timeline([]))]
        reports.append(self.analyze(recordings[0], *recordings[1:4]))
        reports.append(self.analyze(*map(self.save, stuck_job())))
        self.assertIn("hangs", reports[-1])
        reports.append(self.analyze(*map(self.save, job(2, sleeps={1: 1500}, told=True))))
        self.assertEqual(self.problems(reports), "")

    def test_a_missing_or_unknown_key_is_noticed(self):
        report = self.analyze(Timeline())
        report["total"]["other_ns"] = report["total"].pop("blocked_ns")
        self.assertRegex(self.problems([report]), r"(?s)blocked_ns.*other_ns")
