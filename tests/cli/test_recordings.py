"""Holds the real recordings in samples/recordings to samples/manifest.ini, as a GPU run would be."""

import csv
import dataclasses
import gzip
import re

from harness import RECORDINGS, SHARED, Case, needs_shared
from sample_runs import Forecasts, Gate, require, with_a_test_for_each

import manifest
import results


@with_a_test_for_each([run for run in manifest.load() if run.choice("keep") == "yes"], RECORDINGS)
class Recordings(Forecasts, Gate, Case):
    folder = RECORDINGS

    def test_none_names_a_folder_of_the_machine_it_was_made_on(self):
        paths = [*RECORDINGS.glob("*.gz"), *RECORDINGS.glob("*.json")]
        self.assertTrue(paths)
        for path in paths:
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            self.assertEqual(re.findall(rb"/(?:home|root|work|opt|tmp)/[!-~]*", data)[:3], [], path)

    def test_a_missing_recording_fails(self):
        run = manifest.load(["gate-fixed-1"])[0]
        with self.assertRaisesRegex(AssertionError, "unrecorded has no recording"):
            require(self, RECORDINGS, dataclasses.replace(run, name="unrecorded"))

    @needs_shared
    def test_the_timed_calls_cover_the_table_of_blocking_calls(self):
        outcome = results.read_outcome(RECORDINGS, "blocking-calls-all")
        timed = {(row["row"], row["column"] + "_ms")
                 for row in csv.DictReader(outcome["output"].splitlines())}
        table = list(csv.DictReader((SHARED / "blocking-calls.csv").read_text().splitlines()))
        self.assertEqual(timed, {(row["call"], column) for row in table for column in list(row)[1:]})
