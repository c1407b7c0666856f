"""Like phases.c: goes through the phases that its arguments name, and times each."""

import gc
import os
import subprocess
import sys
import threading
import time

PHASE = 0.2
SCHEDSTAT = os.open("/proc/thread-self/schedstat", os.O_RDONLY)


def waited():
    return int(os.pread(SCHEDSTAT, 96, 0).split()[1])


class timed:
    """The line after it is the phase's."""

    def __enter__(self):
        self.caller = sys._getframe(1)
        self.line = self.caller.f_lineno + 1
        self.waited, self.start, self.cpu = waited(), time.time_ns(), time.thread_time_ns()
        return time.monotonic() + PHASE

    def __exit__(self, *failure):
        cpu = time.thread_time_ns() - self.cpu
        print(self.caller.f_code.co_name, self.line, self.start, time.time_ns(), cpu, waited() - self.waited)


def compute():
    with timed() as end:
        while time.monotonic() < end: sum(range(1000))


def nap():
    with timed():
        time.sleep(PHASE)


def pipe_read():
    writer = subprocess.Popen(["sleep", str(PHASE)], stdout=subprocess.PIPE)
    with timed():
        writer.stdout.read()
    writer.communicate()


def child():
    pid = os.posix_spawnp("sleep", ["sleep", str(PHASE)], os.environ)
    with timed():
        os.waitpid(pid, 0)


def lock():
    held = threading.Lock()
    held.acquire()
    timer = threading.Timer(PHASE, held.release)
    with timed():
        timer.start(), held.acquire()


def hog(stop):
    while not stop: sum(range(1000))


def gil():
    stop = []
    rival = threading.Thread(target=hog, args=(stop,))
    sys.setswitchinterval(0.05)
    rival.start()
    with timed() as end:
        while time.monotonic() < end or stop.append(True): time.sleep(0.0001)
    rival.join()


def collect():
    gc.disable()
    kept = [[] for _ in range(200_000)]
    with timed() as end:
        while time.monotonic() < end: gc.collect()
    del kept


for name in sys.argv[1:]:
    globals()[name]()
