"""Starts gputrace's adapters for CuPy, PyTorch and XLA, then steps out of the way.

`gputrace record` puts this folder first in PYTHONPATH. The program finds sys.path as it would be
without that, and the sitecustomize that this one hides still runs.
"""

import os
import sys


def _start() -> None:
    try:
        import gputrace_pools
        import gputrace_xla

        gputrace_pools.watch_imports()
        gputrace_xla.watch_imports()
    except Exception:  # An interpreter too old for the adapter runs the program all the same.
        pass
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


_start()
