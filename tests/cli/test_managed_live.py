"""Managed memory from the injected library to the report, against the stand-in for CUPTI."""

from harness import Case
from standin import APP, needs_standin

MIB = 1 << 20


@needs_standin
class Live(Case):
    def record(self, script, **env):
        self.gputrace("record", "-o", "run.gputrace", APP, script, env=env)
        return self.dir / "run.gputrace"

    def test_faults_and_migrations_reach_their_allocation_and_kernel(self):
        trace = self.record("managed a 4M; launch relax 2000000; sleep 100; counter 4 a 3 1; "
                            "counter 1 a 4096 2; counter 1 a 61440 3; sync; counter 3 a 0 1; "
                            "counter 2 a 4096 2; free a")
        to_device, to_host = sorted(self.findings(trace, "managed-migration"),
                                    key=lambda found: found["title"])
        self.assertEqual((to_device["bytes"], to_host["bytes"]), (65536, 4096))
        self.assertEqual(to_device["site"]["function"], "do_managed")
        self.assertIn("after 3 page faults", to_device["detail"])
        self.assertIn("touched by relax", to_device["detail"])
        self.assertIn("after 1 page fault.", to_host["detail"])

    def test_prefetches_and_advice_are_recorded_and_are_no_fault(self):
        trace = self.record("managed a 4M; advise a 1M 1 0; prefetch a 4M 0; counter 1 a 4M 1; "
                            "launch relax 100; sync; free a")
        self.assertEqual(self.query(trace, "SELECT cause, bytes, device FROM migrations "
                                           "WHERE kind = 'request'"),
                         [{"cause": "set-read-mostly", "bytes": MIB, "device": 0},
                          {"cause": "prefetch", "bytes": 4 * MIB, "device": 0}])
        self.assertEqual(self.analyze(trace)["migrations"],
                         {"to_device_bytes": 4 * MIB, "to_host_bytes": 0})
        self.assertEqual(self.findings(trace, "managed-migration", "managed-thrashing"), [])

    def test_thrashing(self):
        trace = self.record("managed a 4k; repeat 6 { counter 1 a 4096 2; sleep 1; "
                            "counter 2 a 4096 2; sleep 1 }; counter 5 a 4096 0; counter 6 a 0 0")
        found, = self.findings(trace, "managed-thrashing")
        self.assertEqual((found["count"], found["site"]["function"]), (12, "do_managed"))
        self.assertIn("reported thrashing", found["detail"])
        self.assertEqual(self.query(trace, "SELECT count(*) AS n FROM migrations "
                                           "WHERE kind = 'throttling'"), [{"n": 1}])

    def test_without_the_counters_it_says_so_and_records_the_rest(self):
        report = self.analyze(self.record("managed a 4M; launch relax 100; sync; free a",
                                          FAKE_NO_MANAGED_COUNTERS="1"))
        self.assertEqual(report["migrations"], {"to_device_bytes": None, "to_host_bytes": None})
        self.assertEqual(report["trace"]["kernels"], 1)
        self.assertIn("counters are not available", " ".join(report["notes"]))
