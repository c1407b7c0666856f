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
