#!/usr/bin/env python3
"""Scrubs and gzips the runs in a folder into samples/recordings/, with their measurements.

On a GPU it first records whatever the folder lacks.
"""

import gzip
import sys
from pathlib import Path

import manifest
from manifest import RECORDINGS, Run, SampleError
from record import argument_parser, has_gpu, record
from results import Gputrace, open_traces, read_outcome, write_outcome
from savings import measurement


def keep(run: Run, gputrace: Gputrace, folder: Path) -> str:
    outcome = read_outcome(folder, run.name)
    if not outcome:
        return "left as it was: not in the folder"
    if outcome["status"] != int(run.keys.get("status", "0")):
        return f"left as it was: it exited {outcome['status']}"
    size = 0
    if run.choice("traces") != "0":
        with open_traces(folder, run.name) as traces:
            for trace in traces:
                scrubbed = trace.with_name("scrubbed-" + trace.name)
                gputrace.output("scrub", trace, "-o", scrubbed)
                packed = gzip.compress(scrubbed.read_bytes(), mtime=0)
                size += (RECORDINGS / f"{trace.name}.gz").write_bytes(packed)
    # Warnings name paths of the machine that the run was made on.
    outcome.pop("errors", None)
    write_outcome(RECORDINGS, run.name, outcome)
    return f"{size / 1000:.0f} kB"


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    gputrace = Gputrace(arguments.build)
    runs = [run for run in manifest.load(arguments.pattern) if run.choice("keep") == "yes"]
    runs += [measurement(run) for run in runs if "fix" in run.keys]
    if has_gpu():
        record(runs, arguments.build, arguments.folder)
    RECORDINGS.mkdir(exist_ok=True)
    for run in runs:
        print(f"{run.name}: {keep(run, gputrace, arguments.folder)}")


if __name__ == "__main__":
    try:
        main()
    except SampleError as error:
        sys.exit(f"refresh.py: {error}")
