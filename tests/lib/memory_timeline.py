"""A Timeline with a clock of its own, pools and readings, for the tests of memory."""

from timeline import (ALLOCATED, CHECKPOINT, DEVICE, GIB, MIB, PIECE, RECORDED, REFUSED, RELEASED,
                      Timeline, ns)

TIMER, BEFORE, AFTER = 0, 1, 2
(NOTHING, LAUNCH, TRACER, CUDA_START, CONTEXT, MODULE, LIMIT, FIRST_USE, ALLOCATION,
 OBJECT) = range(10)
CUDA_POOL, PYTORCH, CUPY, ANNOUNCED = 1, 2, 3, 4
SECOND = 1_000_000
TORCH = "empty @/lib/python3/site-packages/torch/lib/libtorch_cuda.so"
ALLOCATOR = "c10::cuda::CUDACachingAllocator::malloc @/lib/python3/site-packages/torch/lib/libc10_cuda.so"


def line(number):
    return f"main app.cu:{number}"


def script(number):
    return f"train train.py:{number} > {TORCH} > {ALLOCATOR}"


def cublas(number, function):
    return f"{line(number)} > {function} @/usr/local/cuda/lib64/libcublas.so.13"


class Program(Timeline):
    """Each method acts at `now` and moves it on. Readings show `charged`, `others` and `host`."""

    def __init__(self, recorded=(*RECORDED, "readings"), **meta):
        super().__init__(recorded, **meta)
        self.now, self.next_address = 1000, 1 << 40
        self.charged = self.others = self.host = 0
        self.blind = False

    def wait(self, microseconds=10):
        self.now += microseconds
        self.latest = max(self.latest, ns(self.now))
        return self.now

    def set(self, table, id=1, **row):
        self.db.execute(f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ?",
                        [*row.values(), id])

    def take(self, size, at, took=1, address=None, **how):
        if address is None:
            address, self.next_address = self.next_address, self.next_address + (1 << 36)
        self.malloc(self.now, address, size, at, end=self.now + took, **how)
        self.wait(took + 1)
        return address

    def give(self, address, took=1, **how):
        self.free(self.now, address, end=self.now + took, **how)
        self.wait(took + 1)

    def work(self, took=20, **how):
        """A kernel that is over before the next thing happens."""
        self.launch(self.now, (self.now + 6, self.now + 6 + took), **how)
        self.wait(took + 10)

    def do(self, name, took, at=None, **row):
        call = self.call(name, self.now, self.now + took, at, **row)
        self.wait(took + 1)
        return call

    def steps(self, count, name="step"):
        for step in range(count):
            start = self.wait()
            self.wait()
            yield step
            if name:
                self.range(name, start, self.wait())

    def checkpoint(self, name, kind=CHECKPOINT):
        self.range(name, self.now, self.now, kind)
        self.wait()

    def read(self, cause=NOTHING, occasion=AFTER, at=None, device=1, time=None, **row):
        gpu = {"process_bytes": None if self.blind else self.charged,
               "device_used_bytes": self.charged + self.others,
               "device_free_bytes": 16 * GIB - self.charged - self.others} if device else {}
        self.add("reading", **{"time_ns": ns(time or self.now), "occasion": occasion, "cause": cause,
                               "process": 1, "thread": None if cause is None else 1, "device": device,
                               "stack": self.stack(at), "anonymous_bytes": self.host,
                               "file_bytes": 0, "shared_bytes": 0, **gpu, **row})
        if time is None:
            self.wait(1)

    def charge(self, cause, size, at=None, host=0, took=100):
        """A call between two readings."""
        self.read(NOTHING, BEFORE, at)
        self.wait(took - 1)
        self.charged += size
        self.host += host
        self.read(cause, AFTER, at)

    def take_and_read(self, size, at, charge=None, **how):
        address = self.take(size, at, **how)
        self.charged += -(-size // (2 * MIB)) * 2 * MIB if charge is None else charge
        self.read(ALLOCATION, AFTER, at)
        return address

    def pool(self, kind, **row):
        return self.add("pool", **{"process": 1, "device": 1, "kind": kind, **row})

    def piece(self, pool, address, size, at, asked=None):
        self.memory(ALLOCATED, self.wait(), address, size, PIECE, at, pool=pool,
                    requested_bytes=asked)

    def drop(self, pool, address, size=None):
        self.memory(RELEASED, self.wait(), address, size, PIECE, pool=pool)

    def sample(self, pool, reserved, used, limit=None, time=None):
        self.add("pool_sample", time_ns=ns(time or self.wait()), pool=pool, reserved_bytes=reserved,
                 used_bytes=used, limit_bytes=limit)

    def refuse_piece(self, pool, size, at, asked=None):
        self.memory(REFUSED, self.wait(), None, size, PIECE, at, pool=pool, requested_bytes=asked)
        self.wait()

    def refuse(self, size, at, name="cudaMalloc", kind=DEVICE, result=2):
        call = self.do(name, 5, at, result=result, bytes=size, target=kind)
        self.memory(REFUSED, self.now - 1, None, size, kind, at, call=call)
        self.read(ALLOCATION, AFTER, at)


def places(owners):
    return [(owner["site"]["line"], owner["bytes"]) for owner in owners]
