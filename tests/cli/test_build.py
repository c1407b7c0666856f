"""The checks that the build itself makes: of the sources' structure, and of the cache's stamp."""

import shutil
import subprocess
import sys

from harness import BUILD, ROOT, Case

SOUND = {
    "common/a.h": "typedef struct a_state a_state;\nvoid a(void);\n",
    "common/a.c": '#include "common/a.h"\nstruct a_state {\n    int n;\n};\nvoid a(void)\n{\n}\n',
    "store/b.h": '#include "common/a.h"\ntypedef struct {\n    int n;\n} b_state;\nvoid b(void);\nvoid d(void);\n',
    "store/b.c": '#include "store/b.h"\n/* typedef int a_state; */\nvoid b(void)\n{\n}\n',
    "store/c.h": '#include "store/b.h"\n',
}


class Structure(Case):
    def faults(self, changes):
        for name, text in {**SOUND, **changes}.items():
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / name).write_text(text)
        done = subprocess.run([sys.executable, ROOT / "mk/structure.py", self.dir],
                              capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 1 if done.stderr else 0)
        return done.stderr

    def test_sound_sources_pass(self):
        self.assertEqual(self.faults({}), "")

    def test_an_include_against_the_order_of_folders(self):
        self.assertIn("common/e.c: includes store/b.h, whose folder comes later",
                      self.faults({"common/e.c": '#include "store/b.h"\n'}))

    def test_a_folder_that_has_no_place(self):
        self.assertIn("missing from FOLDERS", self.faults({"analyzer/new/e.c": ""}))

    def test_a_cycle_through_a_source_file(self):
        self.assertIn("store/b.c includes store/c.h", self.faults({"store/b.c": '#include "store/c.h"\n'}))

    def test_a_cycle_hidden_by_declaring_another_modules_function(self):
        self.assertIn("store/b.h declares a function of store/c.c",
                      self.faults({"store/c.c": '#include "store/c.h"\nvoid d(void)\n{\n}\n'}))

    def test_two_types_with_one_name(self):
        for text in "typedef int b_state;", "enum b_state { X };", "typedef void (*b_state)(int n);":
            self.assertIn("two types are called b_state", self.faults({"cli/e.c": text}), text)


class Stamp(Case):
    def stamp(self):
        subprocess.run(["make", "-B", "build/gen/stamp.c"], cwd=self.dir, check=True, capture_output=True,
                       env={"PATH": self.env["PATH"]})
        return (self.dir / "build/gen/stamp.c").read_text()

    def test_it_changes_with_a_source_at_any_depth(self):
        for name in "analyzer", "common", "mk", "schemas", "store":
            shutil.copytree(ROOT / name, self.dir / name)
        for path in ROOT / "VERSION", ROOT / "Makefile.in", BUILD.parent / "config.mk":
            shutil.copy(path, self.dir)
        (self.dir / "Makefile").write_text("include config.mk\nsrcdir = .\ninclude Makefile.in\n")
        (self.dir / "analyzer/passes/waits/new").mkdir()
        stamps = [self.stamp()]
        self.assertEqual(self.stamp(), stamps[0])
        for name in ("analyzer/import/kineto/events.h", "analyzer/passes/waits/new/pass.c", "store/feed.c",
                     "schemas/findings.sql"):
            with open(self.dir / name, "a") as file:
                file.write("\n")
            stamps.append(self.stamp())
        self.assertEqual(len(set(stamps)), len(stamps))
