"""What a run leaves in a folder, and gputrace's answers about it. Nothing here needs a GPU.

A run NAME leaves NAME.gputrace (gzipped or not), NAME.beside.gputrace if its neighbour was traced
apart, and NAME.json with its exit status, its output and the marked lines of its source as they
were then.
"""

import csv
import gzip
import io
import json
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Sequence

from manifest import SampleError


def trace_paths(folder: Path, name: str) -> List[Path]:
    return [folder / f"{name}.gputrace", folder / f"{name}.beside.gputrace"]


def outcome_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.json"


def read_outcome(folder: Path, name: str) -> Optional[Dict[str, Any]]:
    path = outcome_path(folder, name)
    return json.loads(path.read_text()) if path.exists() else None


def write_outcome(folder: Path, name: str, outcome: Dict[str, Any]) -> None:
    outcome_path(folder, name).write_text(json.dumps(outcome, indent=1) + "\n")


def figures(output: str, key: str) -> List[float]:
    """Every number that a sample printed as "key: number"."""
    pattern = rf"^{re.escape(key)}: (-?[0-9.]+)$"
    return [float(number) for number in re.findall(pattern, output, re.MULTILINE)]


def outputs_of_mode(folder: Path, name: str, mode: str) -> List[str]:
    """What a run of several modes printed each time that it ran this one."""
    outcome = read_outcome(folder, name)
    parts = re.split(r"^mode: (.*)$", outcome["output"] if outcome else "", flags=re.MULTILINE)
    outputs = [output for ran, output in zip(parts[1::2], parts[2::2]) if ran == mode]
    if not outputs:
        raise SampleError(f"{folder} holds no run {name} with the mode {mode}")
    return outputs


def markdown(lines: List[List[str]]) -> str:
    """A table of a heading and rows. All columns but the first are aligned to the right."""
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        f"| {' | '.join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])} |"
        for name, *cells in [lines[0], rule, *lines[1:]]
    )


@contextmanager
def open_traces(folder: Path, name: str) -> Iterator[List[Path]]:
    """Yields scratch copies of a run's traces, since analyzing a trace writes to it."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = []
        for path in trace_paths(folder, name):
            packed = path.with_name(path.name + ".gz")
            if path.exists() or packed.exists():
                data = path.read_bytes() if path.exists() else gzip.decompress(packed.read_bytes())
                copies.append(Path(scratch, path.name))
                copies[-1].write_bytes(data)
        if not copies:
            raise SampleError(f"{folder} has no trace of {name}")
        yield copies


class Gputrace:
    """The command in a build folder."""

    def __init__(self, build: Path) -> None:
        self.path = build.resolve() / "bin" / "gputrace"
        if not self.path.exists():
            raise SampleError(f"{self.path} is missing; run make, or name the folder with --build")

    def run(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        command = [str(word) for word in (self.path, *arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def output(self, *arguments: object) -> str:
        done = self.run(*arguments)
        if done.returncode != 0:
            raise SampleError(f"gputrace {arguments[0]} exited {done.returncode}: {done.stderr}")
        return done.stdout

    def analyze(self, traces: Sequence[Path], *options: str) -> Any:
        return json.loads(self.output("analyze", "--json", *options, *traces))

    def query(self, trace: Path, sql: str) -> List[List[str]]:
        return list(csv.reader(io.StringIO(self.output("query", trace, sql))))[1:]
