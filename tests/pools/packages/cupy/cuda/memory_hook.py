import threading

_local = threading.local()


def get_memory_hooks():
    return vars(_local)


class MemoryHook:
    name = "MemoryHook"

    def __enter__(self):
        get_memory_hooks()[self.name] = self
