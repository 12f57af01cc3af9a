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

demo()
{
	# A first download says so on stderr, where only a warning should be.
	scripts/kernel.sh 5.10 >/dev/null
	KCFLAGS=-g0 assert_status 0 make -C "$checkout/cps" demo
	assert_no_match . "$TMP/stderr"
	assert_match ' dd-[0-9]+ +task +\|   pblk-cache.c->pblk_write_to_cache\(' "$TMP/stdout"
	assert_match ' pblk-writer-t-[0-9]+ +task +\| pblk-write.c->pblk_submit_write\(' "$TMP/stdout"
	assert_match ' irq +\| pblk-write.c->pblk_end_io_write\(' "$TMP/stdout"
	assert_match 'rqd=(#\w+) where it is submitted, and rqd=\1 where' "$TMP/stdout"
	assert_equal 1 "$(grep -o 'rb=#\w*' "$TMP/stdout" | sort -u | wc -l)"
}

in_guest()
{
	scripts/vm.sh --kernel 5.10 --timeout 900 --visible "$lightnvm" --writable "$TMP" \
		-- selftests/cps/pblk_workload.sh "$lightnvm" "$TMP/figures"
}

export IOTRACE_CACHE=${IOTRACE_CACHE:-$PWD/.cache}
tap_test "make inject fetches lightnvm, and instruments all that ctags finds" fetches_and_injects
tap_test "make demo builds with no warning, and follows one write through three trees" demo
tap_test "data keeps its checksums through garbage collection, and entries equal exits" in_guest
cat "$TMP/figures"
tap_done
