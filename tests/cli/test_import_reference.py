"""The reference traces of $GT_SHARED/traces give exactly the figures published with them."""

import contextlib
import sqlite3

from harness import SHARED, Case, needs_shared

HOST = "('pageable', 'pinned', 'host')"

# Kernels, their time, calls, and copies to the device, to the host and on the device.
TOTALS = {
    "free-in-loop": (874, 61898238, 3537, (878, 3242992), (1, 288456), None),
    "async-alloc-loop-nvtx": (1221, 74316428, 4962, (1225, 2562064), (1, 288456), None),
    "cudf-free-stalls": (195, 37762986, 942, (69, 85539500), (28, 200), None),
    "vecadd-managed-faulting": (1, 180721348, 7, None, None, None),
    "vecadd-managed-prefetch": (1, 130855114, 9, None, None, None),
    "managed-mixed-causes": (100, 34347487, 485, None, None, None),
    "managed-ping-pong": (6039, 36620432, 11190, (4, 80800), (3, 40008), None),
    "gemm-memory-usage": (26, 2163565735, 1127, (5, 16800020752), (3, 800000016), None),
    "saxpy-mpi-callchains": (5, 88573480, 57, (10, 2621440000), (5, 1310720000), None),
    "two-process-two-gpu": (3442, 44829522, 5796, (450, 50950507584), (4, 18), (450, 59368472576)),
    "nccl-four-gpu": (24, 622776453, 2685 + 2051, (124, 22192), None, None),
    "openacc-driver-only": (1, 97641567, 72, None, (3, 48799744), None),
    "alexnet-syncs": (79, 10692000, 361, (16, 244403360), None, None),
    "event-sync-three-streams": (3, 369000, 39, None, None, None),
    "resnet-fractional-us": (4350, 468153602, 15329, None, None, (1600, 512205160)),
    "resnet50-2021-layout": (8772, 591532000, 11923, (12, 115607040), None, None),
    "bert-python-stacks-memory": (60, 307197, 132, None, (1, 1), None),
}

# The longest call, and the longest wait or, for Kineto, the longest synchronize.
LONGEST = {
    "free-in-loop": ("cudaEventCreate", 247244659, "cudaFree", 603045),
    "async-alloc-loop-nvtx": ("cudaEventCreate", 248431098, "cudaStreamSynchronize", 3658724),
    "cudf-free-stalls": ("cudaMemsetAsync", 2028723229, "cudaStreamSynchronize", 5593809),
    "vecadd-managed-faulting": ("cudaMallocManaged", 284523316, "cudaDeviceSynchronize", 180722772),
    "vecadd-managed-prefetch": ("cudaMallocManaged", 203275967, "cudaDeviceSynchronize", 148817913),
    "managed-mixed-causes": ("cudaMallocManaged", 216156978, "cudaStreamSynchronize", 2535436),
    "managed-ping-pong": ("cudaMalloc", 151593094, "cudaDeviceSynchronize", 585379),
    "gemm-memory-usage": ("cudaHostAlloc", 4409291025, "cudaMemcpyAsync", 1085813175),
    "saxpy-mpi-callchains": ("cudaHostRegister", 305251140, "cudaMemcpy", 37625798),
    "two-process-two-gpu": ("cudaStreamSynchronize", 428468918, "cudaStreamSynchronize", 428468918),
    "nccl-four-gpu": ("cudaFree", 2791222128, "cudaStreamSynchronize", 63725284),
    "openacc-driver-only": ("cuDevicePrimaryCtxRetain", 138564219, "cuStreamSynchronize", 97643258),
    "alexnet-syncs": ("cudaDeviceGetStreamPriorityRange", 29927377000,
                      "cudaDeviceSynchronize", 884000),
    "event-sync-three-streams": ("cudaMalloc", 284000, "cudaDeviceSynchronize", 20000),
    "resnet-fractional-us": ("cudaDeviceSynchronize", 89171621, "cudaDeviceSynchronize", 89171621),
    "resnet50-2021-layout": ("cudaDeviceSynchronize", 16194000, "cudaDeviceSynchronize", 16194000),
    "bert-python-stacks-memory": ("cuLaunchKernel", 15210, "cudaStreamSynchronize", 7640),
}

# Memsets, and the GPU's busy and idle time.
KINETO = {
    "alexnet-syncs": (3, 66141000, 12854103000),
    "event-sync-three-streams": (3, 372000, 19134000),
    "resnet-fractional-us": (145, 472454441, 7574738),
    "resnet50-2021-layout": (312, 603558000, 392919000),
    "bert-python-stacks-memory": (0, 309437, 3598388),
}

VECADD_BACK = {("to-host", "fault", 768, 3145728), ("to-host", "speculation", 768, 265289728)}
MIGRATIONS = {
    "vecadd-managed-faulting": VECADD_BACK | {("to-device", "fault", 1536, 6291456),
                                              ("to-device", "speculation", 1536, 530579456)},
    "vecadd-managed-prefetch": VECADD_BACK | {("to-device", "prefetch", 256, 536870912)},
    "managed-mixed-causes": {
        ("to-device", "prefetch", 8, 3211264), ("to-device", "fault", 230, 6111232),
        ("to-device", "speculation", 207, 28499968), ("to-host", "prefetch", 102, 33959936),
        ("to-host", "fault", 123, 503808), ("to-host", "speculation", 65, 5062656)},
    "managed-ping-pong": {
        ("to-device", "fault", 47, 192512), ("to-device", "speculation", 3, 184320),
        ("to-host", "fault", 47, 192512), ("to-host", "speculation", 2, 122880)},
}

KERNEL_ENDS = "CREATE TEMP TABLE ends AS SELECT end_ns FROM gpu_ops WHERE kind = 'kernel'; " \
              "CREATE INDEX temp.by_end ON ends (end_ns)"
LAST_END_INSIDE = "(SELECT max(end_ns) FROM ends WHERE end_ns > c.start_ns AND end_ns <= c.end_ns)"


def reference(name):
    return next((SHARED / "traces").glob(f"*/{name}.*.gz"))


@needs_shared
class Imported(Case):
    def load(self, name):
        """A function that runs SQL on the imported file."""
        self.gputrace("import", reference(name), "-o", name)
        db = self.enterContext(contextlib.closing(sqlite3.connect(self.dir / name)))
        db.executescript(KERNEL_ENDS)
        return lambda sql: db.execute(sql).fetchall()

    def check_totals(self, name, ask):
        def copies(source, target):
            row, = ask(f"SELECT count(*), sum(bytes) FROM gpu_ops WHERE kind = 'copy' "
                       f"AND source {source} {HOST} AND target {target} {HOST}")
            return row if row[0] else None

        self.assertEqual(
            (*ask("SELECT count(*), sum(duration_ns) FROM gpu_ops WHERE kind = 'kernel'")[0],
             ask("SELECT count(*) FROM calls")[0][0],
             copies("IN", "NOT IN"), copies("NOT IN", "IN"), copies("NOT IN", "NOT IN")),
            TOTALS[name])
        self.assertEqual(set(ask("SELECT kind, cause, count(*), sum(bytes) FROM migrations "
                                 "GROUP BY 1, 2")), MIGRATIONS.get(name, set()))
        self.assertEqual(ask("SELECT what FROM recorded WHERE what = 'faults'"), [])
        self.assertEqual(ask("SELECT value FROM counter WHERE name = 'impossible'"), [(0,)])

    def check_longest(self, name, ask):
        waits = "name LIKE '%Synchronize'" if name in KINETO else (
            "(name LIKE '%Synchronize%' OR name LIKE '%Memcpy%' OR name LIKE '%Free%') "
            f"AND name NOT LIKE '%FreeAsync' AND {LAST_END_INSIDE}")
        longest = "SELECT name, duration_ns FROM calls c WHERE {} ORDER BY 2 DESC LIMIT 1"
        self.assertEqual(ask(longest.format(1))[0] + ask(longest.format(waits))[0], LONGEST[name])

    def check_gpu_time(self, name, ask):
        spans = ask("SELECT start_ns, end_ns FROM gpu_ops ORDER BY 1")
        busy, reached = 0, spans[0][0]
        for start, end in spans:
            busy += max(0, end - max(start, reached))
            reached = max(reached, end)
        memsets = ask("SELECT count(*) FROM gpu_ops WHERE kind = 'memset'")[0][0]
        self.assertEqual((memsets, busy, reached - spans[0][0] - busy), KINETO[name])

    def test_every_file_is_listed(self):
        self.assertEqual({path.name.split(".")[0] for path in (SHARED / "traces").glob("*/*.gz")},
                         set(TOTALS))

    def test_counts_and_totals(self):
        for name in TOTALS:
            with self.subTest(name):
                ask = self.load(name)
                self.check_totals(name, ask)
                self.check_longest(name, ask)
                if name in KINETO:
                    self.check_gpu_time(name, ask)

    def test_frees_in_which_a_kernel_ends(self):
        for name, expected in (("free-in-loop", (879, 874, 62354015)),
                               ("cudf-free-stalls", (186, 5, 153881))):
            self.assertEqual(self.load(name)(
                f"SELECT count(*), count(ns), sum(ns) FROM (SELECT {LAST_END_INSIDE} - start_ns "
                "AS ns FROM calls c WHERE name = 'cudaFree')"), [expected])

    def test_high_water_marks(self):
        self.assertEqual(self.load("gemm-memory-usage")(
            "SELECT kind, max(live), sum(change) FROM (SELECT kind, change, sum(change) OVER "
            "(PARTITION BY kind ORDER BY id) AS live FROM (SELECT id, kind, "
            "iif(action = 1, bytes, -bytes) AS change FROM memory_event)) GROUP BY 1"),
            [(2, 16000000000, 0), (3, 17608520704, 0), (6, 144, 144)])

    def test_pytorch_allocator(self):
        self.assertEqual(self.load("bert-python-stacks-memory")(
            "SELECT (SELECT count(*) FROM memory_event), max(used_bytes), max(reserved_bytes) "
            "FROM pool_sample"), [(218, 101305344, 121634816)])

    def test_two_processes(self):
        ask = self.load("two-process-two-gpu")
        self.assertEqual(ask("SELECT pid, device, count(*), count(*) - count(call_id) FROM gpu_ops "
                             "WHERE kind = 'kernel' GROUP BY 1, 2"),
                         [(111, 0, 1721, 905), (112, 1, 1721, 905)])
        self.assertEqual(ask("SELECT count(*) FROM ranges"), [(16782,)])

    def test_backtraces_are_merged_into_their_calls(self):
        ask = self.load("saxpy-mpi-callchains")
        self.assertEqual(ask("SELECT count(stack) FROM calls"), [(95 - 57,)])
        self.assertEqual(ask("SELECT count(*) FROM calls c JOIN stacks s ON s.stack = c.stack "
                             "AND s.function = c.name"), [(95 - 57,)])

    def test_the_page_that_changes_sides(self):
        self.assertEqual(self.load("managed-ping-pong")(
            "SELECT count(*), sum(address = 140607263604736) FROM migrations"), [(99, 94)])
