#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Building for a kernel that lacks something names it, and docs/install.md lists it.
. selftests/tap.sh

NEEDED=(BLOCK CGROUPS DEBUG_FS KPROBES NET RELAY TRACEPOINTS)

# preprocess VERSION OPTION...: -MG goes on without the kernel's headers.
preprocess()
{
	local version=$1
	shift

	gcc -nostdinc -I "$TMP" -M -MG '-DKERNEL_VERSION(a,b,c)=(a * 100 + b)' \
		-DLINUX_VERSION_CODE="$version" "${@/#/-DCONFIG_}" module/compat.h
}

names_each_option()
{
	local option others

	assert_status 0 preprocess 601 X86_64 "${NEEDED[@]}"
	for option in "${NEEDED[@]}"; do
		mapfile -t others < <(printf '%s\n' "${NEEDED[@]}" | grep -vx "$option")
		assert_status 1 preprocess 601 X86_64 "${others[@]}"
		assert_match "needs a kernel built with CONFIG_$option\"" "$TMP/stderr"
		assert_match "\`CONFIG_$option\`" docs/install.md
	done
}

names_version_and_architecture()
{
	assert_status 1 preprocess 515 RISCV "${NEEDED[@]}"
	assert_match 'needs Linux 6\.1 or later' "$TMP/stderr"
	assert_match 'supports x86-64 and arm64' "$TMP/stderr"
}

# DKMS adds the kernel's tools to the end of MAKE[0], as here. The kernel is a Makefile that tells.
dkms_passes_the_compiler_on()
{
	# shellcheck disable=SC2034 # for dkms.conf
	local kernel_source_dir=$TMP MAKE

	# shellcheck disable=SC2016 # for make
	printf 'CC = gcc\nmodules:\n\t@echo built $(M) with $(CC)\n' >"$TMP/Makefile"
	# shellcheck source=/dev/null
	. packaging/dkms.conf.in
	assert_status 0 env -u MAKEFLAGS bash -c "${MAKE[0]} CC=clang"
	assert_match "^built $(pwd -P) with clang$" "$TMP/stdout"
	assert_match "^built $(pwd -P)/cps with clang$" "$TMP/stdout"
}

tap_test "DKMS builds both modules with the kernel's compiler" dkms_passes_the_compiler_on
tap_test "a missing kernel option is named" names_each_option
tap_test "an old kernel and an unknown architecture are named" names_version_and_architecture
tap_done
