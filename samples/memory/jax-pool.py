"""A small computation in JAX, whose pool takes most of the GPU unless it is told not to."""

import jax
import jax.numpy as jnp

angles = jnp.zeros(1 << 20)  # culprit
jnp.cos(angles).block_until_ready()
print(f"peak_bytes_in_use: {jax.devices()[0].memory_stats()['peak_bytes_in_use']}")
