"""Power iteration in CuPy, with cuBLAS, cuFFT and its own kernels."""

import cupy

matrix = cupy.random.default_rng(0).random((512, 512))
vector = cupy.ones(512)
for _ in range(24):
    vector = cupy.fft.irfft(cupy.fft.rfft(matrix @ vector))
    vector /= cupy.linalg.norm(vector)
print("result:", float(vector @ matrix @ vector))
