"""Results on traces with many sites or threads. tests/bench/growth.py has their speed."""

import json
import random

from harness import Case
from timeline import Timeline
from wide import many_sites, waiting_threads


def frees_at(*places):
    t = Timeline()
    for i, place in enumerate(places):
        start = 10000 * i
        t.launch(start, (start + 10, start + 9000 - 50 * i), at="main app.cu:1")
        t.call("cudaFree", start + 20, start + 9010 - 50 * i, at=place)
    return t


class Sites(Case):
    def breaches(self, trace, rules, status=1):
        (self.dir / "gputrace.rules").write_text(rules)
        return [line.split(": ")[0] for line in self.gputrace("check", trace, status=status).stdout.splitlines()[:-1]]

    def test_each_written_rule_allows_its_own_site(self):
        trace = self.save(many_sites(200))
        self.gputrace("check", "--write-rules", trace)
        rules = (self.dir / "gputrace.rules").read_text()
        self.assertEqual(self.breaches(trace, rules, 0), [])
        self.assertEqual(self.breaches(trace, rules.replace("allow free-sync part0.cu:f14\n", "")),
                         ["src/part0.cu:52"])

    def test_every_spelling_of_a_place(self):
        trace = self.save(frees_at(r"ns::operator[] /a/b\c/x.cu:12"))
        for place in ("*", "x.cu", "x.cu:12", "*.cu:12", "x.c?:ns::*", "[wx].cu", r"b\c/x.cu", r"b\\c/x.cu", "/a/*",
                      "ns::operator[]", r"ns::operator\[]", r"b\c/x.cu:ns::operator\[]", "x.cu:*oper*"):
            with self.subTest(place):
                self.assertEqual(self.breaches(trace, f"no-waits\nallow free-sync {place}\n", 0), [])
        for place in "x", "x.cu:1", "x.cu:120", "ns::operator", "y*", "c/x.cu":
            self.assertEqual(len(self.breaches(trace, f"no-waits\nallow free-sync {place}\nallow leak *\n")), 1, place)

    def test_the_size_of_a_rules_file(self):
        trace = self.save(many_sites(1))
        self.assertEqual(self.breaches(trace, f"no-waits\n# {'x' * 2**21}\nallow * f0\n", 0), [])
        (self.dir / "gputrace.rules").write_text("#" * 2**26)
        self.refused("check", trace, saying="limit of 64 MiB")

    def test_diff_pairs_equal_lines_and_then_the_nearest(self):
        chance = random.Random(1)
        traces = [self.save(frees_at(*(f"f a.cu:{line}" for line in chance.sample(range(1, 150), count))))
                  for count in (60, 50)]
        before, after = ([found["site"]["line"] for found in self.findings(trace, "free-sync")] for trace in traces)
        expected, free = {(line, line) for line in after if line in before}, [n for n in before if n not in after]
        for line in (n for n in after if n not in before):
            nearest = min(free, key=lambda other, line=line: abs(other - line))
            free.remove(nearest)
            expected.add((nearest, line))
        result = json.loads(self.gputrace("diff", "--json", *traces).stdout)
        self.assertEqual({(pair["before"]["site"]["line"], pair["after"]["site"]["line"])
                          for pair in result["changed"] + result["unchanged"]}, expected)
        self.assertEqual(sorted(finding["site"]["line"] for finding in result["fixed"]), sorted(free))


class Threads(Case):
    def test_each_of_many_waits_is_found(self):
        for own_streams in False, True:
            found, = self.findings(waiting_threads(100, own_streams), "pageable-copy")
            self.assertEqual((found["count"], found["blocked_ns"]), (300, 300 * 3990000))
            found, = self.findings(waiting_threads(100, own_streams, "cudaFree"), "free-sync")
            self.assertEqual((found["count"], found["blocked_ns"]), (300, 300 * 3990000))

    def test_the_longest_of_a_deep_queue_is_named(self):
        chance = random.Random(2)
        for _ in range(5):
            t, end, lengths = Timeline(), 5000, chance.sample(range(10, 2000), 200)
            for i, length in enumerate(lengths):
                t.launch(10 * i, (end, end + length), name=f"k{length}")
                end += length
            t.call("cudaFree", 3000, end + 5)
            self.assertEqual(self.findings(t, "free-sync")[0]["waited_for"], f"k{max(lengths)}")
