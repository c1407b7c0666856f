"""What the tests of releases share. They work on a clone of HEAD, outside the checkout."""

import gzip
import json
import os
import shutil
import subprocess

import standin
from harness import RECORDINGS, ROOT, Case
from package import PRELUDE

VERSION = (ROOT / "VERSION").read_text().strip()
MAKE = ["make", f"-j{len(os.sched_getaffinity(0))}"]


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


class Release(Case):
    def shell(self, *command, cwd=None, env=None):
        if env is None:
            env = {name: value for name, value in self.env.items() if not name.startswith("MAKE")}
        done = subprocess.run(list(map(str, command)), cwd=cwd or self.dir, env=env, check=False,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout[-3000:] + done.stderr[-3000:])
        return done.stdout

    def needs(self, *programs):
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")

    def clone(self, name="clone"):
        self.needs("git")
        if not (ROOT / ".git").exists():
            self.skipTest("this is no git checkout")
        self.shell("git", "clone", "-q", ROOT.as_uri(), name)
        return self.dir / name

    def unpack_bundle(self, archive):
        prefix = self.dir.resolve() / "some where"
        prefix.mkdir()
        self.shell("tar", "-xf", archive, "--strip-components=1", "-C", prefix)
        return prefix

    def new_environment(self, python, name):
        """A virtual environment with nothing in it, and the pip command that fills it offline."""
        folder = self.dir.resolve() / name
        self.shell(python, "-m", "venv", "--without-pip", folder)
        return folder, [python, "-m", "pip", "--python", folder / "bin/python",
                        "--isolated", "--disable-pip-version-check"]

    def assert_works(self, prefix):
        """With an empty environment, it analyzes a real recording and records the stand-in."""

        def top_finding(trace):
            report = self.shell(prefix / "bin/gputrace", "analyze", "--json", trace, env={})
            return json.loads(report)["findings"][0]["kind"]

        packed = (RECORDINGS / "vector-in-loop-faulty.gputrace.gz").read_bytes()
        (self.dir / "real.gputrace").write_bytes(gzip.decompress(packed))
        self.assertEqual(top_finding("real.gputrace"), "destructor-sync")
        page = self.shell(prefix / "bin/gputrace", "analyze", "--html", "-", "real.gputrace", env={})
        self.assertRegex(page, r'(?s)<style>.*\.flame.*\[destructor-sync\].*<svg .*class="flame".*</script>')
        if standin.APP.exists():
            self.shell(prefix / "bin/gputrace", "record", "-f", "-o", "new.gputrace", standin.APP,
                       "malloc a 1M; launch k 300000; free a", env={})
            self.assertEqual(top_finding("new.gputrace"), "free-sync")

    def assert_module_works(self, prefix):
        """After assert_works, in a virtual environment."""
        script = "import gputrace; print(gputrace.analyze('real.gputrace').findings[0].kind)"
        self.assertEqual(self.shell(prefix / "bin/python", "-c", script, env={}), "destructor-sync\n")
        if standin.APP.exists():
            (self.dir / "train.py").write_text(PRELUDE + "with gputrace.range('mine'):\n"
                                               "    cuda.cudaMalloc(place, 8); launch(); cuda.cudaFree(block)\n")
            self.shell(prefix / "bin/gputrace", "record", "-f", prefix / "bin/python", "train.py", env={})
            self.assertRegex(self.shell(prefix / "bin/gputrace", "analyze", "--all", "--range", "mine", env={}),
                             r"train\.py:5: .*\[free-sync\]")
