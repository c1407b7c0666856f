"""Waits in CuPy, and the code that the advice for each names. See pairs.py."""

import cupy
import cupyx
import cupyx.profiler
import numpy as np
import pairs

spin = cupy.RawKernel('extern "C" __global__ void spin(long long n) '
                      "{ for (long long t = clock64(); clock64() - t < n;); }", "spin")
host = np.random.default_rng(0).standard_normal(1 << 22, np.float32)
pinned, landing = (cupyx.empty_pinned(host.shape, host.dtype) for _ in range(2))
pinned[:] = host
values, target = cupy.asarray(host), cupy.empty(host.shape, host.dtype)
noise = values[:576].reshape(24, 24)
square = noise @ noise.T + 24 * cupy.eye(24, dtype=np.float32)


def scalar():
    return float(values.max())


def scalar_fixed():
    return values.max()


def branch():
    return values if values.max() > 0 else -values


def branch_fixed():
    return cupy.where(values.max() > 0, values, -values)


def mask():
    return values[values > 0].max()


def mask_fixed():
    return cupy.where(values > 0, values, 0).max()


def download():
    return values.get()


def download_fixed():
    return values.get(out=landing, blocking=False)


def upload():
    target.set(host)
    return target


def upload_fixed():
    target.fill(0)
    target.set(pinned)
    return target


def eigh():
    return cupy.linalg.eigh(square)[0]


def svd():
    return cupy.linalg.svd(square)[1]


def free_blocks():
    cupy.empty(1 << 26)
    cupy.get_default_memory_pool().free_all_blocks()


pairs.run(dict(globals()), lambda: spin((1,), (1,), (np.int64(30_000_000),)),
          cupy.cuda.Device().synchronize, cupyx.profiler.time_range,
          lambda result: np.array(cupy.asnumpy(result)))
