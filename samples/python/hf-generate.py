"""Hugging Face's `generate` on a small Llama with random weights. With the `static` cache,
transformers compiles each token's forward pass and launches it as a CUDA graph."""

from functools import cache, partial
from typing import Any

import torch
from sample import run_modes, timed
from transformers import LlamaConfig, LlamaForCausalLM

TOKENS = 100


@cache
def llama() -> Any:
    config = LlamaConfig(
        hidden_size=2048, intermediate_size=5632, num_hidden_layers=8, eos_token_id=None
    )
    with torch.device("cuda"):
        return LlamaForCausalLM(config).to(torch.bfloat16).eval()


def generate(cache_kind: str) -> None:
    prompt = torch.randint(1000, (1, 16), device="cuda")
    tokens = partial(llama().generate, max_new_tokens=TOKENS, cache_implementation=cache_kind)
    tokens(prompt)
    with timed():
        tokens(prompt)  # culprit


run_modes({kind: partial(generate, kind) for kind in ("dynamic", "static")})
