"""Writes spools by hand, for orders and damage that a running program seldom gives.

Run it on a folder to put the fuzzer's first inputs there.
"""

import ctypes
import struct
import sys
from pathlib import Path

from spool import LAYOUTS, WIRE

SHARED, THREAD = WIRE.LANE_SHARED, WIRE.LANE_THREAD


def record(kind, tail=b"", /, **fields):
    """`tail` is its text, or the bytes of its frames."""
    tail = tail.encode() + b"\0" if isinstance(tail, str) else tail
    tail += bytes(-len(tail) % 8)
    made = LAYOUTS[kind](**fields)
    made.head.type, made.head.size = getattr(WIRE, kind.upper()), ctypes.sizeof(made) + len(tail)
    return bytes(made) + tail


class MadeSpool:
    """Kept as patches, in the format of tests/fuzz/spool.c."""

    def __init__(self, flags=WIRE.CUDA_STARTED | WIRE.TRACING | WIRE.EXITED, version=1,
                 chunks=4):
        self.patches, self.sequence, self.chunks = [], 0, chunks
        header = LAYOUTS["header"](magic=int.from_bytes(b"!GTSPOOL", "little"), version=version,
                                   flags=flags, chunk_count=chunks, last_sequence=999, slots_used=1,
                                   driver_version=13000)
        self.patches.append((0, bytes(header)[:LAYOUTS["header"].problem.offset + 8]))

    def chunk(self, index, lane, *records, state=WIRE.SEALED):
        self.sequence += 1
        body = b"".join(records)
        at = WIRE.CHUNKS_OFFSET + index * WIRE.CHUNK_BYTES
        self.patches += [(at + 64, body),
                         (at, struct.pack("<IIQI", state, len(body), self.sequence, lane))]

    def slot(self, call):
        self.patches.append((WIRE.SLOTS_OFFSET, struct.pack("<Q", 1) + call))

    def drain(self, dies=False):
        self.patches.append((int(dies), b""))

    def fuzz_input(self):
        return b"".join(struct.pack("<IH", at, len(data)) + data for at, data in self.patches)

    def file(self):
        content = bytearray(WIRE.CHUNKS_OFFSET + self.chunks * WIRE.CHUNK_BYTES)
        for at, data in self.patches:
            content[at:at + len(data)] = data
        return content


def every_record(dies):
    frames = b"".join(bytes(LAYOUTS["frame"](**frame)) for frame in (
        {"address": 9, "module": 1}, {"address": 7, "function": 1, "file": 2}, {"address": 5}))
    call = {"thread": 5, "start_ns": 2000, "name": 1, "stack": 1, "context": 1, "stream": 7}
    made = MadeSpool(WIRE.CUDA_STARTED | WIRE.TRACING | WIRE.WINDOWED)
    made.chunk(0, SHARED, record("string", "cudaFree", id=1), record("string", "_Z1kPf", id=2),
               record("module", "/absent/app", id=1, build_id_size=4),
               record("stack", frames, id=1, count=3), record("note", "A note."),
               record("thread", "main", thread=5), record("variable", "CUDA_X=1"),
               record("variable", "3", is_rank=1), record("window", open=1, time_ns=1500),
               record("device", "GPU", sm_count=1), record("context", context=1, time_ns=1600),
               record("stream", context=1, stream=7, kind=1),
               record("stream_name", context=1, stream=7, name=1),
               record("pool", id=1, kind=1, is_current=1),
               record("piece", pool=1, action=1, bytes=8, time_ns=2000),
               record("pool_sample", pool=1), record("reading", nvml_pid=4),
               record("allocation", id=1, time_ns=2100, correlation=1, memory=3, flags=1, bytes=8))
    made.chunk(1, THREAD, record("gpu_op", name=2, start_ns=2200, end_ns=2300, correlation=2),
               record("call", end_ns=90000, correlation=1, inner_cost_ns=20000, **call),
               record("range", "step", id=4, time_ns=1900, nested=1), record("advice", time_ns=2000),
               record("overhead", name=1, start_ns=2000, end_ns=2001),
               record("managed", kind=1, start_ns=2000, end_ns=2001), state=WIRE.OPEN)
    made.slot(record("call", correlation=2, **call))
    made.drain()
    made.drain(dies)
    made.chunk(0, SHARED, record("release", id=1, time_ns=2500, correlation=2),
               record("context", context=1, time_ns=2600, destroyed=1),
               record("context", context=1, time_ns=2700), record("window", time_ns=2800))
    made.chunk(2, THREAD, record("range", "", id=4, event=1, time_ns=3000),
               record("range", "mark", event=2),
               record("gpu_op", kind=1, start_ns=2200, end_ns=2300, correlation=1, context=1))
    return made.fuzz_input()


if __name__ == "__main__":
    for killed in (False, True):
        Path(sys.argv[1], f"every-record-{int(killed)}").write_bytes(every_record(killed))
