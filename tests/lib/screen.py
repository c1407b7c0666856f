"""A virtual display with the viewer on it, driven as a user would with xdotool.

The viewer keeps a file up to date with all that it shows (gui/window/probe.c). Every step here
waits for a state, so a slow machine only makes it take longer.
"""

import json
import os
import shutil
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import BUILD, GPUTRACE

VIEWER = BUILD / "bin" / "gputrace-view"
PATIENCE_S = int(os.environ.get("GT_PATIENCE", 120))

needs_viewer = unittest.skipUnless(VIEWER.exists(), "the viewer is not built: it needs GTK 3")
CAN_SHOW = bool(VIEWER.exists() and shutil.which("Xvfb") and shutil.which("xdotool"))
needs_display = unittest.skipUnless(CAN_SHOW, "needs the viewer (GTK 3), Xvfb and xdotool")


class Display:
    def __init__(self, width=1280, height=720):
        self.size = width, height
        self.folder = tempfile.TemporaryDirectory(prefix="gputrace-display-")
        read, write = os.pipe()
        self.server = subprocess.Popen(
            ["Xvfb", "-displayfd", str(write), "-screen", "0", f"{width}x{height}x24", "-noreset",
             "-nolisten", "tcp", "-fbdir", self.folder.name],
            pass_fds=[write], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(write)
        with os.fdopen(read) as pipe:
            number = pipe.readline().strip()
        if not number:
            raise RuntimeError("Xvfb did not start")
        self.name = f":{number}"

    def close(self):
        self.server.terminate()
        self.server.wait()
        self.folder.cleanup()

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env={**os.environ, "DISPLAY": self.name},
                       check=True, timeout=PATIENCE_S)

    def colours(self, item):
        """Every pixel of an item's box, as 0xRRGGBB."""
        data = (Path(self.folder.name) / "Xvfb_screen0").read_bytes()
        header = struct.unpack(">25I", data[:100])
        first, stride = header[0] + 12 * header[19], header[12]
        return [pixel & 0xffffff for y in range(item["y"], item["y"] + item["height"])
                for pixel in struct.unpack_from(f"<{item['width']}I", data,
                                                first + y * stride + 4 * item["x"])]

    def environment(self, home):
        """Keeps a program away from the user's own desktop, settings and recent files."""
        kept = {name: value for name, value in os.environ.items()
                if not name.startswith(("GTK_", "GDK_", "XDG_", "WAYLAND_", "DBUS_", "LC_"))}
        return {**kept, "DISPLAY": self.name, "HOME": str(home), "LANG": "C.UTF-8",
                "G_DEBUG": "fatal-criticals", "GDK_BACKEND": "x11", "NO_AT_BRIDGE": "1",
                "GSETTINGS_BACKEND": "memory", "GIO_USE_VFS": "local",
                "DBUS_SESSION_BUS_ADDRESS": "disabled:",
                # GTK and Fontconfig keep what they allocate until the process ends.
                "ASAN_OPTIONS": "detect_leaks=0"}


class State(dict):
    def all(self, what=None, text=""):
        """The items of a kind (or several) whose text holds this."""
        kinds = (what,) if isinstance(what, str) else what
        return [item for item in self["items"]
                if (not kinds or item["what"] in kinds) and text in item["text"]]

    def text(self, what=None):
        return "\n".join(item["text"] for item in self.all(what))

    @property
    def span_ns(self):
        return self["end_ns"] - self["start_ns"]

    def x_of(self, time_ns):
        ruler, = self.all("ruler")
        return ruler["x"] + round((time_ns - self["start_ns"]) / self.span_ns * ruler["width"])

    def time_at(self, x):
        ruler, = self.all("ruler")
        return self["start_ns"] + (x - ruler["x"]) * self.span_ns / ruler["width"]


def middle(item):
    return item["x"] + item["width"] // 2, item["y"] + item["height"] // 2


class Viewer:
    """`gputrace view`, filling the display. Each action returns the state that it led to."""

    def __init__(self, display, home, *arguments, env=None):
        self.display, self.events = display, 0
        handle, path = tempfile.mkstemp("", ".state-", home)
        os.close(handle)
        self.state_path = Path(path)
        self.log = tempfile.TemporaryFile("w+", errors="replace")
        scale = int((env or {}).get("GDK_SCALE", 1))
        size = "x".join(str(length // scale) for length in display.size)
        display.xdotool("mousemove", display.size[0] // 3, 20)
        self.process = subprocess.Popen(
            [GPUTRACE, "view", "--size", size, *map(str, arguments)], cwd=home,
            env={**display.environment(home), "GPUTRACE_VIEW_STATE": path, **(env or {})},
            stdin=subprocess.DEVNULL, stdout=self.log, stderr=self.log)

    def output(self):
        self.log.seek(0)
        return self.log.read()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.log.close()

    def wait(self, test=lambda state: True, busy=False):
        """The first state that passes the test, once all input is handled and all work is done."""
        deadline, state = time.monotonic() + PATIENCE_S, None
        while time.monotonic() < deadline:
            if self.process.poll() is not None:
                raise AssertionError(f"the viewer ended with {self.process.returncode}:\n"
                                     + self.output())
            text = self.state_path.read_text()
            state = State(json.loads(text.replace("\u00a0", " "))) if text else None
            if state and state["events"] >= self.events and (busy or not state["busy"]) \
                    and test(state):
                self.events = state["events"]
                return state
            time.sleep(0.02)
        raise AssertionError(f"the viewer never got there; it shows:\n{state and state.text()}\n"
                             + self.output())

    def see(self, what, text=""):
        return self.wait(lambda state: state.all(what, text))

    def act(self, events, *words):
        """`events` is how many releases of keys or buttons, or turns of the wheel, it makes."""
        self.display.xdotool(*words)
        self.events += events
        return self.wait()

    def key(self, *keys):
        for key in keys:
            state = self.act(key.count("+") + 1, "key", key)
        return state

    def type(self, text):
        return self.act(len(text), "type", "--delay", 5, text)

    def click(self, place, button=1, repeat=1):
        x, y = middle(place) if isinstance(place, dict) else place
        return self.act(repeat, "mousemove", x, y, "click", "--repeat", repeat, "--delay", 10,
                        button)

    def tab(self, title):
        return self.click(self.see("tab", title).all("tab", title)[0])

    def hover(self, item, text):
        """Rests the pointer on the item until a tooltip with this text shows."""
        x, y = middle(item)
        self.display.xdotool("mousemove", x - 2, y, "mousemove", x - 1, y, "mousemove", x, y)
        return self.see("popup", text)

    def drag(self, start, end, key=None):
        half = [(a + b) // 2 for a, b in zip(start, end)]
        return self.act(1 + bool(key), "mousemove", *start, *(["keydown", key] if key else []),
                        "mousedown", 1, "mousemove", *half, "mousemove", *end, "mouseup", 1,
                        *(["keyup", key] if key else []))
