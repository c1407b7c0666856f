"""Readings inside the program and CUDA's own pools, on the stand-ins, up to the findings."""

import standin
from pool_cases import CAUSES, MIB, PoolCase

STEPS = "malloc a 10M; load; limit 2k; malloc b 20M; free a; reset"
CHANGES = [("context", 530), ("allocation", 10), ("module", 6), ("limit", 264), ("allocation", 20),
           ("allocation", -10), ("context", -820)]


@standin.needs_standin
class Readings(PoolCase):
    def run_script(self, script, **options):
        self.record(standin.APP, script, **options)

    def test_each_change_has_its_cause(self):
        for options in [(), ("--light",), ("--delay", "1000")]:
            with self.subTest(options):
                self.run_script(STEPS, options=options)
                self.assertEqual(self.changes(), CHANGES)

    def test_start_up_is_read_in_steps_and_the_tracer_has_its_own(self):
        self.run_script(STEPS)
        launch, tracer, start = self.query(self.trace, """
            SELECT cause, anonymous_bytes + file_bytes + shared_bytes AS host, tracer_bytes
              FROM reading WHERE cause IS NOT NULL ORDER BY id LIMIT 3""")
        self.assertEqual([CAUSES[row["cause"]] for row in (launch, tracer, start)],
                         ["launch", "tracer", "start"])
        self.assertEqual((launch["tracer_bytes"], tracer["tracer_bytes"]),
                         (0, tracer["host"] - launch["host"]))
        self.assertEqual(self.rows("""SELECT DISTINCT process_bytes > 0, tracer_device_bytes
                                        FROM reading WHERE cause >= 0 AND device ORDER BY 1"""),
                         [(0, 0), (1, 12 * MIB)])

    def test_planted_memory_is_booked_to_no_call(self):
        for call in ["load", "malloc b 2M", "launch deep_stack 1", "stream s", "device 0; reset", ""]:
            with self.subTest(call):
                self.run_script(f"malloc a 2M; plant 100M; sleep 10; {call}")
                self.assertEqual(self.changes()[2], ("nothing", 100))

    def test_a_launch_that_grows_the_stacks_is_told_from_one_that_loads_code(self):
        self.run_script("launch k 1; sleep 10; launch deep_stack 1")
        self.assertEqual(self.changes(), [("context", 530), ("limit", 792)])
        self.run_script("launch deep_stack 1; malloc a 2M", options=["--light"])
        self.assertEqual(self.changes(), [("context", 530), ("limit", 792), ("allocation", 2)])

    def test_each_gpu_has_its_own_chain(self):
        self.run_script("malloc a 10M; device 1; malloc b 20M; device 0; malloc c 30M")
        self.assertEqual(self.changes(0), [("context", 530), ("allocation", 10), ("allocation", 30)])
        self.assertEqual(self.changes(1), [("context", 530), ("allocation", 20)])

    def test_a_loop_is_read_seldom_but_every_new_high_is(self):
        self.run_script("repeat 5000 { malloc a 4M; free a }; repeat 20 { malloc b 4M }; reset")
        count, peak = self.rows("SELECT count(*), max(process_bytes) FROM reading WHERE cause")[0]
        self.assertLess(count, 1000)
        self.assertEqual(peak, (530 + 80) * MIB)

    def test_a_refusal_is_read(self):
        self.run_script("malloc a 1G; repeat 3 { try { malloc b 20G } }", FAKE_NVML_NEIGHBOUR_MIB=100)
        self.assertEqual(self.column("""
            SELECT (SELECT device_free_bytes FROM reading r WHERE cause >= 0 AND r.time_ns >= a.start_ns
                     ORDER BY id LIMIT 1) FROM allocations a WHERE failed"""),
                         [(16384 - 530 - 1024 - 100) * MIB] * 3)

    def test_in_a_container_the_new_pid_is_ours(self):
        self.run_script(STEPS, FAKE_NVML_PID_OFFSET=70000, FAKE_NVML_NEIGHBOUR_MIB=530)
        self.assertEqual(self.changes(), CHANGES)

    def test_of_two_new_pids_ours_follows_the_allocations(self):
        for twin in (530, 100):
            self.run_script(STEPS, FAKE_NVML_PID_OFFSET=70000, FAKE_NVML_TWIN_MIB=twin)
            self.assertEqual(self.changes(), CHANGES)

    def test_a_pid_that_cannot_be_told_is_not_guessed(self):
        for settings in [{"FAKE_NVML_PID_OFFSET": 70000, "FAKE_NVML_TWIN_MIB": 100},
                         {"FAKE_NVML_HIDDEN": 1, "FAKE_NVML_NEIGHBOUR_MIB": 100}]:
            self.run_script("launch k 1; sync", **settings)
            self.assertEqual(self.rows("SELECT process_bytes, device_used_bytes FROM reading "
                                       "WHERE cause = 4"), [(None, 630 * MIB)])
        self.assertIn("NVML does not list this process", self.notes())

    def test_without_nvml_the_host_is_still_read(self):
        self.run_script(STEPS, FAKE_NVML_INIT_RESULT=9)
        self.assertEqual(self.rows("SELECT DISTINCT process_bytes, anonymous_bytes > 0 FROM reading"),
                         [(None, 1)])
        self.assertIn("NVML", self.notes())

    def test_threads_leave_nothing_unexplained(self):
        self.run_script("repeat 4 { thread { repeat 20 { malloc a 4M; load; free a } } }; join")
        self.assertEqual(sum(change for _, change in self.changes()), 530 + 80 * 6)
        self.assertNotIn("nothing", dict(self.changes()))

    def test_a_stream_ordered_pool_grows_and_shrinks(self):
        self.run_script("malloc-async a 40M; malloc-async b 1M; malloc-async c 30M; free-async c;"
                        "free-async a; sync; free-async b; sync")
        self.assertEqual(self.reserved_mib(), [64, 96, 32, 0])
        self.assertEqual(self.column("SELECT DISTINCT pool FROM allocations"), ["CUDA's default pool"])
        self.assertEqual(self.changes()[1:3], [("allocation", 64), ("allocation", 32)])

    def test_the_runtimes_try_without_a_context_is_no_refusal(self):
        self.run_script("malloc-async a 1M; thread { malloc-async b 2M }; join")
        self.assertEqual(self.rows("SELECT bytes, failed FROM allocations ORDER BY id"),
                         [(MIB, 0), (2 * MIB, 0)])

    def test_captured_allocations_belong_to_the_graphs(self):
        self.run_script("stream s non-blocking; malloc-async a 1M s; capture s; malloc-async b 1M s;"
                        "launch k 1 s; free-async b s; end-capture s g; graph g s; sync")
        self.assertEqual(self.column("SELECT pool FROM allocations ORDER BY id"),
                         ["CUDA's default pool", "CUDA's pool for graphs"])


@standin.needs_standin
class StrayContext(PoolCase):
    """It takes two GPUs, so this is its only test from a program to the finding."""

    def strays(self, script):
        self.record(standin.APP, script)
        return self.findings(self.trace, "stray-context")

    WORK = "device 1; malloc a 100M; repeat 5 { launch k 100 }; sync; free a"

    def test_a_query_before_choosing_the_gpu_leaves_one(self):
        (finding,) = self.strays("get-device;" + self.WORK)
        self.assertEqual((finding["site"]["function"], finding["bytes"]), ("do_get_device", 518 * MIB))

    def test_choosing_first_leaves_none(self):
        self.assertEqual(self.strays(self.WORK + "; get-device"), [])

    def test_a_gpu_that_gets_any_work_has_none(self):
        self.assertEqual(self.strays("launch k 10;" + self.WORK), [])
