"""Timelines with many sites or many threads, for the tests and the benchmark of growth."""

from timeline import DEVICE, PAGEABLE, Timeline


def many_sites(count, functions=None, moved=0):
    """A cudaFree that waits at each of `count` lines, which are `moved` lines further down."""
    t = Timeline()
    for i in range(count):
        start, function = 1000 * i, i % (functions or count)
        t.launch(start, (start + 10, start + 500), at="main app.cu:1")
        t.call("cudaFree", start + 20, start + 510,
               at=f"main app.cu:2 > f{function} src/part{function % 7}.cu:{10 + 3 * i + moved}")
    return t


def waiting_threads(count, own_streams, call="cudaMemcpyAsync", rounds=3):
    """In each round every thread launches a kernel, and all wait in that call at the same time."""
    t = Timeline()
    threads = [(t.thread(), t.stream() if own_streams else None) for _ in range(count)]
    for turn in range(rounds):
        begin = turn * (50 * count + 5000)
        busy = begin + 20 * count + 2000
        for i, (thread, stream) in enumerate(threads):
            start, done = begin + 20 * i, busy + 20 * i
            t.launch(start, (done - 12, done), stream, at="work app.cu:10", thread=thread)
            if call == "cudaMemcpyAsync":
                t.copy(call, start + 10, done + 6, (done + 1, done + 4), DEVICE, PAGEABLE,
                       stream=stream, at="work app.cu:11", thread=thread)
            else:
                t.call(call, start + 10, done + 6, "work app.cu:11", thread)
    return t


def short_lived_threads(count):
    """Each thread launches, waits in a cudaFree and ends before the next begins."""
    t = Timeline()
    for i in range(count):
        start, thread = 1000 * i, t.thread()
        t.launch(start, (start + 10, start + 500), at="work app.cu:10", thread=thread)
        t.call("cudaFree", start + 20, start + 510, at="work app.cu:11", thread=thread)
    return t
