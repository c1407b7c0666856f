#!/usr/bin/env python3
"""Records runs of the samples into a folder, on a GPU. judge.py then checks them, anywhere.

Runs that the folder already holds are left alone, so a job that was cut short can be resumed.
"""

import argparse
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import List, Sequence

import manifest
from manifest import Run, SampleError
from results import Gputrace, outcome_path, trace_paths, write_outcome

TIME_LIMIT_S = 180
# So many samples share the GPU, or do their imports, at a time.
AT_ONCE = 8
READY = "ready for a turn\n"


def missing_modules(run: Run) -> List[str]:
    pattern = r"^(?:import|from) (torch|torchvision|cupy|jax|transformers)\b"
    imports = re.findall(pattern, run.source.read_text(), re.MULTILINE)
    return [name for name in imports if not importlib.util.find_spec(name)]


def takes_turns(run: Run) -> bool:
    return run.source.suffix == ".py" and "run_modes" in run.source.read_text()


def commands(run: Run, build: Path, folder: Path, meeting: Path) -> List[List[str]]:
    """The command lines to start together; the sample's own comes first."""
    programs = [run.program(build) + run.arguments]
    if "beside" in run.keys:
        name, *arguments = run.words("beside")
        programs.append([str(build / "samples" / name), *arguments])
    programs = [[word.replace("{file}", str(meeting)) for word in words] for words in programs]
    if run.choice("traces") == "0":
        return programs
    if run.choice("traces") == "1" and len(programs) == 2:
        script = f"{shlex.join(programs[1])} & {shlex.join(programs[0])} && wait $!"
        programs = [["sh", "-c", script]]
    record = [str(Gputrace(build).path), "record", "-f", *run.words("options")]
    traces = trace_paths(folder, run.name)
    return [[*record, "-o", str(trace), "--", *words] for words, trace in zip(programs, traces)]


class Started:
    """A run's processes. One that takes turns stays off the GPU until take_turn()."""

    def __init__(self, run: Run, build: Path, folder: Path) -> None:
        self.run, self.folder = run, folder
        self.scratch = tempfile.TemporaryDirectory()
        self.output, self.errors, meeting = (
            Path(self.scratch.name, name) for name in ("output", "errors", "meeting")
        )
        settings = dict(word.split("=", 1) for word in run.words("env"))
        environment = {**os.environ, **settings, "SAMPLE_TAKE_TURNS": "1"}
        with self.output.open("a") as output, self.errors.open("a") as errors:
            self.processes = [
                subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=output, stderr=errors, env=environment
                )
                for command in commands(run, build, folder, meeting)
            ]

    def await_imports(self) -> None:
        deadline = time.monotonic() + TIME_LIMIT_S
        while self.processes[0].poll() is None and time.monotonic() < deadline:
            if READY.encode() in self.output.read_bytes():
                return
            time.sleep(0.05)

    def stop(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()

    def take_turn(self) -> None:
        start = time.monotonic()
        for process in self.processes:
            assert process.stdin
            process.stdin.close()
        try:
            for process in self.processes:
                process.wait(TIME_LIMIT_S)
        except subprocess.TimeoutExpired:
            self.stop()
        status = next((process.wait() for process in self.processes if process.wait()), 0)
        outcome = {
            "status": 128 - status if status < 0 else status,
            "markers": self.run.markers(),
            "output": self.output.read_text(errors="replace").replace(READY, ""),
            "errors": self.errors.read_text(errors="replace")[-4000:],
        }
        write_outcome(self.folder, self.run.name, outcome)
        self.scratch.cleanup()
        seconds = time.monotonic() - start
        print(f"{self.run.name}: {seconds:.1f} s, status {status}", file=sys.stderr)


def _run_in_turn(runs: Sequence[Run], build: Path, folder: Path) -> None:
    """Imports overlap each other, but never a run: they would slow its host code severalfold."""
    for run in runs:
        if not takes_turns(run):
            Started(run, build, folder).take_turn()
    scripts = [run for run in runs if takes_turns(run)]
    for first in range(0, len(scripts), AT_ONCE):
        batch = [Started(run, build, folder) for run in scripts[first : first + AT_ONCE]]
        for started in batch:
            started.await_imports()
        for started in batch:
            started.take_turn()


def _still_to_do(runs: Sequence[Run], build: Path, folder: Path) -> List[Run]:
    to_do = []
    for run in runs:
        if outcome_path(folder, run.name).exists():
            continue
        if not Path(run.program(build)[0]).exists():
            if "needs" not in run.keys:
                raise SampleError(f"{run.program(build)[0]} is missing; run make samples")
            print(f"{run.name}: skipped, building it needs {run.keys['needs']}", file=sys.stderr)
            continue
        missing = missing_modules(run)
        if missing:
            print(f"{run.name}: skipped, Python has no {missing[0]}", file=sys.stderr)
        else:
            to_do.append(run)
    return to_do


def has_gpu() -> bool:
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()


def record(runs: Sequence[Run], build: Path, folder: Path) -> None:
    build, folder = build.resolve(), folder.resolve()
    runs = _still_to_do(runs, build, folder)
    if runs and not has_gpu():
        raise SampleError("this machine has no NVIDIA GPU; pack-kit.sh takes the samples to one")
    folder.mkdir(parents=True, exist_ok=True)

    def needing(gpu: str) -> List[Run]:
        return [run for run in runs if run.choice("gpu") == gpu]

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda run: Started(run, build, folder).take_turn(), needing("shared")))
    _run_in_turn(needing("alone"), build, folder)


def argument_parser(description: object) -> argparse.ArgumentParser:
    """The arguments that all the tools take."""
    parser = argparse.ArgumentParser(description=str(description))
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("folder", type=Path, help="where the runs are kept")
    parser.add_argument("pattern", nargs="*", help="such as 'torch-*'; default: every run")
    return parser


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    record(manifest.load(arguments.pattern), arguments.build, arguments.folder)


if __name__ == "__main__":
    try:
        main()
    except SampleError as error:
        sys.exit(f"record.py: {error}")
