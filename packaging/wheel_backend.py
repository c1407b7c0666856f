"""Packs gputrace for pip.

As pip's build back end, it compiles the sources for this machine. As a program,
`wheel_backend.py BUNDLE FOLDER`, it turns an unpacked bundle into the manylinux wheel.
"""

import base64
import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
VERSION = (SOURCE / "VERSION").read_text().strip()
NAME = f"gputrace-{VERSION}"
GLIBC_MINOR = 28
NOTICES = "share/doc/gputrace/bundled"
METADATA = f"""\
Metadata-Version: 2.1
Name: gputrace
Version: {VERSION}
Summary: Traces CUDA programs, and says which line makes them wait and who owns their memory
License: MIT; bundled libraries have their own, in the licenses folder
Classifier: Framework :: Pytest
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.10
Description-Content-Type: text/markdown

{(SOURCE / "README.md").read_text(encoding="utf-8")}""".encode()
ENTRY_POINTS = b"""\
[console_scripts]
gputrace = gputrace.__main__:main

[pytest11]
gputrace = gputrace.pytest_plugin
"""


def files_under(folder: Path, destination: str, pattern: str = "**/*") -> dict[str, bytes]:
    return {f"{destination}/{path.relative_to(folder)}": path.read_bytes()
            for path in sorted(folder.glob(pattern))
            if path.is_file() and "__pycache__" not in path.parts}


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(prefix: Path, system: str, folder: Path) -> Path:
    """Writes a wheel of the Python package and of what `make install` left in the prefix."""
    info, tag = f"{NAME}.dist-info", f"py3-none-{system}_{platform.machine()}"
    files = files_under(SOURCE / "python/gputrace", "gputrace")
    for part in "bin", "include", "lib":
        files |= files_under(prefix / part, f"gputrace/_native/{part}")
    files |= files_under(SOURCE, f"{info}/licenses", "LICENSE")
    files |= files_under(prefix / NOTICES, f"{info}/licenses/bundled")
    files[f"{info}/METADATA"] = METADATA
    files[f"{info}/entry_points.txt"] = ENTRY_POINTS
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: gputrace\nRoot-Is-Purelib: false\nTag: {tag}\n".encode())
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()
    wheel = folder / f"{NAME}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/_native/bin/" in name else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel


def run(folder: str, *command: str) -> None:
    """Runs a step of the build in an empty folder, where the sources are called `source`."""
    if sys.platform != "linux":
        sys.exit("gputrace runs on Linux only.")
    advice = ("Building gputrace needs a C compiler, make and some libraries. On Debian or Ubuntu:\n"
              "    apt-get install build-essential pkg-config libsqlite3-dev libyajl-dev "
              "zlib1g-dev libdw-dev libiberty-dev\n"
              "The wheel from `make wheel` needs none of them.")
    if not shutil.which("make"):
        sys.exit(f"make is missing.\n{advice}")
    # make cannot take a path with a space in it.
    if not Path(folder, "source").exists():
        Path(folder, "source").symlink_to(SOURCE)
    if subprocess.run(command, cwd=folder, check=False).returncode != 0:
        sys.exit(f"`{' '.join(command)}` failed, for the reason above.\n{advice}")


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory(prefix="gputrace-build-") as folder:
        run(folder, "source/configure", "--prefix=/", "--without-gtk", "--without-graphviz",
            f"CFLAGS={os.environ.get('CFLAGS', '-O2')}")
        run(folder, "make", f"-j{min(len(os.sched_getaffinity(0)), 16)}", "install", "DESTDIR=stage")
        return pack(Path(folder, "stage"), "linux", Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{NAME}.tar.gz"
    with tempfile.TemporaryDirectory(prefix="gputrace-build-") as folder:
        run(folder, "make", "-f", "source/mk/release.mk", "srcdir=source", f"VERSION={VERSION}", "dist")
        with (tarfile.open(Path(folder, "build/release", name)) as release,
              tarfile.open(Path(sdist_directory, name), "w:gz") as sdist):
            for member in release:
                sdist.addfile(member, release.extractfile(member) if member.isfile() else None)
            entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
            entry.size = len(METADATA)
            sdist.addfile(entry, io.BytesIO(METADATA))
    return name


def main(bundle: Path, folder: Path) -> None:
    """The wheel reaches the folder only if it can record, and auditwheel bears out its tag."""
    if (bundle / NOTICES / "INCOMPLETE").exists():
        sys.exit("The bundle lacks a library's licence, so no wheel is made of it.")
    if not (bundle / "lib/gputrace/libgputrace-inject.so").exists():
        sys.exit("The wheel must hold the collector; run ./configure --with-cuda=DIR first.")
    wheel = pack(bundle, f"manylinux_2_{GLIBC_MINOR}", bundle.parent)
    audit = subprocess.run([sys.executable, "-m", "auditwheel", "show", wheel], check=True,
                           stdout=subprocess.PIPE, text=True).stdout
    found = re.search(r'following\s+platform\s+tag:\s+"manylinux_2_(\d+)_', audit)
    if not found or int(found[1]) > GLIBC_MINOR:
        sys.exit(f"{audit}\nThe wheel would not run on every system with glibc 2.{GLIBC_MINOR}.")
    print(wheel.replace(folder / wheel.name))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
