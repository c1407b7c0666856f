"""Python frames, in every CPython that this machine has, on the stand-in."""

import unittest
from pathlib import Path

import pythons
import standin
from harness import SANITIZED
from inject_cases import InjectCase, kernels, launches

PRELUDE = f"import ctypes; cuda = ctypes.CDLL({str(standin.CUDART)!r}); launch = cuda.fake_launch\n"


class Frames:
    name = python = None

    def run_script(self, source, name="train.py", **settings):
        (self.dir / name).write_text(PRELUDE + source)
        return self.run_traced([self.python, name], **settings)

    def sites(self, spool, calls):
        """For each call, its Python frames as function:line, innermost first."""
        return [" ".join(f"{frame.function.split('.')[-1]}:{frame.address}"
                         for frame in spool.frames[call.stack] if frame.function) for call in calls]

    def test_each_launch_has_its_own_line(self):
        (spool,) = self.run_script("def step():\n"
                                   "    launch(b'k', 0, None)\n"
                                   "    launch(b'k', 0, None)\n"
                                   "for _ in range(100):\n"
                                   "    step()\n"
                                   "    step()\n"
                                   "import sys; print('%d%d' % sys.version_info[:2])\n")
        self.assertEqual(spool.header.python_version, int(self.done.stdout))
        self.assertEqual(self.sites(spool, launches(spool)),
                         [f"step:{inner} <module>:{outer}" for outer in (6, 7) for inner in (3, 4)] * 100)

    def test_frames_are_merged_in_order(self):
        (spool,) = self.run_script("def compare(a, b):\n"
                                   "    return cuda.cudaDeviceSynchronize()\n"
                                   "order = ctypes.CFUNCTYPE(*[ctypes.c_int] * 3)(compare)\n"
                                   "ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, order)\n")
        (call,) = spool.named("cudaDeviceSynchronize")
        names = [frame.function or Path(frame.module or "").name for frame in spool.frames[call.stack]]
        self.assertRegex(" ".join(names), "libcudart.* _ctypes.* compare .*libc.so.6 .*<module> ")

    def test_one_position_that_launches_through_two_functions(self):
        (spool,) = self.run_script("def step(operator): operator(b'k', 0, None)\n"
                                   f"other = ctypes.CDLL('{standin.DAEMON}').daemon_launch\n"
                                   "for i in range(200): step((launch, other)[i % 2])\n")
        stacks = [" ".join(frame.function or Path(frame.module or "").name for frame in spool.frames[call.stack])
                  for call in launches(spool)]
        self.assertEqual([standin.DAEMON.name in stack for stack in stacks], [False, True] * 100)
        for stack in stacks:
            self.assertRegex(stack, "libcudart.* _ctypes.* step .*<module>")
        self.assertGreater(sum(stack.endswith("<module>") for stack in stacks), 100, "only slow ones go on")

    def test_generators_constructors_and_finalizers(self):
        (spool,) = self.run_script("class Buffer:\n"
                                   "    def __init__(self): launch(b'k', 0, None)\n"
                                   "    def __del__(self): launch(b'k', 0, None)\n"
                                   "def batches():\n"
                                   "    for _ in range(100): yield Buffer() and 0\n"
                                   "sum(batches())\n")
        self.assertEqual(self.sites(spool, launches(spool)),
                         [f"{place} batches:6 <module>:7" for place in ("__init__:3", "__del__:4")] * 100)

    def test_names_beyond_ascii(self):
        (spool,) = self.run_script("def größe(): 测试()\ndef 测试(): launch(b'k', 0, None)\ngröße()\n",
                                   name="🚀.py")
        self.assertEqual(self.sites(spool, launches(spool)), ["测试:3 größe:2 <module>:4"])
        self.assertEqual({Path(frame.file).name for frame in spool.frames[launches(spool)[0].stack]
                          if frame.function}, {"🚀.py"})

    def test_code_that_comes_and_goes(self):
        (spool,) = self.run_script(
            "for i in range(200):\n"
            "    exec(compile('\\n' * (i % 7) + 'launch(b\"k\", 0, None)', f'cell{i % 3}', 'exec'))\n")
        innermost = [next(frame for frame in spool.frames[call.stack] if frame.function)
                     for call in launches(spool)]
        self.assertEqual([(frame.file, frame.address) for frame in innermost],
                         [(f"cell{i % 3}", i % 7 + 1) for i in range(200)])

    def test_threads_and_daemons_at_exit(self):
        (spool,) = self.run_script(f"import threading; daemon = ctypes.CDLL('{standin.DAEMON}')\n"
                                   "def work():\n"
                                   "    for _ in range(300): launch(b'k', 0, None)\n"
                                   "def spin(): daemon.daemon_launch_for_ever()\n"
                                   "threading.Thread(target=spin, daemon=True).start()\n"
                                   "threading.Thread(target=work).start()\n"
                                   "daemon.daemon_await()\n")
        sites = [site.partition(" ")[0] for site in self.sites(spool, launches(spool))]
        self.assertEqual((set(sites) - {""}, sites.count("work:4")), ({"work:4", "spin:5"}, 300))

    def test_a_thread_whose_state_is_freed_while_its_stack_is_taken(self):
        (spool,) = self.run_script(
            "import threading; daemon = ctypes.CDLL(None); launch(b'k', 0, None)\n"
            "threading.Thread(target=daemon.daemon_launch_across_shutdown, daemon=True).start()\n"
            "daemon.daemon_await(); print(daemon.daemon_is_held())\n",
            LD_PRELOAD=standin.DAEMON, MALLOC_PERTURB_=165,
            GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
        if self.done.stdout == "0\n":
            self.skipTest("this Python has no shared library, so its functions cannot be replaced")
        self.assertEqual(self.sites(spool, launches(spool)), ["<module>:2", ""])

    def test_deep_recursion(self):
        (spool,) = self.run_script("def down(n): return down(n - 1) if n else launch(b'k', 0, None)\n"
                                   "down(900)\n")
        (stack,) = (stack for stack in spool.stacks if stack.id == launches(spool)[0].stack)
        self.assertTrue(stack.truncated)
        self.assertTrue(self.sites(spool, launches(spool))[0].startswith("down:2 down:2"))

    def test_multiprocessing(self):
        spools = self.run_script("import multiprocessing\n"
                                 "def work(): launch(b'k', 1, None); cuda.cudaDeviceSynchronize()\n"
                                 "if __name__ == '__main__':\n"
                                 "    for how in 'fork', 'spawn', 'forkserver':\n"
                                 "        child = multiprocessing.get_context(how).Process(target=work)\n"
                                 "        child.start(); child.join()\n")
        self.assertEqual(self.sites(spools[0], launches(spools[0]))[0].split()[0], "work:3")
        self.assertEqual([(len(launches(spool)), len(kernels(spool)), spool.has_flag("EXITED"))
                          for spool in spools], [(1, 1, True)] * 3)

    def test_a_child_that_fails_to_start_does_not_end_the_recording(self):
        (spool,) = self.run_script("import subprocess\n"
                                   "launch(b'k', 1, None)\n"
                                   "try: subprocess.run(['./absent'])\n"
                                   "except OSError: launch(b'k', 1, None)\n"
                                   "cuda.cudaDeviceSynchronize()\n")
        self.assertEqual(len(kernels(spool)), 2)


def loadable(case):
    return standin.needs_standin(unittest.skipIf(SANITIZED, "Python cannot load a sanitized library")(case))


pythons.for_each(globals(), InjectCase, Frames, decorate=loadable)


@loadable
@pythons.needs("3.9")
class UnknownPython(InjectCase):
    python = pythons.find("3.9")

    def test_native_frames_and_a_note(self):
        (spool,) = Frames.run_script(self, "launch(b'k', 0, None)\n")
        frames = spool.frames[launches(spool)[0].stack]
        self.assertEqual({frame.function for frame in frames}, {None})
        self.assertIn("Python 3.9 is not one", " ".join(note.text for note in spool.notes))
