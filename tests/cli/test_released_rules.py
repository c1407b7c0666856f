"""Rules files that a release wrote give the verdicts that they gave then.

tests/formats/rules-0.1.0.json has, for each recording, the lines of 0.1.0's `check --write-rules`,
and 0.1.0's verdict with them on that recording and on the other modes of its sample. Like the other
fixtures there, it is never made again.
"""

import gzip
import json

from harness import RECORDINGS, ROOT, Case


class ReleasedRules(Case):
    def test_the_verdicts_of_0_1_0(self):
        entries = json.loads((ROOT / "tests/formats/rules-0.1.0.json").read_text())
        self.assertGreater(len(entries), 100)
        changed = []
        for source, entry in entries.items():
            (self.dir / "rules").write_text("\n".join(entry["rules"]))
            for status, names in enumerate((entry["pass"], entry["fail"])):
                for name in names:
                    trace = self.dir / f"{name}.gputrace"
                    if not trace.exists():
                        trace.write_bytes(gzip.decompress((RECORDINGS / f"{trace.name}.gz").read_bytes()))
                    done = self.gputrace("check", "--rules", "rules", trace.name, status=None)
                    if done.returncode != status:
                        changed.append(f"the rules of {source}: {done.stdout}{done.stderr}")
        self.assertFalse(changed, "\n" + "".join(changed))
