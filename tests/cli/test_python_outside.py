"""Reading a running CPython from outside, through tests/python/probe.c."""

import os
import signal
import subprocess
import textwrap
import time
from collections import Counter, namedtuple
from pathlib import Path

import pythons
from harness import BUILD, Case

Frame = namedtuple("Frame", "function file line anchor is_entry")
Seen = namedtuple("Seen", "tid waits_for_gil frames")
Round = namedtuple("Round", "microseconds holder collector")

# One line, so that a script's own lines count from 2. ready() names the caller's thread. Where Yama
# is on, the probe is no ancestor of the program, which must therefore let it in.
PRELUDE = ("import ctypes, gc, os, sys, threading, time; "
           "allow = lambda: ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0); "
           "ready = lambda: (allow(), os.write(1, b'%d\\n' % threading.get_native_id()))\n")


def sites(frames):
    return " ".join(f"{frame.function.split('.')[-1]}:{frame.line}" for frame in frames
                    if not frame.file.endswith("threading.py"))


class Probing(Case):
    python = None

    def start(self, source, name="train.py", python=None):
        """Returns the tid of the first thread that calls ready()."""
        (self.dir / name).write_text(PRELUDE + textwrap.dedent(source).lstrip("\n"))
        self.program = subprocess.Popen([python or self.python, "-SWignore", name], cwd=self.dir,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, start_new_session=True)
        self.addCleanup(self.program.communicate)
        self.addCleanup(os.killpg, self.program.pid, signal.SIGKILL)
        return int(self.program.stdout.readline())

    def probe(self, rounds=1, pause_us=200, pid=None):
        done = subprocess.run([BUILD / "tests/python/probe", str(pid or self.program.pid), str(rounds),
                               str(pause_us)], capture_output=True, text=True, errors="replace",
                              env=self.env, timeout=120, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.seen, self.rounds, self.problems, self.unread = [], [], [], 0
        for kind, *fields in (line.split("\t") for line in done.stdout.splitlines()):
            if kind == "thread":
                frames = [Frame(function, file, *map(int, numbers))
                          for function, file, *numbers in (text.split("|") for text in fields[2:])]
                self.seen.append(Seen(int(fields[0]), fields[1] == "1", frames))
            elif kind == "round":
                self.rounds.append(Round(float(fields[0]), *map(int, fields[1:])))
            elif kind == "problem":
                self.problems += fields
            else:
                self.unread += 1

    def stacks(self, tid):
        return Counter(sites(seen.frames) for seen in self.seen if seen.tid == tid)

    def settle(self, tid, wanted, pid=None):
        """Waits until the thread has these frames, and returns them."""
        deadline = time.monotonic() + 30
        self.probe(pid=pid)
        while wanted not in self.stacks(tid) and time.monotonic() < deadline:
            self.probe(pid=pid)
        self.assertEqual(list(self.stacks(tid)), [wanted])
        return next(seen.frames for seen in self.seen if seen.tid == tid)


class Outside:
    def test_lines_and_anchors_in_every_build(self):
        for python in pythons.every(self.name):
            tid = self.start("""
                class Model:
                    def __init__(self):
                        ready()
                        time.sleep(
                            100)
                def build(_):
                    return Model()
                for _ in range(1): list(map(build, [0]))
                """, python=python)
            frames = self.settle(tid, "__init__:5 build:8 <module>:9")
            self.assertEqual(frames[0].function, "__init__" if self.name == "3.10" else "Model.__init__")
            self.assertEqual({frame.file for frame in frames}, {str(self.dir / "train.py")})
            maps = Path(f"/proc/{tid}/maps").read_text().splitlines()
            low, high = (int(end, 16) for line in maps if "[stack]" in line
                         for end in line.split()[0].split("-"))
            self.assertTrue(low < frames[0].anchor <= frames[1].anchor < frames[2].anchor < high)
            self.assertEqual([frame.is_entry for frame in frames[1:]], [1, 1])

    def test_generators_coroutines_and_names_beyond_ascii(self):
        tid = self.start("""
            def größe():
                ready(); yield time.sleep(100)
            def 测试():
                yield from größe()
            async def load():
                for _ in 测试(): pass
            async def main():
                await load()
            main().send(None)
            """, name="🚀.py")
        frames = self.settle(tid, "größe:3 测试:5 load:7 main:9 <module>:10")
        self.assertEqual(Path(frames[0].file).name, "🚀.py")

    def test_deep_stacks_and_long_jumps_between_lines(self):
        tid = self.start("def down(n):\n    if n: return down(n - 1)\n" + "\n" * 5000 +
                         "    ready(); time.sleep(100)\ndown(900)\n")
        self.settle(tid, "down:5004 " + "down:3 " * 900 + "<module>:5005")

    def test_threads_and_a_child_forked_from_one(self):
        tid = self.start("""
            def child():
                ready(); time.sleep(100)
            def work():
                ready(); sys.stdin.readline()
                os.wait() if os.fork() else child()
            threading.Thread(target=work).start()
            time.sleep(100)
            """)
        self.settle(tid, "work:5")
        self.settle(self.program.pid, "<module>:8")
        print(file=self.program.stdin, flush=True)
        child = int(self.program.stdout.readline())
        self.settle(child, "child:3 work:6", pid=child)

    def test_the_gil_and_who_waits_for_it(self):
        if self.name == "ft":
            self.skipTest("a free-threaded build has no GIL")
        tid = self.start("""
            def hold():
                ready(); time.sleep(0.01); ctypes.PyDLL(None).sleep(100)
            threading.Thread(target=threading.Event().wait).start()
            threading.Thread(target=hold).start()
            while True: pass
            """)
        for _ in range(300):
            self.probe(20)
            if {round.holder for round in self.rounds} == {tid}:
                break
        self.probe(100)
        self.assertEqual({(round.holder, round.collector) for round in self.rounds}, {(tid, 0)})
        self.assertEqual({seen.tid for seen in self.seen if seen.waits_for_gil}, {self.program.pid})

    def test_the_collector(self):
        tid = self.start("""
            class Slow:
                def __del__(self): ready(); ctypes.PyDLL(None).sleep(100)
            ready(); sys.stdin.readline()
            cycle = Slow(); cycle.me = cycle; del cycle
            gc.collect()
            """)
        self.settle(tid, "<module>:4")
        self.assertEqual(self.rounds[0].collector, 0)
        print(file=self.program.stdin, flush=True)
        self.program.stdout.readline()
        self.probe(200)
        self.assertEqual(self.rounds[-1].collector, tid)

    def test_a_busy_thread_shows_no_callee_under_the_wrong_line(self):
        tid = self.start("""
            def a(x): return x + 1
            def b(x, y=2, z=3): return c(x) * y
            def c(x): return x - 1
            def numbers():
                while True: yield a(1)
            def loop(source):
                while True:
                    a(1)
                    b(2)
                    next(source)
            ready(); loop(numbers())
            """)
        self.probe(3000, 20)
        stacks = self.stacks(tid)
        real = {f"{inner} <module>:12" for inner in (
            "loop:8", "loop:9", "a:2 loop:9", "loop:10", "b:3 loop:10", "c:4 b:3 loop:10", "loop:11",
            "numbers:6 loop:11", "a:2 numbers:6 loop:11")}
        wrong = {stack: count for stack, count in stacks.items() if stack not in real}
        self.assertLess(sum(wrong.values()), 30, wrong)
        self.assertLess(self.unread, 300)

    def test_code_that_comes_and_goes_at_one_address(self):
        tid = self.start("""
            ready()
            for i in range(10 ** 9):
                exec(compile('\\n' * (i % 5) + 'time.sleep(0.002)', f'cell{i % 5 + 1}', 'exec'))
            """)
        self.probe(500, 500)
        places = Counter((seen.frames[0].file, seen.frames[0].line) for seen in self.seen
                         if seen.tid == tid and seen.frames[0].file.startswith("cell"))
        right = [places[f"cell{line}", line] for line in range(1, 6)]
        self.assertTrue(all(right) and sum(right) > 0.97 * sum(places.values()), places)

    def test_threads_that_come_and_go_until_the_process_ends(self):
        self.start("""
            def work(n): return work(n - 1) if n else sum(range(2000))
            ready()
            for _ in range(300):
                threads = [threading.Thread(target=work, args=(200,)) for _ in range(4)]
                for thread in threads: thread.start()
                for thread in threads: thread.join()
            """)
        self.probe(1500, 50)
        self.assertLessEqual({(frame.function, frame.line) for seen in self.seen for frame in seen.frames
                              if frame.function == "work"}, {("work", 2), ("work", 0)})
        self.assertTrue(any(len(seen.frames) > 1 for seen in self.seen))


pythons.for_each(globals(), Probing, Outside)


class Refusals(Probing):
    @pythons.needs("3.9")
    def test_an_old_version_is_a_problem(self):
        self.start("ready(); time.sleep(100)", python=pythons.find("3.9"))
        self.probe()
        self.assertEqual(self.rounds, [])
        self.assertIn("before 3.10 is not one whose frames", self.problems[0])

    def test_a_version_or_a_build_that_is_unknown_is_a_problem(self):
        for minor in 13, 99:
            (self.dir / "python.c").write_text(
                "#include <stdio.h>\n"
                f"const unsigned long Py_Version = 0x03{minor:02x}00f0;\n"
                'char _PyRuntime[4096] = "xdebugpy";\n'
                "void Py_GetVersion(void) {}\n"
                'int main(void) { printf("1\\n"); fflush(stdout); return getchar(); }\n')
            subprocess.run(["cc", "-rdynamic", "python.c", "-o", f"python{minor}"], cwd=self.dir, check=True)
            self.start("", python=self.dir / f"python{minor}")
            self.probe()
            self.assertEqual(self.rounds, [])
            self.assertIn(f"Python 3.{minor} is not one whose frames", self.problems[0])

    def test_a_program_without_python_is_none(self):
        with subprocess.Popen("cat", stdin=subprocess.PIPE) as program:
            self.probe(pid=program.pid)
        self.assertEqual((self.rounds, self.problems), ([], []))

    @pythons.needs("3.12")
    def test_frames_that_are_garbage_are_unread(self):
        for offset, value in (8, "frame"), (8, "12345"), (0, "id(sys)"), (0, "8"), (56, "1 << 40"):
            self.start(f"""
                word = lambda address: ctypes.c_uint64.from_address(address)
                def spoil():
                    frame = word(id(sys._getframe(1)) + 24).value
                    allow(); word(frame + {offset}).value = {value}; os.write(1, b'0\\n'); time.sleep(100)
                def middle(): spoil()
                middle()
                """, python=pythons.find("3.12"))
            self.probe(3)
            self.assertEqual((self.seen, self.unread), ([], 3), value)
