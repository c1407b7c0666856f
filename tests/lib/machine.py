"""A simulated CPU and GPU that obey CUDA's ordering rules, and write what happens to a Timeline.

A test runs a program on it twice, faulty and fixed, and so knows the true saving. It shares no
code with the analyzer. Times are microseconds.
"""

import random
import subprocess

from harness import BUILD
from timeline import BLOCKING, DEVICE, LEGACY, MIB, NON_BLOCKING, PAGEABLE, PINNED, Timeline

CALL, LATENCY, GAP, WAKE, ALLOCATION, SLOW = 5, 2, 1, 3, 20, 20
FULL = 10000  # blocks


def line(number):
    return f"main app.cu:{number}"


class Machine:
    def __init__(self, tracer=0):
        """`tracer` is the time that the tracer adds before each call, and after a slow one."""
        self.timeline, self.tracer = Timeline(), tracer
        self.legacy = self.timeline.legacy
        self.kinds, self.ends = {self.legacy: LEGACY}, {self.legacy: 0}
        self.thread, self.clocks = 1, {1: 10}
        self.events, self.engines = {}, {}
        self.address = self.last_call = 0
        self.stalls = []  # (start, blocked, line) of each call that had to wait

    @property
    def now(self):
        return self.clocks[self.thread]

    def stream(self, kind=NON_BLOCKING):
        stream = self.timeline.stream(kind)
        self.kinds[stream], self.ends[stream] = kind, 0
        return stream

    def work(self, duration):
        self.clocks[self.thread] += duration

    def switch(self, thread, after=None):
        """Goes on as another thread, which first waits for the threads in `after`."""
        self.clocks[thread] = max(self.clocks.get(other, 10) for other in [thread, *(after or [])])
        self.thread = thread

    def _begin(self):
        self.work(1 + self.tracer)
        return self.now

    def _call(self, name, start, end, at, **row):
        after = self.tracer if end - start >= SLOW else 0
        self.clocks[self.thread] = end + after
        self.last_call = self.timeline.call(name, start, end, at, self.thread,
                                            overhead_ns=round((self.tracer + after) * 1000), **row)
        return self.last_call

    def _ready(self, stream):
        others = {LEGACY: BLOCKING, BLOCKING: LEGACY}.get(self.kinds[stream])
        return max(end for other, end in self.ends.items()
                   if other == stream or self.kinds[other] == others)

    def _queue(self, stream, queued, duration, engine=None):
        start = max(queued, self._ready(stream) + GAP, self.engines.get(engine, 0) + GAP)
        self.ends[stream] = start + duration
        if engine:
            self.engines[engine] = start + duration
        return start, start + duration

    def _wait(self, start, until, at):
        if until > start:
            self.stalls.append((start, until - start, at))
        return max(start, until)

    def launch(self, stream, duration, at=line(1), blocks=1, name="kernel"):
        start = self._begin()
        gpu = self._queue(stream, start + CALL + LATENCY, duration, blocks == FULL and "compute")
        self.work(CALL)
        return self.timeline.launch(start, gpu, stream, name, at, start + CALL, self.thread, blocks,
                                    overhead_ns=round(self.tracer * 1000))

    def copy(self, stream, duration, at=line(2), upload=False, pinned=True, name="cudaMemcpyAsync",
             bytes=4):
        """Unless it is asynchronous and pinned, it returns when it is done."""
        start, host = self._begin(), PINNED if pinned else PAGEABLE
        sides = {"source": host if upload else DEVICE, "target": DEVICE if upload else host,
                 "bytes": bytes}
        blocks = name == "cudaMemcpy" or not pinned
        if blocks:
            self._wait(start, self._ready(stream), at)
        gpu = self._queue(stream, start + CALL + LATENCY, duration, "up" if upload else "down")
        call = self._call(name, start, gpu[1] + WAKE if blocks else start + CALL, at, stream=stream,
                          **sides)
        self.timeline.op(call, gpu, stream, 2, **sides)

    def malloc(self, at=line(3)):
        start = self._begin()
        self.address += 4096
        self._call("cudaMalloc", start, start + ALLOCATION, at, object=self.address, bytes=4096,
                   target=DEVICE)

    def free(self, at):
        start = self._begin()
        end = self._wait(start, max(self.ends.values()), at) + ALLOCATION
        self._call("cudaFree", start, end, at, object=self.address or 1, bytes=4096, target=DEVICE)

    def synchronize(self, stream=None, at=line(4)):
        start = self._begin()
        if stream is None:
            name, until = "cudaDeviceSynchronize", max(self.ends.values())
        else:
            name = "cudaStreamSynchronize"
            until = self._ready(stream) if stream == self.legacy else self.ends[stream]
        self._call(name, start, self._wait(start, until, at) + WAKE, at, stream=stream)

    def record(self, event, stream, at=line(5)):
        start = self._begin()
        self.events[event] = self.ends[stream] = self._ready(stream)
        self._call("cudaEventRecord", start, start + 2, at, stream=stream, object=event)

    def stream_wait(self, stream, event, at=line(6)):
        start = self._begin()
        self.ends[stream] = max(self._ready(stream), self.events.get(event, 0))
        self._call("cudaStreamWaitEvent", start, start + 2, at, stream=stream, object=event)

    def finish(self):
        """Waits for the GPU, and returns the length of the run."""
        self.switch(1, after=self.clocks)
        self.synchronize(at=line(999))
        return self.now


def simulate(program, tracer=0, **arguments):
    """The timeline of a program, which takes a Machine, and its length in nanoseconds."""
    machine = Machine(tracer)
    program(machine, **arguments)
    return machine.timeline, machine.finish() * 1000


def random_program(m, seed):
    rng = random.Random(seed)
    streams = [m.legacy, m.stream(), m.stream(BLOCKING)]
    actions = (
        lambda s, at: m.launch(s, rng.uniform(2, 900), at),
        lambda s, at: m.launch(s, rng.uniform(2, 20), at),
        lambda s, at: m.work(rng.uniform(1, 700)),
        lambda s, at: m.copy(s, rng.uniform(2, 500), at, upload=True, pinned=False, bytes=4 * MIB),
        lambda s, at: m.copy(s, rng.uniform(2, 50), at),
        lambda s, at: m.copy(m.legacy, 2, at, name="cudaMemcpy"),
        lambda s, at: (m.malloc(at), m.free(at)),
        lambda s, at: m.synchronize(s, at),
    )
    body = [(actions[0], m.legacy, line(9))]
    body += [(rng.choice(actions), rng.choice(streams), line(10 + n)) for n in range(rng.randint(1, 16))]
    for step in range(rng.choice([1, 2, 30])):
        start = m.now
        m.work(rng.choice([0, 30_000]) if step == 0 else 0)
        for action, stream, at in body:
            action(stream, at)
        m.timeline.range("step" if seed % 3 == 0 else f"part{step}x", start, m.now)


class Replay:
    """What the viewer would get: calls by id, operations by launch and sequence, and the length."""

    def __init__(self, case, path, rank=0, *lengthen):
        done = subprocess.run([BUILD / "tests" / "replay" / "probe", path,
                               *map(str, (rank, *lengthen))],
                              env=case.env, capture_output=True, text=True, check=False)
        case.assertEqual(done.returncode, 0, done.stderr)
        self.calls, self.ops = {}, {}
        for kind, *numbers in map(str.split, done.stdout.splitlines()):
            numbers = tuple(map(int, numbers))
            if kind == "call":
                self.calls[numbers[0]] = numbers[1:]
            elif kind == "op":
                self.ops[numbers[:2]] = numbers[2:]
            else:
                self.duration = numbers[0]
