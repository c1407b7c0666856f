#!/usr/bin/env python3
"""Checks the structure of the C sources: `structure.py ROOT`. It fails on an include against the
order of the folders, on a cycle between modules, and on two types with one name.

A module is x.h with x.c. A source file with no header of its own belongs to the header of its
folder that declares its functions, or stands alone. A module depends on those that it includes,
and on any other that defines a function declared in its header."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

# A folder may include only itself and the folders before it. An unlisted subfolder counts as its
# parent.
FOLDERS = """common schemas store
    collector/include collector/inject collector/adapters
    collector/record/symbols collector/record/ingest collector/record/monitor
    collector/record/python collector/record/sampling collector/record/process collector/record
    analyzer/import analyzer/attribution analyzer/findings analyzer/cuda analyzer/memory
    analyzer/run analyzer/ranks analyzer/replay analyzer/timeline analyzer/passes analyzer/session
    analyzer/flame analyzer/report analyzer/html analyzer/check analyzer/export analyzer/scrub cli gui tests""".split()

INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.M)
NOT_CODE = re.compile(r'''/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^#(?:\\\n|[^\n])*''',
                      re.S | re.M)
DEFINED = re.compile(r"^(?!static\b)\w[^;{}()=]*?\b(\w+)\([^;{}]*\)\n\{", re.M)
DECLARED = re.compile(r"^(?!static\b|typedef\b)\w[^;{}()=]*?\b(\w+)\([^;{}]*\);", re.M)
TAG = re.compile(r"\b(?:struct|union|enum)\s+(\w+)\s*\{")


def position(path: str) -> int:
    return next((i for i, folder in enumerate(FOLDERS) if path.startswith(folder + "/")), -1)


def type_names(code: str) -> set[str]:
    """`typedef struct x x;` defines nothing: the body of `struct x` does."""
    names = set(TAG.findall(code))
    for start in re.finditer(r"\btypedef\b", code):
        depth, text = 0, ""
        for piece in re.finditer(r"[{};]|[^{};]+", code[start.end():]):
            depth += (piece[0] == "{") - (piece[0] == "}")
            if depth == 0 and piece[0] == ";":
                break
            text += piece[0] if depth == 0 else ""
        name = re.search(r"\(\s*\*\s*(\w+)\s*\)\s*\(", text) or re.search(
            r"(\w+)\s*(?:\[[^]]*\]\s*|\([^()]*\)\s*)*$", text)
        if name and not re.fullmatch(rf"\s*(?:struct|union|enum)\s+{name[1]}\s+{name[1]}\s*", text):
            names.add(name[1])
    return names


def check_folders(includes: dict[str, list[str]]) -> list[str]:
    faults = [f"{path}: its folder is missing from FOLDERS in mk/structure.py"
              for path in includes if position(path) < 0]
    return faults + [f"{path}: includes {header}, whose folder comes later"
                     for path, headers in includes.items() for header in headers
                     if 0 <= position(path) < position(header)]


def check_cycles(includes: dict[str, list[str]], code: dict[str, str]) -> list[str]:
    declarers: dict[str, list[str]] = defaultdict(list)
    for path in code:
        for name in DECLARED.findall(code[path]) if path.endswith(".h") else []:
            declarers[name].append(path)
    edges: dict[str, dict[str, str]] = defaultdict(dict)
    for path in code:
        headers = sorted({header for name in DEFINED.findall(code[path])
                          for header in declarers[name] if Path(header).parent == Path(path).parent})
        module = (headers[0] if headers and path[:-1] + "h" not in code else path)[:-2]
        for header in includes[path]:
            edges[module].setdefault(header[:-2], f"{path} includes {header}")
        for header in headers:
            edges[header[:-2]].setdefault(module, f"{header} declares a function of {path}")
    faults: list[str] = []
    while True:
        try:
            graphlib.TopologicalSorter({module: sorted(set(needs) - {module})
                                        for module, needs in edges.items()}).prepare()
            return faults
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            reasons = [edges[user][used] for user, used in zip(cycle, cycle[1:])]
            faults.append("a cycle between modules:\n    " + "\n    ".join(reasons))
            del edges[cycle[0]][cycle[1]]


def check_types(code: dict[str, str]) -> list[str]:
    places: dict[str, list[str]] = defaultdict(list)
    for path, text in code.items():
        for name in type_names(text):
            places[name].append(path)
    return [f"two types are called {name}: {', '.join(paths)}"
            for name, paths in sorted(places.items()) if len(paths) > 1]


def main(root: Path) -> int:
    tops = sorted({folder.split("/")[0] for folder in FOLDERS})
    texts = {str(path.relative_to(root)): path.read_text(errors="replace")
             for top in tops for path in sorted((root / top).rglob("*.[ch]"))}
    includes = {path: [found for name in INCLUDE.findall(text)
                       for found in (name, str(Path(path).parent / name)) if found in texts]
                for path, text in texts.items()}
    code = {path: NOT_CODE.sub("", text) for path, text in texts.items()}
    faults = check_folders(includes) + check_cycles(includes, code) + check_types(code)
    for fault in faults if texts else [f"{root} holds no C sources"]:
        print(fault, file=sys.stderr)
    return 1 if faults or not texts else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
