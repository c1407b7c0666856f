"""`view --screenshot`, which needs no display, and the viewer's command line."""

import shutil
import subprocess
import unittest
from collections import Counter
from xml.etree import ElementTree

from harness import BUILD, GPUTRACE, RECORDINGS, Case
from screen import needs_viewer
from viewing import CHOSEN_WAIT, png_colours, png_size, solver

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "GDK_BACKEND": "x11",
              "G_DEBUG": "fatal-criticals", "ASAN_OPTIONS": "detect_leaks=0"}


@needs_viewer
class Screenshot(Case):
    def setUp(self):
        super().setUp()
        self.env.update(NO_DISPLAY)
        self.trace = self.save(solver())

    def shoot(self, name, *options, trace=None):
        self.assertEqual(self.gputrace("view", "--screenshot", name, *options,
                                       trace or self.trace).stderr, "")
        return self.dir / name

    def test_a_png_shows_the_stall_in_either_theme(self):
        for theme, paper in (("light", 0xffffff), ("dark", 0x1e2126)):
            path = self.shoot("out.png", "--theme", theme, "--size", "800x450")
            colours = png_colours(path)
            self.assertEqual(png_size(path), (800, 450))
            self.assertEqual(colours.most_common(1)[0][0], paper)
            self.assertGreater(colours[CHOSEN_WAIT[theme == "dark"]], 1500)

    def test_an_svg_is_made_of_shapes(self):
        root = ElementTree.parse(self.shoot("out.svg")).getroot()
        tags = Counter(element.tag.split("}")[1] for element in root.iter())
        self.assertEqual(root.get("viewBox").split()[2], "1600")
        self.assertEqual(tags["image"], 0)
        self.assertGreater(tags["use"], 300)

    def test_another_finding_and_what_if_are_other_pictures(self):
        top, same = self.shoot("a.png"), self.shoot("b.png", "--finding", 1)
        self.assertEqual(top.read_bytes(), same.read_bytes())
        self.assertNotEqual(top.read_bytes(), self.shoot("b.png", "--finding", 2).read_bytes())
        self.assertGreater(png_size(self.shoot("c.png", "--what-if"))[1], png_size(top)[1] + 60)

    def test_without_a_file_it_draws_the_newest_trace(self):
        self.gputrace("view", "--screenshot", "newest.png")
        self.assertEqual((self.dir / "newest.png").read_bytes(), self.shoot("a.png").read_bytes())

    def test_bad_requests_are_refused_and_leave_nothing(self):
        for arguments, cause in (
                (["out.jpg"], "end its name with .png or .svg"),
                (["no/such/folder.png"], "No such file or directory"),
                (["out.png", "--finding", 99], "there is no finding 99"),
                (["out.png", "--finding", 0], "1 or more"),
                (["out.png", "--size", "10x10"], "--size needs WIDTHxHEIGHT"),
                (["out.png", "--theme", "pink"], "light or dark"),
                (["out.png", "missing.gputrace"], "missing.gputrace")):
            self.refused("view", self.trace, "--screenshot", *arguments, saying=cause)
        self.assertEqual(list(self.dir.glob("out*")), [])

    def test_the_trace_is_never_written_over(self):
        trace = self.trace.rename(self.dir / "trace.png")
        self.refused("view", "--screenshot", trace, trace, saying="is the trace itself")
        self.assertEqual(trace.read_bytes()[:6], b"SQLite")

    def test_without_a_display_it_points_to_the_screenshot(self):
        self.refused("view", self.trace, saying="--screenshot")

    def test_each_kind_of_recording_can_be_drawn(self):
        kinds = {path.name.split("-")[0]: path for path in sorted(RECORDINGS.glob("*.gputrace*"))}
        self.assertGreater(len(kinds), 10)
        for path in kinds.values():
            with self.subTest(path.name):
                trace = shutil.copy(path, self.dir)
                self.assertEqual(png_size(self.shoot("out.png", "--size", "640x400", trace=trace)),
                                 (640, 400))

    @unittest.skipUnless(shutil.which("desktop-file-validate"), "needs desktop-file-utils")
    def test_the_desktop_file_is_valid(self):
        subprocess.run(["desktop-file-validate",
                        BUILD / "share" / "applications" / "gputrace-view.desktop"], check=True)


class WithoutTheViewer(Case):
    def test_it_says_what_to_install(self):
        (self.dir / "bin").mkdir()
        alone = shutil.copy(GPUTRACE, self.dir / "bin")
        done = subprocess.run([alone, "view"], env={"PATH": str(self.dir)}, capture_output=True,
                              text=True, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn("libgtk-3-dev", done.stderr)
