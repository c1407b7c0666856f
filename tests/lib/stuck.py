"""Made-up ranks of a job that may be stuck. Times are in milliseconds."""

from timeline import Timeline

ALL_REDUCE, BROADCAST, SEND, RECEIVE = 1, 5, 9, 10
GRADIENTS, LOADER = "train train.py:30", "train train.py:12 > load data.py:7"
EPOCH = 1_700_000_000 * 10**9


class Rank(Timeline):
    """It has finished three all-reduces in the communicator 0xa1, 10 ms apart. Without `exit_status`
    it was killed at `end`, unless it is `live`."""

    def __init__(self, rank, size=3, end=5000, live=False, exit_status=None, history=(0, 10, 20), **meta):
        state = "recording" if live else "incomplete" if exit_status is None else "complete"
        super().__init__(**{"rank": rank, "state": state, "duration_ns": end * 10**6, "origin_ns": EPOCH,
                            "exit_status": exit_status, **meta})
        self.db.execute("UPDATE process SET rank = ?, exited = ?, ended_ns = ?",
                        [rank, *((None, None) if live else (exit_status is not None, end * 10**6))])
        self.end, self.counts = end, {}
        self.world = self.communicator("0xa1", size, rank)
        for start in history:
            self.operation(start, until=start + 1)

    def communicator(self, name, size, rank, process=1):
        return self.add("communicator", process=process, device=1, name=name, size=size, rank=rank)

    def operation(self, start, kind=ALL_REDUCE, until=None, bytes=4096, peer=None, at=GRADIENTS,
                  communicator=None, thread=1, flags=0):
        """Its kernel has no record, unless it ran `until` some time."""
        communicator = communicator or self.world
        lane = (communicator, (kind, peer) if kind in (SEND, RECEIVE) else None)
        self.counts[lane] = self.counts.get(lane, 0) + 1
        launch = self.call("cuLaunchKernelEx", start * 1000 + 1, start * 1000 + 6, at, thread, flags=flags)
        if until:
            self.op(launch, (start * 1000 + 10, until * 1000), self.legacy, name="ncclDevKernel_Generic")
        self.add("collective_call", start_ns=start * 10**6, duration_ns=8000, thread=thread, operation=kind,
                 communicator=communicator, sequence=self.counts[lane], bytes=bytes, peer=peer, launch=launch,
                 stack=self.stack(at))
        return self

    def stays(self, at=LOADER, state="io", since=25, until=None):
        self.sample(state, since * 1000, (until or self.end) * 1000, at)
        return self


def stuck_job(**common):
    """Rank 1 is in its loader while the others wait in the fourth all-reduce."""
    return [Rank(0, **common).operation(30), Rank(1, **common).stays(), Rank(2, **common).operation(31)]
