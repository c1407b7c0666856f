#!/bin/sh
# Makes an installed prefix run from anywhere, on a machine that has only a C library: copies in
# the libraries that it needs, with their licences. `make bundle` calls this.
set -eu

prefix=$1
libraries=$prefix/lib/gputrace/bundled
notices=$prefix/share/doc/gputrace/bundled
if ! command -v patchelf >/dev/null; then
    echo "relocate.sh: patchelf is missing; install patchelf" >&2
    exit 2
fi

# Some of these are loaded into the traced program. Under their own names, the loader would hand
# them to that program in place of its system's.
private_name() {
    echo "libgputrace-${1#lib}"
}

elf_files() {
    find "$prefix" -type f \( -perm -u+x -o -name '*.so*' \) | while read -r file; do
        if readelf -h "$file" >/dev/null 2>&1; then echo "$file"; fi
    done
}

elf_files | while read -r file; do strip --strip-debug "$file"; done
mkdir -p "$libraries"
needed=$("$(dirname "$0")/needed-libraries.sh" "$prefix")
echo "$needed" | xargs -d '\n' "$(dirname "$0")/notices.sh" "$notices" || {
    touch "$notices/INCOMPLETE"
    echo "relocate.sh: add the missing licences to $notices before passing the bundle on" >&2
}
echo "$needed" | while read -r library; do
    name=$(private_name "${library##*/}")
    install -m 644 "$library" "$libraries/$name"
    patchelf --set-soname "$name" "$libraries/$name"
done

elf_files | while read -r file; do
    for name in $(patchelf --print-needed "$file"); do
        [ -f "$libraries/$(private_name "$name")" ] || continue
        patchelf --replace-needed "$name" "$(private_name "$name")" "$file"
    done
    # An RPATH, unlike a RUNPATH, wins over the LD_LIBRARY_PATH that cluster modules set.
    patchelf --force-rpath --set-rpath \
        "\$ORIGIN/$(realpath --relative-to="${file%/*}" "$libraries")" "$file"
done

glibc=$(elf_files | while read -r file; do readelf -V "$file"; done |
    sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' | sort -V | tail -n 1)
cat >"$prefix/README" <<END
This folder is all of gputrace but its viewer. Move it anywhere, and add its bin/ to PATH.

    gputrace doctor
    gputrace record ./app
    gputrace analyze

It needs glibc $glibc or later. Recording also needs the NVIDIA driver and a libcupti: the CUDA
toolkit's, or the one that PyTorch brings. The manual is share/man/man1/gputrace.1.
END
echo "The bundle needs glibc $glibc or later."
