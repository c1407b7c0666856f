"""Small files in other profilers' formats. Each holds the same made-up run, in microseconds:

     100- 110  cudaMemcpyAsync       copies 4096 pageable bytes to the GPU, 105-109
     120- 125  cudaLaunchKernel      relax<float> runs on stream 13, 130-900
     200- 910  cudaFree              waits 700 us for that kernel
     920- 925  cudaLaunchKernel      runs again, 930-1000
     940-1001  cudaStreamSynchronize

A range "solve" lies around it all.
"""

import json
import sqlite3
import struct
from pathlib import Path

PID, TID = 4242, 4243
KERNEL, MANGLED = "void relax<float>(float*)", "_Z5relaxIfEvPT_"
CALLS = (("cudaMemcpyAsync", 100, 110), ("cudaLaunchKernel", 120, 125), ("cudaFree", 200, 910),
         ("cudaLaunchKernel", 920, 925), ("cudaStreamSynchronize", 940, 1001))
KERNELS = ((2, 130, 900), (4, 930, 1000))
SHAPE = {"gridX": 8, "gridY": 1, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1,
         "registersPerThread": 32, "staticSharedMemory": 16, "dynamicSharedMemory": 48}
ACTIVITY = "CUPTI_ACTIVITY_KIND_"


class Database:
    """Tables get their columns from their rows, which tests may change before writing."""

    origin = 0

    def __init__(self, strings, key):
        self.tables, self.strings, self.key = {strings: []}, strings, key

    def add(self, table, **row):
        self.tables.setdefault(table, []).append(row)
        return row

    def rows(self, activity):
        return self.tables[ACTIVITY + activity]

    def string(self, text):
        number = len(self.tables[self.strings]) + 1
        return self.add(self.strings, value=text, **{self.key: number})[self.key]

    def span(self, start, end):
        return {"start": self.origin + start * 1000, "end": self.origin + end * 1000}

    def write(self, path, then=""):
        db = sqlite3.connect(path)
        db.execute("PRAGMA synchronous = OFF")
        for table, rows in self.tables.items():
            columns = list({name: 0 for row in rows for name in row})
            db.execute(f"CREATE TABLE {table} ({', '.join(f'[{name}]' for name in columns)})")
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                           [[row.get(name) for name in columns] for row in rows])
        db.commit()
        db.executescript(then)
        db.close()
        return path


def global_id(pid=PID, tid=0):
    return 1 << 48 | pid << 24 | tid


class Nsys(Database):
    def __init__(self):
        super().__init__("StringIds", "id")
        for number, (name, start, end) in enumerate(CALLS, 1):
            self.call(f"{name}_v3020", start, end, number)
        for number, start, end in KERNELS:
            self.kernel(start, end, number)
        self.op("MEMCPY", 105, 109, 1, bytes=4096, copyKind=1, srcKind=0, dstKind=2)
        self.op("SYNCHRONIZATION", 940, 1001, 5, syncType=3, eventId=2**32 - 1)
        self.range("solve", 50, 1100)
        self.add("TARGET_INFO_GPU", id=0, cuDevice=0, name="Test GPU", smCount=40, maxWarpsPerSm=32,
                 computeMajor=7, computeMinor=5, uuid="0123")
        self.add("TARGET_INFO_CUDA_STREAM", streamId=13, hwId=0, vmId=1, processId=PID, contextId=1,
                 priority=2**32 - 5, flag=2)
        self.add("PROCESSES", globalPid=global_id(), name="/opt/solver")
        self.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=1700000000123456789)

    def call(self, name, start, end, correlation, pid=PID, **row):
        return self.add(ACTIVITY + "RUNTIME", **self.span(start, end), nameId=self.string(name),
                        **{"eventClass": 0, "globalTid": global_id(pid, TID), "returnValue": 0,
                           "correlationId": correlation, **row})

    def op(self, table, start, end, correlation, pid=PID, **row):
        return self.add(ACTIVITY + table, **self.span(start, end), correlationId=correlation,
                        **{"deviceId": 0, "contextId": 1, "streamId": 13,
                           "globalPid": global_id(pid), **row})

    def kernel(self, start, end, correlation, **row):
        return self.op("KERNEL", start, end, correlation, demangledName=self.string(KERNEL),
                       **SHAPE, **row)

    def range(self, text, start, end, **row):
        return self.add("NVTX_EVENTS", **self.span(start, end),
                        **{"eventType": 59, "text": text, "globalTid": global_id(PID, TID), **row})


class Nvprof(Database):
    origin = 1650739313155319159
    THREAD = -1132818432
    CBIDS = {"cudaMemcpyAsync": 41, "cudaLaunchKernel": 211, "cudaFree": 22,
             "cudaStreamSynchronize": 131}

    def __init__(self):
        super().__init__("StringTable", "_id_")
        self.add("Version", version=16)
        for number, (name, start, end) in enumerate(CALLS, 1):
            self.call("RUNTIME", self.CBIDS[name], start, end, number)
        for number, start, end in KERNELS:
            self.op("CONCURRENT_KERNEL", start, end, number, name=self.string(MANGLED), **SHAPE)
        self.op("MEMCPY", 105, 109, 1, bytes=4096, copyKind=1, srcKind=1, dstKind=3)
        self.add(ACTIVITY + "SYNCHRONIZATION", correlationId=5, contextId=1, streamId=13,
                 cudaEventId=-1)
        self.marker(4, 1100, 1)
        self.marker(2, 50, 1, "solve")
        self.add(ACTIVITY + "CONTEXT", contextId=1, deviceId=0, nullStreamId=7)
        self.add(ACTIVITY + "STREAM", contextId=1, streamId=13, priority=0, flag=2)
        self.add(ACTIVITY + "DEVICE", id=0, name=self.string("Test GPU"), uuid=bytes(range(16)),
                 numMultiprocessors=40, computeCapabilityMajor=7, computeCapabilityMinor=5)
        self.add(ACTIVITY + "NAME", objectKind=1, objectId=struct.pack("<i8s", PID, b"junk"),
                 name=self.string("solver"))

    def call(self, table, cbid, start, end, correlation):
        return self.add(ACTIVITY + table, cbid=cbid, **self.span(start, end), processId=PID,
                        threadId=self.THREAD, correlationId=correlation, returnValue=0)

    def op(self, table, start, end, correlation, **row):
        return self.add(ACTIVITY + table, **self.span(start, end), correlationId=correlation,
                        deviceId=0, contextId=1, streamId=13, **row)

    def marker(self, flags, time, number, name=None):
        self.add(ACTIVITY + "MARKER", flags=flags, timestamp=self.origin + time * 1000, id=number,
                 objectKind=2, objectId=struct.pack("<iii", PID, self.THREAD, 0),
                 name=self.string(name) if name else 0, domain=0)


class Kineto:
    """Times are relative to baseTimeNanoseconds, as in PyTorch 2.6."""

    origin = 1419247332000

    def __init__(self):
        self.events = []
        self.top = {"deviceProperties": [{"id": 0, "name": "Test GPU", "numSms": 40,
                                          "computeMajor": 7, "computeMinor": 5}],
                    "traceEvents": self.events, "baseTimeNanoseconds": 1751410836000000000}
        self.host("user_annotation", "solve", 50, 1100)
        for number, start, end in KERNELS:
            self.gpu("kernel", KERNEL, start, end, number, grid=[8, 1, 1], block=[128, 1, 1],
                     **{"registers per thread": 32, "shared memory": 64})
        self.gpu("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 105, 109, 1, bytes=4096)
        self.gpu("cuda_sync", "Stream Sync", 940, 1001, 5)
        for number, (name, start, end) in enumerate(CALLS, 1):
            self.host("cuda_runtime", name, start, end, correlation=number)
            self.add("s", "ac2g", "ac2g", start, id=number)
        self.add("M", None, "process_name", 0, args={"name": "solver"})

    def add(self, phase, category, name, start, **rest):
        self.events.append({"ph": phase, "cat": category, "name": name, "pid": PID, "tid": TID,
                            "ts": self.origin + start, **rest})
        return self.events[-1]

    def host(self, category, name, start, end, **args):
        return self.add("X", category, name, start, dur=end - start, args=args)

    def gpu(self, category, name, start, end, correlation, **args):
        return self.add("X", category, name, start, dur=end - start, pid=0, tid=13, args={
            "device": 0, "context": 1, "stream": 13, "correlation": correlation, **args})

    def memory(self, time, name="[memory]", **args):
        self.add("i", "cpu_instant_event", name, time, args={
            "Device Type": 1, "Device Id": 0,
            **{key.replace("_", " "): value for key, value in args.items()}})

    def named(self, name):
        return next(event for event in self.events if event["name"] == name)

    def text(self, **options):
        return json.dumps(self.top, **options)

    def write(self, path):
        Path(path).write_text(self.text())
        return path
