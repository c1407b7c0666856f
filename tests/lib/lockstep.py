"""Made-up jobs whose ranks work, and then meet in collectives. Times are microseconds.

Each rank has a CPU that queues work and a GPU that runs it, so the job without one of its faults
shows what a fix really saves.
"""

import random

from timeline import DEVICE, PAGEABLE, Timeline

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
SEND_RECV = "ncclDevKernel_SendRecv"
REDUCES, SENDS, RECEIVES = 1, 9, 10
STEPS, WORK, TRANSFER, BYTES = 12, 2000, 300, 6_000_000


class Rank:
    """Without a timeline, or while it is not `tracing`, it only keeps time."""

    def __init__(self, timeline=None, thread=1, skew=0, drift=0):
        self.t, self.thread, self.skew, self.drift = timeline, thread, skew, drift
        self.cpu = self.gpu = self.talking = 100
        self.tracing, self.streams = timeline is not None, {}

    def clock(self, time):
        return time * (1 + self.drift) + self.skew

    def arrival(self):
        return max(self.gpu + 1, self.cpu + 8)

    def run(self, length, name="gemm", stream=None, line=10):
        start, call = self.arrival(), None
        if self.tracing:
            call = self.t.launch(self.clock(self.cpu), (self.clock(start), self.clock(start + length)),
                                 self.stream(stream), name, f"main a.cu:{line}", thread=self.thread, blocks=1000)
        self.cpu, self.gpu = self.cpu + 7, start + length
        return call

    def order(self, before, after):
        """Makes one stream wait for the other."""
        for name, key in ("cudaEventRecord", before), ("cudaStreamWaitEvent", after):
            if self.tracing:
                self.t.call(name, self.clock(self.cpu), self.clock(self.cpu + 0.5), "main a.cu:20", self.thread,
                            stream=self.stream(key), object=self.thread)
            self.cpu += 1

    def join(self, stream):
        self.order(stream, None)
        self.gpu = max(self.gpu, self.talking)

    def sleep(self, length, line=7):
        if self.tracing:
            self.t.sample("sleep", self.clock(self.cpu), self.clock(self.cpu + length), f"main a.cu:{line}",
                          system_call="clock_nanosleep", thread=self.t.host_thread(99 + self.thread, 99 + self.thread))
        self.cpu += length

    def synchronize(self, seen):
        end = max(self.cpu, self.gpu) + 3
        if self.tracing and seen:
            self.t.call("cudaDeviceSynchronize", self.clock(self.cpu), self.clock(end), "main a.cu:30", self.thread)
        self.cpu = end + 1

    def read(self):
        """A hidden wait."""
        start = self.arrival()
        if self.tracing:
            self.t.copy("cudaMemcpy", self.clock(self.cpu), self.clock(start + 5),
                        (self.clock(start), self.clock(start + 2)), DEVICE, PAGEABLE, at="main a.cu:15",
                        thread=self.thread)
        self.cpu, self.gpu = start + 6, start + 2

    def stream(self, key):
        if key is None:
            return self.t.legacy_of[self.t.context_of[self.thread]]
        if key not in self.streams:
            self.streams[key] = self.t.stream(context=self.t.context_of[self.thread])
        return self.streams[key]

    def tell(self, call, operation, group, number, **row):
        """Records the operation behind a launch. `number` is its own in the job."""
        if call:
            self.t.once("recorded", what="collectives")
            communicator = self.t.once("communicator", name=str(list(group)), size=len(group),
                                       rank=list(group).index(number))
            self.t.add("collective_call", start_ns=call // 128, thread=self.thread, operation=operation,
                       communicator=communicator, launch=call, **{"bytes": BYTES, **row})


def meet(members, rng, name=ALL_REDUCE, stream=0, overlaps=False):
    """Returns each member's launch. If it `overlaps`, the work goes on until `join`."""
    worked = [rank.gpu for rank in members]
    for rank in members:
        rank.order(None, stream)
        rank.gpu = max(rank.gpu, rank.talking)
    end = max(rank.arrival() for rank in members) + TRANSFER
    calls = [rank.run(end + rng.randrange(6) - rank.arrival(), name, stream, line=20) for rank in members]
    for rank, gpu in zip(members, worked):
        rank.talking, rank.gpu = rank.gpu, gpu
        if not overlaps:
            rank.join(stream)
    return calls


def run_job(ranks, levels=None, sleeps=(), works=(), rng=None, name=ALL_REDUCE, first_delay=0, steps=STEPS,
            traced=(), synchronizes=True, reads=(), launching=(), told=False, one_stream=False, jitter=40,
            overlaps=False):
    """In each step and at each level, ranks work and then meet in that level's groups. Returns when each step ends.

    By rank: `sleeps` and `works` at the start of a step, `launching` on the CPU before each level's work,
    and the steps that are `traced`. The ranks in `reads` read a value after each collective. If `told`,
    the traces have communicators and sequence numbers. A step `synchronizes` at its end, which may be "unseen".
    """
    rng, ends = rng or random.Random(0), []
    ranks[0].cpu += first_delay
    for step in range(steps):
        for number, some in dict(traced).items():
            ranks[number].tracing = step in some
        starts = [rank.cpu for rank in ranks]
        for number, length in dict(sleeps).items():
            ranks[number].sleep(length)
        for number, length in dict(works).items():
            ranks[number].run(length, "extra")
        for level, groups in enumerate(levels or [[range(len(ranks))]]):
            for number, rank in enumerate(ranks):
                if number in launching:
                    rank.sleep(launching[number], line=8)
                rank.run(WORK + rng.randrange(jitter))
            for group in groups:
                calls = meet([ranks[number] for number in group], rng, name, 0 if one_stream else level, overlaps)
                for number, call in zip(group, calls) if told else ():
                    ranks[number].tell(call, REDUCES, group, number, sequence=step)
            for number in reads:
                ranks[number].read()
        for rank, start in zip(ranks, starts):
            if overlaps:
                rank.join(0)
                rank.run(100, "update")
            if synchronizes:
                rank.synchronize(synchronizes != "unseen")
            if rank.tracing:
                rank.t.range("step", rank.clock(start - 0.5), rank.clock(rank.cpu - 0.5), thread=rank.thread)
        ends.append(max(rank.gpu for rank in ranks))
    return ends


def traced_ranks(count, rng, world_size=None):
    """Their clocks are up to a second apart, and drift by up to 80 millionths."""
    return [Rank(Timeline(rank=number, world_size=world_size), 1, rng.randrange(10**6), rng.uniform(-4e-5, 4e-5))
            for number in range(count)]


def job(count, seed=1, world_size=None, **options):
    """A trace for each rank."""
    ranks = traced_ranks(count, random.Random(seed), world_size)
    run_job(ranks, rng=random.Random(seed), **options)
    return [rank.t for rank in ranks]


def step_ends(count, seed=1, **options):
    """When the steps of that job end."""
    return run_job([Rank() for _ in range(count)], rng=random.Random(seed), **options)


def one_trace(count, seed=1, **options):
    t = Timeline()
    run_job([Rank(t, t.process(device=t.device()) if number else 1) for number in range(count)],
            rng=random.Random(seed), **options)
    return t
