"""Runs a PyTorch step eagerly, or captures it as a CUDA graph and replays that."""

import sys
from functools import lru_cache
from pathlib import Path
from typing import Callable, NamedTuple

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import loop  # noqa: E402

EAGER_STEPS = 12
GRAPH_STEPS = 40


class Step(NamedTuple):
    launch: Callable[[], object]
    waits: bool = False  # whether the loop waits for each step's result, as a server does


@lru_cache(maxsize=None)
def _made_once(make: Callable[[], Step]) -> Step:
    torch.manual_seed(0)
    return make()


def _run(step: Step, steps: int) -> None:
    for _ in loop(steps):
        step.launch()
        if step.waits:
            torch.cuda.synchronize()


def run_eagerly(make: Callable[[], Step]) -> None:
    _run(_made_once(make), EAGER_STEPS)


def run_graph(make: Callable[[], Step]) -> None:
    """Prints whether the step could be captured, and if so times its graph."""
    step, graph, stream = _made_once(make), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step.launch()
    try:
        with torch.cuda.graph(graph, stream=stream):
            step.launch()
    except RuntimeError as error:
        print(f"captured: 0\nerror: {str(error.__context__ or error).splitlines()[0]}")
        return
    print("captured: 1")
    _run(Step(graph.replay, step.waits), GRAPH_STEPS)
