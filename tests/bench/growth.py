#!/usr/bin/env python3
"""Times the commands on inputs that grow in width, not length: many sites, threads or ranks.

usage: growth.py BUILD
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from lockstep import job
from measuring import measure
from wide import many_sites, short_lived_threads, waiting_threads

ROUNDS = 5
MOST_TIMES = 12


def cheapest(gputrace, arguments, fresh=None):
    """Of some runs. `fresh` is a trace that must not keep its findings from one run to the next."""
    runs = []
    for _ in range(ROUNDS):
        copy = [shutil.copyfile(fresh, f"{fresh}.copy")] if fresh else []
        runs.append(measure(gputrace, *arguments, *copy))
    return min(runs, key=lambda cost: cost.cpu_seconds)


def write(make, path, *arguments):
    """In a child, since a command's peak memory starts at that of the process that forks it."""
    if os.fork() == 0:
        make(*arguments).write(path)
        os._exit(0)
    if os.wait()[1]:
        sys.exit(f"cannot write {path}")
    return path


def check(gputrace, folder, count):
    trace, rules = write(many_sites, folder / f"check-{count}", count), folder / f"{count}.rules"
    subprocess.run([gputrace, "check", "--write-rules", "--rules", rules, trace], check=True,
                   stderr=subprocess.DEVNULL)
    return cheapest(gputrace, ["check", "--rules", rules, trace])


def diff(gputrace, folder, count, functions=None):
    return cheapest(gputrace, ["diff", *(write(many_sites, folder / f"diff-{count}-{functions}-{moved}",
                                               count, functions, moved) for moved in (0, 1))])


def analyze(make, *arguments):
    return lambda gputrace, folder, count: cheapest(
        gputrace, ["analyze"], write(make, folder / f"{make.__name__}{arguments}{count}", count, *arguments))


def ranks(gputrace, folder, count):
    """Groups of eight, and one across all ranks, of which one is late."""
    paths = [folder / f"rank-{count}-{number}" for number in range(count)]
    if os.fork() == 0:
        levels = [[range(first, first + 8) for first in range(0, count, 8)], [range(count)]]
        for trace, path in zip(job(count, levels=levels, sleeps={3: 1500}), paths):
            trace.write(path)
        os._exit(0)
    if os.wait()[1]:
        sys.exit("cannot write the ranks")
    return cheapest(gputrace, ["analyze", *paths])


CASES = (
    ("check with written rules", "sites", 1000, check),
    ("diff, a function for each site", "sites", 1000, diff),
    ("diff, all in one function", "sites", 1000, lambda *arguments: diff(*arguments, 1)),
    ("analyze, waiting at once on one stream", "threads", 300, analyze(waiting_threads, False)),
    ("analyze, waiting at once on a stream each", "threads", 300, analyze(waiting_threads, True)),
    ("analyze, waiting at once for all their streams", "threads", 300, analyze(waiting_threads, True, "cudaFree")),
    ("analyze, waiting at once in calls that should not", "threads", 300,
     analyze(waiting_threads, False, "cudaEventRecord")),
    ("analyze, one after another", "threads", 3000, analyze(short_lived_threads)),
    ("analyze, a job whose traces were analyzed before", "ranks", 104, ranks),
)


def main():
    gputrace, missed = Path(sys.argv[1]) / "bin/gputrace", False
    with tempfile.TemporaryDirectory() as name:
        for title, unit, count, run in CASES:
            (_, small, few_mb), (_, large, many_mb) = (run(gputrace, Path(name), n) for n in (count, 10 * count))
            holds = large <= MOST_TIMES * small
            missed |= not holds
            print(f"{title}: {count:,} {unit} {small:.3f} s, {10 * count:,} {large:.3f} s, "
                  f"{large / small:.1f} times ({'ok' if holds else 'MISSED'}); "
                  f"{many_mb:.0f} MB, {1000 * (many_mb - few_mb) / (9 * count):.1f} kB for each more", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
