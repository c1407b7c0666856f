"""The injected library on a real GPU: the cases that the stand-in also passes, and PyTorch."""

import importlib.util
import sys
import unittest

from harness import BUILD
from inject_cases import (CallCases, InjectCase, MemoryCases, SurvivalCases, WindowCases, kernels,
                          launches)
from pathlib import Path

APP = BUILD / "tests" / "gpu" / "app"
needs_gpu = unittest.skipUnless(APP.exists() and any(map(Path.exists, map(Path, ("/dev/nvidiactl", "/dev/dxg")))),
                                "this machine has no NVIDIA GPU")


@needs_gpu
class Scripted(InjectCase, CallCases, MemoryCases, WindowCases, SurvivalCases):
    app = APP


@needs_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "this Python has no torch")
class Torch(InjectCase):
    def python(self, source):
        (self.dir / "script.py").write_text(source)
        return self.run_traced([sys.executable, "script.py"])

    def test_torch_profiler_in_the_same_process(self):
        (spool,) = self.python("import torch\n"
                               "x = torch.ones(8, device='cuda')\n"
                               "with torch.profiler.profile() as profile:\n"
                               "    x += 1\n"
                               "    torch.cuda.synchronize()\n"
                               "print((x + 1).sum().item(), len(profile.events()) > 0)\n")
        self.assertEqual(self.done.stdout, "24.0 True\n")
        print("torch.profiler:", spool.problem, len(kernels(spool)), self.done.stderr, file=sys.stderr)
        if spool.problem:
            self.assertIn("torch.profiler", spool.problem)
        else:
            self.assertEqual(len(kernels(spool)), len(launches(spool)))

    def test_forked_loaders_and_spawned_workers(self):
        spools = self.python("import torch, torch.multiprocessing as mp\n"
                             "def work(): print(torch.ones(5, device='cuda').sum().item())\n"
                             "if __name__ == '__main__':\n"
                             "    work()\n"
                             "    data = torch.utils.data.DataLoader(range(8), num_workers=2, pin_memory=True)\n"
                             "    print(sum(x.cuda() for x in data).item())\n"
                             "    child = mp.get_context('spawn').Process(target=work)\n"
                             "    child.start(); child.join()\n")
        self.assertCountEqual(self.done.stdout.split(), ["5.0", "28", "5.0"])
        self.assertEqual([len(kernels(spool)) for spool in spools], [10, 2])
