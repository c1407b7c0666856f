"""Savings predicted from the recordings, against those measured on a GPU without tracing."""

import sys

from harness import BUILD, RECORDINGS, ROOT, Case

sys.path.insert(0, str(ROOT / "samples" / "tools"))
import manifest
import savings
from results import Gputrace


class Measured(Case):
    def test_five_in_six_are_within_the_allowed_error(self):
        rows = [savings.read_row(run, Gputrace(BUILD), RECORDINGS)
                for run in manifest.load([]) if "fix" in run.keys and run.choice("keep") == "yes"]
        misses = [row for row in rows if not row.hit]
        self.assertGreaterEqual(len(rows), 12)
        self.assertLessEqual(6 * len(misses), len(rows), misses)
        no_gain = [row for row in rows if row.measured_ms < savings.SHARE_OF_RUN * row.faulty_ms]
        self.assertGreaterEqual(sum(row.hit for row in no_gain), 3)
