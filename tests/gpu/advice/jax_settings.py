"""The settings that advice on JAX's memory names, with a check that they have their effect."""

import os

os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", XLA_PYTHON_CLIENT_MEM_FRACTION=".05")

import jax

jax.numpy.ones(8).block_until_ready()
device: jax.Device = jax.devices()[0]
stats = device.memory_stats()
assert 0 < stats["pool_bytes"] < 1 << 30 and stats["bytes_limit"] < 16 << 30, stats
