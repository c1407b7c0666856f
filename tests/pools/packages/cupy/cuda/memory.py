import ctypes
import os

from .memory_hook import get_memory_hooks

cudart = ctypes.CDLL(os.environ["FAKE_CUDART"])


def _tell(event, **facts):
    for hook in get_memory_hooks().values():
        getattr(hook, event)(device_id=0, **facts)


class Pool:
    def __init__(self):
        self.limit, self.sizes, self.idle = 0, {}, []

    def get_limit(self):
        return self.limit

    def _segment(self, size):
        if self.limit and sum(self.sizes.values()) + size > self.limit:
            return 0
        address = ctypes.c_void_p()
        _tell("alloc_preprocess", mem_size=size)
        cudart.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(size))
        _tell("alloc_postprocess", mem_size=size, mem_ptr=address.value or 0)
        if address.value:
            self.sizes[address.value] = size
        return address.value or 0

    def malloc(self, size):
        rounded = (size + 511) // 512 * 512
        _tell("malloc_preprocess", size=size, mem_size=rounded)
        fits = self.idle and self.sizes[self.idle[-1]] == rounded
        address = self.idle.pop() if fits else rounded and self._segment(rounded)
        _tell("malloc_postprocess", size=size, mem_size=rounded, mem_ptr=address, pmem_id=1)
        return address

    def free(self, address):
        _tell("free_preprocess", mem_size=self.sizes[address], mem_ptr=address, pmem_id=1)
        self.idle.append(address)
        _tell("free_postprocess", mem_size=self.sizes[address], mem_ptr=address, pmem_id=1)

    def free_all_blocks(self):
        while self.idle:
            del self.sizes[self.idle[-1]]
            cudart.cudaFree(ctypes.c_void_p(self.idle.pop()))


POOL = Pool()


def get_allocator():
    return POOL.malloc
