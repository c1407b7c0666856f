"""Holds the injected library's table of driver functions, and its records, to the real headers."""

import re
import shlex
import subprocess

import standin
from harness import BUILD, ROOT, Case

MEANINGS = {"s": "stream", "t": "dst|ptr|^p$", "f": "src", "n": "size|bytes|count|^n$|width|height|value",
            "h": "event|graph|pool|ptr|^p$|array|handle|height"}


def setting(name):
    config = (BUILD.parent / "config.mk").read_text()
    return shlex.split(re.search(rf"^{name} =(.*)", config, re.M)[1])


@standin.needs_standin
class Signatures(Case):
    def compile(self, source, *options):
        done = subprocess.run([*setting("CC"), *setting("CUDA_CFLAGS"), *options, "-x", "c", "-"],
                              input="#include <cupti.h>\n#include <stddef.h>\n" + source, text=True,
                              capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_each_letter_lies_on_a_member_of_its_size_and_meaning(self):
        structs = {name: re.findall(r"(\w+) *\**(\w+);|(\w+);", body) for body, name in re.findall(
            r"typedef struct \w+ *{([^}]*)} *(\w+)_params;", self.compile("", "-E", "-P"))}
        table = re.findall(r'\("(cu\w+)", "([^"]+)"',
                           (ROOT / "collector/inject/signatures.c").read_text())
        checks = []
        for name, letters in table:
            members = [found[1] or found[2] for found in structs.get(name, [])]
            if name.endswith("_v2") and "location" in members:
                members[members.index("location"):members.index("location") + 1] = [
                    "location.type", "location.id"]
            for letter, member in zip(letters, members):
                self.assertRegex(member.lower(), MEANINGS.get(letter, "."), name)
                size = "<= 4" if letter in "ijk." else "== 8"
                checks.append(f'_Static_assert(sizeof(({name}_params *)0)->{member} {size}, "{name}");')
            self.assertGreaterEqual(len(members) or len(letters), len(letters), name)
        self.compile("\n".join(checks), "-fsyntax-only")
        self.assertGreater(len(checks), 250)

    def test_later_records_keep_what_is_read_in_its_place(self):
        source = "".join((ROOT / "collector/inject" / name).read_text()
                         for name in ("activity.c", "managed.c"))
        read = set(re.findall(r"->(\w+)", source))
        structs = {name: set(re.findall(r"(\w+);", body)) for body, name in re.findall(
            r"{((?:[^{}]|{(?:[^{}]|{[^{}]*})*})*)} *CUpti_Activity(\w+);", self.compile("", "-E", "-P"))}
        checks = []
        for family, oldest in set(re.findall(r"const CUpti_Activity([A-Za-z]+)(\d*) \*", source)):
            later = [name for name in structs if re.fullmatch(family + r"\d*", name)
                     and int(name[len(family):] or 0) >= int(oldest or 0)]
            checks += [f"_Static_assert(offsetof(CUpti_Activity{name}, {member}) == "
                       f'offsetof(CUpti_Activity{family}{oldest}, {member}), "{name} {member}");'
                       for name in later for member in read & structs[family + oldest]]
        self.compile("\n".join(checks), "-fsyntax-only")
        self.assertGreater(len(checks), 50)
