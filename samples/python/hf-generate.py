"""Hugging Face's `generate` on a small Llama with random weights.

cuDNN compiles its attention for each length of sequence that it has not seen. `dynamic` and `static`
time a second call, which has none. With the static cache, transformers compiles the model and
launches each token as a CUDA graph.
"""

import itertools
from functools import cache, partial
from typing import Any

import torch
from sample import run_modes, timed
from transformers import LlamaConfig, LlamaForCausalLM

TOKENS = 30
NEW_LENGTHS = itertools.count(100, TOKENS + 1)


@cache
def llama() -> Any:
    config = LlamaConfig(
        hidden_size=2048, intermediate_size=5632, num_hidden_layers=8, eos_token_id=None
    )
    with torch.device("cuda"):
        return LlamaForCausalLM(config).to(torch.bfloat16).eval()


def prompt(length: int) -> torch.Tensor:
    return torch.randint(1000, (1, length), device="cuda")


def first_call(cudnn: bool) -> None:
    torch.backends.cuda.enable_cudnn_sdp(cudnn)
    llama().generate(prompt(8), max_new_tokens=2)
    tokens = prompt(next(NEW_LENGTHS))
    with timed():
        llama().generate(tokens, max_new_tokens=TOKENS)  # culprit: first


def second_call(cache_kind: str) -> None:
    generate = partial(llama().generate, max_new_tokens=TOKENS, cache_implementation=cache_kind)
    tokens = prompt(16)
    generate(tokens)
    with timed():
        generate(tokens)  # culprit


run_modes(
    {
        "new-lengths": partial(first_call, True),
        "no-cudnn": partial(first_call, False),
        "dynamic": partial(second_call, "dynamic"),
        "static": partial(second_call, "static"),
    }
)
