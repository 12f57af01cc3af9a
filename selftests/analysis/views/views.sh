# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The part of views_test.sh for slow, plot, and top on a stored trace.

slow_accounts_for_concurrent_fsyncs()
{
	reader slow "$RUNS/fsync" --op fsync -n 100 --json | tee "$TMP/slow.json"
	assert_equal "$(jq '[.jobs[].sync.lat_ns.N] | add' "$RUNS/fsync.json")" \
		"$(jq '.operations | length' "$TMP/slow.json")"
	jq -e '.operations | (map(.pid) | unique | length == 2) and . == sort_by(-.latency_ns) and
		all(.queued_ns + .device_ns + .unexplained_ns == .latency_ns and
		    .accounted_percent >= 90 and .queued_ns >= 290e6 and
		    .classes.writeback.bytes == 4096 and .classes.journal.requests > 0)' "$TMP/slow.json"
	# fio's clock starts before the call and stops after it.
	jq -e --slurpfile fio "$RUNS/fsync.json" \
		'.operations[0].latency_ns / ([$fio[0].jobs[].sync.lat_ns.max] | max) | . > 0.8 and . < 1.02' \
		"$TMP/slow.json"
	reader slow "$RUNS/fsync" -n 1 --path 'syncer.1.*' >"$TMP/slow"
	assert_match '^1\. .* FSYNC /mnt/slow/syncer.1.0  by fio' "$TMP/slow"
	assert_match 'requests: 1 writeback \(4.0 KiB\).* journal' "$TMP/slow"
	assert_match 'queued, .* on the device, .* unexplained; (9.|100)% accounted for' "$TMP/slow"
}

slow_shows_misses_and_unfinished_calls()
{
	reader slow "$RUNS/alpha" --op read --path '*/table' -n 1000 --json >"$TMP/slow.json"
	assert_equal '[512,512]' "$(jq -c '.operations | [(map(.misses[].pages) | add),
		(map(.hit_pages) | add)]' "$TMP/slow.json")"
	reader slow "$RUNS/stuck" --comm dd --op read -n 1 >"$TMP/slow"
	assert_match '^1\. at least .* READ .*  by dd' "$TMP/slow"
	assert_match 'unfinished when the trace ended' "$TMP/slow"
}

slow_explains_an_empty_answer_and_refuses_bad_options()
{
	assert_status 0 reader slow "$RUNS/empty"
	assert_match '^No operations to show: the trace has none' "$TMP/stdout"
	assert_status 0 reader slow "$RUNS/one"
	assert_match 'without the vfs layer' "$TMP/stdout"
	assert_status 2 reader slow "$RUNS/one" -n 0
	assert_status 2 reader slow "$RUNS/one" --op read,
	assert_status 2 reader slow
}

# draw NAME ARGUMENTS...: in both formats, each of which a decoder must accept.
draw()
{
	reader plot "${@:2}" -o "$TMP/$1.png"
	pngcheck "$TMP/$1.png"
	reader plot "${@:2}" -o "$TMP/$1.svg"
	xmllint --noout "$TMP/$1.svg"
	rsvg-convert "$TMP/$1.svg" >/dev/null
}

# strokes NAME: the curves in a picture, as how many there are of each colour.
strokes()
{
	grep -o 'stroke:rgb([^)]*)\|stroke="rgb([^)]*)' "$TMP/$1.svg" | sort | uniq -c |
		awk '{ print $1 }' | sort -rn | xargs
}

plot_draws_no_event_and_one()
{
	draw empty "$RUNS/empty" 2>"$TMP/said"
	assert_match 'has no events to plot' "$TMP/said"
	assert_equal '' "$(strokes empty)"
	draw one "$RUNS/one"
	assert_equal 5 "$(strokes one)"
	assert_equal 1 "$(grep -c '<image ' "$TMP/one.svg")"
}

plot_tells_apart_directions_processes_and_traces()
{
	# Reads are in all six panels of curves; writes have no hit ratio, flushes no bytes or seeks.
	draw directions "$RUNS/fio"
	assert_equal '6 5 3' "$(strokes directions)"
	draw processes "$RUNS/fio" --by process
	[ "$(strokes processes | wc -w)" -ge 4 ] || fail "fio's three jobs and the journal need colours"
	draw overlaid "$RUNS/alpha" "$RUNS/beta" --label before --label '<after> & '$'\xff\xef\xbf\xbf'
	assert_equal '6 6 5 5 3 3' "$(strokes overlaid)"
	assert_no_match after "$TMP/overlaid.svg"
}

plot_refuses_bad_input()
{
	assert_status 2 reader plot "$RUNS/one" -o "$TMP/x.gif"
	assert_status 2 reader plot "$RUNS/one" "$RUNS/fio" --by process -o "$TMP/x.png"
	assert_status 1 reader plot "$RUNS/one" "$TMP/absent" -o "$TMP/x.png"
	assert_status 1 reader plot "$RUNS/one" -o "$TMP/absent/x.png"
	assert_match 'cannot create .*absent/x.png' "$TMP/stderr"
	[ ! -e "$TMP/x.png" ]
}

top_intervals_add_up_to_what_fio_counted()
{
	reader top "$RUNS/fio" --by file -i 100ms >"$TMP/top"
	[ "$(grep -c '^#' "$TMP/top")" -ge 10 ] || fail "too few tables"
	assert_equal "$(fio_said random '[.read.io_bytes, .write.io_bytes] | . + . | join(" ")')" \
		"$(awk '$10 ~ /random.0.0$/ { r += $2; w += $3; dr += $7; dw += $8 } END { print r, w, dr, dw }' \
			"$TMP/top")"
	reader top "$RUNS/alpha" --total --sort read_bytes >"$TMP/top"
	assert_equal '4194304 50 cat' "$(awk 'NR == 3 { print $3, $5, $11 }' "$TMP/top")"
	reader top "$RUNS/one" --by device >"$TMP/top"
	assert_equal '1 4096 vdb' "$(awk 'NR == 3 { print $7, $8, $11 }' "$TMP/top")"
	assert_equal 2 "$(reader top "$RUNS/fio" -i 100ms -n 2 | grep -c '^#')"
	assert_status 0 reader top "$RUNS/empty"
	assert_match 'pid +calls' "$TMP/stdout"
}

top_on_a_terminal_keeps_names_as_text()
{
	# A row's main wait follows its name, and on a busy host even these calls have one.
	local ending='( \([a-z_]+\))?$'

	trap terminal_stop EXIT
	terminal_start 100 20 "$IOTRACE_READER" top "$RUNS/names"
	terminal_await 'trace ended'
	terminal_await '=1\+1,<b>\\x22&'"$ending"
	terminal send-keys f
	terminal_await '/\\xff\\x1b\[2J'"$ending"
	terminal_await '/привет'"$ending"
	terminal resize-window -x 66 -y 6
	terminal_await '<.{9}$'
	terminal resize-window -x 5 -y 2
	terminal send-keys Down NPage Left d
	terminal resize-window -x 80 -y 24
	terminal_await 'DEVICE +CALLS'
	terminal send-keys q
	terminal_await 'exit status 0'
}

tap_test "slow accounts for two fsyncs at once on a slow disk" slow_accounts_for_concurrent_fsyncs
tap_test "slow shows misses and unfinished calls" slow_shows_misses_and_unfinished_calls
tap_test "slow explains an empty answer, and refuses bad options" \
	slow_explains_an_empty_answer_and_refuses_bad_options
tap_test "plot draws no event, and one" plot_draws_no_event_and_one
tap_test "plot tells apart directions, processes and traces" \
	plot_tells_apart_directions_processes_and_traces
tap_test "plot refuses bad input" plot_refuses_bad_input
tap_test "top's intervals add up to what fio counted" top_intervals_add_up_to_what_fio_counted
tap_test "top on a terminal keeps names as text" top_on_a_terminal_keeps_names_as_text
