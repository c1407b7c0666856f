"""The traces that the viewer's tests look at, and a test case with a display."""

import struct
import zlib
from collections import Counter

from harness import Case
from screen import Display, Viewer, needs_display
from timeline import DEVICE, MIB, PAGEABLE, Timeline

STEPS, STEP_US, FIRST_US = 8, 1200, 1000
LONGEST_STEP = 4  # from 0
SOURCE = "".join(f"line {number} of the solver\n" for number in range(1, 41))
CHOSEN_WAIT = {False: 0xc44e00, True: 0xff8a3d}  # by whether the theme is dark


def png_size(path):
    return struct.unpack(">II", path.read_bytes()[16:24])


def png_colours(path):
    """How many pixels have each colour."""
    data, (width, height), packed, at = path.read_bytes(), png_size(path), b"", 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        packed += data[at + 8:at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    raw, stride, above, counts = zlib.decompress(packed), width * 3, bytes(width * 3 + 3), Counter()
    for y in range(height):
        method, start = raw[y * (stride + 1)], y * (stride + 1) + 1
        line = bytearray(3) + raw[start:start + stride]
        for i in range(3, stride + 3) if method else ():
            a, b, c = line[i - 3], above[i], above[i - 3]
            guess = (a, b, (a + b) // 2)[method - 1] if method < 4 else \
                min(a, b, c, key=lambda value: abs(a + b - c - value))
            line[i] = (line[i] + guess) & 255
        counts.update(int.from_bytes(line[i:i + 3], "big") for i in range(3, stride + 3, 3))
        above = line
    return counts


def accept(viewer, words, then):
    """A file dialog ignores its user while it is still reading its folder, so this tries again."""

    def done(state):
        for column in state.all("dialog", "Size"):
            viewer.display.xdotool("mousemove", column["x"] - 200, column["y"] + 30, *words,
                                   "sleep", 0.5)
        return then(state)

    return viewer.wait(done)


def step_ns(step, into_us=0):
    return (FIRST_US + step * STEP_US + into_us) * 1000


def solver(**meta):
    """Finding 1 is a cudaFree in each step, at solver.cu:12; finding 2 is one blocking copy."""
    t = Timeline(**meta)
    streams = t.stream(), t.stream()
    t.malloc(10, 0x1000, 300 * MIB, at="main solver.cu:30 > make_grid solver.cu:5")
    for step in range(STEPS):
        at, length = FIRST_US + step * STEP_US, 1000 if step == LONGEST_STEP else 800
        t.range("step", at, at + STEP_US - 10)
        t.malloc(at + 1, 0x2000, (200 if step == 2 else 100) * MIB,
                 at="main solver.cu:31 > solve solver.cu:10")
        t.launch(at + 10, (at + 20, at + 20 + length), streams[step % 2],
                 "void tridiag<double>(double*)", at="main solver.cu:31 > solve solver.cu:11")
        t.free(at + 20, 0x2000, end=at + 25 + length,
               at="main solver.cu:31 > solve solver.cu:12 > cudaFree @/lib/libcudart.so.13")
    at = FIRST_US + STEPS * STEP_US
    t.range("step", at, at + STEP_US - 10)
    t.launch(at + 10, (at + 20, at + 320), name="residual", at="main solver.cu:33")
    t.copy("cudaMemcpy", at + 20, at + 330, (at + 321, at + 325), DEVICE, PAGEABLE,
           at="main solver.cu:34")
    t.free(at + 900, 0x1000, at="main solver.cu:35")
    return t


@needs_display
class WindowCase(Case):
    @classmethod
    def setUpClass(cls):
        cls.display = Display()
        cls.addClassCleanup(cls.display.close)

    def named(self, timeline, name="solver.gputrace"):
        return self.save(timeline).rename(self.dir / name)

    def start(self, *arguments, env=None, page="timeline"):
        """With no page, it opens as it does for a user."""
        viewer = Viewer(self.display, self.dir, *(["--page", page] if page else []), *arguments,
                        env=env)
        self.addCleanup(viewer.close)
        self.addCleanup(lambda: self.assertNotRegex(viewer.output(), "WARNING|CRITICAL|ERROR"))
        return viewer

    def open_solver(self, *arguments, env=None):
        """The viewer, and what it shows at first."""
        viewer = self.start(*arguments, self.named(solver()), env=env)
        return viewer, viewer.see("stall")

    def assertStallAt(self, state, start_ns, length_ns):
        """The chosen stall's band is drawn there, to the pixel."""
        band, = state.all("stall")
        self.assertAlmostEqual(band["x"], state.x_of(start_ns), delta=2)
        self.assertAlmostEqual(band["x"] + band["width"], state.x_of(start_ns + length_ns), delta=2)


def scaled(value, step, units):
    unit = 0
    while unit < len(units) - 1 and abs(value) >= 999.5:
        value, unit = value / step, unit + 1
    decimals = 0 if unit == 0 or abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{value:.{decimals}f} {units[unit]}"


def time_text(ns):
    """As the window writes it."""
    return scaled(ns, 1000, ("ns", "us", "ms", "s"))


def bytes_text(count):
    return scaled(count, 1024, ("B", "KiB", "MiB", "GiB", "TiB")[:1 if abs(count) < 1024 else 5])


def percent_text(part, whole):
    return "<1%" if 0 < part < whole / 200 else f"{100 * part / whole:.0f}%"


def rows(state, table):
    """The cells of the rows that are in view."""
    return [item["text"].split("\t") for item in state.all(table)]
