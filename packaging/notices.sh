#!/bin/sh
# usage: notices.sh DIR LIBRARY...
# Copies the licences of these libraries' conda-forge or Debian packages into DIR, and lists the
# packages in DIR/README. Fails if a licence is missing.
set -eu

notices=$1
shift
texts=/usr/share/common-licenses

field() {
    sed -n "s/^ *\"$1\": \"\(.*\)\",\{0,1\}\$/\1/p" "$2" | head -n 1
}

# from_conda PREFIX LIBRARY
from_conda() {
    record=$(grep -lF "\"${2#"$1"/}\"" "$1"/conda-meta/*.json | head -n 1)
    [ -n "$record" ] || return
    package=$(basename "$record" .json) licence=$(field license "$record")
    info=$(field extracted_package_dir "$record")/info
    echo "${2##*/}: $package from conda-forge, $licence; recipe and source: $(
        field remote_url "$info/about.json")" >>"$notices/README"
    # SQLite is in the public domain, and has a blessing in place of a licence.
    [ "$licence" = blessing ] || cp -RT "$info/licenses" "$notices/$package"
}

from_debian() {
    package=$(dpkg-query -S "*/${1##*/}" 2>/dev/null | sed 's/:.*//; q')
    cp "/usr/share/doc/$package/copyright" "$notices/$package.copyright" 2>/dev/null &&
        echo "${1##*/}: the Debian or Ubuntu package $package" >>"$notices/README"
}

mkdir -p "$notices"
printf 'gputrace comes with these libraries. The shared ones can be replaced.\n\n' >"$notices/README"
status=0
for library; do
    prefix=${library%/lib/*}
    if [ -d "$prefix/conda-meta" ]; then
        from_conda "$prefix" "$library" && continue
    else
        from_debian "$library" && continue
    fi
    echo "notices.sh: found no licence for $library" >&2
    status=1
done

cat >>"$notices/README" <<END
libiberty: GCC's demangler, linked into the command; GPL-2.0-or-later and LGPL-2.0-or-later, with
an exception that allows linking it into other programs
END
# The packages refer to these without holding them.
cp $texts/GPL-2 $texts/GPL-3 $texts/LGPL-2 $texts/LGPL-3 "$notices/" || status=1
exit $status
