#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A kernel that differs from what the hooks expect: the recorder must notice, and say so.
. selftests/tap.sh

BTF=/sys/kernel/btf/vmlinux
PARAMETERS=/sys/module/iotrace/parameters

# The module keeps its verdicts, so each test loads it anew. The arguments are its parameters.
load()
{
	insmod "$IOTRACE_KO" "$@"
	trap 'rmmod iotrace; umount -q $BTF || :' EXIT
}

# assert_recording STATUS [COMMAND...] "$IOTRACE_READER" [OPTIONS...]
assert_recording()
{
	rm -rf "$TMP/result"
	assert_status "$@" --no-logs -b 64K -o "$TMP/result" -- true
}

# assert_failed NAME REASON: the manifest says the same.
assert_failed()
{
	tr -d ' \t\n' <"$(echo "$TMP"/result/*/manifest.json)" >"$TMP/manifest"
	assert_match "\"failed\":\[[^]]*\{\"name\":\"$1\"[^}]*\"error\":\"${2// /}" "$TMP/manifest"
}

# In the copy, the function's first parameter points to some other structure.
changed_parameter_is_refused()
{
	local offset

	load unchecked_hooks=1
	cat "$BTF" >"$TMP/btf"
	offset=$(tr '\0' '\n' <"$TMP/btf" | grep -abxm 1 iomap_iter)
	printf X | dd of="$TMP/btf" bs=1 seek="${offset%:*}" conv=notrunc status=none
	mount --bind "$TMP/btf" "$BTF"
	assert_recording 3 "$IOTRACE_READER" -l block
	assert_match 'cannot hook iomap_dio_submit_bio: its parameters' "$TMP/stderr"
	assert_equal 1 "$(grep -c 'cannot hook' "$TMP/stderr")"
	assert_failed iomap_dio_submit_bio "its parameters"
}

no_btf_needs_a_known_series()
{
	load
	mount --bind /dev/null "$BTF"
	assert_recording 3 setarch --uname-2.6 "$IOTRACE_READER" -l cache --attach kprobe
	assert_match 'cannot hook read_pages: there is no BTF.*unchecked_hooks' "$TMP/stderr"
	assert_no_match 'cannot hook filemap_read:' "$TMP/stderr"
	echo 1 >"$PARAMETERS"/unchecked_hooks
	assert_recording 0 setarch --uname-2.6 "$IOTRACE_READER" -l cache --attach kprobe
	echo 0 >"$PARAMETERS"/unchecked_hooks
	assert_recording 0 "$IOTRACE_READER" -l cache --attach kprobe
}

bypassed_hook_is_noticed()
{
	load bypass_hook=rw_verify_area
	assert_recording 3 "$IOTRACE_READER" -l vfs
	assert_match 'rw_verify_area is bypassed by write, pwrite, writev, read,' "$TMP/stderr"
	assert_equal 1 "$(grep -c bypassed "$TMP/stderr")"
	assert_failed rw_verify_area "some calls bypass it"

	echo vfs_open >"$PARAMETERS"/bypass_hook
	assert_recording 3 "$IOTRACE_READER" -l vfs --probes classic --attach kprobe
	assert_match 'vfs_open is bypassed by open,' "$TMP/stderr"
	assert_equal 1 "$(grep -c bypassed "$TMP/stderr")"
}

# As few as a machine of 1,020 CPUs has left under the usual limit.
descriptors_do_not_run_out()
{
	load
	assert_recording 0 prlimit --nofile=9:9 "$IOTRACE_READER" -l block --attach kprobe
}

tap_test "a function whose parameters have changed is not hooked" changed_parameter_is_refused
tap_test "without BTF, an unknown series needs unchecked_hooks" no_btf_needs_a_known_series
tap_test "a hook that calls bypass is named, with those calls" bypassed_hook_is_noticed
tap_test "a low hard limit on descriptors is raised" descriptors_do_not_run_out
tap_done
