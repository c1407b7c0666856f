"""Loops that keep the stand-in's GPU waiting for the host, each with its fixed form:
`starving.py RUNTIME CAUSE faulty|fixed [STEPS]`. The line at fault is marked with its cause."""

import ctypes
import gc
import os
import queue
import subprocess
import sys
import threading
import time

cuda = ctypes.CDLL(sys.argv[1])
FAULTY = sys.argv[3] == "faulty"
STEPS = int(sys.argv[4]) if sys.argv[4:] else 30


def burn(rounds):
    total = 0
    for number in range(rounds):
        total += number * number  # burning
    return total


def launch(kernels=4, microseconds=1000):
    for number in range(kernels):
        cuda.fake_launch(b"layer%d" % number, microseconds, None)


def timed(steps):
    launch()
    cuda.cudaDeviceSynchronize()
    start = time.perf_counter()
    yield from steps
    cuda.cudaDeviceSynchronize()
    print(f"{1e3 * (time.perf_counter() - start):.1f}")


def work():
    for _ in timed(range(STEPS)):
        burn(400_000 * FAULTY)  # work
        launch()


def hidden():
    for _ in timed(range(STEPS)):
        burn(50_000 * FAULTY)
        time.sleep(0.002 * FAULTY)
        launch(4, 10_000)


def sleep():
    for _ in timed(range(STEPS)):
        launch()
        cuda.cudaDeviceSynchronize()
        time.sleep(0.015 * FAULTY)  # sleep


def child():
    for _ in timed(range(STEPS)):
        launch()
        if FAULTY:
            subprocess.run(["sleep", "0.02"], check=True)  # child


def producer():
    batches = queue.Queue(2)

    def produce():
        for step in range(STEPS):
            batches.put(burn(400_000 * FAULTY) + step)

    launch()
    threading.Thread(target=produce).start()
    for _ in timed(range(STEPS)):
        batches.get()  # producer
        launch(1, 4000)


def gil():
    done = threading.Event()

    def monitor():
        while not done.is_set():
            burn(100_000) if FAULTY else done.wait(0.1)

    threading.Thread(target=monitor).start()
    for _ in timed(range(STEPS)):
        launch()
        cuda.cudaDeviceSynchronize()  # gil
    done.set()


def collector():
    kept = [[number] for number in range(400_000)]
    if not FAULTY:
        gc.freeze()
    for _ in timed(range(STEPS)):
        launch()
        gc.collect()  # collector
    return kept


def starved():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(4 * FAULTY)]
    for _ in timed(range(STEPS)):
        launch(1, 6000)
        burn(80_000)  # starved
    for rival in rivals:
        rival.kill()


class Pictures:
    def __len__(self):
        return 4 * STEPS

    def __getitem__(self, index):
        time.sleep(0.01)  # decoding
        return index


def loader(workers=1):
    import torch.utils.data
    launch()
    for _ in torch.utils.data.DataLoader(Pictures(), 4, num_workers=workers):  # loader
        launch()


def own_loader():
    loader(0)


def restarts():
    import torch.utils.data
    batches = torch.utils.data.DataLoader(range(2), num_workers=2, persistent_workers=not FAULTY)
    for _ in timed(range(STEPS)):
        for _ in batches:  # restarts
            launch()


def recompiles():
    import torch
    function = torch.compile(lambda values: values.sin() + 1, backend="eager", dynamic=False)
    function(torch.zeros(2))
    for step in timed(range(STEPS)):
        function(torch.zeros(2 + step // 5 * FAULTY))  # recompiles
        launch(4, 250)
        cuda.cudaDeviceSynchronize()


globals()[sys.argv[2]]()
