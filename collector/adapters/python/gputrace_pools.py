"""Joins CuPy and PyTorch to the injected library, at the moment that the program imports them.

This runs in every Python process of a recording, so until then it imports and changes nothing.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def _library() -> Any:
    import ctypes

    return ctypes.PyDLL(os.environ["GPUTRACE_LIBRARY"])


def _hook_cupy(memory_hook: Any) -> None:
    import ctypes
    import threading

    def get_limit() -> int:
        cupy = sys.modules["cupy"]
        pool = getattr(cupy.cuda.get_allocator(), "__self__", cupy.get_default_memory_pool())
        return int(pool.get_limit())

    make_method = _library().gputrace_cupy_method
    make_method.argtypes = [ctypes.c_char_p, ctypes.py_object]
    make_method.restype = ctypes.c_void_p
    members: dict[str, object] = {"name": "gputrace"}
    for event in ("alloc", "malloc", "free"):
        for name in (event + "_preprocess", event + "_postprocess"):
            method = make_method(name.encode(), get_limit)
            if not method:
                return
            members[name] = ctypes.cast(method, ctypes.py_object).value
    hook = type("GputraceHook", (memory_hook.MemoryHook,), members)()
    hook.__enter__()

    # CuPy keeps its hooks for each thread. This method runs in a new thread before its code does,
    # and has returned by then, so it leaves no frame in the program's tracebacks.
    set_ident = getattr(threading.Thread, "_set_native_id")

    def start_thread(thread: threading.Thread) -> None:
        set_ident(thread)
        memory_hook.get_memory_hooks()[hook.name] = hook

    setattr(threading.Thread, "_set_native_id", start_thread)


def _hook_pytorch(native: Any) -> None:
    """The blocks are recorded without Python; only the memory fraction has to come from here."""
    set_fraction = native._cuda_setMemoryFraction

    def set_and_tell(fraction: float, device: int) -> None:
        set_fraction(fraction, device)
        try:
            import ctypes

            _library().gputrace_pytorch_fraction(device, ctypes.c_double(fraction))
        except Exception:  # The trace then lacks the limit.
            pass

    native._cuda_setMemoryFraction = set_and_tell


class _ImportWatcher:
    """A finder that finds nothing, and so leaves loading alone.

    Both packages go on to import hundreds of modules after the one that is waited for.
    """

    def __init__(self) -> None:
        self.awaited: dict[str, tuple[str, Callable[[Any], None]]] = {
            "cupy.cuda.memory_hook": ("MemoryHook", _hook_cupy),
            "torch._C": ("_cuda_setMemoryFraction", _hook_pytorch),
        }

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        for awaited, (member, hook) in list(self.awaited.items()):
            module = sys.modules.get(awaited)
            if module and member in vars(module) and self.awaited.pop(awaited, False):
                try:
                    hook(module)
                except Exception as error:
                    package = awaited.partition(".")[0]
                    print(f"gputrace: cannot look inside {package}: {error!r}", file=sys.stderr)


def watch_imports() -> None:
    if os.environ.get("GPUTRACE_LIBRARY") and os.environ.get("GPUTRACE_POOLS") != "0":
        sys.meta_path.insert(0, _ImportWatcher())
