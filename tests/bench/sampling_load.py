"""What tests/bench/sampling.py records: sampling_load.py CUDART crowd SECONDS, or CUDART loop.

The crowd is as hard on the sampler as a machine of two cores allows. Every thread has run between
any two samples, and stands at the end of a random chain of calls, so that nearly every sample is a
new row with a new stack."""

import ctypes
import os
import random
import sys
import threading
import time

THREADS, WORKERS, LAUNCHERS = 64, 16, 4
DEPTH, FUNCTIONS = 25, 40


def make_chain():
    """Returns a function that calls `leaf` through DEPTH others, the innermost few at random."""
    namespace = {"choice": random.choice}
    for i in range(FUNCTIONS):
        exec(compile(f"def f{i}(depth, leaf):\n"
                     f"    return (choice(fs) if depth < 4 else f{i})(depth - 1, leaf) if depth else leaf()\n",
                     f"/model/layer_{i}.py", "exec"), namespace)
    namespace["fs"] = [namespace[f"f{i}"] for i in range(FUNCTIONS)]
    return lambda leaf: namespace["f0"](DEPTH, leaf)


def crowd(cudart, seconds):
    chain, end = make_chain(), time.monotonic() + seconds

    def repeat(work, pause):
        while time.monotonic() < end:
            chain(lambda: (work(), time.sleep(pause)))

    for _ in range(WORKERS):
        if os.fork() == 0:
            repeat(lambda: sum(range(10000)), 0.008)
            os._exit(0)
    cuda = ctypes.CDLL(cudart)

    def launch():
        cuda.fake_launch(b"k", 0, None)

    # Calls would add stacks and rows of their own, so each launcher makes just one.
    def thread(launches):
        if launches:
            launch()
        repeat(int, 0.008)

    for i in range(1, THREADS):
        threading.Thread(target=thread, args=(i < LAUNCHERS,)).start()
    launch()
    print("begun", flush=True)
    repeat(lambda: sum(range(5000)), 0.0005)
    for _ in range(WORKERS):
        os.wait()


def loop():
    """For each line of input, prints how long a fixed piece of work takes."""
    chain = make_chain()
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(400):
            chain(lambda: sum(range(3000)))
        print(time.perf_counter() - start, flush=True)


if sys.argv[2] == "crowd":
    crowd(sys.argv[1], float(sys.argv[3]))
else:
    loop()
