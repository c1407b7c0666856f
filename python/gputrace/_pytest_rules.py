"""Turns a test's markers into a rules file, and `gputrace check`'s breaches into failures."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from ._command import COMMAND

# The range that is open while the test function runs, without its fixtures.
TEST_RANGE = "pytest-call"


class Breach(NamedTuple):
    file: str | None  # None where no line of the program is to blame
    line: int
    message: str


def run(*arguments: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([COMMAND, *arguments], stdin=subprocess.DEVNULL, capture_output=True,
                          encoding="utf-8", errors="replace", check=False)


def _rule(name: str, value: object) -> str:
    if name == "no_waits":
        value = f'"{TEST_RANGE if value is True else value}"'
    rule = name.replace("_", "-") + ("" if value is True else f" {value}")
    if not rule.isprintable():
        pytest.fail(f"the gputrace marker's {name} must be one line of text", pytrace=False)
    return rule


def write_rules(item: pytest.Item, path: Path) -> None:
    """Each keyword is a rule, and the marker nearest to the test wins. Fails on a wrong one."""
    settings: dict[str, object] = {}
    for marker in reversed(list(item.iter_markers("gputrace"))):
        if marker.args:
            pytest.fail("the gputrace marker takes only keywords, such as no_waits=True",
                        pytrace=False)
        settings.update(marker.kwargs or {"no_waits": True})
    rules = [_rule(name, value) for name, values in settings.items()
             for value in (values if isinstance(values, (list, tuple)) else [values])
             if value is not False and value is not None]
    # The test has a new process to itself, in which every kernel is yet to be loaded.
    if "forbid lazy-load" not in rules:
        rules.append("allow lazy-load *")
    path.write_text("\n".join(rules) + "\n", encoding="utf-8")
    # The command reads the rules before the trace, and names their file only if they are wrong.
    _, is_wrong, problem = run("check", "--rules", path, os.devnull).stderr.partition(str(path))
    if is_wrong:
        pytest.fail("the gputrace marker" + re.sub(r"^:\d+", " is wrong", problem).rstrip(),
                    pytrace=False)


def check(trace: Path, rules: Path) -> list[Breach]:
    """Returns no breach only if the command said that all rules hold."""
    junit = rules.with_suffix(".xml")
    done = run("check", "--rules", rules, "--junit", junit, trace)
    if done.returncode == 0:
        return []
    breaches = []
    for failure in ElementTree.parse(junit).iter("failure") if done.returncode == 1 else ():
        for text in (failure.text or "").rstrip("\n").split("\n"):
            place = re.fullmatch(r"(.*?):(-?\d+): (.*)", text)
            file, line, message = place.groups() if place else (str(rules), "0", text)
            is_ours = file in (str(rules), str(trace))
            breaches.append(Breach(None if is_ours else file, int(line),
                                   message.replace(str(trace), "the test's trace")))
    return breaches or [Breach(None, 0, f"nothing was checked: {done.stderr.strip()}")]
