"""Small, readable traces for tests. Times are microseconds; the file holds nanoseconds.

    t = Timeline()
    t.launch(0, gpu=(10, 1000), stream=t.stream(), at="main app.cu:10")
    t.call("cudaFree", 20, 1010, at="main app.cu:11")

A stack (`at`) lists frames from the outermost, parted by " > ". A frame is a function, then
FILE:LINE, then @MODULE, the last two optional. A frame in a .py file is a Python frame.
"""

import re
import sqlite3

from harness import ROOT

LEGACY, BLOCKING, NON_BLOCKING, PER_THREAD = 1, 2, 3, 4
PAGEABLE, PINNED, DEVICE, ARRAY, MANAGED, STATIC = 1, 2, 3, 4, 5, 6
STREAM_ORDERED, VIRTUAL, REGISTERED, PIECE = 8, 9, 10, 11
KERNEL, COPY, MEMSET = 1, 2, 3
NVTX, START_END, MARK, OPERATOR, OPENACC, CHECKPOINT = 1, 2, 3, 4, 5, 6
ALLOCATED, RELEASED, REFUSED = 1, 2, 3
STATES = ("running", "runnable", "gil", "gc", "sleep", "io", "lock", "cuda")
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
RECORDED = ("calls", "gpu_ops", "stacks", "ranges", "allocations", "contexts", "overhead",
            "call_streams", "events")
FRAME = re.compile(r"(.*?)(?: (\S+):(\d+))?(?: @(\S+))?$", re.S)


def ns(microseconds):
    return None if microseconds is None else round(microseconds * 1000)


class Timeline:
    """Starts with one process, thread, GPU and context, all with id 1, and its legacy stream."""

    def __init__(self, recorded=RECORDED, **meta):
        self.db = sqlite3.connect(":memory:")
        self.db.executescript((ROOT / "schemas" / "trace.sql").read_text())
        self.meta = {"source": "gputrace", "state": "complete", "command": "app", **meta}
        self.shared, self.keys, self.legacy_of, self.context_of = {}, set(), {}, {}
        self.latest = self.sequence = 0
        for what in recorded:
            self.add("recorded", what=what)
        for name in ("dropped", "unmatched", "impossible"):
            self.add("counter", name=name, value=0)
        self.device()
        self.process()
        self.legacy = self.legacy_of[1]

    def add(self, table, **row):
        """Adds any row, with times in nanoseconds, and returns its id."""
        time = row.get("start_ns", row.get("time_ns"))
        if time is not None:
            self.latest = max(self.latest, time + (row.get("duration_ns") or 0))
        if time is not None and table != "gpu_op":
            row["id"] = time * 128 + 1
            while (table, row["id"]) in self.keys:
                row["id"] += 2
            self.keys.add((table, row["id"]))
        names, marks = ", ".join(f"[{name}]" for name in row), ", ".join("?" * len(row))
        return self.db.execute(f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({marks})",
                               list(row.values())).lastrowid

    def once(self, table, **row):
        key = (table, *row.items())
        if key not in self.shared:
            self.shared[key] = self.add(table, **row)
        return self.shared[key]

    def string(self, text):
        return None if text is None else self.once("string", text=text)

    def stack(self, at):
        stack = None
        for text in at.split(" > ") if at else ():
            function, file, line, module = FRAME.match(text).groups()
            python = bool(file and file.endswith(".py"))
            module = None if python else self.once("module", path=module or "/home/u/app",
                                                   executable=int(not module))
            frame = self.once("frame", kind=2 if python else 0, file=self.string(file),
                              function=self.string(None if function == "?" else function),
                              line=line and int(line), module=module,
                              offset=None if python else 0x1000 + int(line or 0))
            stack = self.once("stack", caller=stack, frame=frame)
        return stack

    def device(self):
        count = self.db.execute("SELECT count(*) FROM device").fetchone()[0]
        return self.add("device", ordinal=count, name="Test GPU", uuid=f"GPU-{count}",
                        memory_bytes=16 * GIB, capability=90, multiprocessors=100,
                        threads_per_multiprocessor=2048, blocks_per_multiprocessor=32,
                        registers_per_multiprocessor=65536,
                        shared_bytes_per_multiprocessor=228 * KIB, copy_engines=2)

    def process(self, name="app", device=1):
        """Adds a process with a context and a thread, and returns the thread."""
        count = self.db.execute("SELECT count(*) FROM process").fetchone()[0]
        process = self.add("process", pid=100 + count, name=name, started_ns=0, exited=1)
        return self.thread(process, self.context(process, device))

    def thread(self, process=1, context=1, name=None):
        thread = self.add("thread", process=process, tid=100 + len(self.context_of), name=name)
        self.context_of[thread] = context
        return thread

    def context(self, process=1, device=1, **row):
        context = self.add("context", process=process, device=device, **row)
        self.legacy_of[context] = self.stream(LEGACY, context)
        return context

    def stream(self, kind=NON_BLOCKING, context=1):
        count = self.db.execute("SELECT count(*) FROM stream").fetchone()[0]
        return self.add("stream", context=context, number=7 + count, kind=kind)

    def call(self, name, start, end, at=None, thread=1, **row):
        """`end` is None for a call that never returned. Other columns go by name."""
        row = {"depth": 0, "flags": 0, "result": 0, "source": 0, "target": 0,
               "context": self.context_of[thread], **row}
        return self.add("call", start_ns=ns(start), thread=thread, stack=self.stack(at),
                        duration_ns=None if end is None else ns(end) - ns(start),
                        api=self.once("api", name=name, symbol=name), **row)

    def op(self, call, gpu, stream, kind=KERNEL, name=None, source=0, target=0, **row):
        """`gpu` is (start, end). Without a call it is unmatched."""
        self.sequence += 1
        self.add("gpu_op", launch=call or ns(gpu[0]) * 128, sequence=self.sequence, kind=kind,
                 start_ns=ns(gpu[0]), duration_ns=ns(gpu[1]) - ns(gpu[0]), stream=stream,
                 name=self.string(name), source=source, target=target, **row)

    def launch(self, start, gpu, stream=None, name="kernel", at=None, end=None, thread=1, blocks=1,
               threads=256, **row):
        """A launch, of 5 us unless `end` is given, and its kernel."""
        stream = stream or self.legacy_of[self.context_of[thread]]
        call = self.call("cudaLaunchKernel", start, end or start + 5, at, thread, stream=stream,
                         **row)
        shape = self.once("shape", grid_x=blocks, grid_y=1, grid_z=1, block_x=threads, block_y=1,
                          block_z=1, registers=32, shared_bytes=0, local_bytes=0)
        self.op(call, gpu, stream, name=name, shape=shape)
        return call

    def copy(self, name, start, end, gpu, source, target, bytes=4, stream=None, at=None, thread=1):
        """A copy call, and its operation unless `gpu` is None."""
        stream = stream or self.legacy_of[self.context_of[thread]]
        sides = {"source": source, "target": target, "bytes": bytes}
        call = self.call(name, start, end, at, thread, stream=stream, **sides)
        if gpu:
            self.op(call, gpu, stream, COPY, **sides)
        return call

    def range(self, name, start, end, kind=NVTX, thread=1, at=None):
        return self.add("time_range", start_ns=ns(start), thread=thread, kind=kind,
                        duration_ns=None if end is None else ns(end) - ns(start),
                        name=self.string(name), stack=self.stack(at))

    def host_thread(self, tid=100, pid=100, parent=None, name=None, cores=16, quota_percent=None):
        """A sampled thread. The defaults are those of thread 1. `parent` is a sampled process's pid."""
        if ("host", pid) not in self.shared:
            self.shared["host", pid] = self.add("host_process", pid=pid, parent=self.shared.get(("host", parent)),
                                                name="app", cores=cores, quota_percent=quota_percent)
        if ("host", pid, tid) not in self.shared:
            self.shared["host", pid, tid] = self.add("host_thread", process=self.shared["host", pid], tid=tid, name=name)
        return self.shared["host", pid, tid]

    def sample(self, state, start, end, at=None, thread=None, system_call=None, holder=None):
        """`thread` and `holder` come from host_thread()."""
        for what in ("host_samples", "host_states"):
            self.once("recorded", what=what)
        return self.add("host_sample", start_ns=ns(start), duration_ns=ns(end) - ns(start),
                        thread=thread or self.host_thread(), state=STATES.index(state) + 1, stack=self.stack(at),
                        system_call=self.string(system_call), holder=holder)

    def memory(self, action, time, address, bytes=None, kind=DEVICE, at=None, thread=1, **row):
        context = row.pop("context", self.context_of[thread])
        process, device = self.db.execute("SELECT process, device FROM context WHERE id = ?",
                                          [context]).fetchone()
        return self.add("memory_event", time_ns=ns(time), action=action, kind=kind, thread=thread,
                        process=process, device=device, context=context, address=address,
                        bytes=bytes, stack=self.stack(at), **row)

    def malloc(self, start, address, bytes, at=None, end=None, name="cudaMalloc", kind=DEVICE,
               thread=1):
        end = end or start + 1
        call = self.call(name, start, end, at, thread, object=address, bytes=bytes, target=kind)
        self.memory(ALLOCATED, end, address, bytes, kind, at, thread, call=call)

    def free(self, start, address, at=None, end=None, name="cudaFree", kind=DEVICE, thread=1):
        call = self.call(name, start, end or start + 1, at, thread, object=address, target=kind)
        self.memory(RELEASED, start, address, None, kind, at, thread, call=call)

    def write(self, path):
        for key, value in {"duration_ns": self.latest, **self.meta}.items():
            self.add("meta", key=key, value=None if value is None else str(value))
        self.db.commit()
        out = sqlite3.connect(path)
        self.db.backup(out)
        out.close()
