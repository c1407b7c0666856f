"""The man page and the bash completion say what --help says."""

import re
import shlex
import shutil
import subprocess
import unittest

from harness import BUILD, GPUTRACE, ROOT, Case

MANUAL = BUILD / "share/man/man1/gputrace.1"


def squeezed(text):
    return " ".join(text.split())


class Helped(Case):
    def helps(self):
        names = re.findall(r"^  ([a-z]+) ", self.gputrace("--help").stdout, re.M)
        self.assertLessEqual({"record", "analyze", "explain"}, set(names))
        return {name: self.gputrace(name, "--help").stdout for name in names}


@unittest.skipUnless(shutil.which("groff"), "groff is not installed")
class Manual(Helped):
    def setUp(self):
        super().setUp()
        self.page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", MANUAL],
                                   capture_output=True, text=True, check=True)

    def test_it_formats_without_warnings(self):
        self.assertEqual(self.page.stderr, "")
        self.assertIn(self.gputrace("--version").stdout.strip(), self.page.stdout)

    def test_it_holds_every_line_of_every_help(self):
        page = squeezed(self.page.stdout)
        for text in self.helps().values():
            for line in text.splitlines():
                if line != "options:" and "--help" not in line:
                    self.assertIn(squeezed(line.replace("usage: ", "")), page)

    def test_its_examples_use_options_that_exist(self):
        helps = self.helps()
        examples = re.findall(r"gputrace (\w+) (.*)", self.page.stdout.split("EXAMPLES")[1]
                              .split("SEE ALSO")[0])
        self.assertGreater(len(examples), 3)
        for command, words in examples:
            for option in re.findall(r"(?<!\S)-[\w-]+", words):
                self.assertRegex(helps[command], rf" {option}\b")


class Completion(Helped):
    def offered(self, line):
        """What Tab offers at the end of the line; nothing means file names."""
        words = [str(GPUTRACE), *line.split(" ")]
        script = f"""source {shlex.quote(str(ROOT / "packaging/gputrace.bash"))}
            COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
            _gputrace {shlex.join([words[0], words[-1], words[-2]])}
            echo "${{COMPREPLY[@]}}" """
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
        self.assertEqual(done.stderr, "")
        return done.stdout.split()

    def test_commands(self):
        self.assertEqual(self.offered(""), [*self.helps(), "--help", "--version"])
        self.assertEqual(self.offered("ana"), ["analyze"])

    def test_every_option_of_every_command(self):
        for name, text in self.helps().items():
            options = re.findall(r"^ +(?:-., )?(--[\w-]+)", text.split("options:\n")[1], re.M)
            self.assertEqual(self.offered(f"{name} --"), options)

    def test_finding_kinds(self):
        self.assertEqual(self.offered("explain free-"), ["free-sync"])
        self.assertEqual(self.offered("analyze --only leak,lock"), ["leak,lock-wait"])
        self.assertEqual(self.offered("analyze --only = lock"), ["lock-wait"])

    def test_an_option_with_a_few_values(self):
        self.assertEqual(self.offered("export --format "), ["perfetto", "folded"])

    def test_files_are_left_to_bash(self):
        for line in ("analyze ", "analyze --json tr", "record -o ba", "record ./a", "nonsense "):
            self.assertEqual(self.offered(line), [], line)

    def test_record_offers_programs_and_leaves_their_options_alone(self):
        for line in ("record bas", "record -o out bas", "record -- bas"):
            self.assertIn("bash", self.offered(line), line)
        self.assertEqual(self.offered("record -o out --li"), ["--light"])
        self.assertEqual(self.offered("record -o out python --li"), [])
        self.assertEqual(self.offered("record -- python --li"), [])
