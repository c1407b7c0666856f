"""Reads a spool that no recorder has touched, to test the injected library by itself.

Layouts and numbers come from the wire headers. Run it on a file to print the records.
"""

import ctypes
import re
import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

SCHEMAS = Path(__file__).resolve().parents[2] / "schemas"
SOURCE = re.sub(r"/\*.*?\*/|_Atomic ", "", "".join(
    (SCHEMAS / name).read_text() for name in ("wire_records.h", "wire.h", "wire_pools.h")), flags=re.S)


def _constants():
    found = {}
    for body in re.findall(r"enum \w* ?{(.*?)}", SOURCE, re.S):
        value = -1
        for name, given in re.findall(r"GT_WIRE_(\w+)(?: = ([^,\n]+))?", body):
            value = found[name] = eval(given) if given else value + 1
    return found


WIRE = SimpleNamespace(**_constants())


def _layouts():
    types = {f"{u}int{n}_t": getattr(ctypes, f"c_{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)}
    types.update({"char": ctypes.c_ubyte, "unsigned char": ctypes.c_ubyte})
    for name, body in re.findall(r"^struct gt_wire_(\w+) {(.*?)}", SOURCE, re.S | re.M):
        fields = []
        for kind, members in re.findall(r"(struct \w+|unsigned char|\w+) ([^;]+);", body):
            for member, count in re.findall(r"(\w+)(?:\[([^]]*)\])?(?:,|$)", members):
                count = str(getattr(WIRE, count.removeprefix("GT_WIRE_"), count))
                if count.isdigit() or member + "[" not in members:
                    fields.append((member, types[kind] * int(count) if count else types[kind]))
        types["struct gt_wire_" + name] = type(name, (ctypes.Structure,), {"_fields_": fields})
    return {kind.__name__: kind for name, kind in types.items() if name.startswith("struct")}


LAYOUTS = _layouts()
TYPES = {getattr(WIRE, name.upper()): name for name in LAYOUTS
         if name.upper() in vars(WIRE)}


def _read(name, data, at):
    raw = LAYOUTS[name].from_buffer_copy(data, at)
    values = {member: getattr(raw, member) for member, _ in raw._fields_
              if member not in ("head", "padding", "records")}
    return SimpleNamespace(**{key: list(value) if isinstance(value, ctypes.Array) else value
                              for key, value in values.items()})


def _text(data):
    return bytes(data).partition(b"\0")[0].decode(errors="surrogateescape")


class Spool:
    """spool.calls, spool.gpu_ops, spool.allocations and so on are lists of records, in the order
    written, with the strings of names filled in. `stuck` has the calls that never returned."""

    def __init__(self, path):
        data = Path(path).read_bytes()
        self.header = _read("header", data, 0)
        self.problem = _text(self.header.problem)
        self.records = defaultdict(list)
        places = [WIRE.CHUNKS_OFFSET + i * WIRE.CHUNK_BYTES for i in range(self.header.chunk_count)]
        chunks = [(_read("chunk", data, at), at + 64) for at in places]
        for chunk, at in sorted(chunks, key=lambda pair: pair[0].sequence):
            end = at + (chunk.used if chunk.state != WIRE.FREE else 0)
            while at < end:
                at += self._add(data, at)
        slots = [WIRE.SLOTS_OFFSET + i * 128 for i in range(self.header.slots_used)]
        self.stuck = [_read("call", data, at + 8) for at in slots if data[at] % 2]
        self._resolve()

    def _add(self, data, at):
        head = _read("head", data, at)
        name = TYPES[head.type]
        record = _read(name, data, at)
        tail = range(at + ctypes.sizeof(LAYOUTS[name]), at + head.size)
        if name == "stack":
            record.frames = [_read("frame", data, place) for place in tail[::24]]
        elif tail:
            record.text = _text(data[tail.start:tail.stop])
        self.records[name].append(record)
        return head.size

    def _resolve(self):
        strings = {0: None, **{string.id: string.text for string in self.strings}}
        modules = {0: None, **{module.id: module.text for module in self.modules}}
        self.frames = {0: [], **{stack.id: stack.frames for stack in self.stacks}}
        frames = [frame for stack in self.stacks for frame in stack.frames]
        for records in [*self.records.values(), self.stuck, frames]:
            for record in records:
                for member in {"name", "domain", "topic", "function", "file"} & vars(record).keys():
                    setattr(record, member, strings[getattr(record, member)])
        for frame in frames:
            frame.module = modules[frame.module]

    def __getattr__(self, plural):
        if plural[:-1] not in LAYOUTS:
            raise AttributeError(plural)
        return self.records[plural[:-1]]

    def named(self, *names):
        return [call for call in self.calls if call.name in names]

    @staticmethod
    def offset(layout, member):
        return getattr(LAYOUTS[layout], member).offset

    def counter(self, name):
        return self.header.counters[getattr(WIRE, name)]

    def has_flag(self, name):
        return bool(self.header.flags & getattr(WIRE, name))


if __name__ == "__main__":
    spool = Spool(sys.argv[1])
    print("flags", spool.header.flags, "counters", spool.header.counters, spool.problem)
    for kind, records in [*spool.records.items(), ("stuck", spool.stuck)]:
        for record in records if kind not in ("string", "stack") else []:
            print(kind, *(f"{key}={value}" for key, value in vars(record).items() if value))
