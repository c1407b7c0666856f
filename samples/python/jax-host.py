"""JAX loops that compile for each new shape, or read the loss in each step. CuPy only marks the
ranges and waits for the GPU at the ends of the loop."""

import itertools
from functools import partial

import cupy  # noqa: F401
import jax
import jax.numpy as jnp
import numpy as np
from sample import host_work, loop, run_modes

# XLA remembers how it tuned a shape, so no two runs in a process share one.
LENGTHS = itertools.count(32)


@jax.jit
def train_step(weights: jax.Array, rows: jax.Array) -> jax.Array:
    return jnp.tanh(rows @ weights @ weights @ weights).mean()


def compiling(padded: bool) -> None:
    weights = jnp.ones((1024, 1024))
    for _ in loop(5, warm_up=1):
        rows = np.ones((128 if padded else next(LENGTHS), 1024), np.float32)
        loss = train_step(weights, rows)  # culprit: compile
    loss.block_until_ready()


def reading(each_step: bool) -> None:
    weights, rows = jnp.ones((8192, 8192)), jnp.ones((8192, 8192))
    losses = []
    for _ in loop(60):
        host_work(5000)
        loss = train_step(weights, rows)
        losses.append(float(loss) if each_step else loss)  # culprit: read
    jax.block_until_ready(losses)


run_modes(
    {
        "shapes": partial(compiling, False),
        "padded": partial(compiling, True),
        "read": partial(reading, True),
        "read-later": partial(reading, False),
    }
)
