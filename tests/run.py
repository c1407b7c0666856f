#!/usr/bin/env python3
"""Runs the test files of the named folders and prints one total.

C tests are cmocka programs under the build folder; Python tests are unittest modules. Each file
runs in a process of its own.
"""

import argparse
import importlib.util
import os
import re
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("GT_BUILD", TESTS.parent / "build"))
TOTAL = re.compile(r"^file total: (\d+) (\d+) (\d+)$", re.M)
LIMIT_S = 1200


def run_module(path):
    """The child's side: runs one Python file."""
    sys.path[:0] = [str(TESTS / "lib"), str(path.parent)]
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    class Result(unittest.TextTestResult):
        passed = 0

        def addSuccess(self, test):
            self.passed += 1

    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    result = unittest.TextTestRunner(sys.stdout, verbosity=0, resultclass=Result).run(suite)
    for reason in sorted({reason for _, reason in result.skipped}):
        print(f"skipped: {reason}")
    failed = len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)
    print(f"file total: {result.passed} {failed} {len(result.skipped)}")


def run_file(path):
    """Returns passed, failed, skipped and the output."""
    if path.suffix == ".c":
        command = [BUILD / path.relative_to(TESTS.parent).with_suffix("")]
        if not command[0].exists():
            return 0, 0, 1, "skipped: cmocka is not installed\n"
    else:
        command = [sys.executable, __file__, "--module", path]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, timeout=LIMIT_S, check=False)
    except subprocess.TimeoutExpired as stopped:
        return 0, 1, 0, (stopped.stdout or b"").decode(errors="replace") + "\ntimed out\n"
    output = done.stdout.decode(errors="replace")
    if path.suffix == ".c":
        passed = output.count("[       OK ]")
        skipped = len(set(re.findall(r"\[  SKIPPED \] (\w+)$", output, re.M)))
        failed = output.count("[ RUN      ]") - passed - skipped
    else:
        total = TOTAL.search(output)
        passed, failed, skipped = map(int, total.groups()) if total else (0, 1, 0)
    if done.returncode != 0 or passed + skipped == 0:
        failed = max(failed, 1)
    return passed, failed, skipped, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--only", default="", help="only files whose path holds this text")
    parser.add_argument("--module", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.module:
        return run_module(options.module)
    files = [path for folder in options.folders for path in sorted((TESTS / folder).glob("test_*"))
             if path.suffix in (".c", ".py") and options.only in str(path.relative_to(TESTS))]

    def timed(path):
        started = time.monotonic()
        return path, run_file(path), time.monotonic() - started

    totals = [0, 0, 0]
    # Tests that share a GPU would disturb each other's timing.
    workers = 1 if "gpu" in options.folders else min(4, len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(workers) as pool:
        for path, (*counts, output), seconds in pool.map(timed, files):
            totals = [a + b for a, b in zip(totals, counts)]
            word = "FAIL" if counts[1] else "ok" if counts[0] else "skip"
            print(f"{word:4} {path.relative_to(TESTS)} ({sum(counts)} tests, {seconds:.1f} s)")
            for line in output.splitlines():
                if counts[1] or line.startswith("skipped: "):
                    print("       " + line)
            sys.stdout.flush()
    print("{} passed, {} failed, {} skipped".format(*totals))
    return 1 if totals[1] or not files else 0


if __name__ == "__main__":
    sys.exit(main())
