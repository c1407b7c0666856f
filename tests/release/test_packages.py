"""The Debian packages and the bundle, unpacked far from where they were built."""

import re
import shutil

from release import MAKE, VERSION, Release, files_under


class Packages(Release):
    def made(self, target):
        clone = self.clone()
        self.shell("./configure", "CFLAGS=-O0", cwd=clone)
        self.shell(*MAKE, target, cwd=clone)
        folder = (clone / "build/release").rename(self.dir / "release")
        shutil.rmtree(clone)
        return folder

    def test_the_debian_packages_keep_gtk_away_from_servers(self):
        self.needs("dh", "dpkg-deb")
        release = self.made("deb")
        command, = release.glob(f"gputrace_{VERSION}_*.deb")
        viewer, = release.glob(f"gputrace-view_{VERSION}_*.deb")
        depends = self.shell("dpkg-deb", "--field", command, "Depends")
        self.assertIn("libsqlite3-0", depends)
        self.assertNotRegex(depends, "gtk|cuda|cupti")
        self.assertIn("libgtk-3-0", self.shell("dpkg-deb", "--field", viewer, "Depends"))
        self.shell("dpkg-deb", "--extract", command, "root")
        self.assertIn("usr/share/man/man1/gputrace.1.gz", files_under(self.dir / "root"))
        self.assert_works(self.dir / "root/usr")
        self.shell("dpkg-deb", "--extract", viewer, "viewer")
        self.assertIn("usr/bin/gputrace-view", files_under(self.dir / "viewer"))

    def test_the_bundle_runs_anywhere_on_nothing_but_the_c_runtime(self):
        self.needs("patchelf")
        archive, = self.made("bundle").glob("*-linux-*.tar.gz")
        prefix = self.unpack_bundle(archive)
        files = [prefix / "bin/gputrace", *prefix.glob("lib/gputrace/*.so")]
        loaded = re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?$", self.shell("ldd", *files), re.M)
        outside = {name.split(".")[0] for name, path in loaded if not path.startswith(str(prefix))}
        self.assertLessEqual(outside, {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s"})
        self.assertRegex((prefix / "README").read_text(), r"glibc 2\.\d+ or later")
        self.assert_works(prefix)
