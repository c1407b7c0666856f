import ctypes
import os

cache = ctypes.CDLL(os.environ["FAKE_C10_CUDA"])
cache.cache_allocate.restype = ctypes.c_void_p
cache.reported_bytes.restype = ctypes.c_int64


def _cuda_setMemoryFraction(fraction, device):
    cache.cache_limit(ctypes.c_size_t(int(fraction * (16 << 30))))
