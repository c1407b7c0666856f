#!/usr/bin/env python3
"""Prints the savings that gputrace predicts from faulty runs against those measured untraced.

On a GPU it first measures and records whatever the folder lacks. Elsewhere it prints the table
from what the folder holds, with the analyzer as it is now. A second table has the forecasts for CUDA
graphs. Both are Markdown.
"""

import statistics
import sys
from pathlib import Path
from typing import Any, Callable, List, NamedTuple, Optional, TypeVar

import forecasts
import manifest
from manifest import Run, SampleError
from record import argument_parser, has_gpu, record
from results import Gputrace, figures, markdown, open_traces, read_outcome

REPEATS = 3
SHARE_OF_SAVING = 0.15
SHARE_OF_RUN = 0.03

AnyRow = TypeVar("AnyRow")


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


def promised_ms(report: Any, price: str, faulty_ms: float) -> Optional[float]:
    if price == "graph":
        steps, step_ns = report["window"]["steps"], report["window"]["forecast_step_ns"]
        return None if step_ns is None else faulty_ms - steps * step_ns / 1e6
    priced = report["findings"][:1] if price == "top" else [report["total"]]
    saving_ns = priced[0]["saving_ns"] if priced else 0
    return None if saving_ns is None else saving_ns / 1e6


def read_row(faulty: Run, gputrace: Gputrace, folder: Path) -> Row:
    outcome = read_outcome(folder, measurement(faulty).name)
    if not outcome:
        raise SampleError("not measured")
    times = figures(outcome["output"], "loop_ms")
    if outcome["status"] != 0 or len(times) != 2 * REPEATS:
        raise SampleError(f"the measurement failed: {outcome.get('errors', '')}")
    with open_traces(folder, faulty.name) as traces:
        report = gputrace.analyze(traces, "--range", "loop")
    name = faulty.name[: -len("-faulty")] if faulty.name.endswith("-faulty") else faulty.name
    faulty_ms, fixed_ms = statistics.median(times[::2]), statistics.median(times[1::2])
    return Row(name, faulty_ms, fixed_ms, promised_ms(report, faulty.choice("price"), faulty_ms))


def table(rows: List[Row]) -> str:
    lines = [["sample", "faulty", "fixed", "saved", "predicted", "allowed error", "within"]]
    for row in rows:
        times = [row.faulty_ms, row.fixed_ms, row.measured_ms, row.predicted_ms, row.allowed_ms]
        cells = ["none" if ms is None else f"{ms:.1f}" for ms in times]
        lines.append([row.name, *cells, "yes" if row.hit else "MISS"])
    return markdown(lines)


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    gputrace, folder = Gputrace(arguments.build), arguments.folder
    runs = manifest.load(arguments.pattern)
    pairs = [run for run in runs if "fix" in run.keys]
    models = [run for run in runs if run.choice("forecast") == "yes"]
    if has_gpu():
        graphs = manifest.load([run.keys["graph"] for run in models]) if models else []
        untraced = [measurement(run) for run in pairs] + graphs
        record(untraced + pairs + models, arguments.build, folder)
    left_out = []

    def read_each(read: Callable[[Run, Gputrace, Path], AnyRow], some: List[Run]) -> List[AnyRow]:
        found = []
        for run in some:
            try:
                found.append(read(run, gputrace, folder))
            except SampleError as error:
                left_out.append(f"{run.name} is left out: {error}")
        return found

    rows, graph_rows = read_each(read_row, pairs), read_each(forecasts.read_row, models)
    if not rows and not graph_rows:
        raise SampleError(f"{folder} holds no measured pair: run this on a GPU first")
    if rows:
        print(
            f"{table(rows)}\n\nLoop times in ms, each the median of {REPEATS}. "
            f"{sum(row.hit for row in rows)} of {len(rows)} predictions are within "
            f"{SHARE_OF_SAVING:.0%} of the saving or {SHARE_OF_RUN:.0%} of the run."
        )
    if graph_rows:
        print(f"\n{forecasts.table(graph_rows)}")
    for line in left_out:
        print(line)


if __name__ == "__main__":
    try:
        main()
    except SampleError as error:
        sys.exit(f"savings.py: {error}")
