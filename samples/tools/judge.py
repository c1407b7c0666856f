#!/usr/bin/env python3
"""Holds recorded runs of the samples to what the manifest expects of them. Needs no GPU."""

import csv
import io
import sys
from pathlib import Path
from typing import Any, Dict, Iterator, List

import manifest
import operators
from conditions import Known, describes, look_up, on_key, on_query, place
from manifest import Run, SampleError
from record import argument_parser
from results import Gputrace, figures, open_traces, outcome_path, outputs_of_mode, read_outcome

SOUND_TRACE = ["trace.complete == true", "trace.dropped == 0", "trace.unmatched == 0"]
KILLED_TRACE = ["trace.complete == false"]


def _summary(findings: List[Any]) -> str:
    described = [f"{f['kind']} {f['call']} at {place(f)} x{f['count']}" for f in findings[:6]]
    return "; ".join(described) or "no findings"


def finding_problems(run: Run, findings: List[Any], known: Known) -> Iterator[str]:
    top, expected = run.lines("top"), run.lines("expect")
    absent = [part.strip() for line in run.lines("absent") for part in line.split(",")]
    if "when" in run.keys and not known.figure(run.keys["when"]):
        top, expected, absent = [], [], absent + top + expected
    for pattern in top:
        if not findings or not describes(pattern, findings[0], known):
            yield f"the top finding is not `{pattern}`: {_summary(findings)}"
    for pattern in expected:
        if not any(describes(pattern, finding, known) for finding in findings):
            yield f"no finding is `{pattern}`: {_summary(findings)}"
    for pattern in absent:
        wrong = [finding for finding in findings if describes(pattern, finding, known)]
        if wrong:
            yield f"`{pattern}` must be absent: {_summary(wrong)}"


def report_problems(lines: List[str], report: Any, known: Known) -> Iterator[str]:
    for line in lines:
        condition = on_key(line)
        actual = look_up(report, condition.subject)
        if not condition.holds(actual, known):
            yield f"`{line}` fails: {actual} against {condition.wanted(known)}"


def blocker_problems(expected: List[str], report: Any, tried: str, known: Known) -> Iterator[str]:
    """Holds the report's blockers to the manifest's, and to a real attempt at the capture."""
    if report["capture_blockers"] is None:
        yield "the report does not say whether the step can be captured"
        return
    blockers = [{"kind": row["reason"], **row} for row in report["capture_blockers"]]
    if figures(tried, "captured") != [0 if blockers else 1]:
        yield f"the report has {len(blockers)} blockers, but the sample says: {tried.strip()}"
    for pattern in expected:
        if not any(describes(pattern, blocker, known) for blocker in blockers):
            yield f"no blocker is `{pattern}`"
    for blocker in blockers:
        if not any(describes(pattern, blocker, known) for pattern in expected):
            yield f"{blocker['kind']} at {place(blocker)} must not be a blocker"


def unexplained_share(report: Any) -> float:
    ns = sum(row["ns"] for row in report["budget"] if row["cause"] == "unexplained")
    return float(ns / report["window"]["duration_ns"])


def budget_problems(run: Run, report: Any) -> Iterator[str]:
    most = run.keys.get("unexplained")
    if most and unexplained_share(report) > float(most.rstrip("%")) / 100:
        yield f"{unexplained_share(report):.1%} of the window is unexplained, which is over {most}"


def _query_problems(run: Run, gputrace: Gputrace, trace: Path, known: Known) -> Iterator[str]:
    for line in run.lines("query"):
        condition = on_query(line)
        rows = gputrace.query(trace, condition.subject)
        actual = rows[0][0] if rows and rows[0] else None
        if not condition.holds(actual, known):
            yield f"`{line}` fails: {actual} against {condition.wanted(known)}"
    for name in run.lines("quiet"):
        if not gputrace.query(trace, f"SELECT 1 FROM ranges WHERE name = '{name}'"):
            yield f"there is no range {name}"
        sql = f"""SELECT s.kind, s.call, s.line, count(*) FROM stalls s, ranges r
                   WHERE r.name = '{name}' AND s.hidden
                     AND s.start_ns BETWEEN r.start_ns AND r.end_ns GROUP BY 1, 2, 3"""
        for kind, call, line, count in gputrace.query(trace, sql):
            yield f"{name} has a hidden wait: {kind} in {call} at line {line}, {count} times"


def timed_call_problems(output: str, blocked_ms: Dict[str, float]) -> Iterator[str]:
    """Compares a program's own timing of its calls with the time blocked in each one's range.

    A call that waited was blocked for most of the kernel, and no longer than it took. One that did
    not may still have waited for a little work of its own, as cublasSdot does.
    """
    rows = list(csv.DictReader(io.StringIO(output)))
    if not rows:
        yield "the program timed no calls"
    for row in rows:
        name = f"{row['row']} | {row['column']}"
        blocked, took = blocked_ms.get(name, 0), float(row["call_ms"])
        waited = row["waited"] == "1"
        low, high = (float(row["kernel_ms"]) / 2, took + 0.1) if waited else (0, 0.5)
        if not low <= blocked <= high:
            did = "waited" if waited else "did not wait"
            yield f"{name}: took {took:.2f} ms and {did}, but was blocked for {blocked:.2f} ms"


def _known(folder: Path, outcome: Dict[str, Any]) -> Known:
    def figure(name: str) -> float:
        other, _, key = name.rpartition(".")
        source = read_outcome(folder, other) if other else outcome
        printed = figures(source["output"], key) if source else []
        if not printed:
            raise SampleError(f"no run printed {name}")
        return printed[-1]

    return Known(figure, outcome["markers"])


def _problems(run: Run, gputrace: Gputrace, folder: Path) -> Iterator[str]:
    outcome = read_outcome(folder, run.name)
    if not outcome:
        raise SampleError(f"{folder} does not hold this run")
    status = int(run.keys.get("status", "0"))
    if outcome["status"] != status:
        raise SampleError(f"it exited {outcome['status']}: {outcome.get('errors', '')}")
    if run.choice("traces") == "0":
        return
    known = _known(folder, outcome)
    with open_traces(folder, run.name) as traces:
        report = gputrace.analyze(traces, *run.words("analyze"))
        always = KILLED_TRACE if status > 128 else SOUND_TRACE
        yield from report_problems(always + run.lines("report"), report, known)
        yield from finding_problems(run, report["findings"], known)
        yield from budget_problems(run, report)
        yield from _query_problems(run, gputrace, traces[0], known)
        if "graph" in run.keys:
            tried = outputs_of_mode(folder, run.keys["graph"], f"{run.mode}-graph")[0]
            yield from blocker_problems(run.lines("blockers"), report, tried, known)
        if "profile" in run.keys:
            yield from operators.compare(run, gputrace, folder, traces[0]).problems()
        if run.choice("timed") == "yes":
            sql = "SELECT range, sum(blocked_ns) / 1e6 FROM stalls GROUP BY range"
            blocked_ms = {name: float(ms) for name, ms in gputrace.query(traces[0], sql)}
            yield from timed_call_problems(outcome["output"], blocked_ms)


def problems(run: Run, gputrace: Gputrace, folder: Path) -> List[str]:
    """Everything about a recorded run that is not as the manifest says."""
    found = []
    try:
        for problem in _problems(run, gputrace, folder):
            found.append(problem)
    except SampleError as error:
        found.append(str(error).strip())
    return found


def provoked(run: Run, folder: Path) -> bool:
    """False where the sample itself saw that this driver does not have its problem."""
    outcome = read_outcome(folder, run.name)
    if not outcome or "when" not in run.keys:
        return True
    return any(figures(outcome["output"], run.keys["when"]))


def main() -> int:
    arguments = argument_parser(__doc__).parse_args()
    gputrace, folder = Gputrace(arguments.build), arguments.folder
    runs = manifest.load(arguments.pattern)
    recorded = [run for run in runs if outcome_path(folder, run.name).exists()]
    failed = 0
    for run in recorded:
        found = problems(run, gputrace, folder)
        failed += bool(found)
        note = "" if provoked(run, folder) else " (not provoked on this driver: a near miss)"
        print("\n    ".join([f"{'FAIL' if found else 'ok  '} {run.name}{note}", *found]))
    passed, missing = len(recorded) - failed, len(runs) - len(recorded)
    print(f"{passed} passed, {failed} failed, {missing} not recorded")
    return 1 if failed or not recorded else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SampleError as error:
        sys.exit(f"judge.py: {error}")
