import ctypes

from . import _C


def empty(size):
    return _C.cache.cache_allocate(ctypes.c_size_t(size))


def free(address):
    _C.cache.cache_free(ctypes.c_void_p(address))
