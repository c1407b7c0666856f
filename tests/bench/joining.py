#!/usr/bin/env python3
"""Times `analyze` on the summaries of a large job.

usage: joining.py BUILD EVENTS RANKS

It generates two ranks, one of them late, with a collective in every 120 events as in tensor-parallel
training. The other ranks' summaries are copies of the punctual one's, each with its own rank.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import measure

ROUNDS = 3
LATE_RANK = 3


def summarize(build, events, late, folder):
    """Returns the summary, and its share of the trace's size."""
    trace, summary = folder / "trace", folder / f"late-{late}"
    subprocess.run([build / "tests/bench/generate_rank", str(events), str(late), trace], check=True)
    size = trace.stat().st_size
    seconds, _, _ = measure(build / "bin/gputrace", "summarize", trace, "-o", summary)
    print(f"{events:,} events, {size / 1e6:.1f} MB: summarized in {seconds:.1f} s to "
          f"{summary.stat().st_size / 1e3:.0f} kB, {summary.stat().st_size / size:.2%}", flush=True)
    trace.unlink()
    return summary, summary.stat().st_size / size


def copy_as(summary, rank, folder):
    first_line, database = gzip.decompress(summary.read_bytes()).split(b"\n", 1)
    (folder / "database").write_bytes(database)
    db = sqlite3.connect(folder / "database")
    db.executescript(f"PRAGMA synchronous = OFF; REPLACE INTO meta VALUES ('rank', {rank})")
    db.close()
    path = folder / f"{rank}.summary"
    path.write_bytes(gzip.compress(first_line + b"\n" + (folder / "database").read_bytes(), 1))
    return path


def join(gputrace, paths):
    report = json.loads(subprocess.run([gputrace, "analyze", "--json", *paths], check=True,
                                       stdout=subprocess.PIPE).stdout)
    first = report["findings"][0]
    if first.get("ranks") != [LATE_RANK] or not first["window_saving_ns"]:
        sys.exit("the late rank was not named and priced")
    kernels = sum(row["matched"] for row in report["ranks"])
    del report
    runs = [measure(gputrace, "analyze", *paths) for _ in range(ROUNDS)]
    seconds, cpu_seconds, megabytes = (min(run[i] for run in runs) for i in range(3))
    print(f"{len(paths):,} summaries, {kernels:,} collective kernels: {seconds:.2f} s, {cpu_seconds:.2f} s of CPU, "
          f"{megabytes:.0f} MB", flush=True)
    return seconds, cpu_seconds, megabytes


def main():
    build, events, ranks = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        summaries, shares = zip(*(summarize(build, events, late, folder) for late in (0, 1)))
        paths = [copy_as(summaries[rank == LATE_RANK], rank, folder) for rank in range(ranks)]
        few, many = (join(build / "bin/gputrace", paths[:count]) for count in (ranks // 10, ranks))
    targets = {"a summary is under 2% of its trace": max(shares) < 0.02,
               "they join in under 30 s": many[0] < 30,
               "and in under 1 GB": many[2] < 1000,
               f"ten times the ranks take {many[1] / few[1]:.1f} times the CPU time, at most 12": many[1] <= 12 * few[1]}
    for target, holds in targets.items():
        print(f"{target} ({'ok' if holds else 'MISSED'})")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
