#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# pblk from Linux 5.10: injected as a user would, built, and run in a guest.
. selftests/tap.sh
. selftests/cps/corpus.sh

# A checkout of its own, so that cps/lightnvm is fetched afresh, and the user's is spared.
checkout=$TMP/checkout
lightnvm=$checkout/cps/lightnvm

fetches_and_injects()
{
	mkdir -p "$checkout/cps"
	cp -a cps/{Kbuild,Makefile,cps-tracer.h,cps_tracer,demo,injector,kbuild,runtime,tools} \
		"$checkout/cps"
	ln -s "$PWD/scripts" "$checkout/scripts"
	cd "$checkout"
	assert_status 0 make -C cps inject FILES=pblk*.c FLAGS=--verbose
	assert_match 'fetching lightnvm' "$TMP/stderr"

	reported instrumented "$TMP/stdout" >"$TMP/instrumented"
	assert_equal 290 "$(wc -l <"$TMP/instrumented")"
	ctags -x --c-kinds=f --_xformat='%F:%n %N' "$lightnvm"/pblk*.c | sort | diff - "$TMP/instrumented"
	assert_no_match 'not every argument' "$TMP/stdout"
}

# The files are there by now, so this time the shell's pattern is looked for in cps/lightnvm.
removes_and_injects_as_typed()
{
	cps/tools/lightnvm.sh "$TMP/pristine"
	cd "$checkout"
	make -C cps remove FILES=pblk*.c
	diff -r "$TMP/pristine" cps/lightnvm
	assert_status 0 make -C cps inject FILES=pblk*.c
	assert_match '^Instrumented 290 functions in 11 files; skipped 0' "$TMP/stdout"
	assert_match 'insmod .*/cps.ko' "$TMP/stdout"
}

demo()
{
	local line

	# A first download says so on stderr, where only a warning should be.
	scripts/kernel.sh 5.10 >/dev/null
	KCFLAGS=-g0 assert_status 0 make -C "$checkout/cps" demo
	assert_no_match . "$TMP/stderr"
	assert_match ' dd-[0-9]+ +task +\|   pblk-cache.c->pblk_write_to_cache\(' "$TMP/stdout"
	assert_match ' pblk-writer-t-[0-9]+ +task +\| pblk-write.c->pblk_submit_write\(' "$TMP/stdout"
	assert_match ' irq +\| pblk-write.c->pblk_end_io_write\(' "$TMP/stdout"
	assert_match 'rqd=(#\w+) where it is submitted, and rqd=\1 where' "$TMP/stdout"
	assert_equal 1 "$(grep -o 'rb=#\w*' "$TMP/stdout" | sort -u | wc -l)"

	line=$(sed -nE 's/.*: -22 \(EINVAL\) from pblk-sysfs.c:([0-9]+) in pblk_sysfs_set_sec_per_write$/\1/p' \
		"$TMP/stdout")
	sed -n "$((line - 3)),${line}p" "$TMP/pristine/pblk-sysfs.c" >"$TMP/source"
	assert_match 'sec_per_write < pblk->min_write_pgs' "$TMP/source"
	assert_equal 'return -EINVAL;' "$(tail -n 1 "$TMP/source" | xargs)"
}

in_guest()
{
	scripts/vm.sh --kernel 5.10 --timeout 900 --visible "$lightnvm" --writable "$TMP" \
		-- selftests/cps/pblk_workload.sh "$lightnvm" "$TMP/figures"
}

export IOTRACE_CACHE=${IOTRACE_CACHE:-$PWD/.cache}
tap_test "make inject fetches lightnvm, and instruments all that ctags finds" fetches_and_injects
tap_test "make remove restores it, and make inject finds it again" removes_and_injects_as_typed
tap_test "make demo builds with no warning, follows one write, and traces an error" demo
tap_test "data keeps its checksums through garbage collection, and entries equal exits" in_guest
cat "$TMP/figures"
tap_done
