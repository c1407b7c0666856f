#!/usr/bin/env python3
"""Prints the savings that gputrace predicts from faulty runs against those measured untraced.

On a GPU it first measures and records whatever the folder lacks. Elsewhere it prints the table
from what the folder holds, with the analyzer as it is now. The table is Markdown.
"""

import statistics
import sys
from pathlib import Path
from typing import List, NamedTuple, Optional

import manifest
from manifest import Run, SampleError
from record import argument_parser, has_gpu, record
from results import Gputrace, figures, open_traces, read_outcome

REPEATS = 3
SHARE_OF_SAVING = 0.15
SHARE_OF_RUN = 0.03


def measurement(faulty: Run) -> Run:
    """One untraced process in which the two modes take turns, so that drift falls on both."""
    modes = " ".join([faulty.mode, faulty.keys["fix"]] * REPEATS)
    keys = {"args": modes, "traces": "0", "env": faulty.keys.get("env", "")}
    return Run(f"{faulty.name}-untraced", faulty.mode, faulty.source, keys)


class Row(NamedTuple):
    name: str
    faulty_ms: float
    fixed_ms: float
    predicted_ms: Optional[float]

    @property
    def measured_ms(self) -> float:
        return self.faulty_ms - self.fixed_ms

    @property
    def allowed_ms(self) -> float:
        return max(SHARE_OF_SAVING * self.measured_ms, SHARE_OF_RUN * self.faulty_ms)

    @property
    def hit(self) -> bool:
        if self.predicted_ms is None:
            return False
        return abs(self.predicted_ms - self.measured_ms) <= self.allowed_ms


def read_row(faulty: Run, gputrace: Gputrace, folder: Path) -> Row:
    outcome = read_outcome(folder, measurement(faulty).name)
    if not outcome:
        raise SampleError("not measured")
    times = figures(outcome["output"], "loop_ms")
    if outcome["status"] != 0 or len(times) != 2 * REPEATS:
        raise SampleError(f"the measurement failed: {outcome.get('errors', '')}")
    with open_traces(folder, faulty.name) as traces:
        report = gputrace.analyze(traces, "--range", "loop")
    priced = report["findings"][:1] if faulty.choice("price") == "top" else [report["total"]]
    saving_ns = priced[0]["saving_ns"] if priced else 0
    name = faulty.name[: -len("-faulty")] if faulty.name.endswith("-faulty") else faulty.name
    predicted_ms = None if saving_ns is None else saving_ns / 1e6
    return Row(name, statistics.median(times[::2]), statistics.median(times[1::2]), predicted_ms)


def table(rows: List[Row]) -> str:
    lines = [["sample", "faulty", "fixed", "saved", "predicted", "allowed error", "within"]]
    for row in rows:
        times = [row.faulty_ms, row.fixed_ms, row.measured_ms, row.predicted_ms, row.allowed_ms]
        cells = ["none" if ms is None else f"{ms:.1f}" for ms in times]
        lines.append([row.name, *cells, "yes" if row.hit else "MISS"])
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        f"| {' | '.join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])} |"
        for name, *cells in lines
    )


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    gputrace, folder = Gputrace(arguments.build), arguments.folder
    pairs = [run for run in manifest.load(arguments.pattern) if "fix" in run.keys]
    if has_gpu():
        record([measurement(run) for run in pairs] + pairs, arguments.build, folder)
    rows, left_out = [], []
    for run in pairs:
        try:
            rows.append(read_row(run, gputrace, folder))
        except SampleError as error:
            left_out.append(f"{run.name} is left out: {error}")
    if not rows:
        raise SampleError(f"{folder} holds no measured pair: run this on a GPU first")
    print(table(rows))
    print(
        f"\nLoop times in ms, each the median of {REPEATS}. "
        f"{sum(row.hit for row in rows)} of {len(rows)} predictions are within "
        f"{SHARE_OF_SAVING:.0%} of the saving or {SHARE_OF_RUN:.0%} of the run.",
        *left_out,
        sep="\n",
    )


if __name__ == "__main__":
    try:
        main()
    except SampleError as error:
        sys.exit(f"savings.py: {error}")
