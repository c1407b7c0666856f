"""What `pytest --gputrace` does with a marked test.

The test runs in a new process under `gputrace record`, so its memory peak is its own and other
tests are not traced. Its reports are then logged here, with the outcome of `gputrace check`.
"""

import ast
import functools
import json
import linecache
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import _pytest_child
from ._command import COMMAND
from ._pytest_rules import Breach, check, run, write_rules


class RuleBroken(AssertionError):
    """Stands for a breach of `gputrace check`."""

    __module__ = "gputrace"


def _describe_at(file: str, line: int, message: str) -> Any:
    """pytest's account of an exception raised at that line, which editors and CI can link to."""
    source = linecache.getline(file, line).rstrip().encode()
    statement = ast.parse("raise error")
    for node in ast.walk(statement):
        vars(node).update(lineno=line, end_lineno=line, end_col_offset=len(source),
                          col_offset=len(source) - len(source.lstrip()))
    code = compile(statement, file, "exec").replace(co_name="the recorded run")
    with pytest.raises(RuleBroken) as raised:
        exec(code, {"error": RuleBroken(message)})
    raised.traceback = raised.traceback[-1:]
    return raised.getrepr(style="short")


def _fail(item: pytest.Item, report: pytest.TestReport, breaches: list[Breach]) -> None:
    """The failure is at the first line to blame, or else at the test."""
    first, *others = sorted(breaches, key=lambda breach: breach.file is None)
    message = "\n".join([first.message, *(f"{file}:{line}: {text}" if file else text
                                          for file, line, text in others)])
    line = first.line if first.file else (item.location[1] or 0) + 1
    report.longrepr = _describe_at(first.file or str(item.path), max(line, 1), message)
    report.outcome = "failed"


def _strict_xfail_reason(report: pytest.TestReport) -> str | None:
    """The reason, if the test failed only because it passed against a strict xfail marker."""
    before, found, reason = str(report.longrepr).partition("[XPASS(strict)] ")
    return reason if report.failed and found and not before else None


class Checker:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.checked: set[str] = set()
        self.unchecked: dict[str, str] = {}

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why this machine cannot record. CUPTI is left out, since a test may bring its own."""
        found = re.search(r"^(?:collector|driver|GPUs) +PROBLEM +(.*)", run("doctor").stdout, re.M)
        return found[1] if found else None

    def arguments(self) -> list[str]:
        """This run's arguments, with output captured into the reports and coverage left alone."""
        given = [str(word) for word in self.config.invocation_params.args]
        end = given.index("--") if "--" in given else len(given)
        no_coverage = ["--no-cov"] if hasattr(self.config.option, "no_cov") else []
        return [*given[:end], "--capture=fd", *no_coverage, *given[end:]]

    def record(self, item: pytest.Item, trace: Path) -> list[pytest.TestReport]:
        """Runs the test, and returns its reports. Fails if it did not run to its end."""
        request, results, log = (trace.with_name(name) for name in ("request", "results", "log"))
        results.touch()
        request.write_text(json.dumps({
            "sys_path": sys.path, "arguments": self.arguments(), "path": str(item.path),
            "plugins": [name for name in self.config.invocation_params.plugins or ()
                        if isinstance(name, str)],
            "names": _pytest_child.names_in_file(item), "reports": str(results),
            "basetemp": str(trace.with_name("tmp"))}, default=str), encoding="utf-8")
        command = [COMMAND, "record", "-q", "-o", str(trace).replace("%", "%%"), sys.executable,
                   *["-O"] * sys.flags.optimize, _pytest_child.__file__, str(request)]
        with log.open("wb") as output, subprocess.Popen(
                command, cwd=self.config.invocation_params.dir, stdin=subprocess.DEVNULL,
                stdout=output, stderr=output) as recorder:
            try:
                recorder.wait()
            finally:
                # After Ctrl-C or a timeout, the recorder passes this signal on to the test.
                recorder.terminate()
                recorder.wait()
        reports = self.read_results(item, results)
        printed = log.read_text(encoding="utf-8", errors="replace")
        if not reports and recorder.returncode == pytest.ExitCode.NO_TESTS_COLLECTED:
            pytest.fail(f"a new process has no test called {item.name}, so nothing was checked; "
                        "give its parameters ids that are the same in every run", pytrace=False)
        if not reports or reports[-1].when != "teardown":
            pytest.fail(f"the test's process ended with status {recorder.returncode} before the "
                        f"test did, so nothing was checked. It printed:\n{printed[-4000:]}",
                        pytrace=False)
        problems = "".join(re.findall(r"^gputrace: .*\n", printed, re.M))
        for report in reports:
            if problems and report.when == "call" and report.passed:
                report.sections.append(("gputrace record", problems))
        return reports

    def read_results(self, item: pytest.Item, results: Path) -> list[pytest.TestReport]:
        reports = []
        hook = self.config.hook
        # A process that was killed may have left half a line.
        for message in map(json.loads, results.read_text(encoding="utf-8").split("\n")[:-1]):
            if "warning" in message:
                text, name, file, line = message["warning"]
                category = type(name, (Warning,), {})
                hook.pytest_warning_recorded.call_historic(kwargs={
                    "warning_message": warnings.WarningMessage(text, category, file, line),
                    "when": "runtest", "nodeid": item.nodeid, "location": None})
                continue
            report = hook.pytest_report_from_serializable(config=self.config, data=message["report"])
            # JSON has no tuples, and pytest tells a skip's place by its type.
            report.nodeid, report.location = item.nodeid, item.location
            if isinstance(report.longrepr, list):
                report.longrepr = tuple(report.longrepr)
            reports.append(report)
        return reports

    def keep(self, item: pytest.Item, trace: Path) -> Path | None:
        """Moves a failed test's trace into pytest's cache, over that of its last failure."""
        cache = getattr(self.config, "cache", None)
        name = re.sub(r"[^\w-]+", "_", item.name, flags=re.ASCII)[:80]
        name += f"-{zlib.crc32(ascii(item.nodeid).encode()):08x}.gputrace"
        try:
            return Path(shutil.move(trace, cache.mkdir("gputrace") / name)) if cache else None
        except OSError:
            return None

    def run_and_check(self, item: pytest.Item) -> list[pytest.TestReport]:
        with tempfile.TemporaryDirectory(prefix="gputrace-pytest-") as folder:
            trace, rules = Path(folder, "test.gputrace"), Path(folder, "test.rules")
            write_rules(item, rules)
            reports = self.record(item, trace)
            # Subtests report first.
            call = next((report for report in reversed(reports) if report.when == "call"), None)
            strict_reason = _strict_xfail_reason(call) if call else None
            if call is None or not (call.passed or strict_reason is not None):
                return reports
            breaches = check(trace, rules)
            vars(call)["gputrace_checked"] = True
            if not breaches:
                return reports
            _fail(item, call, breaches)
            if strict_reason is not None:
                vars(call)["wasxfail"] = strict_reason
            if hasattr(call, "wasxfail"):
                call.outcome = "skipped"
            elif kept := self.keep(item, trace):
                call.sections.append(("gputrace", f"Next: gputrace analyze {os.path.relpath(kept)}"))
            return reports

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not item.get_closest_marker("gputrace") or self.obstacle or self.config.option.setuponly:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        # The test before this one left the fixtures that the two share for this one to end.
        ended = pytest.CallInfo.from_call(lambda: item.session._setupstate.teardown_exact(nextitem),
                                          "teardown", reraise=KeyboardInterrupt)
        reports: list[pytest.TestReport] = []
        ran = pytest.CallInfo.from_call(lambda: reports.extend(self.run_and_check(item)), "call",
                                        reraise=KeyboardInterrupt)
        if ran.excinfo:
            reports += [pytest.TestReport.from_item_and_call(item, call) for call in (ran, ended)]
        elif ended.excinfo and not reports[-1].failed:
            reports[-1] = pytest.TestReport.from_item_and_call(item, ended)
        if self.config.option.capture == "no":
            sys.stdout.write(reports[-1].capstdout)
            sys.stderr.write(reports[-1].capstderr)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """Where nothing can be recorded, a marked test runs as usual, but cannot pass."""
        report = (yield).get_result()
        if report.when != "call" or not item.get_closest_marker("gputrace") or not self.obstacle:
            return
        vars(report)["gputrace_obstacle"] = self.obstacle
        if not report.passed and _strict_xfail_reason(report) is None:
            return
        vars(report).pop("wasxfail", None)
        reason = f"gputrace checked nothing: {self.obstacle}"
        try:
            with tempfile.TemporaryDirectory(prefix="gputrace-pytest-") as folder:
                write_rules(item, Path(folder, "test.rules"))
        except pytest.fail.Exception as mistake:
            _fail(item, report, [Breach(None, 0, str(mistake))])
            return
        if self.config.option.gputrace_strict:
            _fail(item, report, [Breach(None, 0, reason)])
        else:
            report.outcome = "skipped"
            report.longrepr = (str(item.path), (item.location[1] or 0) + 1, reason)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Counts from the reports, which with pytest-xdist come from other processes."""
        if hasattr(report, "gputrace_checked"):
            self.checked.add(report.nodeid)
        if hasattr(report, "gputrace_obstacle"):
            self.unchecked[report.nodeid] = vars(report)["gputrace_obstacle"]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.checked:
            terminalreporter.write_line(f"gputrace: checked {_tests(len(self.checked))}")
        if self.unchecked:
            terminalreporter.write_line(
                f"gputrace: nothing was checked in {_tests(len(self.unchecked))}: "
                f"{next(iter(self.unchecked.values()))}", yellow=True)
        elif not self.checked:
            terminalreporter.write_line("gputrace: nothing was checked: no test with the gputrace "
                                        "marker ran to its end", yellow=True)


def _tests(count: int) -> str:
    return f"{count} test{'s' * (count != 1)}"
