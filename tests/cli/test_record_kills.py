"""Programs that are killed in every way at seeded moments."""

import random
import signal

from recording import KillCases, RecordCase
from standin import needs_standin


@needs_standin
class Kills(RecordCase, KillCases):
    def freeze_once(self, seed):
        trace = self.dir / f"{seed}.gputrace"
        process = self.start(f"launch k 0; sync; freeze-in {random.Random(seed).randint(500, 3000)}; "
                             "repeat -1 { launch k 0 }", trace=trace)
        errors = process.communicate(timeout=200)[1]
        self.assertEqual(process.returncode, -signal.SIGKILL, errors)
        self.assert_nothing_lost(trace)
        self.assertEqual(self.rows("SELECT correlation FROM call WHERE depth = 0 GROUP BY 1 "
                                   "HAVING count(*) > 1", trace), [])
        trace.unlink()

    def test_a_launch_is_there_once_wherever_its_thread_stood_at_the_kill(self):
        """The loop spends much of its time in the tracer, so many of these stop it there."""
        self.for_seeds(100, self.freeze_once, ["frozen"])
