#!/bin/sh
# usage: toolchain.sh DIR
# Installs from conda-forge a compiler and libraries that need only glibc 2.28, and auditwheel.
# `make bundle` and `make wheel` call this.
set -eu

if ! command -v micromamba >/dev/null; then
    echo "toolchain.sh: micromamba is missing; install it to build for glibc 2.28" >&2
    exit 2
fi
# The compiler's package also holds libiberty.
micromamba create -q -y -p "$1" -c conda-forge sysroot_linux-64=2.28 gcc_impl_linux-64=16 \
    pkg-config libsqlite yajl zlib elfutils liblzma-devel auditwheel </dev/null
touch "$1/complete"
