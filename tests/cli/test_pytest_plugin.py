"""`pytest --gputrace`, on the stand-in. GT_PYTEST names an interpreter whose pytest is to be used."""

import os
import re
import unittest

import pythons
import standin
from harness import HAS_GPU, SANITIZED
from package import WAITING_TESTS, PackageCase, outcomes, records

PYTHON = os.environ.get("GT_PYTEST") or pythons.with_module("pytest")
needs_pytest = unittest.skipUnless(PYTHON, "no Python here has pytest")


class PluginCase(PackageCase):
    def pytest(self, *arguments, status, plugins=()):
        loaded = [f"-p{name}" for name in ("gputrace.pytest_plugin", *plugins)]
        self.printed = self.gputrace("-m", "pytest", *loaded, "--strict-markers", "--junitxml=out.xml",
                                     *arguments, executable=PYTHON, status=status,
                                     env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).stdout
        return outcomes(self.dir / "out.xml")

    def assert_outcomes(self, found, **patterns):
        self.assertEqual(set(found), {f"test_{name}" for name in patterns}, self.printed)
        for name, pattern in patterns.items():
            self.assertRegex(found[f"test_{name}"], re.compile("^" + pattern, re.S))


@records
@needs_pytest
class Recorded(PluginCase):
    def setUp(self):
        super().setUp()
        self.env["LD_LIBRARY_PATH"] = str(standin.FOLDER)

    def test_a_wait_fails_its_test_at_its_line_and_leaves_the_trace(self):
        self.write("test_a.py", WAITING_TESTS, prelude="")
        self.assert_outcomes(self.pytest("--gputrace", status=1), clean="passed",
                             waits=r"failure: .*test_a.py:10: .*# culprit.*free-sync: cudaFree can wait")
        self.assertIn("gputrace: checked 2 tests", self.printed)
        kept = re.search(r"Next: gputrace analyze (\S+)", self.printed)[1]
        self.assertEqual(self.findings(kept, "free-sync")[0]["site"]["line"], 10)

    def test_rules_come_from_all_markers_and_waits_count_only_where_asked(self):
        self.write("test_a.py", """
            import pytest
            pytestmark = pytest.mark.gputrace(max_peak="8 MiB")
            def wait(): cuda.cudaMalloc(place, 1 << 20); launch(); cuda.cudaFree(block)
            @pytest.fixture
            def waits(): wait(); yield; wait()
            def test_large():
                cuda.cudaMalloc(place, 64 << 20)
            def test_small_after_large(): wait()
            @pytest.mark.gputrace(no_waits=True)
            def test_fixture(waits): launch()
            @pytest.mark.gputrace(no_waits="my step")
            def test_range():
                wait()
                with gputrace.range("my step"): launch()
            @pytest.mark.gputrace(no_waits=True, allow=["free-sync test_a.py:wait"])
            def test_allowed(): wait()
            @pytest.mark.xfail(strict=True, reason="known")
            @pytest.mark.gputrace
            def test_known(): wait()
            """)
        self.assert_outcomes(self.pytest("--gputrace", status=1),
                             large=r"failure: .*peaks at 64.0 MiB.*test_a.py:10: ",
                             small_after_large="passed", fixture="passed", range="passed",
                             allowed="passed", known="skipped: known")

    def test_what_was_not_checked_does_not_pass(self):
        self.write("test_a.py", """
            import os, pytest
            pytestmark = pytest.mark.gputrace(max_peak="1 GiB")
            def test_no_cuda(): pass
            def test_dies(): launch(); os._exit(0)
            @pytest.mark.gputrace(no_waits="absent")
            def test_no_range(): launch()
            @pytest.mark.gputrace(no_wait=True)
            def test_typo(): launch()
            @pytest.mark.gputrace(max_peak="lots")
            def test_size(): launch()
            @pytest.mark.gputrace(max_peak=None)
            def test_no_rule(): launch()
            def test_asserts(): launch(); assert 1 + 1 == 3
            def test_skips(): pytest.skip("not today")
            """)
        self.assert_outcomes(self.pytest("--gputrace", status=1),
                             no_cuda="failure: .*made no CUDA call",
                             dies="failure: .*ended with status 0 before the test did",
                             no_range='failure: .*has no range "absent"',
                             typo='failure: .*there is no rule "no-wait"',
                             size='failure: .*"lots" is not a size',
                             no_rule="failure: .*has no rule that could fail",
                             asserts=r"failure: assert \(1 \+ 1\) == 3", skips="skipped: not today")

    def test_a_parameter_that_differs_in_each_process_is_refused(self):
        self.write("test_a.py", """
            import os, pytest
            @pytest.mark.gputrace
            @pytest.mark.parametrize("pid", [os.getpid()])
            def test_varies(pid): launch()
            """)
        outcome, = self.pytest("--gputrace", status=1).values()
        self.assertRegex(outcome, "^failure: .*has no test called test_varies")

    def test_other_tests_their_fixtures_and_their_files_are_left_alone(self):
        self.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--size')", prelude="")
        self.write("test_a.py", """
            import os, pytest, warnings
            @pytest.fixture(scope="module")
            def shared(): yield; open("ended", "a").write("x")
            def test_before(shared, tmp_path_factory):
                assert "GPUTRACE_LIBRARY" not in os.environ
                (tmp_path_factory.getbasetemp() / "mine").touch()
            @pytest.mark.gputrace
            def test_marked(tmp_path, request):
                launch(); print("size", request.config.option.size); warnings.warn("dated", FutureWarning)
            """)
        self.write("test_b.py", "def test_after(): assert open('ended').read() == 'x'", prelude="")
        self.assert_outcomes(self.pytest("--gputrace", "--basetemp=base", "--size=9", "-s", "--", ".", status=0),
                             before="passed", marked="passed", after="passed")
        self.assertTrue((self.dir / "base/mine").exists())
        self.assertRegex(self.printed, r"(?s)size 9.*FutureWarning: dated")

    def test_with_xdist(self):
        if self.gputrace("-c", "import xdist", executable=PYTHON, status=None).returncode:
            self.skipTest("pytest-xdist is not installed")
        self.write("test_a.py", WAITING_TESTS, prelude="")
        self.assert_outcomes(self.pytest("--gputrace", "-n2", status=1, plugins=["xdist.plugin"]),
                             clean="passed", waits="failure: .*test_a.py:10: ")
        self.assertIn("gputrace: checked 2 tests", self.printed)

    def test_without_the_option_nothing_changes(self):
        self.write("test_a.py", WAITING_TESTS, prelude="")
        self.assert_outcomes(self.pytest("-q", "-Werror", status=0), clean="passed", waits="passed")
        self.assertNotIn("gputrace:", self.printed)


@needs_pytest
@unittest.skipIf(HAS_GPU, "this machine has a GPU")
@unittest.skipIf(SANITIZED, "the other builds test this")
class NoGpu(PluginCase):
    def setUp(self):
        super().setUp()
        self.write("test_a.py", """
            import pytest
            @pytest.mark.gputrace(no_waits=True)
            def test_marked(): pass
            @pytest.mark.gputrace(no_waits=True)
            def test_asserts(): assert 1 + 1 == 3
            @pytest.mark.gputrace(no_wait=True)
            def test_typo(): pass
            def test_plain(): pass
            """, prelude="")

    def test_a_marked_test_runs_but_is_skipped_in_place_of_passing(self):
        self.assert_outcomes(self.pytest("--gputrace", status=1), plain="passed",
                             marked="skipped: gputrace checked nothing: ", asserts="failure: assert",
                             typo='failure: .*there is no rule "no-wait"')
        self.assertIn("gputrace: nothing was checked in 3 tests: ", self.printed)

    def test_strict_fails_it(self):
        self.assert_outcomes(self.pytest("--gputrace-strict", "-k", "marked", status=1),
                             marked="failure: .*gputrace checked nothing: ")

    def test_a_run_with_no_marked_test_says_so(self):
        self.pytest("--gputrace", "-k", "plain", status=0)
        self.assertIn("gputrace: nothing was checked", self.printed)
