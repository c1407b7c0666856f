"""How `record` traces CUDA graphs, and keeps XLA's turned off."""

import shutil
import sys

import standin
from recording import RecordCase

GRAPH = "stream s; capture s; launch a 100 s; launch {0} 100 s; end-capture s {1}; repeat 3 {{ graph {1} s }}; sync"
PLAIN, NESTED = GRAPH.format("b", "g"), GRAPH.format("child", "g")
OFF = "--xla_gpu_enable_command_buffer="


@standin.needs_standin
class Graphs(RecordCase):
    def setUp(self):
        super().setUp()
        self.env.pop("XLA_FLAGS", None)
        # The plug-in launches nothing by being loaded; only its name matters.
        self.xla = shutil.copy(standin.FOLDER / "libplugin.so", self.dir / "xla_cuda_plugin.so")
        self.env["LD_LIBRARY_PATH"] = str(standin.FOLDER)

    def ops(self):
        return dict(self.rows("SELECT name, count(*) FROM gpu_ops WHERE call_id NOT NULL GROUP BY 1"))

    def notes(self):
        return " ".join(text for text, in self.rows("SELECT text FROM note"))

    def test_nodes_are_the_default(self):
        self.whole(PLAIN)
        self.assertEqual(self.ops(), {"a": 3, "b": 3})
        self.assertNotIn("graph", self.notes() + self.done.stderr)

    def test_whole_gives_one_operation_for_each_launch(self):
        self.whole("launch k 1;" + PLAIN, "--graphs", "whole")
        self.assertEqual(self.ops(), {"k": 1, "CUDA graph": 3})
        self.assertEqual(self.rows("SELECT DISTINCT duration_ns, grid_x FROM gpu_ops "
                                   "WHERE name = 'CUDA graph'"), [(200_000, None)])
        self.assertIn("as one GPU operation", self.report(self.trace))
        self.assertNotIn("child", self.done.stderr)

    def test_whole_holds_in_a_capture_window(self):
        self.whole("stream s; capture s; launch a 9 s; end-capture s g; repeat 2 { graph g s; sync;"
                   "push r; graph g s; sync; pop }", "--graphs", "whole", "--capture-range", "r")
        self.assertEqual(self.ops(), {"CUDA graph": 2})

    def test_a_child_graph_gets_one_warning_however_it_is_traced(self):
        for graphs in ("nodes", "whole"):
            self.whole(NESTED + ";" + GRAPH.format("child", "h"), "-q", "--graphs", graphs)
            self.assertEqual(self.done.stderr.count("child or conditional nodes"), 1)
            self.assertIn("without gputrace", self.notes())

    def test_xlas_graphs_are_turned_off_and_its_other_flags_kept(self):
        for theirs, wanted in ((None, OFF), ("--a=1 --b", f"--a=1 --b {OFF}"),
                               (f"{OFF}FUSION", f"{OFF}FUSION {OFF}"), (OFF, OFF)):
            for options in ((), ("--graphs", "whole"), ("--light",)):
                done = self.record(["printenv", "XLA_FLAGS"], *options,
                                   env={"XLA_FLAGS": theirs} if theirs else {})
                self.assertEqual(done.stdout, wanted + "\n")

    def test_a_file_of_flags_and_the_users_choice_are_left_alone(self):
        done = self.record(["printenv", "XLA_FLAGS"], env={"XLA_FLAGS": "flags.txt"})
        self.assertEqual(done.stdout, "flags.txt\n")
        self.assertIn("XLA_FLAGS names a file", done.stderr)
        self.record(["printenv", "XLA_FLAGS"], env={"GPUTRACE_XLA_GRAPHS": "on"}, status=1)

    def test_a_script_that_sets_the_flags_itself_keeps_them_and_ours(self):
        (self.dir / "jaxlib.py").touch()
        for code, wanted in (("os.environ['XLA_FLAGS'] = '--a'; import jaxlib", f"--a {OFF}"),
                             ("import jaxlib; os.environ['XLA_FLAGS'] = '--a'", f"--a {OFF}"),
                             ("os.environ.setdefault('XLA_FLAGS', '--a'); import jaxlib", f"--a {OFF}"),
                             ("import jaxlib; del os.environ['XLA_FLAGS']", OFF),
                             ("import jaxlib; os.environ['OTHER'] = '--a'", OFF)):
            with self.subTest(code):
                done = self.record([sys.executable, "-Bc",
                                    f"import os; {code}; os.system('printenv XLA_FLAGS')"])
                self.assertEqual(done.stdout, wanted + "\n")

    def test_the_report_says_so_and_does_not_blame_the_launches(self):
        busy = "repeat 3000 { launch k 1 }; sync"
        self.whole(f"init; library {self.xla}; {busy}")
        self.assertEqual(self.meta("xla_graphs"), "off")
        report = self.report(self.trace)
        self.assertIn("turned XLA's CUDA graphs off", report)
        self.assertNotIn("cannot launch fast enough", report)
        self.whole(busy)
        self.assertNotIn("XLA", self.report(self.trace))

    def test_another_word_is_refused(self):
        self.refused("record", "--graphs", "all", "true", saying="whole or nodes")
