"""Runs `gputrace analyze`, and gives its JSON as attributes and its text for display."""

import html
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

from ._command import COMMAND

_Path = str | os.PathLike[str]


class Error(Exception):
    """gputrace refused the input. The message is the command's own."""


class Fields(dict[str, Any]):
    """A JSON object whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no field {name!r}; there are {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Report(Fields):
    """The output of `gputrace analyze --json`. It prints and displays as the text report."""

    findings: list[Fields]
    trace: Fields
    total: Fields
    window: Fields
    budget: list[Fields]
    memory: list[Fields]

    def __init__(self, fields: Fields, text: str) -> None:
        super().__init__(fields)
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # Jupyter leaves the inside of <pre> alone when it looks for TeX between dollar signs.
        headline, _, rest = html.escape(self._text).partition("\n")
        return f'<pre style="white-space: pre-wrap"><b>{headline}</b>\n{rest}</pre>'


def _run(arguments: list[str]) -> tuple[str, str]:
    """Returns the output and the warnings."""
    try:
        done = subprocess.run([COMMAND, "analyze", *arguments], stdin=subprocess.DEVNULL,
                              capture_output=True, encoding="utf-8", errors="replace", check=False)
    except OSError as error:
        raise Error(f"cannot start {COMMAND}: {error.strerror}; install gputrace again") from None
    if done.returncode != 0:
        raise Error(done.stderr.strip().removeprefix("gputrace: ")
                    or f"gputrace analyze ended with status {done.returncode}")
    return done.stdout, done.stderr


def _each(paths: _Path | Iterable[_Path]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]


def analyze(*paths: _Path, range: str | None = None, step: str | None = None,
            source_dir: _Path | None = None, user_code: _Path | Iterable[_Path] = (),
            library: _Path | Iterable[_Path] = (), collective: str | Iterable[str] = ()) -> Report:
    """Analyzes a trace, several as one job, or with no path the newest in this folder.

    The keywords are the options of `gputrace analyze`. Raises Error for bad input.
    """
    options = {"range": range, "step": step, "source-dir": source_dir, "user-code": user_code,
               "library": library, "collective": collective}
    arguments = [f"--{name}={value}" for name, values in options.items() if values is not None
                 for value in _each(values)] + ["--", *_each(paths)]
    fields, warnings = _run(["--json", *arguments])
    if warnings:
        print(warnings, end="", file=sys.stderr)
    return Report(json.loads(fields, object_hook=Fields), _run(arguments)[0].rstrip())
