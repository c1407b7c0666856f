"""What every test of the commands needs: the programs, a scratch folder and short ways to ask."""

import csv
import io
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GT_BUILD", ROOT / "build"))
GPUTRACE = BUILD / "bin" / "gputrace"
RECORDINGS = ROOT / "samples" / "recordings"
SHARED = Path(os.environ.get("GT_SHARED", ROOT.parent / "shared"))
SANITIZED = bool(os.environ.get("GT_SANITIZE"))
HAS_GPU = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()
CAN_MOUNT = shutil.which("unshare") and subprocess.run(
    ["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"], capture_output=True,
    check=False).returncode == 0

needs_shared = unittest.skipUnless((SHARED / "traces").is_dir(), "$GT_SHARED has no reference traces")


class Case(unittest.TestCase):
    """Each test runs in a folder of its own, self.dir, which also holds its cache."""

    maxDiff = None
    executable = GPUTRACE

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gputrace-test-")
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)
        # Up to GCC 13, LeakSanitizer can misread a block of thread-local storage, and crash at exit.
        self.env = dict(os.environ, XDG_CACHE_HOME=str(self.dir / ".cache"),
                        LSAN_OPTIONS=f"suppressions={ROOT}/tests/lib/leaks.txt:print_suppressions=0"
                                     ":intercept_tls_get_addr=0")

    def gputrace(self, *arguments, status=0, env=None, timeout=300, executable=None, **options):
        """Runs the command and checks its exit status, unless that is None."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("cwd", self.dir)
        done = subprocess.run([executable or self.executable, *map(str, arguments)],
                              env={**self.env, **(env or {})}, capture_output=True, text=True,
                              timeout=timeout, check=False, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout[-2000:] + done.stderr[-6000:])
        return done

    def refused(self, *arguments, saying):
        """The command must fail as bad input, with this in its message."""
        self.assertIn(saying, self.gputrace(*arguments, status=2).stderr)

    def save(self, trace):
        """The path of a trace; a Timeline is written first."""
        if isinstance(trace, (str, Path)):
            return trace
        handle, path = tempfile.mkstemp(".gputrace", dir=self.dir)
        os.close(handle)
        trace.write(path)
        return Path(path)

    def analyze(self, trace, *options):
        return json.loads(self.gputrace("analyze", "--json", *options, self.save(trace)).stdout)

    def report(self, trace, *options):
        return self.gputrace("analyze", *options, self.save(trace)).stdout

    def findings(self, trace, *kinds):
        """The findings of these kinds, or all of them."""
        return [finding for finding in self.analyze(trace)["findings"]
                if not kinds or finding["kind"] in kinds]

    def query(self, trace, sql):
        """Rows as dicts, with whole numbers as ints and NULL as None."""
        text = self.gputrace("query", self.save(trace), sql).stdout

        def value(cell):
            return None if cell == "" else int(cell) if cell.lstrip("-").isdigit() else cell

        return [{name: value(cell) for name, cell in row.items()}
                for row in csv.DictReader(io.StringIO(text))]
