"""A clone from a git URL and the source release: the demo, `make install` and `make uninstall`."""

import tarfile

from harness import HAS_GPU
from release import MAKE, VERSION, Release, files_under


class Source(Release):
    def test_a_clone_runs_the_demo_installs_and_uninstalls(self):
        clone = self.clone("a clone")
        demo = self.shell(clone / "bootstrap", "demo")
        self.assertRegex(demo, r"free-in-loop\.cu:\d+: .*\[free-sync\]")
        self.assertIn("CHECK(cudaFree(scratch));", demo)
        if not HAS_GPU:
            self.assertIn("shipped recording", demo)
        self.assertEqual(self.shell("git", "status", "--porcelain", cwd=clone), "")

        stage = self.dir / "a stage"
        (stage / "usr/local/bin").mkdir(parents=True)
        (stage / "usr/local/bin/another").touch()
        self.shell(*MAKE, "install", f"DESTDIR={stage}", cwd=clone)
        self.assertLessEqual({"bin/gputrace", "share/man/man1/gputrace.1",
                              "share/bash-completion/completions/gputrace"},
                             set(files_under(stage / "usr/local")))
        clone.rename(self.dir / "away")
        self.assert_works(stage / "usr/local")
        self.shell("make", "uninstall", f"DESTDIR={stage}", cwd=self.dir / "away")
        self.assertEqual(files_under(stage), ["usr/local/bin/another"])

    def test_the_release_holds_the_tracked_files_and_can_make_itself_again(self):
        name = f"gputrace-{VERSION}"

        def release_of(tree):
            self.shell("./configure", cwd=tree)
            self.shell("make", "dist", cwd=tree)
            path = tree / "build/release" / f"{name}.tar.gz"
            with tarfile.open(path) as archive:
                return path, sorted(archive.getnames())

        clone = self.clone()
        tracked = sorted(f"{name}/{path}" for path in self.shell("git", "ls-files", cwd=clone).split())
        path, names = release_of(clone)
        self.assertEqual(names, tracked)
        self.shell("tar", "-xf", path)
        self.assertEqual(release_of(self.dir / name)[1], tracked)
