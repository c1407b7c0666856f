from .memory_hook import MemoryHook
from .memory import get_allocator
