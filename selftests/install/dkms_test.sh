#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# DKMS builds and signs the package's source for the guest's kernel. It does so here, since
# an emulated compiler takes many times as long, and leaves the guest a tarball to load.
# shellcheck source=selftests/tap.sh
. selftests/tap.sh

PATH=$PATH:/usr/sbin:/sbin
RELEASE=$(<"$KERNEL_DIR/release")

# With directories of ours in place of this machine's.
private_dkms()
{
	# shellcheck disable=SC2016 # for the inner shell
	unshare --map-root-user --mount sh -ec '
		mount --bind "$1/etc" /etc/dkms
		mount --bind "$1/state" /var/lib/dkms
		shift
		exec dkms "$@"' sh "$TMP" "$@" --sourcetree "$TMP/package/usr/src" -k "$RELEASE"
}

builds_and_signs()
{
	local version module

	version=$(dpkg-deb -f "$STAGE"/iotrace-dkms_*.deb Version)
	dpkg-deb -x "$STAGE"/iotrace-dkms_*.deb "$TMP/package"
	mkdir "$TMP"/{etc,state}
	echo "sign_file=$KERNEL_DIR/build/scripts/sign-file" >"$TMP/etc/framework.conf"
	private_dkms build "iotrace/$version" --kernelsourcedir "$KERNEL_DIR/build" ||
		fail "$(tail -n 30 "$TMP/state/iotrace/$version/build/make.log")"
	for module in iotrace cps; do
		assert_equal "DKMS module signing key" \
			"$(modinfo -F signer "$TMP/state/iotrace/$version/$RELEASE"/*/module/"$module".ko*)"
	done
	[ -s "$TMP/state/mok.pub" ]
	private_dkms mktarball "iotrace/$version" --archive "$STAGE/iotrace-$version.dkms.tar.gz"
}

tap_test "DKMS builds and signs both modules from the package" builds_and_signs
tap_done
