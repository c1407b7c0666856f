"""From a program on the stand-in for CUDA to the memory report, in each way of recording."""

import standin
from pool_cases import PoolCase
from timeline import KIB, MIB

SCRIPT = """malloc table 100M; profiler-start;
            repeat 40 { push step; malloc scratch 3M; pitched lost 512 2; launch k 10; sync;
                        free scratch; pop };
            profiler-stop; try { malloc huge 4000G }"""


@standin.needs_standin
class Modes(PoolCase):
    def test_each_has_the_peak_the_leak_and_the_refusal(self):
        for options in ((), ("--light",), ("--capture-profiler-api",)):
            with self.subTest(options):
                self.record(standin.APP, SCRIPT, options=options)
                report = self.analyze(self.trace)
                gpu = report["memory"][0]
                self.assertEqual((gpu["peak_bytes"], gpu["unexplained_bytes"]),
                                 (103 * MIB + 40 * KIB, 0))
                self.assertEqual([(f["count"], f["bytes"]) for f in report["findings"]
                                  if f["kind"] in ("leak", "growth")], [(40, 40 * KIB)])
                self.assertEqual([refusal["limit"] for refusal in report["refusals"]], ["device"])

    def test_an_event_is_recorded_with_its_handle_when_it_is_made(self):
        self.record(standin.APP, "launch k 10; record first; record second; sync")
        handles = "SELECT object FROM call c JOIN api a ON a.id = c.api WHERE a.name = '{}' ORDER BY c.id"
        made = self.column(handles.format("cudaEventCreate"))
        self.assertEqual(len(set(made)), 2)
        self.assertEqual(made, self.column(handles.format("cudaEventRecord")))
