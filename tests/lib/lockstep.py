"""Made-up jobs whose ranks work, and then meet in collectives. Times are microseconds."""

import random

from timeline import Timeline

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
SEND_RECV = "ncclDevKernel_SendRecv"
STEPS, WORK, TRANSFER = 12, 2000, 300


class Rank:
    def __init__(self, timeline, thread, skew):
        self.t, self.thread, self.skew, self.now, self.streams = timeline, thread, skew, 100, {}

    def run(self, length, name="gemm", stream=None, line=10):
        start = self.now + self.skew
        self.t.launch(start - 8, (start, start + length), stream, name, f"main a.cu:{line}", thread=self.thread,
                      blocks=1000)
        self.now += length

    def sleep(self, length):
        start = self.now + self.skew
        self.t.sample("sleep", start, start + length - 8, "main a.cu:7", system_call="clock_nanosleep",
                      thread=self.t.host_thread(99 + self.thread, 99 + self.thread))
        self.now += length

    def stream(self, key):
        if key not in self.streams:
            self.streams[key] = self.t.stream(context=self.t.context_of[self.thread])
        return self.streams[key]


def run_job(ranks, levels=None, sleeps=(), works=(), rng=None, name=ALL_REDUCE, first_delay=0):
    """In each step and at each level, ranks work and then meet in that level's groups."""
    rng = rng or random.Random(0)
    ranks[0].now += first_delay
    for _ in range(STEPS):
        starts = [rank.now - 9 for rank in ranks]
        for number, length in dict(sleeps).items():
            ranks[number].sleep(length)
        for number, length in dict(works).items():
            ranks[number].run(length, "extra")
        for level, groups in enumerate(levels or [[range(len(ranks))]]):
            for rank in ranks:
                rank.run(WORK + rng.randrange(40))
            for group in groups:
                end = max(ranks[number].now for number in group) + TRANSFER
                for rank in (ranks[number] for number in group):
                    rank.run(end + rng.randrange(10) - rank.now, name, rank.stream(level), line=20)
        for rank, start in zip(ranks, starts):
            rank.t.range("step", start + rank.skew, rank.now - 9 + rank.skew, thread=rank.thread)


def job(count, rng=None, world_size=None, **options):
    """A trace for each rank, with clocks that are up to a second apart."""
    rng = rng or random.Random(1)
    ranks = [Rank(Timeline(rank=number, world_size=world_size), 1, rng.randrange(10**6))
             for number in range(count)]
    run_job(ranks, rng=rng, **options)
    return [rank.t for rank in ranks]


def one_trace(count, **options):
    t = Timeline()
    run_job([Rank(t, t.process(device=t.device()) if number else 1, 0) for number in range(count)], **options)
    return t
