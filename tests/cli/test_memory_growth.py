"""Seeded programs with leaks planted among caches, warm-up and scratch: all are found at their line,
and none is invented."""

import random

from harness import Case
from memory_timeline import *
from timeline import KIB


class Heap:
    """cudaMalloc, or PyTorch's pool. Each of the methods below acts out one line's habit."""

    def __init__(self, t, chance, rounds, tensors):
        self.t, self.chance, self.rounds = t, chance, rounds
        self.pool = t.pool(PYTORCH) if tensors else None
        self.held = []  # lists of addresses, for the clean-up

    def take(self, number, size=None):
        size = size or self.chance.randint(4 * KIB, 4 * MIB)
        if not self.pool:
            return self.t.take(size, line(number))
        self.t.next_address += 1 << 30
        self.t.piece(self.pool, self.t.next_address, size, script(number))
        return self.t.next_address

    def give(self, *addresses):
        for address in addresses:
            self.t.drop(self.pool, address) if self.pool else self.t.give(address)

    def keep(self):
        self.held.append([])
        return self.held[-1]

    def scratch(self, number):
        for _ in range(self.rounds):
            blocks = [self.take(number) for _ in range(self.chance.randint(1, 3))]
            yield
            self.give(*blocks)
            yield

    def larger_scratch(self, number):
        for step in range(self.rounds):
            block = self.take(number, (step + 1) * 64 * KIB)
            yield
            self.give(block)
            yield

    def replaced(self, number):
        kept = self.keep()
        for _ in range(self.rounds):
            kept.append(self.take(number))
            yield
            self.give(kept.pop(0)) if len(kept) > 1 else None
            yield

    def warm_up(self, number):
        kept, steps = self.keep(), self.chance.randint(1, self.rounds // 4)
        for step in range(2 * self.rounds):
            kept += [self.take(number) for _ in range(2 if step < 2 * steps else 0)]
            yield

    def filled_cache(self, number):
        kept, size = self.keep(), self.chance.randint(2, self.rounds * 2 // 3)
        for step in range(2 * self.rounds):
            kept += [self.take(number)] if step % 2 == 0 and len(kept) < size else []
            yield

    def evicting_cache(self, number):
        kept, size = self.keep(), self.chance.randint(2, self.rounds * 3 // 4)
        evicts_first = self.chance.random() < 0.5
        for _ in range(self.rounds):
            self.give(kept.pop(0)) if evicts_first and len(kept) == size else None
            kept.append(self.take(number))
            yield
            self.give(kept.pop(0)) if len(kept) > size else None
            yield

    def keyed_cache(self, number):
        kept, seen, keys = self.keep(), set(), max(2, self.rounds // self.chance.randint(5, 10))
        for step in range(2 * self.rounds):
            key = self.chance.randrange(keys)
            if step % 2 == 0 and key not in seen:
                seen.add(key)
                kept.append(self.take(number))
            yield

    def cleared_list(self, number):
        kept, epoch = self.keep(), self.rounds // self.chance.randint(2, 4)
        for step in range(self.rounds):
            while kept and step % epoch == 0:
                self.give(kept.pop())
            kept.append(self.take(number, MIB))
            yield
            yield

    def leak(self, number, every=1, first=0, scratch=0):
        kept = self.keep()
        for step in range(self.rounds):
            blocks = [self.take(number) for _ in range(scratch)]
            if step >= first and step % every == 0:
                kept.append(self.take(number))
            yield
            self.give(*blocks)
            yield


INNOCENT = [Heap.scratch, Heap.larger_scratch, Heap.replaced, Heap.warm_up, Heap.filled_cache,
            Heap.evicting_cache, Heap.keyed_cache, Heap.cleared_list]


def generate(seed, rounds, habits):
    """The program, and the lines that leak."""
    chance = random.Random(seed)
    t = Program()
    heap = Heap(t, chance, rounds, tensors=chance.random() < 0.5)
    lines = [heap.scratch(1)]
    lines += [chance.choice(INNOCENT)(heap, number) for number in range(2, 2 + habits)]
    leaking = list(range(100, 100 + chance.randint(0, 2)))
    for number in leaking:
        how = chance.choice([{}, {"scratch": 2}, {"every": chance.randint(1, min(20, rounds // 8))},
                             {"first": rounds // 2 if rounds >= 16 else 0}])
        lines.append(heap.leak(number, **how))
    chance.shuffle(lines)
    weights = heap.keep()
    for _ in range(chance.choice([0, 3, 40])):
        weights.append(heap.take(50))
        t.work(at=line(51))
    for _ in t.steps(rounds, chance.choice(["step", None])):
        for half in range(2):
            for habit in lines:
                next(habit)
            if half == 0:
                t.work(at=line(60))
    if chance.random() < 0.5:
        heap.give(*sum(heap.held, []))
    return t, leaking


class PlantedLeaks(Case):
    def check(self, seeds, rounds, habits=8):
        for seed in seeds:
            with self.subTest(seed=seed, rounds=rounds):
                t, leaking = generate(seed, rounds, habits)
                found = sorted(f["site"]["line"] for f in self.findings(t, "leak", "growth"))
                self.assertEqual(found, leaking)

    def test_8_rounds(self):
        self.check(range(40), 8)

    def test_tens_of_rounds(self):
        for rounds in (11, 20, 60):
            self.check(range(100 * rounds, 100 * rounds + 12), rounds)

    def test_hundreds_of_rounds(self):
        self.check(range(6), 400)

    def test_10000_rounds(self):
        self.check([2], 10_000, habits=3)
