"""`pip install` from a git URL, which compiles for this machine."""

import subprocess
import tarfile

import pythons
from release import VERSION, Release

OLDEST, NEWEST = pythons.VERSIONS[0], pythons.VERSIONS[-1]


@pythons.needs(OLDEST)
@pythons.needs(NEWEST)
class PipSource(Release):
    def test_one_build_serves_the_oldest_python_and_the_newest(self):
        url = "git+" + self.clone("a clone").as_uri()
        self.env["CFLAGS"] = "-O0"
        # pip keeps the wheel that it builds from a URL that names a commit.
        url += "@" + self.shell("git", "-C", "a clone", "rev-parse", "HEAD").strip()
        for version in OLDEST, NEWEST:
            prefix, pip = self.new_environment(pythons.find(version), version)
            if version == OLDEST:
                self.shell(*pip, "install", "--no-index", url)
            else:
                self.shell(*pip, "install", "--no-index", *self.dir.glob(".cache/**/*.whl"))
            self.assert_works(prefix)
            self.assert_module_works(prefix)

    def test_a_missing_tool_is_named(self):
        _, pip = self.new_environment(pythons.find(NEWEST), "environment")
        done = subprocess.run([*pip, "install", "--no-index", self.clone()], check=False, text=True,
                              env={**self.env, "PKG_CONFIG": "absent"}, capture_output=True)
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, r"(?s)pkg-config is missing.*apt-get install build-essential")
        self.assertNotIn("Traceback", done.stderr)

    def test_the_source_distribution_can_be_built_from(self):
        self.shell(pythons.find(NEWEST), "-Bc", "import wheel_backend; wheel_backend.build_sdist('../..')",
                   cwd=self.clone() / "packaging")
        with tarfile.open(self.dir / f"gputrace-{VERSION}.tar.gz") as archive:
            names = {name.partition("/")[2] for name in archive.getnames()}
        self.assertEqual(names, {"PKG-INFO", *self.shell("git", "-C", "clone", "ls-files").split()})
