#!/usr/bin/env python3
"""Times `analyze` on generated traces against a bare scan, and on jobs of growing size.

usage: analyze.py BUILD SMALL_EVENTS LARGE_EVENTS RANK_EVENTS
"""

import shutil
import sqlite3
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import measure

ROUNDS = 3
RANKS_PER_GPU = 4


def verdict(holds):
    return "ok" if holds else "MISSED"


def one_trace(build, events, folder):
    source, copy = build / f"bench/{events}.gputrace", folder / "trace.gputrace"
    scans, firsts, seconds = [], [], []
    for _ in range(ROUNDS):
        fresh_copy(source, copy)
        scans.append(measure(build / "tests/bench/scan", copy)[0])
        firsts.append(measure(build / "bin/gputrace", "analyze", copy))
        seconds.append(measure(build / "bin/gputrace", "analyze", copy)[0])
    scan, second = statistics.median(scans), statistics.median(seconds)
    first, megabytes = statistics.median(run.seconds for run in firsts), max(run.megabytes for run in firsts)
    print(f"{events:>10,} events: scan {scan:.2f} s; first analyze {first:.2f} s, "
          f"{first / scan:.1f} x the scan ({verdict(first < 3 * scan)}), "
          f"{megabytes:.0f} MB ({verdict(megabytes < 500)}); "
          f"second {second:.3f} s ({verdict(second < 0.5)})", flush=True)
    return first


def fresh_copy(source, copy, *changes):
    shutil.copyfile(source, copy)
    db = sqlite3.connect(copy)
    db.executescript(";".join(["DROP TABLE IF EXISTS stamp", *changes]))
    db.close()


def job(build, events, ranks, folder):
    """Ranks share GPUs, so that the search for interference is timed too."""
    paths = [folder / f"run.{rank}.gputrace" for rank in range(ranks)]
    for rank, path in enumerate(paths):
        fresh_copy(build / f"bench/{events}.gputrace", path,
                   f"REPLACE INTO meta VALUES ('rank', {rank}), ('origin_ns', {10**18 + rank * 1000})",
                   f"UPDATE device SET uuid = 'GPU-{rank // RANKS_PER_GPU}'")
    seconds, _, megabytes = measure(build / "bin/gputrace", "analyze", *paths)
    print(f"{ranks:>3} ranks of {events:,} events: {seconds:.2f} s, "
          f"{seconds / ranks * 1000:.0f} ms each, {megabytes:.0f} MB", flush=True)


def main():
    build, (small, large, of_rank) = Path(sys.argv[1]), map(int, sys.argv[2:5])
    with tempfile.TemporaryDirectory() as name:
        firsts = [one_trace(build, events, Path(name)) for events in (small, large)]
        ratio = firsts[1] / firsts[0]
        print(f"{large / small:.0f} times the events cost {ratio:.1f} times the time "
              f"({verdict(ratio <= 1.2 * large / small)})")
        for ranks in (4, 16, 64):
            job(build, of_rank, ranks, Path(name))


if __name__ == "__main__":
    main()
