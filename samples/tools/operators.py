#!/usr/bin/env python3
"""Prints `top --by operator` of recorded runs beside torch.profiler's table. Needs no GPU."""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple

import manifest
from manifest import Run, SampleError
from record import argument_parser
from results import Gputrace, markdown, open_traces, outputs_of_mode

COMPARED = 10
TOLERANCE = 0.03
LEAST_WITH_LINE = 0.98


class Row(NamedTuple):
    operator: str
    profiler_ns: int
    gputrace_ns: int

    @property
    def error(self) -> float:
        return self.gputrace_ns / self.profiler_ns - 1


class Comparison(NamedTuple):
    rows: List[Row]  # the profiler's costliest operators
    with_line: float  # the share of the GPU's time that has a line of the sample
    with_operator: float

    def problems(self) -> Iterator[str]:
        if len(self.rows) < COMPARED:
            yield f"torch.profiler lists only {len(self.rows)} operators"
        for row in self.rows:
            if abs(row.error) > TOLERANCE:
                yield f"{row.operator} differs from torch.profiler's time by {row.error:+.1%}"
        if self.with_line < LEAST_WITH_LINE:
            yield f"only {self.with_line:.1%} of the GPU's time has a line"

    def table(self) -> str:
        lines = [["operator", "torch.profiler, ms", "gputrace, ms", "difference"]]
        for row in self.rows:
            times = [f"{ns / 1e6:.2f}" for ns in (row.profiler_ns, row.gputrace_ns)]
            lines.append([row.operator, *times, f"{row.error:+.1%}"])
        return (
            f"{markdown(lines)}\n\nOf the GPU's time, {self.with_line:.2%} has a line and "
            f"{self.with_operator:.2%} an operator."
        )


def compare(run: Run, gputrace: Gputrace, folder: Path, trace: Path) -> Comparison:
    table = outputs_of_mode(folder, run.keys["profile"], f"{run.mode}-profiled")[0]
    theirs = Counter({name: int(ns) for name, ns in re.findall(r"(aten::\w+): (\d+)", table)})
    lines = gputrace.analyze([trace], *run.words("analyze"))["gpu_lines"]
    ours: Dict[str, int] = Counter()
    for line in lines:
        ours[line["operator"] or ""] += line["ns"]
    total = sum(ours.values())
    with_line = sum(
        line["ns"]
        for line in lines
        if line["site"] and Path(line["site"]["file"] or "").name == run.source.name
    )
    rows = [Row(name, ns, ours[name]) for name, ns in theirs.most_common(COMPARED)]
    return Comparison(rows, with_line / total, 1 - ours[""] / total)


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    gputrace, folder = Gputrace(arguments.build), arguments.folder
    for run in manifest.load(arguments.pattern):
        if "profile" in run.keys:
            with open_traces(folder, run.name) as traces:
                print(f"{run.name}\n\n{compare(run, gputrace, folder, traces[0]).table()}\n")


if __name__ == "__main__":
    try:
        main()
    except SampleError as error:
        sys.exit(f"operators.py: {error}")
