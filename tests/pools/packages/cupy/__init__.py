"""A stand-in for CuPy's pool, which calls its hooks as the real one does."""

from . import cuda
from .cuda.memory import POOL


def get_default_memory_pool():
    return POOL
