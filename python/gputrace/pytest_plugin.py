"""pytest's entry point. Without --gputrace it only declares the options and the marker."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gputrace")
    group.addoption("--gputrace", action="store_true",
                    help="record each test that has the gputrace marker, and check its rules")
    group.addoption("--gputrace-strict", action="store_true",
                    help="the same, but fail those tests where this machine cannot record")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "gputrace(no_waits=True, max_peak='2 GiB', ...): rules of `gputrace check` that "
        "the test must keep under --gputrace")
    if config.option.gputrace or config.option.gputrace_strict:
        from ._pytest_checker import Checker

        config.pluginmanager.register(Checker(config), "gputrace-checker")
