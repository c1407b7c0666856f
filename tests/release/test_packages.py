"""The Debian packages, unpacked far from where they were built."""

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
