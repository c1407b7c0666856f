#!/usr/bin/env python3
"""How fast the viewer opens, pans and zooms: `viewer.py LARGE SMALL RANK...`, on generated traces.

It measures the drawing alone, and then each page of the real window under Xvfb, where a frame lasts
until the display server has taken it. Exits with 1 if a target is missed.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from harness import BUILD, GPUTRACE
from screen import CAN_SHOW, PATIENCE_S, Display

FIRST_FRAME_S, FRAME_MS, MEMORY_MB = 1, 16, 500
MOST_SPEEDUP = 1.5  # of the median frame, from ten times fewer events
WHEEL_TURNS = 90  # more than enough, from the whole trace to the closest zoom

# Where to click on each page: on its tables' headings and its choices, or else on nothing.
CLICKS = {"overview": [(900, 75), (900, 75), (900, 75)],
          "tables": [(40, 70), (255, 70), (330, 103), (315, 70)],
          "flame": [(50, 70), (145, 70), (265, 70)],
          "compare": [(900, 75), (900, 75)],
          "ranks": [(900, 75), (1865, 108)]}


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]


def peak_mb(process):
    return os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6


def draw_alone(trace):
    started = time.monotonic()
    process = subprocess.Popen([BUILD / "tests" / "bench" / "frames", trace],
                               stdout=subprocess.PIPE, text=True)
    log = process.stdout.read()
    return started, log, peak_mb(process)


def sweep(display, x):
    """In to the closest zoom and out again, with a drag after every third turn of the wheel."""
    drag = ["mousedown", 1]
    for step in range(1, 7):
        drag += ["mousemove", x - 40 * step, 500, "sleep", 0.017]
    for wheel in (4, 5):
        for turn in range(WHEEL_TURNS // 3):
            # Two presses at one place would be a double-click, which zooms to the event there.
            display.xdotool("mousemove", x + 12 * (turn % 2), 500, "click", "--repeat", 3, "--delay", 50,
                            wheel, "sleep", 0.1, *drag, "mouseup", 1)


def sweep_timeline(display):
    display.xdotool("key", "0")
    sweep(display, 1100)


def browse(display, clicks):
    """After each click: the pointer crosses the page, and the wheel turns down and up on each side."""
    words = []
    for x in range(100, 1900, 60):
        for y in (130, 200, 430):
            words += ["mousemove", x, y, "sleep", 0.02]
    for x in (300, 1500):
        for wheel in (5, 4):
            words += ["mousemove", x, 800, "click", "--repeat", 30, "--delay", 20, wheel]
    for place in clicks:
        display.xdotool("mousemove", *place, "click", 1, "sleep", 0.3, *words)


def drive_window(*files, page="timeline"):
    display = Display(1920, 1080)
    with tempfile.TemporaryDirectory() as home:
        log = Path(home) / "frames"
        log.touch()
        env = {**display.environment(home), "GPUTRACE_VIEW_FRAMES": str(log)}
        display.xdotool("mousemove", 1100, 500)
        started = time.monotonic()
        process = subprocess.Popen([GPUTRACE, "view", "--size", "1920x1080", "--page", page, *files],
                                   env=env)
        try:
            while not log.read_text() and time.monotonic() < started + PATIENCE_S:
                time.sleep(0.01)
            if page == "timeline":
                sweep_timeline(display)
            else:
                browse(display, CLICKS[page])
        finally:
            process.terminate()
            memory = peak_mb(process)
            display.close()
        return started, log.read_text(), memory


def report(name, started, log, memory):
    """Returns the median frame, and whether the targets are met."""
    first, *frames = [tuple(map(float, line.split()[:4])) for line in log.splitlines()]
    first_s = first[0] / 1e9 - started
    wall, cpu = ([frame[column] / 1e6 for frame in frames] for column in (1, 2))
    print(f"{name}: first frame after {first_s:.2f} s, {memory:.0f} MB, {len(frames)} frames; "
          f"median {statistics.median(wall):.1f} ms, 99% within {percentile(wall, .99):.1f} ms "
          f"(CPU time {statistics.median(cpu):.1f} and {percentile(cpu, .99):.1f} ms)")
    zooms = {}
    for frame, milliseconds in zip(frames, wall):
        zooms.setdefault(math.floor(math.log10(frame[3]) / 2), []).append(milliseconds)
    for zoom, times in sorted(zooms.items(), reverse=True):
        print(f"    from {100.0 ** zoom:>9g} ns a pixel: {len(times):4} frames, median "
              f"{statistics.median(times):4.1f} ms, 99% within {percentile(times, .99):4.1f} ms")
    slowest = max(percentile(times, .99) for times in zooms.values())
    return statistics.median(wall), (first_s <= FIRST_FRAME_S and slowest <= FRAME_MS
                                     and memory < MEMORY_MB)


def report_page(page, started, log, memory):
    """Returns whether the targets are met."""
    lines = [line.split() for line in log.splitlines()]
    first, *frames = [[float(word) / 1e6 for word in line[:5]] for line in lines if line[5] == page]
    first_s = first[0] / 1e3 - started
    wall, cpu, _, handling = list(zip(*frames))[1:]
    print(f"    {page}: first frame after {first_s:.2f} s, {memory:.0f} MB, {len(frames)} frames; "
          f"median {statistics.median(wall):.1f} ms, 99% within {percentile(wall, .99):.1f} ms "
          f"(CPU time {statistics.median(cpu):.1f} and {percentile(cpu, .99):.1f} ms); "
          f"the slowest input takes {max(handling):.0f} ms")
    return first_s <= FIRST_FRAME_S and percentile(wall, .99) <= FRAME_MS and memory < MEMORY_MB


def main():
    paths = [Path(name).resolve() for name in sys.argv[1:]]
    traces, job = paths[:2], paths[2:]
    for trace in paths:
        subprocess.run([GPUTRACE, "analyze", trace], stdout=subprocess.DEVNULL, check=True)
    met = True
    for way, run in (("drawing", draw_alone), ("window", drive_window)):
        if run is drive_window and not CAN_SHOW:
            print("window: skipped, for it needs Xvfb and xdotool")
            continue
        (large, large_met), (small, small_met) = (
            report(f"{way}, {int(trace.stem):,} events", *run(trace)) for trace in traces)
        print(f"{way}: with ten times fewer events the median frame is {large / small:.2f} "
              "times as fast")
        met &= large_met and small_met and large / small <= MOST_SPEEDUP
    if CAN_SHOW:
        print(f"the other pages, {int(traces[0].stem):,} events:")
        files = {"compare": ["--compare", traces[0], traces[0]], "ranks": job}
        met &= all([report_page(page, *drive_window(*files.get(page, traces[:1]), page=page))
                    for page in CLICKS])
    print(f"viewer: first frame within {FIRST_FRAME_S} s, 99% of frames within {FRAME_MS} ms at "
          f"every zoom and on every page, under {MEMORY_MB} MB: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
