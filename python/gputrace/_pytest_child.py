"""The program that `pytest --gputrace` records: pytest, running one test.

Its argument is the JSON file that _pytest_checker wrote. It writes each report and warning as a
line of JSON, so a crash loses none that came before.
"""

import json
import sys
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    REQUEST = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    sys.path[:] = REQUEST["sys_path"]

import pytest

import gputrace
from gputrace._pytest_rules import TEST_RANGE

# Options that would start other processes, ask for input, or overwrite the outer run's files.
OUTER_OPTIONS: dict[str, object] = {
    **dict.fromkeys(["gputrace", "gputrace_strict", "usepdb", "trace", "lf", "failedfirst",
                     "stepwise", "stepwise_skip", "stepwise_reset", "cacheclear", "looponfail",
                     "distload", "json_report"], False),
    **dict.fromkeys(["xmlpath", "debug", "pastebin", "numprocesses", "htmlpath", "report_log"]),
    "log_file": "/dev/null", "dist": "no", "tx": [], "reruns": 0}


def names_in_file(item: pytest.Item) -> list[str]:
    """Identifies a test within its file. Some plug-ins change node ids, but not these names."""
    return [node.name for node in item.listchain()
            if node.path == item.path and not isinstance(node, pytest.File)]


class OneTest:
    config: pytest.Config

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request

    def send(self, **message: object) -> None:
        with open(self.request["reports"], "a", encoding="utf-8") as file:
            file.write(json.dumps(message, default=repr) + "\n")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, None, None]:
        self.config = config
        options = vars(config.option)
        options.update({name: OUTER_OPTIONS[name] for name in options.keys() & OUTER_OPTIONS},
                       basetemp=self.request["basetemp"], pyargs=False)
        config.args[:] = [self.request["path"]]
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        wanted = [item for item in items if names_in_file(item) == self.request["names"]]
        yield
        items[:] = wanted[:1]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        with gputrace.range(TEST_RANGE):
            yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.send(report=self.config.hook.pytest_report_to_serializable(config=self.config,
                                                                        report=report))

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str) -> None:
        if when == "runtest":
            self.send(warning=[str(warning_message.message), warning_message.category.__name__,
                               warning_message.filename, warning_message.lineno])


if __name__ == "__main__":
    sys.exit(pytest.main(REQUEST["arguments"], plugins=[*REQUEST["plugins"], OneTest(REQUEST)]))
