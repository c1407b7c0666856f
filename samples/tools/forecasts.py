"""The table of forecasts: a step as a CUDA graph, from an eager trace alone and as measured."""

import statistics
from pathlib import Path
from typing import List, NamedTuple, Optional

from manifest import Run, SampleError
from results import Gputrace, figures, markdown, open_traces, outputs_of_mode

TOLERANCE = 0.15


class Row(NamedTuple):
    name: str
    eager_us: float
    graph_us: float
    forecast_us: Optional[float]

    @property
    def error(self) -> Optional[float]:
        return None if self.forecast_us is None else self.forecast_us / self.graph_us - 1

    @property
    def hit(self) -> bool:
        return self.error is not None and abs(self.error) <= TOLERANCE


def _step_us(folder: Path, name: str, mode: str) -> float:
    times = [
        1000 * loop_ms / steps
        for output in outputs_of_mode(folder, name, mode)
        for loop_ms, steps in zip(figures(output, "loop_ms"), figures(output, "steps"))
    ]
    if not times:
        raise SampleError(f"{name} did not time {mode}")
    return statistics.median(times)


def read_row(eager: Run, gputrace: Gputrace, folder: Path) -> Row:
    eager_us, graph_us = (
        _step_us(folder, eager.keys["graph"], mode) for mode in (eager.mode, f"{eager.mode}-graph")
    )
    with open_traces(folder, eager.name) as traces:
        forecast_ns = gputrace.analyze(traces, *eager.words("analyze"))["window"]["forecast_step_ns"]
    return Row(eager.name, eager_us, graph_us, None if forecast_ns is None else forecast_ns / 1000)


def table(rows: List[Row]) -> str:
    lines = [["model", "eager", "as a graph", "forecast", "error", "within"]]
    for row in rows:
        times = [row.eager_us, row.graph_us, row.forecast_us]
        cells = ["none" if us is None else f"{us:,.0f}" for us in times]
        error = "none" if row.error is None else f"{row.error:+.1%}"
        lines.append([row.name, *cells, error, "yes" if row.hit else "MISS"])
    return (
        f"{markdown(lines)}\n\nMedian step times in us. {sum(row.hit for row in rows)} of "
        f"{len(rows)} forecasts are within {TOLERANCE:.0%} of the graph."
    )
