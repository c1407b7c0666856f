"""How long importing takes: against a bare YAJL parse, and as a trace grows tenfold.

usage: importing.py BUILD [EVENTS]

The files are made up, in the layout and the mix of events of a training run's real ones. Times
are CPU seconds, the best of interleaved runs. It fails if a target is missed.
"""

import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("GT_SHARED", ROOT.parent / "shared"))
MOST_OVER_BARE, MOST_FOR_TENFOLD = 3, 12
EPOCH_US = 1712195495000000
KERNEL = ("void at::native::vectorized_elementwise_kernel<4, at::native::Functor{0}<float>, "
          "at::detail::Array<char*, 3> >(int, at::native::Functor{0}<float>, "
          "at::detail::Array<char*, 3>)")


def slice_text(category, name, lane, ns, duration, arguments):
    return (f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {lane[0]}, '
            f'"tid": {lane[1]},\n    "ts": {EPOCH_US + ns // 1000}.{ns % 1000:03}, '
            f'"dur": {duration},\n    "args": {{\n      {arguments}\n    }}\n  }},\n')


def flow_text(phase, number, lane, ns):
    return (f'  {{\n    "ph": "{phase}", "id": {number}, "pid": {lane[0]}, "tid": {lane[1]}, '
            f'"ts": {EPOCH_US + ns // 1000}.{ns % 1000:03},\n    "cat": "ac2g", "name": "ac2g"'
            + (', "bp": "e"' if phase == "f" else "") + "\n  },\n")


def write_json(path, events):
    """Each launch is ten events: four operators, two calls, a kernel and three arrow ends. As in
    PyTorch's files, all operators come first."""
    host, gpu = (1102, 1102), (0, 7)
    with open(path, "w") as out:
        out.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        for n in range(events // 10):
            for depth in range(4):
                out.write(slice_text(
                    "cpu_op", f"aten::op{(n + depth) % 60}", host, n * 50021 + depth * 1013,
                    f"{40 - 2 * depth}.125", f'"External id": {4 * n + depth},"Sequence number": '
                    f'{n}, "Fwd thread id": 0, "Ev Idx": {4 * n + depth}'))
        for n in range(events // 10):
            ns, link = n * 50021 + 9000, f'"External id": {4 * n + 3}'
            out.write(slice_text("cuda_runtime", "cudaStreamIsCapturing", host, ns, "0.913",
                                 f'{link},\n      "cbid": 317, "correlation": {2 * n + 1}'))
            out.write(flow_text("f", 2 * n + 1, host, ns))
            out.write(slice_text(
                "kernel", KERNEL.format(n % 200), gpu, ns + 12000, "31.456",
                f'{link},\n      "queued": 0, "device": 0, "context": 1,\n      "stream": 7, '
                f'"correlation": {2 * n + 2},\n      "registers per thread": 32,\n'
                '      "shared memory": 0,\n      "blocks per SM": 5.925926,\n'
                f'      "warps per SM": 23.703703,\n      "grid": [{n % 200 + 1}, 1, 1],\n'
                '      "block": [128, 1, 1],\n      "est. achieved occupancy %": 37'))
            out.write(flow_text("f", 2 * n + 2, gpu, ns + 12000))
            out.write(slice_text("cuda_runtime", "cudaLaunchKernel", host, ns + 2000, "7.768",
                                 f'{link},\n      "cbid": 211, "correlation": {2 * n + 2}'))
            out.write(flow_text("s", 2 * n + 2, host, ns + 2000))
        out.write('  {"name": "Record Window End", "ph": "i", "ts": 0}\n  ]\n}\n')


def write_nsys(path, events):
    """Each launch is three rows: a range, a call and a kernel."""
    rows = (f"FROM (WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r "
            f"WHERE n < {events // 3}) SELECT n, n * 50021 AS ns FROM r)")
    db = sqlite3.connect(path)
    db.executescript(f"""
        PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
        CREATE TABLE StringIds AS SELECT n AS id, iif(n = 1, 'cudaLaunchKernel_v7000', 'name' || n)
            AS value {rows} LIMIT 300;
        CREATE TABLE NVTX_EVENTS AS SELECT ns AS start, ns + 40000 AS end, 59 AS eventType,
            (9 << 24) + 9 AS globalTid, 2 + n % 60 AS textId {rows};
        CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT ns + 900 AS start, ns + 8000 AS end,
            0 AS eventClass, (9 << 24) + 9 AS globalTid, n AS correlationId, 1 AS nameId {rows};
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT ns + 9000 AS start, ns + 41000 AS end,
            0 AS deviceId, 1 AS contextId, 7 AS streamId, n AS correlationId, 9 << 24 AS globalPid,
            100 + n % 200 AS demangledName, 1 + n % 200 AS gridX, 128 AS blockX {rows};""")
    db.close()


def measure(*command):
    """CPU seconds, and the peak of resident memory in MB."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        sys.exit(f"{command[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def compare(build, label, path, runs):
    """Prints a row, and returns the import's time and its ratio to a bare parse, if it is JSON."""
    imports, bares = [], []
    for _ in range(runs):
        imports.append(measure(build / "bin/gputrace", "import", path, "-o", f"{path}.out"))
        os.remove(f"{path}.out")
        if path.suffix == ".json":
            bares.append(measure(build / "tests/bench/bare_json", path)[0])
    seconds, memory = min(imports)
    ratio = seconds / min(bares) if bares else 0
    print(f"{label:34}{path.stat().st_size / 1e6:8.0f}{seconds:10.2f}{memory:11.0f}"
          + (f"{min(bares):8.2f}{ratio:7.2f}" if bares else ""), flush=True)
    path.unlink()
    return seconds, ratio


def main():
    build, events = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1000000
    verdicts, ratios = [], []
    print(f"{'import':34}{'file MB':>8}{'seconds':>10}{'memory MB':>11}{'bare s':>8}{'ratio':>7}")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as folder:
        for name, write, suffix in ("PyTorch JSON", write_json, "json"), ("nsys", write_nsys, "db"):
            times = []
            for count, runs in (events, 5), (10 * events, 2):
                path = Path(folder, f"trace.{suffix}")
                write(path, count)
                seconds, ratio = compare(build, f"{name}, {count:,} events", path, runs)
                times.append(seconds)
                ratios.append(ratio)
            verdicts.append((f"{name}, ten times the events", times[1] / times[0], MOST_FOR_TENFOLD))
        for packed in sorted(SHARED.glob("traces/kineto/resnet*.json.gz")):
            path = Path(folder, packed.stem)
            with gzip.open(packed) as source, open(path, "wb") as out:
                shutil.copyfileobj(source, out)
            ratios.append(compare(build, path.stem, path, 9)[1])
    verdicts.append(("JSON over a bare parse, at worst", max(ratios), MOST_OVER_BARE))
    for what, value, limit in verdicts:
        print(f"{what}: {value:.2f} times (at most {limit}) {'ok' if value <= limit else 'MISSED'}")
    return any(value > limit for _, value, limit in verdicts)


if __name__ == "__main__":
    sys.exit(main())
