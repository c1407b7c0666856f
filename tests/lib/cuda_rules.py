"""CUDA's ordering rules as its documentation states them, for one thread and two GPUs.

Each queued item is compared with every earlier one. That is slow, and has nothing in common with the
analyzer's clocks. A program is a list of (action, stream, number); times are microseconds.
"""

from collections import namedtuple

from timeline import BLOCKING, COPY, DEVICE, LEGACY, NON_BLOCKING, PER_THREAD, Timeline

CALL, LATENCY, GAP = 5, 2, 1
Stream = namedtuple("Stream", "gpu kind name")
Item = namedtuple("Item", "stream end is_peer_copy")
STREAMS = [Stream(gpu, kind, name) for gpu in (1, 2) for name, kind in
           enumerate((LEGACY, BLOCKING, PER_THREAD, NON_BLOCKING, NON_BLOCKING))]


def comes_after(later, earlier):
    if later.stream == earlier.stream or later.is_peer_copy or earlier.is_peer_copy:
        return True
    kinds = {later.stream.kind, earlier.stream.kind}
    return later.stream.gpu == earlier.stream.gpu and LEGACY in kinds and NON_BLOCKING not in kinds


class Run:
    """Runs a program. The frees on `no_wait` lines do not wait, and `longer` adds time to kernels,
    by their index in the program."""

    def __init__(self, program, no_wait=(), longer=None):
        self.timeline = t = Timeline()
        t.context(device=t.device())
        self.ids = {s: t.legacy_of[s.gpu] if s.kind == LEGACY else t.stream(s.kind, s.gpu)
                    for s in STREAMS}
        self.now, self.queued, self.events = 10, [], {}
        self.no_wait = no_wait
        self.calls, self.ops = {}, {}  # by index: the call's id, and its operation's times
        self.waits = {}  # by the call's id: how long it was blocked
        for self.index, (action, stream, number) in enumerate(program):
            self.now += 1
            getattr(self, action)(stream, number + (longer or {}).get(self.index, 0))
        for gpu in (1, 2):
            self.now += 1
            self.index += 1
            self.device_sync(Stream(gpu, LEGACY, 0), 0)

    def _ready(self, stream, is_peer_copy=False):
        new = Item(stream, None, is_peer_copy)
        return max((item.end for item in self.queued if comes_after(new, item)), default=0)

    def _call(self, name, stream, until=0, line=1, names_stream=True, **row):
        start, self.now = self.now, max(self.now, until) + CALL
        call = self.calls[self.index] = self.timeline.call(
            name, start, self.now, f"main app.cu:{line}", context=stream.gpu,
            stream=self.ids[stream] if names_stream else None, **row)
        if until > start:
            self.waits[call] = until - start
        return call

    def _op(self, name, stream, duration, is_peer_copy=False, **sides):
        call = self._call(name, stream, **sides)
        start = max(self.now + LATENCY, self._ready(stream, is_peer_copy) + GAP)
        self.ops[self.index] = times = (start, start + duration)
        self.queued.append(Item(stream, times[1], is_peer_copy))
        return call, times, self.ids[stream]

    def _all_work(self, gpu):
        return max((item.end for item in self.queued
                    if item.stream.gpu == gpu or item.is_peer_copy), default=0)

    def work(self, _, duration):
        self.now += duration

    def launch(self, stream, duration):
        shape = self.timeline.once("shape", grid_x=1, grid_y=1, grid_z=1, block_x=32, block_y=1,
                                   block_z=1, registers=32, shared_bytes=0, local_bytes=0)
        self.timeline.op(*self._op("cudaLaunchKernel", stream, duration), name="kernel", shape=shape)

    def peer_copy(self, stream, duration):
        sides = {"source": DEVICE, "target": DEVICE, "bytes": 4096}
        self.timeline.op(*self._op("cudaMemcpyPeer", Stream(stream.gpu, LEGACY, 0), duration, True,
                                   **sides), COPY, **sides)

    def record(self, stream, event):
        self._call("cudaEventRecord", stream, object=event)
        self.events[event] = self._ready(stream)
        self.queued.append(Item(stream, self.events[event], False))

    def stream_wait(self, stream, event):
        self._call("cudaStreamWaitEvent", stream, object=event)
        self.queued.append(Item(stream, max(self._ready(stream), self.events.get(event, 0)), False))

    def event_sync(self, stream, event):
        self._call("cudaEventSynchronize", stream, self.events.get(event, 0), 2, False, object=event)

    def stream_sync(self, stream, _):
        own = max((item.end for item in self.queued if item.stream == stream), default=0)
        self._call("cudaStreamSynchronize", stream,
                   self._ready(stream) if stream.kind == LEGACY else own, 3)

    def device_sync(self, stream, _):
        self._call("cudaDeviceSynchronize", stream, self._all_work(stream.gpu), 4, False)

    def free(self, stream, line):
        until = 0 if line in self.no_wait else self._all_work(stream.gpu)
        self._call("cudaFree", stream, until, line, False, object=4096, target=DEVICE)
