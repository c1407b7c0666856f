#!/usr/bin/env python3
"""Measures what host sampling costs: the recorder's CPU time and the trace's size with 64 threads
and 16 workers, and the slowdown of a CPU-bound loop. usage: sampling.py BUILD [SECONDS]"""

import os
import random
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from recording import MIB, anonymous_bytes, cpu_seconds, verdict

LOAD = Path(__file__).resolve().parent / "sampling_load.py"
STARTS, ROUNDS = 12, 50
STEP_S = 5
MB = 10**6


def start(build, trace, options, *arguments):
    return subprocess.Popen(
        [build / "bin" / "gputrace", "record", "-q", "-f", "-o", trace, *options, sys.executable, LOAD,
         build / "tests" / "fake-cupti" / "libcudart.so.13", *map(str, arguments)],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True,
        env={"TMPDIR": trace.parent})


def ask(trace, sql):
    with closing(sqlite3.connect(f"file:{trace}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchone()[0]


def crowd(build, trace, seconds):
    """The hour is the run so far, and the rest at the rate of its last third."""
    process = start(build, trace, [], "crowd", seconds + 2)
    process.stdout.readline()
    marks = []
    for step in range(seconds // STEP_S + 1):
        time.sleep(STEP_S if step else 0)
        marks.append((time.monotonic(), cpu_seconds(process.pid), anonymous_bytes(process.pid),
                      ask(trace, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")))
    process.communicate()
    threads, processes = (ask(trace, f"SELECT count(*) FROM host_{name}") for name in ("thread", "process"))
    if process.returncode or threads < 80 or processes < 17:
        sys.exit(f"only {threads} threads of {processes} processes were sampled")
    times, cpu, memory, sizes = zip(*marks)
    loads = [(cpu[i + 1] - cpu[i]) / (times[i + 1] - times[i]) for i in range(len(marks) - 1)]
    third = 2 * len(marks) // 3 - 1
    rate = (sizes[-1] - sizes[third]) / (times[-1] - times[third])
    hour = sizes[-1] + rate * (3600 - (times[-1] - times[0]))
    main_rows = [ask(trace, f"SELECT count(*) FROM host_sample WHERE thread = 1 AND start_ns BETWEEN "
                            f"{since}e9 AND {since + STEP_S}e9") / STEP_S for since in (1, seconds - STEP_S)]
    print(f"64 threads and 16 workers for {seconds} s")
    print(f"  the main thread gets {main_rows[0]:.0f} rows a second at first, and {main_rows[1]:.0f} at the end")
    print(f"  the recorder holds {memory[third] / MIB:.0f} MiB after two thirds, and {memory[-1] / MIB:.0f} at the end")
    return all([verdict(max(loads) <= 0.5, f"the recorder uses {statistics.mean(loads):.2f} of a core, and at "
                                           f"most {max(loads):.2f} over {STEP_S} s; the target is 0.5"),
                verdict(hour <= 100 * MB, f"{sizes[-1] / MB:.1f} MB, growing by {rate / 1000:.1f} kB a second, "
                                          f"makes {hour / MB:.0f} MB in an hour; the target is 100")])


def slowdown(build, folder):
    """Copies of one loop take turns. "off again" shows how far two equal processes differ."""
    options = {"on": [], "off": ["--no-samples"], "off again": ["--no-samples"]}
    seconds = {name: [] for name in options}
    for _ in range(STARTS):
        processes = {name: start(build, folder / f"{name}.gputrace", chosen, "loop")
                     for name, chosen in options.items()}
        for turn in range(ROUNDS + 1):
            for name in random.sample(list(options), len(options)):
                print(file=processes[name].stdin, flush=True)
                took = float(processes[name].stdout.readline())
                seconds[name] += [took] if turn else []
        for process in processes.values():
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
    print(f"A CPU-bound Python loop, 25 calls deep, {STARTS * ROUNDS} times")
    for name in "on", "off again":
        low, middle, high = statistics.quantiles([a / b for a, b in zip(seconds[name], seconds["off"])], n=4)
        print(f"  sampling {name} takes {middle:.3f} [{low:.3f}, {high:.3f}] of the time with it off")


def main():
    build = Path(sys.argv[1]).resolve()
    seconds = int(sys.argv[2]) if len(sys.argv) > 2 else 300
    with tempfile.TemporaryDirectory(dir=build) as folder:
        met = crowd(build, Path(folder, "crowd.gputrace"), seconds)
        slowdown(build, Path(folder))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
