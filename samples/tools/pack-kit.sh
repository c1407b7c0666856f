#!/bin/sh
# Packs gputrace, the libraries it needs, the built samples and the GPU tests into a new folder that
# runs on a machine with CUDA and Python but no development packages. `make gpu-kit` calls this.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: pack-kit.sh BUILD KIT [LIBRARY...]" >&2
    exit 2
fi
top=$(cd "$(dirname "$0")/../.." && pwd)
build=$1 kit=$2
shift 2
if [ -e "$kit" ]; then
    echo "pack-kit.sh: $kit exists; remove it or name another folder" >&2
    exit 2
fi

mkdir -p "$kit/build/bin" "$kit/build/tests/gpu" "$kit/lib"
cp "$build/bin/gputrace" "$kit/build/bin/"
cp -R "$build/tests/gpu/." "$kit/build/tests/gpu/"
cp -RL "$build/lib" "$build/samples" "$kit/build/"
find "$kit/build" -name '*.a' -delete
tar -C "$top" -c --exclude=recordings --exclude=manual --exclude=__pycache__ \
    VERSION samples schemas tests/gpu tests/lib tests/run.py | tar -C "$kit" -x
find "$kit/build/bin" "$kit/build/lib" -type f \( -name gputrace -o -name '*.so' \) \
    -exec strip -g {} +
find "$kit/build/samples" -type f -perm -u+x -exec objcopy --compress-debug-sections {} \;

"$top/packaging/needed-libraries.sh" "$kit/build" |
    while read -r library; do cp -L "$library" "$kit/lib/"; done
for library; do cp -L "$library" "$kit/lib/"; done
for bundle in "$build"/release/*-linux-*.tar.gz; do
    if [ -e "$bundle" ]; then install -D -m 644 -t "$kit/build/release" "$bundle"; fi
done

cat >"$kit/run" <<'EOF'
#!/bin/sh
# Runs a command in the kit, with its gputrace and libraries:
#   ./run samples/tools/record.py runs     record every sample into runs/
#   ./run samples/tools/savings.py runs    measure the faulty and fixed pairs
#   ./run samples/tools/judge.py runs      check the runs, here or back in the source tree
#   ./run tests/run.py gpu                 all of `make check-gpu`
cd "$(dirname "$0")" || exit
PATH=$PWD/build/bin:$PATH LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$@"
EOF
chmod +x "$kit/run"
echo "$kit: $(du -sh "$kit" | cut -f1)"
