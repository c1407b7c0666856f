#!/usr/bin/env python3
"""Measures the recorder behind the stand-in for CUPTI, which launches faster than any GPU allows,
so the spool is as full as it gets. usage: recording.py BUILD [CALLS]"""

import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

LAUNCHES = 1_000_000
ROUNDS = 5
MIB = 1 << 20


def start(build, trace, script):
    return subprocess.Popen([build / "bin" / "gputrace", "record", "-q", "-f", "-o", trace,
                             build / "tests" / "fake-cupti" / "app", script],
                            stdout=subprocess.PIPE, text=True, env={"TMPDIR": trace.parent})


def check_whole(process, trace, calls, kernels):
    with closing(sqlite3.connect(trace)) as db:
        found = db.execute("SELECT (SELECT value FROM meta WHERE key = 'state'), (SELECT count(*) "
                           "FROM call) >= ?, (SELECT sum(launch & 1) FROM gpu_op)", [calls]).fetchone()
    if (process.returncode, *found) != (0, "complete", 1, kernels):
        sys.exit(f"the trace is not whole: {found}")


def verdict(met, text):
    print(f"  {'met' if met else 'MISSED'}: {text}")
    return met


def cpu_seconds(pid):
    """Without its children's."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def finishing(build, trace):
    waits, costs = [], []
    for _ in range(ROUNDS):
        process = start(build, trace, f"repeat {LAUNCHES} {{ launch k 0 }}; sync; print done")
        process.stdout.readline()
        ended = time.monotonic()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        waits.append(time.monotonic() - ended)
        costs.append(cpu_seconds(process.pid) / LAUNCHES)
        process.communicate()
        check_whole(process, trace, LAUNCHES, LAUNCHES)
    size, wait = trace.stat().st_size / LAUNCHES, statistics.median(waits)
    print(f"{LAUNCHES:,} launches, {ROUNDS} times")
    print(f"  the recorder takes {statistics.median(costs) * 1e6:.1f} us of CPU for each launch")
    return all([verdict(wait < 3, f"the trace is finished {wait:.2f} s [{min(waits):.2f}, "
                                  f"{max(waits):.2f}] after the program; the target is 3"),
                verdict(size <= 120, f"{size:.0f} bytes a launch with its kernel; the target is 120")])


def anonymous_bytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) * 1024


def memory(build, trace, calls):
    """Each step is five calls, a kernel, an allocation and a range."""
    steps, marks = calls // 500, 100
    process = start(build, trace, f"repeat {marks} {{ repeat {steps} {{ push step; malloc-async a 4k; "
                                  "launch k 0; record e; record e; free-async a; pop }; sync; memory }")
    readings = {"the program": [], "the recorder": [], "scratch files": []}
    began = time.monotonic()
    for _ in range(marks):
        readings["the program"].append(int(process.stdout.readline()) * 1024)
        readings["the recorder"].append(anonymous_bytes(process.pid))
        readings["scratch files"].append(sum(path.stat().st_size
                                             for path in trace.parent.glob("*/*.spool")))
    process.communicate()
    seconds = time.monotonic() - began
    check_whole(process, trace, steps * marks * 5, steps * marks)
    print(f"{calls:,} calls in {seconds:.0f} s, a trace of {trace.stat().st_size / MIB:,.0f} MiB")
    results = []
    for name, values in readings.items():
        early, late = max(values[:marks // 5]), max(values)
        results.append(verdict(late <= early * 1.1 + 8 * MIB,
                               f"{name}: at most {early / MIB:.0f} MiB in the first fifth, and "
                               f"{late / MIB:.0f} MiB in the whole run"))
    return all(results)


def main():
    build = Path(sys.argv[1]).resolve()
    calls = int(sys.argv[2]) if len(sys.argv) > 2 else 50_000_000
    with tempfile.TemporaryDirectory(dir=build) as folder:
        trace = Path(folder, "bench.gputrace")
        return 0 if all([finishing(build, trace), memory(build, trace, calls)]) else 1


if __name__ == "__main__":
    sys.exit(main())
