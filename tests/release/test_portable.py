"""The bundle and the wheel, which one build makes, far from where they were built."""

import re
import shutil
import tempfile
from pathlib import Path

import pythons
import standin
from package import WAITING_TESTS, outcomes
from release import MAKE, VERSION, Release

C_RUNTIME = {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s"}


class Portable(Release):
    built = None

    def setUp(self):
        super().setUp()
        self.needs("patchelf")
        self.is_old = bool(shutil.which("micromamba")) and standin.APP.exists()
        if Portable.built is None:
            folder = tempfile.TemporaryDirectory(prefix="gputrace-test-")
            self.addClassCleanup(folder.cleanup)
            Portable.built = False  # A build that fails is not tried again for each test.
            Portable.built = self.build(Path(folder.name))
        self.assertTrue(self.built, "the build failed in an earlier test")

    def build(self, kept):
        """Keeps the release, glibc 2.28 and a stand-in built for it, and deletes the rest."""
        clone = self.clone()
        self.shell("./configure", "CFLAGS=-O0", cwd=clone)
        self.shell(*MAKE, "wheel" if self.is_old else "bundle", cwd=clone)
        shutil.move(clone / "build/release", kept)
        if self.is_old:
            tree = clone / f"build/bundle/gputrace-{VERSION}"
            self.shell(*MAKE, "stand-in", cwd=tree)
            shutil.move(tree / "build/tests/fake-cupti", kept)
            shutil.move(clone / "build/toolchain/x86_64-conda-linux-gnu/sysroot/lib64", kept)
            shutil.copy(clone / "build/toolchain/lib/libgcc_s.so.1", kept / "lib64")
        shutil.rmtree(clone)
        return kept

    def needs_old_build(self):
        if not self.is_old:
            self.skipTest("building for glibc 2.28 needs micromamba and CUDA's headers")

    def bundle(self):
        return self.unpack_bundle(*self.built.glob("release/*-linux-*.tar.gz"))

    def assert_stands_alone(self, prefix):
        files = [prefix / "bin/gputrace", *prefix.glob("lib/gputrace/*.so")]
        loaded = re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?$", self.shell("ldd", *files), re.M)
        outside = {name.split(".")[0] for name, path in loaded if not path.startswith(str(prefix))}
        self.assertLessEqual(outside, C_RUNTIME)
        if self.is_old:
            symbols = self.shell("readelf", "-V", *files, *prefix.glob("lib/gputrace/bundled/*"))
            self.assertLessEqual(max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", symbols))), 28)

    def test_the_bundle_runs_anywhere_on_nothing_but_the_c_runtime(self):
        prefix = self.bundle()
        self.assert_stands_alone(prefix)
        self.assertRegex((prefix / "README").read_text(), r"glibc 2\.\d+ or later")
        self.assert_works(prefix)

    def test_it_records_and_analyzes_on_glibc_2_28(self):
        self.needs_old_build()
        program, glibc = self.bundle() / "bin/gputrace", self.built / "lib64"
        app = self.built / "fake-cupti/app"
        for path in program, app:
            self.shell("patchelf", "--set-interpreter", glibc / "ld-2.28.so", path)
        env = {"LD_LIBRARY_PATH": str(glibc)}
        maps = self.shell(program, "record", app, "malloc a 1M; launch k 300000; free a; maps", env=env)
        self.assertIn("libc-2.28.so", maps)
        self.assertRegex(self.shell(program, "analyze", "--all", env=env), r"\.c:\d+: .*\[free-sync\]")

    def check_wheel(self, version):
        self.needs_old_build()
        if not pythons.find(version):
            self.skipTest(f"there is no Python {version}")
        prefix, pip = self.new_environment(pythons.find(version), "an environment")
        self.shell(*pip, "install", "--no-index",
                   self.built / f"release/gputrace-{VERSION}-py3-none-manylinux_2_28_x86_64.whl")
        packages = prefix / f"lib/python{version}/site-packages"
        self.assert_stands_alone(packages / "gputrace/_native")
        self.assert_works(prefix)
        self.assert_module_works(prefix)

        licences = packages / f"gputrace-{VERSION}.dist-info/licenses"
        listed = (licences / "bundled/README").read_text()
        for library in (packages / "gputrace/_native/lib/gputrace/bundled").iterdir():
            self.assertIn(library.name.replace("gputrace-", "") + ": ", listed)
        self.assertTrue(list(licences.glob("bundled/elfutils-*/COPYING*")))

        # The newest pytest, which pip cannot fetch here, is plain Python and serves any version.
        tools = self.built / "pytest"
        if not tools.exists():
            self.shell("micromamba", "create", "-qy", "-p", tools, "-c", "conda-forge", "python=3.10", "pytest")
        (packages / "pytest.pth").write_text(f"{tools}/lib/python3.10/site-packages\n")
        (self.dir / "test_a.py").write_text(WAITING_TESTS)
        self.gputrace("-m", "pytest", "--gputrace", "--junitxml=out.xml", executable=prefix / "bin/python",
                      env={"LD_LIBRARY_PATH": str(standin.FOLDER)}, status=1)
        found = outcomes(self.dir / "out.xml")
        self.assertEqual(found["test_clean"], "passed")
        self.assertRegex(found["test_waits"], r"(?s)test_a.py:10: .*free-sync")

        self.shell(*pip, "uninstall", "-y", "gputrace")
        self.assertEqual(list(prefix.rglob("*gputrace*")), [])

    def test_the_wheel_on_the_oldest_python(self):
        self.check_wheel(pythons.VERSIONS[0])

    def test_the_wheel_on_the_newest_python(self):
        self.check_wheel(pythons.VERSIONS[-1])
