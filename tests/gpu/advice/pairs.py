"""Runs pairs of functions: NAME waits for the GPU, and NAME_fixed follows the advice for that wait.

After a warm-up, each runs behind a long kernel, in a range of its own name. The two must return the
same values. tests/lib/advice_cases.py says what the report must make of them.
"""

import sys
import traceback

import numpy as np


def run(functions, occupy, synchronize, named_range, to_numpy):
    results, failed = {}, []
    for name, function in functions.items():
        if getattr(function, "__module__", None) != "__main__" or name.startswith("_"):
            continue
        try:
            function()
            synchronize()
            with named_range(name):
                occupy()
                result = function()
            synchronize()
            if result is not None:
                results[name] = to_numpy(result)
                np.testing.assert_allclose(results[name], results[name.removesuffix("_fixed")],
                                           1e-3, 1e-3)
        except Exception:  # The other pairs still have something to show.
            traceback.print_exc()
            failed.append(name)
    sys.exit(f"failed: {failed}" if failed else 0)
