#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# scripts/vm.sh, on which every other guest test's verdict rests.
. selftests/tap.sh

vm=(scripts/vm.sh --kernel 6.12 --cpus 1 --memory 512M --timeout 200)

passes_output_files_and_status()
{
	mkdir "$TMP/a, b"
	# shellcheck disable=SC2016 # for the guest's shell
	assert_status 7 "${vm[@]}" --disk 8M --writable "$TMP/a, b" -- sh -c '
		pwd; blockdev --getsize64 /dev/vda; echo "$2" >/dev/stderr
		echo kept >"$1/file"; touch Makefile 2>/dev/null && exit 1
		modprobe null_blk && test -b /dev/nullb0 || exit 1
		sleep 1000 & exit 7' sh "$TMP/a, b" "it's"
	assert_equal "$(pwd -P)"$'\n'8388608 "$(cat "$TMP/stdout")"
	assert_equal "it's" "$(tail -n 1 "$TMP/stderr")"
	assert_equal kept "$(cat "$TMP/a, b/file")"
}

# fails_with MESSAGE ARGUMENTS...
fails_with()
{
	assert_status 125 "${vm[@]}" "${@:2}"
	assert_match "$1" "$TMP/stderr"
}

a_hang_fails_and_says_where()
{
	fails_with "no verdict after 2 seconds" --timeout 2 -- sleep 100
	assert_match '^[ER]IP=[0-9a-f]' "$TMP/stderr"
}

boots_from_a_linked_cache()
{
	ln -s "$(realpath "${IOTRACE_CACHE:-.cache}")" "$TMP/cache"
	IOTRACE_CACHE=$TMP/cache assert_status 7 "${vm[@]}" -- sh -c 'modprobe null_blk && exit 7'
}

refuses_bad_usage()
{
	assert_status 1 scripts/vm.sh --kernel 2.6 -- true
	assert_match "unknown kernel '2.6': choose one of" "$TMP/stderr"
	assert_status 2 "${vm[@]}" --writable "$TMP/none" -- true
	assert_status 2 "${vm[@]}" --cpus 2 --icount -- true
	assert_status 2 "${vm[@]}" --
}

tap_test "output, files and status reach the host" passes_output_files_and_status
tap_test "the cache may be behind a symbolic link" boots_from_a_linked_cache
tap_test "a warning fails the run" \
	fails_with "the kernel warned" -- sh -c 'echo "<4>WARNING: staged" >/dev/kmsg'
tap_test "a guest that dies fails the run" \
	fails_with "without a verdict" -- sh -c 'echo b >/proc/sysrq-trigger'
tap_test "a hang fails the run, and says where each CPU is" a_hang_fails_and_says_where
tap_test "bad usage is refused" refuses_bad_usage
tap_done
