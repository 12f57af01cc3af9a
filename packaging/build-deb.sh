#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make deb`: build the packages into OUTPUT, from a copy of the working tree.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../scripts/lib/common.sh"

[ $# -eq 2 ] || usage "VERSION OUTPUT"
version=$1 output=$(realpath -m "$2")
tree=$output/iotrace-$version
cd "$ROOT"

rm -rf "$tree" "$output"/iotrace*.deb
mkdir -p "$tree"
git rev-parse --git-dir >/dev/null || die "the list of sources comes from git: use a clone"
git ls-files -z --cached --others --exclude-standard |
	tar -c --null --ignore-failed-read -T - | tar -x -C "$tree"
cp -r packaging/debian "$tree/"

# Whoever builds the packages may put their name to them, as for any Debian tool.
maintainer="${DEBFULLNAME:-$(git log -1 --format=%cn)} <${DEBEMAIL:-$(git log -1 --format=%ce)}>"
control=$(<packaging/debian/control)
echo "${control/@MAINTAINER@/"$maintainer"}" >"$tree/debian/control"
cat >"$tree/debian/changelog" <<-EOF
	iotrace ($version) unstable; urgency=medium

	  * Built from commit $(git rev-parse --short HEAD).

	 -- $maintainer  $(git log -1 --format=%cD)
EOF

# The copy is built with its own defaults, not with our make's variables.
(cd "$tree" && env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u READER dpkg-buildpackage -b --no-sign) \
	>"$output/build.log" 2>&1 || {
	tail -n 30 "$output/build.log" >&2
	die "building the packages failed: see $output/build.log"
}
ls "$output"/iotrace*.deb
