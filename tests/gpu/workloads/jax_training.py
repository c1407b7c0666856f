"""Gradient descent in JAX with its default flags, which untraced run each step as a CUDA graph."""

import jax
import jax.numpy as jnp
import numpy


def loss_of(weights, inputs):
    for weight in weights:
        inputs = jnp.tanh(jnp.dot(inputs, weight, precision="highest"))
    return jnp.mean(inputs**2)


@jax.jit
def step(weights, inputs):
    loss, gradients = jax.value_and_grad(loss_of)(weights, inputs)
    return [weight - 0.1 * gradient for weight, gradient in zip(weights, gradients)], loss


random = numpy.random.default_rng(0)
weights = [jnp.asarray(random.standard_normal((512, 512), "float32") / 20) for _ in range(4)]
inputs = jnp.asarray(random.standard_normal((256, 512), "float32"))
for _ in range(24):
    weights, loss = step(weights, inputs)
# XLA picks its kernels by timing them, so the last digits differ from run to run.
print(f"result: {float(loss):.4f}")
