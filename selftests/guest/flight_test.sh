#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The flight recorder, and SIGUSR1 without it. One recording goes through each trigger in turn.
. selftests/tap.sh

RUNS=$TMP/small/runs LOG=$TMP/log FLUSHER=/proc/sys/vm/dirty_writeback_centisecs

# await PATTERN [COUNT]: until the recorder has printed it that often.
await()
{
	local tries=1200

	until [ "$(grep -c -- "$1" "$LOG")" -ge "${2:-1}" ]; do
		[ $((tries -= 1)) -gt 0 ] || fail "no '$1' in: $(cat "$LOG")"
		sleep 0.1
	done
}

start()
{
	: >"$LOG"
	"$IOTRACE_READER" -d /mnt "$@" 2>"$LOG" &
	recorder=$!
	await ^Tracing
}

last_saved()
{
	sed -n 's/^Saved \([^ ]*\) for .*/\1/p' "$LOG" | tail -n 1
}

nothing_is_written_until_a_signal_which_has_older_origins()
{
	local run

	dd if=/dev/zero of=/mnt/early bs=4k count=16 status=none
	sleep 7
	assert_equal "" "$(ls "$RUNS")"
	sync /mnt/early
	kill -USR1 "$recorder"
	await '^Saved .* for SIGUSR1'
	run=$(last_saved)
	assert_no_match ' WRITE ' "$run"/vfs/log/*
	assert_match ' dd [0-9]+ 128 REQ_OP_WRITE ' "$run"/block/log/*
	assert_status 0 "$IOTRACE_READER" slow "$run" --op fsync
	assert_match 'FSYNC /mnt/early' "$TMP/stdout"
}

a_call_that_hangs_is_saved_with_its_reason_while_it_hangs()
{
	fsfreeze --freeze /mnt
	# The run must know who froze it before the window.
	sleep 4
	mkdir /mnt/stuck &
	await '^Saved .*: MKDIR of /mnt/stuck by mkdir .* had not returned after' ||
		{ fsfreeze --unfreeze /mnt; false; }
	fsfreeze --unfreeze /mnt
	wait $!
	assert_match '"unfinished": true' "$(last_saved)/manifest.json"
	assert_status 0 "$IOTRACE_READER" slow "$(last_saved)" -n 1
	assert_match 'at least .* MKDIR /mnt/stuck' "$TMP/stdout"
	assert_match '% .* frozen: ' "$TMP/stdout"
	assert_match 'because of fsfreeze' "$TMP/stdout"
}

a_full_disk_loses_one_run()
{
	cat /dev/zero >"$TMP/small/filler" 2>/dev/null || true
	kill -USR1 "$recorder"
	await 'a run is lost, and the recording goes on'
	rm "$TMP/small/filler"
	rmdir /mnt/absent 2>/dev/null || true
	await '^Saved .* for error=ENOENT.*: RMDIR of /mnt/absent'
	assert_equal 3 "$(find "$RUNS" -mindepth 1 -maxdepth 1 | wc -l)"
}

the_end_counts_what_was_lost()
{
	assert_equal 3 "$ending"
	assert_match ' 4 triggers, of which 0 are in no run. Saved 3 runs, and lost 1' "$LOG"
}

without_last_the_signal_splits()
{
	start -o "$TMP/split" --no-logs
	kill -USR1 "$recorder"
	timeout 120 sh -c "until [ \$(ls $TMP/split | wc -l) = 2 ]; do sleep 0.1; done"
	kill "$recorder"
	wait "$recorder"
	assert_match ' in 2 runs' "$LOG"
}

bad_options_are_refused()
{
	local options

	for options in '--last 9999G' '--last 1 --trigger soon' '--trigger error' \
		'--last 1 --trigger latency=2' '--last 1 --split 1' \
		'--last 1 --trigger error --no-results'; do
		# shellcheck disable=SC2086 # a list of words
		assert_status 2 "$IOTRACE_READER" -o "$TMP/none" $options
	done
	[ ! -e "$TMP/none" ]
}

# A flusher that woke could write the pages before the window: a quiet disk has no dirty allowance.
period=$(cat $FLUSHER)
echo 60000 >$FLUSHER
insmod "$IOTRACE_KO"
mkfs.ext4 -qF -E lazy_itable_init=0 /dev/vda 64M
mount /dev/vda /mnt
mkdir "$TMP/small"
mount -t tmpfs -o size=2M none "$TMP/small"
start -o "$RUNS" --last 4 --after 100ms --trigger latency=1s,op=mkdir \
	--trigger 'error=ENOENT,op=rmdir,path=/mnt/*'
tap_test "nothing is written until SIGUSR1, whose run knows who dirtied pages before it" \
	nothing_is_written_until_a_signal_which_has_older_origins
tap_test "a call that hangs is saved, with its reason, while it hangs" \
	a_call_that_hangs_is_saved_with_its_reason_while_it_hangs
tap_test "a full disk loses one run, and the next trigger saves another" a_full_disk_loses_one_run
kill "$recorder"
wait "$recorder" && ending=0 || ending=$?
tap_test "the end counts triggers and lost runs" the_end_counts_what_was_lost
tap_test "without --last, SIGUSR1 begins a new run" without_last_the_signal_splits
tap_test "bad options are refused before anything is made" bad_options_are_refused
umount /mnt "$TMP/small"
echo "$period" >$FLUSHER
tap_done
