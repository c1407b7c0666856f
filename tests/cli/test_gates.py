"""`check`, `diff` and `graph --finding`."""

import json
from xml.etree import ElementTree

from harness import Case
from timeline import GIB, MIB, Timeline


def run(free="solve src/app.cu:11", waits=True, size=GIB, steps=5, leak=False, **meta):
    """With `free`, each step has a cudaFree there; the GPU is busy then if it `waits`."""
    t = Timeline(**meta)
    t.malloc(0, 0x1000_0000, size, "main src/app.cu:3")
    for step in range(steps):
        start = 1000 + step * 1000
        t.range("my step", start, start + 990)
        t.launch(start, (start + 10, start + (500 if waits else 15)), name="relax", at="solve src/app.cu:10")
        if free:
            t.call("cudaFree", start + 20, start + 520, free, object=1)
        if leak:
            t.malloc(start + 600, 0x100 * (step + 1), MIB, "solve src/app.cu:12")
    return t


class Check(Case):
    def check(self, rules, t, status, *options):
        (self.dir / "rules").write_bytes(rules.encode())
        done = self.gputrace("check", "--rules", "rules", *options, self.save(t), status=status)
        return done.stdout + done.stderr

    def test_a_hidden_wait_fails_at_its_line(self):
        self.assertIn('src/app.cu:11: free-sync: cudaFree can wait for the GPU inside "my step" '
                      "(5 calls, 5 waited 2.40 ms)\n", self.check("no-waits my step", run(), 1))
        self.assertIn("passes 1 rule.", self.check("no-waits my step", run(free=None), 0))

    def test_a_call_that_can_wait_fails_even_if_the_gpu_was_idle(self):
        self.assertIn("with the GPU idle", self.check("no-waits", run(waits=False), 1))

    def test_waits_outside_the_range_and_explicit_ones_pass(self):
        t = run(free=None)
        t.call("cudaFree", 500, 510, "main src/app.cu:5", object=1)
        t.call("cudaDeviceSynchronize", 1020, 1510, "solve src/app.cu:11")
        self.check('no-waits "my step"\nno-waits', t, 0)

    def test_the_allow_list(self):
        for place in ("app.cu", "src/app.cu:11", "app.cu:solve", "solve", "*.cu", "*"):
            self.check(f"no-waits\nallow free-sync {place}", run(), 0)
        for allow in ("free-sync app.cu:12", "free-sync p.cu", "blocking-copy app.cu", "* main"):
            self.check(f"no-waits\nallow {allow}", run(), 1)

    def test_a_budget_holds_to_the_byte_and_names_the_largest_owner(self):
        self.check("max-peak 1 GiB", run(), 0)
        self.assertIn("src/app.cu:3: device memory on GPU 0 peaks at 1.00 GiB, 1 B over",
                      self.check("max-peak 1 GiB", run(size=GIB + 1), 1))
        self.check("max-peak 1 GB", run(), 1)

    def test_a_leak_fails(self):
        self.assertIn("src/app.cu:12: leak: ", self.check("no-leaks", run(leak=True, steps=30), 1))
        self.check("no-leaks", run(steps=30), 0)

    def test_what_the_trace_cannot_show_never_passes(self):
        self.assertIn("rules:2: ", self.check("\nno-waits stpe", run(free=None), 1))
        self.assertIn("incomplete", self.check("no-waits", run(free=None, state="incomplete"), 1))
        t = run(free=None)
        t.add("counter", name="dropped", value=3)
        self.assertIn("3 dropped", self.check("no-waits", t, 1))
        for rule in ("max-peak 9 GiB", "max-pool 9 GiB", "no-leaks", "forbid managed-migration", "no-waits"):
            self.check(rule, Timeline(["calls", "gpu_ops"]), 1)

    def test_rules_as_people_type_them(self):
        self.check("\ufeff# ours\r\nNO-WAITS\t\"my step\"  # hot\r\n\r\nMax-Peak 2gib\r\n"
                   "max-pinned 1.5 MiB\r\nAllow FREE-SYNC app.cu\r\n", run(), 0)

    def test_a_mistyped_rule_gets_its_line(self):
        for rule, saying in (("no-wait", '"no-wait"'), ("max-peak 2 GiBs", "not a size"),
                             ("max-peak 1,5 GiB", "not a size"), ("max-peak", "not a size"),
                             ("max-peak 0x10", "not a size"), ("forbid leek", '"leek"'),
                             ("allow leak", "a kind and a place"), ('no-waits "x', "quotes"),
                             ("no-leaks please", "too many")):
            text = self.check(f"# first\r\nno-leaks\r\n{rule}\n", run(), 2)
            self.assertIn("rules:3: ", text)
            self.assertIn(saying, text)
        self.assertIn("no rule that could fail", self.check("allow * *", run(), 2))

    def test_written_rules_pass_their_run_and_moved_lines_but_nothing_new(self):
        self.gputrace("check", "--write-rules", self.save(run()))
        self.assertIn("allow free-sync app.cu:solve\n", (self.dir / "gputrace.rules").read_text())
        self.gputrace("check", self.save(run(free="solve src/app.cu:19")))
        self.gputrace("check", self.save(run(free="other src/app.cu:11")), status=1)
        self.gputrace("check", self.save(run(size=2 * GIB)), status=1)
        self.refused("check", "--write-rules", self.save(run()), saying="exists")
        self.refused("check", "--write-rules", "-f", self.save(run(state="incomplete")), saying="incomplete")

    def test_written_rules_exempt_only_the_one_call_that_has_no_site(self):
        t = Timeline()
        t.call("cuLibraryUnload", 10, 20, "teardown @/usr/lib/libcudnn.so.9")
        self.gputrace("check", "--write-rules", self.save(t))
        self.assertRegex((self.dir / "gputrace.rules").read_text(), r"\nallow implicit-sync unknown-site:cuLibraryUnload\n$")
        self.gputrace("check", self.save(t))
        for call, at in ("cuLibraryUnload", "main app.cu:4"), ("cuModuleUnload", None):
            t = Timeline()
            t.call(call, 10, 20, at)
            self.assertIn(call, self.gputrace("check", self.save(t), status=1).stdout)

    def test_written_places_are_not_patterns(self):
        self.gputrace("check", "--write-rules", self.save(run(free="operator* a:[1].cu:11")))
        self.gputrace("check", self.save(run(free="operator* a:[1].cu:12")))
        self.gputrace("check", self.save(run(free="operator+ a:[1].cu:11")), status=1)

    def test_junit_is_well_formed_whatever_the_names(self):
        self.check("no-waits\nmax-peak 2 GiB", run(free="f <a&\x1b\uffff\"]]>.cu:11"), 1, "--junit", "out.xml")
        suite = ElementTree.parse(self.dir / "out.xml").find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("3", "1"))
        self.assertTrue(suite.find("testcase[@name='no-waits']/failure").text.startswith("<a&\\x1b"))


class Diff(Case):
    def diff(self, before, after):
        report = json.loads(self.gputrace("diff", "--json", self.save(before), self.save(after)).stdout)
        return {key: len(report[key]) for key in ("fixed", "new", "changed", "unknown", "unchanged")
                if report[key]}

    def test_fixed_new_and_changed(self):
        self.assertEqual(self.diff(run(), run(free=None)), {"fixed": 1})
        self.assertEqual(self.diff(run(free=None), run()), {"new": 1})
        self.assertEqual(self.diff(run(), run(steps=10)), {"changed": 1})

    def test_a_moved_line_matches_and_another_function_does_not(self):
        self.assertEqual(self.diff(run(), run(free="solve src/app.cu:40")), {"unchanged": 1})
        self.assertEqual(self.diff(run(), run(free="other src/app.cu:11")), {"fixed": 1, "new": 1})

    def test_the_text_has_times_and_peaks(self):
        text = self.gputrace("diff", self.save(run()), self.save(run(free=None, size=GIB // 2))).stdout
        self.assertRegex(text, r"hidden waits +2.40 ms -> +0 ns")
        self.assertRegex(text, r"device peak +1.00 GiB -> +512 MiB +512 MiB less \(50%\)")
        self.assertIn("Fixed:\n  app.cu:11: ", text)

    def test_what_the_other_trace_could_not_show_is_neither_fixed_nor_new(self):
        for other, reason in ((run(free=None, state="incomplete"), "incomplete"),
                              (run(free=None, exit_status=1), "the program failed"),
                              (run(free=None, mode="light"), "--light"),
                              (run(free=None, recorded=["calls", "gpu_ops"]), "stacks"),
                              (run(steps=0), "no kernel ran")):
            self.assertEqual(self.diff(run(), other), {"unknown": 1})
            self.assertEqual(self.diff(other, run()), {"unknown": 1})
            text = self.gputrace("diff", self.save(run()), self.save(other)).stdout
            self.assertIn("0 fixed, 0 new, 0 changed, 0 unchanged, 1 unknown", text)
            self.assertIn(reason, " ".join(text.split("Unknown:")[1].split()))


class Graph(Case):
    def draw(self, t, name):
        done = self.gputrace("graph", "--finding", "1", "-o", name, self.save(t), status=None)
        if "without Graphviz" in done.stderr:
            self.skipTest("built without Graphviz")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return (self.dir / name).read_bytes()

    def test_the_chain_runs_from_the_line_to_the_work_on_both_sides(self):
        dot = self.draw(run(free="solve app.cu:11 > scratch @/home/u/libt.so"), "g.dot").decode()
        for part in ("app.cu:11\\nsolve", '"scratch"', "cudaFree\\nfree-sync, 5 times\\nblocked 2.40 ms",
                     "relax\\napp.cu:10\\nruns 490 us", "waits up to 480 us for", "holds back"):
            self.assertIn(part, dot)

    def test_pictures_and_names_that_look_like_markup(self):
        t = run(free='f a"\\N&lt;<b>.cu:11')
        texts = [text.text for text in ElementTree.fromstring(self.draw(t, "g.svg")).iter()]
        self.assertIn('a"\\N&lt;<b>.cu:11', texts)
        self.assertTrue(self.draw(t, "g.png").startswith(b"\x89PNG"))
        self.assertTrue(self.draw(t, "g.pdf").startswith(b"%PDF"))

    def test_bad_requests_leave_no_file(self):
        trace = self.save(run())
        self.refused("graph", "--finding", "9", "-o", "g.dot", trace, saying="no finding 9")
        self.refused("graph", "-o", "g.jpg", trace, saying=".svg")
        self.assertEqual(list(self.dir.glob("g.*")), [])
