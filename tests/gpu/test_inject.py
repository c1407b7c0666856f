"""The injected library on a real GPU: the cases that the stand-in also passes, and PyTorch."""

import importlib.util
import sys
import unittest

from harness import BUILD, HAS_GPU
from inject_cases import (CallCases, InjectCase, MemoryCases, SurvivalCases, WindowCases, kernels,
                          launches)

APP = BUILD / "tests" / "gpu" / "app"
needs_gpu = unittest.skipUnless(APP.exists() and HAS_GPU, "this machine has no NVIDIA GPU")


@needs_gpu
class Scripted(InjectCase, CallCases, MemoryCases, WindowCases, SurvivalCases):
    app = APP


@needs_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "this Python has no torch")
class Torch(InjectCase):
    def python(self, source, **settings):
        (self.dir / "script.py").write_text(source)
        return self.run_traced([sys.executable, "script.py"], **settings)

    def test_torch_profiler_in_the_same_process(self):
        (spool,) = self.python("import torch\n"
                               "x = torch.ones(8, device='cuda')\n"
                               "with torch.profiler.profile() as profile:\n"
                               "    x += 1\n"
                               "    torch.cuda.synchronize()\n"
                               "print((x + 1).sum().item(), len(profile.events()) > 0)\n")
        self.assertEqual(self.done.stdout, "24.0 True\n")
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

    def test_graphs_under_each_allocator(self):
        for allocator in ("", "expandable_segments:True", "backend:cudaMallocAsync"):
            with self.subTest(allocator):
                (spool,) = self.python("import torch\n"
                                       "x = torch.ones(256, 256, device='cuda')\n"
                                       "x @ x\n"
                                       "graph = torch.cuda.CUDAGraph()\n"
                                       "with torch.cuda.graph(graph):\n"
                                       "    y = x @ x + torch.ones(64, 256, 256, device='cuda')\n"
                                       "graph.replay()\n"
                                       "print(y.max().item())\n", PYTORCH_CUDA_ALLOC_CONF=allocator)
                self.assertEqual(self.done.stdout, "257.0\n")
                self.check_whole(spool)
                self.assertGreaterEqual(sum(bool(op.graph_node) for op in kernels(spool)), 3)

    def test_a_forked_worker_that_uses_the_gpu(self):
        (spool,) = self.python("import torch, multiprocessing\n"
                               "def work(): print(torch.ones(5, device='cuda').sum().item(), flush=True)\n"
                               "multiprocessing.get_context('fork').Process(target=work).start()\n")
        self.check_whole(spool)
        self.assertEqual((self.done.stdout, len(kernels(spool))), ("5.0\n", 2))
