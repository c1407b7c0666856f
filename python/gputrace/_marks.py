"""Ranges and captures. They call the collector under `gputrace record`, and else load nothing."""

import os
import sys


class _Collector:
    def __init__(self, path: str) -> None:
        import ctypes

        # A range keeps the GIL, so that it does not change which thread runs. A capture waits for
        # CUPTI, so it lets go.
        quick = ctypes.PyDLL(path)
        self.push, self.pop = quick.gputrace_range_push, quick.gputrace_range_pop
        self.capture = ctypes.CDLL(path).gputrace_capture
        self.push.restype = self.pop.restype = self.capture.restype = None


def _load() -> _Collector | None:
    path = os.environ.get("GPUTRACE_LIBRARY")
    try:
        return _Collector(path) if path else None
    except (ImportError, OSError, AttributeError) as error:
        print(f"gputrace: gputrace.range and gputrace.capture are not recorded ({error}); record "
              "with the gputrace command that came with this module", file=sys.stderr)
        return None


_collector = _load()


class range:
    """Names a stretch of this thread's work, as an NVTX range does."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        # Checked without a recording too, so that recording never makes a program fail.
        if not isinstance(name, str):
            raise TypeError(f"a range's name is a str, not {type(name).__name__}")
        self._name = name

    def __enter__(self) -> None:
        if _collector:
            _collector.push(self._name.encode(errors="replace"))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if _collector:
            _collector.pop()


class capture:
    """Marks what `gputrace record --capture-profiler-api` records. Captures may nest or overlap."""

    __slots__ = ()

    def __enter__(self) -> None:
        if _collector:
            _collector.capture(1)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if _collector:
            _collector.capture(0)
