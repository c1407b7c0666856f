"""The manual tells the truth: its links lead somewhere, its SQL runs, and its console blocks show
what the commands print, figures aside.

GT_REWRITE_DOCS=1 writes the present output into those blocks.
"""

import os
import re
import subprocess

from harness import BUILD, RECORDINGS, ROOT, Case

PAGES = [ROOT / "README.md", ROOT / "samples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONSOLE = re.compile(r"(?<=```console\n).*?(?=```)", re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def without_figures(text):
    return re.sub(r"<?\d[\d.,]*( ([mun]?s|[KMG]i?B|B)\b)?", "N", text).split()


class Manual(Case):
    def test_links(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page.name}: {target}")
                if anchor:
                    self.assertIn(anchor, anchors(path), page.name)

    def test_the_readme_lists_every_page(self):
        for page in (ROOT / "docs").glob("*.md"):
            self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())

    def test_the_example_queries_give_rows(self):
        queries = re.findall(r"^    (SELECT .*?);", (ROOT / "docs/schema.md").read_text(), re.M | re.S)
        self.assertGreater(len(queries), 3)
        for sql in queries:
            trace = ROOT / "tests/formats/2.gputrace.gz" if "host_samples" in sql else RECORDINGS / "tridiagonal-faulty.gputrace.gz"
            self.assertTrue(self.query(trace, sql), sql)

    def replay(self, block):
        environment = {**self.env, "PATH": f"{BUILD / 'bin'}:{self.env['PATH']}"}
        return "".join(f"$ {command}\n" + subprocess.run(
            command, shell=True, cwd=self.dir, env=environment, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, text=True, check=False).stdout
            for command in re.findall(r"^\$ (.*)", block[0], re.M))

    def test_console_blocks(self):
        (self.dir / "samples").symlink_to(ROOT / "samples")
        for page in (ROOT / "README.md", ROOT / "docs" / "tutorial.md"):
            shown = page.read_text()
            actual, blocks = CONSOLE.subn(self.replay, shown)
            self.assertGreater(blocks, 0)
            if os.environ.get("GT_REWRITE_DOCS"):
                page.write_text(actual)
            else:
                self.assertEqual(without_figures(shown), without_figures(actual), page.name)
