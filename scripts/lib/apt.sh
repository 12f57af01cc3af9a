# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Debian packages of any suite, unpacked into the cache and never installed.
# Each archive gets a private apt directory, so the host's is not touched.
#
# An archive is SUITE or SUITE:ARCH; the default architecture is amd64.

APT_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# The address from which this machine takes the first suite that matches.
configured_mirror()
{
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="^($1)\$" '$1 ~ suite && $2 ~ /debian/ && !seen++ { print $2 }'
}

apt_sources()
{
	local suite=$1 base=${1%-backports} releases mirror security

	releases="stable|testing|$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)"
	mirror=${DEBIAN_MIRROR:-$(configured_mirror "$releases")}
	security=${DEBIAN_SECURITY_MIRROR:-$(configured_mirror "($releases)-security")}
	[ -n "$mirror" ] || die "apt names no Debian mirror:" \
		"set DEBIAN_MIRROR and DEBIAN_SECURITY_MIRROR to their addresses"

	echo "deb [signed-by=$APT_KEYRING] $mirror $base main"
	[ "$suite" = "$base" ] || echo "deb [signed-by=$APT_KEYRING] $mirror $suite main"
	# Debian 12 has Linux 6.12 in its security archive alone.
	if [ "$suite" = bookworm ] && [ -n "$security" ]; then
		echo "deb [signed-by=$APT_KEYRING] $security $suite-security main"
	fi
}

apt_directory()
{
	echo "$CACHE/apt/${1/:/-}"
}

apt_prepare()
{
	local archive=$1 arch=amd64 dir

	dir=$(apt_directory "$archive")
	[[ $archive != *:* ]] || arch=${archive#*:}
	mkdir -p "$dir"/{lists/partial,cache/archives/partial,empty}
	: >"$dir/status"
	apt_sources "${archive%:*}" >"$dir/sources.list"
	cat >"$dir/apt.conf" <<-EOF
		Dir::Etc::SourceList "$dir/sources.list";
		Dir::Etc::SourceParts "$dir/empty";
		Dir::Etc::Preferences "$dir/empty/none";
		Dir::Etc::PreferencesParts "$dir/empty";
		Dir::State::Lists "$dir/lists";
		Dir::State::status "$dir/status";
		Dir::State::extended_states "$dir/extended_states";
		Dir::Cache "$dir/cache";
		Dir::Cache::pkgcache "pkgcache.bin";
		APT::Architecture "$arch";
		#clear APT::Architectures;
		APT::Architectures { "$arch"; };
		APT::Default-Release "";
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	EOF
	note "reading Debian's package lists for $archive"
	apt-get -c "$dir/apt.conf" -qq --error-on=any update ||
		die "cannot read the package lists of $archive: check $dir/sources.list"
}

# apt_in ARCHIVE apt-get|apt-cache ARGUMENTS...
apt_in()
{
	local archive=$1 tool=$2 dir
	shift 2

	command -v apt-get >/dev/null ||
		die "fetching Debian's packages needs apt and $APT_KEYRING: install them"
	dir=$(apt_directory "$archive")
	# A mirror drops superseded versions, so old lists name files that are gone.
	find "$dir/.complete" -mtime +0 -delete 2>/dev/null || :
	cached "$dir" apt_prepare "$archive"
	[[ $archive != *-backports* ]] || set -- -t "${archive%:*}" "$@"
	"$tool" -c "$dir/apt.conf" "$@"
}

# apt_depends ARCHIVE PACKAGE: the names of what it needs directly.
apt_depends()
{
	apt_in "$1" apt-cache depends "$2" | awk '$1 == "Depends:" { print $2 }'
}

# apt_closure ARCHIVE PACKAGE...: these and all that they need.
apt_closure()
{
	apt_in "$1" apt-get -qq --simulate install "${@:2}" | awk '$1 == "Inst" { print $2 }'
}

# apt_unpack_tree ARCHIVE DIR PACKAGE...: these and all that they need, as a root
# file system. No maintainer script is run.
apt_unpack_tree()
{
	local name packages

	packages=$(apt_closure "$1" "${@:3}") || die "$1 cannot supply: ${*:3}"
	for name in bin sbin lib lib64; do
		mkdir -p "$2/usr/$name"
		ln -s usr/$name "$2/$name"
	done
	# shellcheck disable=SC2086 # a list of words
	apt_unpack "$1" "$2" $packages
}

# apt_unpack ARCHIVE DIR PACKAGE...
apt_unpack()
{
	local archive=$1 dir=$2 deb
	shift 2

	mkdir -p "$dir/.debs"
	(cd "$dir/.debs" && apt_in "$archive" apt-get -qq download "$@") ||
		die "cannot download from $archive: $*"
	for deb in "$dir"/.debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x -C "$dir" --keep-directory-symlink --no-same-owner
	done
	rm -r "$dir/.debs"
}
