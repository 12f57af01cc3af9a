# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The kernels that we test on, and where Debian keeps each.

KERNEL_NAMES="5.10 6.1 6.12 6.12-rt 6.12-arm64 7.3"

# Sets KERNEL_ARCHIVE (see apt.sh), KERNEL_ARCH, and KERNEL_FLAVOUR: what follows
# linux-headers- in the name of the package that tracks the newest version.
# shellcheck disable=SC2034 # for the caller
describe_kernel()
{
	KERNEL_ARCH=amd64
	case $1 in
	5.10)		KERNEL_ARCHIVE=bullseye KERNEL_FLAVOUR=amd64 ;;
	6.1)		KERNEL_ARCHIVE=bookworm KERNEL_FLAVOUR=amd64 ;;
	6.12)		KERNEL_ARCHIVE=bookworm KERNEL_FLAVOUR=6.12-amd64 ;;
	6.12-rt)	KERNEL_ARCHIVE=bookworm KERNEL_FLAVOUR=6.12-rt-amd64 ;;
	6.12-arm64)	KERNEL_ARCHIVE=bookworm:arm64 KERNEL_FLAVOUR=6.12-arm64 KERNEL_ARCH=arm64 ;;
	7.3)		KERNEL_ARCHIVE=trixie-backports KERNEL_FLAVOUR=amd64 ;;
	*)		die "unknown kernel '$1': choose one of $KERNEL_NAMES" ;;
	esac
}
