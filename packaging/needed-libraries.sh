#!/bin/sh
# Prints the shared libraries that the programs in a folder must take along to another machine.
# The C and C++ runtimes and CUDA are left out: they have to be that machine's own.
set -eu

own='/(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|cu[a-zA-Z]*|nv.*))\.so'
find "$1" -type f \( -perm -u+x -o -name '*.so' \) -exec ldd {} + 2>/dev/null |
    sed -n 's|^.* => \(/.*\) (0x[0-9a-f]*)$|\1|p' | grep -Ev "$own" | grep -Fv "$(realpath "$1")/" |
    sort -u
