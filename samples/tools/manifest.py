"""Reads the manifests, which list the runs of the samples. samples/manifest.ini has the keys."""

import configparser
import re
import shlex
import sys
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Dict, List, Sequence

SAMPLES = Path(__file__).resolve().parents[1]
RECORDINGS = SAMPLES / "recordings"

KEYS = set(
    """source args env options beside traces gpu repeat status keep fix price needs
    analyze top expect absent when quiet report query timed unexplained
    graph blockers forecast profile""".split()
)
CHOICES = {
    "traces": ("1", "0", "2"),
    "gpu": ("alone", "shared"),
    "keep": ("yes", "no"),
    "price": ("total", "top", "graph"),
    "timed": ("no", "yes"),
    "forecast": ("no", "yes"),
}
MARKER = re.compile(r"(?://|#|/\*) culprit(?:: ([\w-]+))?(?: \*/)?$")


class SampleError(Exception):
    """Something that the person running the tools must put right."""


@dataclass
class Run:
    """One run of a sample."""

    name: str
    mode: str
    source: Path
    keys: Dict[str, str]

    def choice(self, key: str) -> str:
        return self.keys.get(key, CHOICES[key][0])

    def words(self, key: str) -> List[str]:
        return shlex.split(self.keys.get(key, ""))

    def lines(self, key: str) -> List[str]:
        return [line.strip() for line in self.keys.get(key, "").splitlines() if line.strip()]

    @property
    def arguments(self) -> List[str]:
        return self.words("args") if "args" in self.keys else [self.mode]

    def program(self, build: Path) -> List[str]:
        if self.source.suffix == ".py":
            return [sys.executable, str(self.source)]
        return [str(build / "samples" / self.source.stem)]

    def markers(self) -> Dict[str, List[str]]:
        """The marked lines, as FILE:LINE, of the source and of the libraries beside it."""
        found: Dict[str, List[str]] = {}
        for path in [self.source, *sorted(self.source.parent.glob("lib*.c*"))]:
            for number, line in enumerate(path.read_text().splitlines(), 1):
                match = MARKER.search(line)
                if match:
                    found.setdefault(match[1] or "culprit", []).append(f"{path.name}:{number}")
        return found


def _check(where: str, keys: Dict[str, str], source: Path) -> None:
    for key, value in keys.items():
        if key not in KEYS:
            raise SampleError(f"{where}: unknown key {key}")
        if key in CHOICES and value not in CHOICES[key]:
            raise SampleError(f"{where}: {key} must be one of {', '.join(CHOICES[key])}")
    if not source.is_file():
        raise SampleError(f"{where}: source must name a file")
    if SAMPLES / "manual" in source.parents:
        raise SampleError(f"{where}: samples in manual/ are only ever run by hand")


def read(path: Path) -> List[Run]:
    parser = configparser.ConfigParser(interpolation=None, delimiters=("=",))
    try:
        parser.read_string(path.read_text(), str(path))
    except configparser.Error as error:
        raise SampleError(str(error)) from error
    runs = []
    for section in parser.sections():
        keys = dict(parser[section])
        source = (path.parent / keys.get("source", "")).resolve()
        _check(f"{path}: [{section}]", keys, source)
        name, mode = "-".join(section.split()), section.split()[-1]
        if "repeat" in keys:
            count = int(keys["repeat"])
            runs += [Run(f"{name}-{i + 1}", mode, source, keys) for i in range(count)]
        else:
            runs.append(Run(name, mode, source, keys))
    return runs


def load(patterns: Sequence[str] = ()) -> List[Run]:
    """The runs whose names match any of the shell patterns; all of them if none is given."""
    paths = [SAMPLES / "manifest.ini", *sorted(SAMPLES.glob("*/manifest.ini"))]
    runs = [run for path in paths for run in read(path)]
    for pattern in patterns:
        if not any(fnmatch(run.name, pattern) for run in runs):
            raise SampleError(f"no run matches {pattern}; see {paths[0]}")
    return [run for run in runs if not patterns or any(fnmatch(run.name, p) for p in patterns)]
