#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# User stacks, against the functions that a program is known to call, gdb and binutils. The guest's
# clock counts instructions, so the host's load changes no rate and no time-out.
# shellcheck disable=SC2016 # jq has variables of its own
. selftests/analysis/lib.sh

SUBJECT=$BUILD/selftests/user_stacks/subject ROOT=$TMP/root
SECRET=Xq7hunter2Zk9swordfish
SQL='CREATE TABLE t(x)'
PYTHON='import os, sys; sorted([1], key=lambda _: os.fdatasync(os.open(sys.argv[1], os.O_CREAT)))'

# overwrite FILE OFFSET COUNT
overwrite()
{
	head -c "$3" /dev/zero | tr '\0' '\376' | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

make_programs()
{
	local frames

	mkdir -p "$ROOT/tmp"
	cd "$ROOT/tmp"
	cp "$SUBJECT" "$BUILD/selftests/guest/compat32" .
	strip -o stripped subject
	objcopy --only-keep-debug subject linked.debug
	objcopy --add-gnu-debuglink=linked.debug stripped linked
	objcopy --remove-section=.note.gnu.build-id linked.debug misled.debug
	objcopy --add-gnu-debuglink=misled.debug stripped misled
	cp subject bad_frames
	frames=$(objdump -h subject | awk '$2 == ".eh_frame" { print "0x" $6, "0x" $3 }')
	overwrite bad_frames $((${frames% *})) $((${frames#* }))
	cp subject bad_sections
	overwrite bad_sections $(($(stat -c %s subject) - 2000)) 2000
}

build_id()
{
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

make_root()
{
	local file real id programs=("$(command -v sqlite3)" /usr/bin/python3)

	make_programs
	cp "$IOTRACE_READER" "$ROOT/reader"
	ln -s usr/lib usr/lib64 "$ROOT"
	mkdir -p "$ROOT/usr/lib64"
	for file in "${programs[@]}" $(ldd "$IOTRACE_READER" "${programs[@]}" |
		grep -o '/[^ ]* (' | tr -d '(' | sort -u); do
		real=$(realpath "$file")
		cp -n --parents "$real" "$ROOT"
		[ -e "$ROOT$file" ] || ln -s "$real" "$ROOT$file"
	done
	id=$(build_id "$(find "$ROOT" -name libc.so.6)")
	cp --parents "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" "$ROOT"
}

record()
{
	GUEST_ARGUMENTS=("$ROOT" "$SECRET" "$SQL" "$PYTHON")
	in_guest "$1" user_stacks_guest.sh "$OUT" --icount --visible "$ROOT"
}

# slow TRACE OPTIONS...: leaves the JSON in $TMP/stdout.
slow()
{
	assert_status 0 "$IOTRACE_READER" slow --json -n 1000 "$@"
}

# call FILE CONDITION: leaves the first such call on /mnt/FILE in $TMP/stdout.
call()
{
	slow "${TRACE:-$OUT/calls}" --path "/mnt/$1"
	jq "[.operations[] | select($2)] | min_by(.time_ns) | .names = [.stack[].function]" \
		"$TMP/stdout" >"$TMP/call"
	mv "$TMP/call" "$TMP/stdout"
}

manifest()
{
	cp "$OUT/$1"/*/manifest.json "$TMP/stdout"
}

the_rare_read_is_caught()
{
	assert_match '^Saved .* for latency=1s: READ of /dev/.* by subject' "$OUT/flight.log"
	slow "$OUT/flight" --op read --path '/dev/*'
	holds '.matched >= 7000 and (.operations[0] as $rare | $rare.offset == 8388608 and
		$rare.time_ns - .start_ns > 2e9 and ($rare.reasons | max_by(.ns).reason) == "queue" and
		[$rare.stack[:4][].function] == ["pread", "read_rare_record", "serve_requests", "main"] and
		($rare.stack_cut | not) and ([.operations[] | select(.stack)] | length) == 1)'
	assert_status 0 "$IOTRACE_READER" slow "$OUT/flight" -n 1
	assert_match '^   \|    read_rare_record  subject\+0x[0-9a-f]+$' "$TMP/stdout"
}

# agrees_with_gdb FILE COMMAND...: libc has several names for a function, and gdb prefers others.
agrees_with_gdb()
{
	assert_status 0 env DEBUGINFOD_URLS= gdb -nx -batch \
		-x selftests/analysis/user_stacks/backtrace.py --args "${@:2}"
	sed -n 's/^STACK //p' "$TMP/stdout" >"$TMP/gdb"
	cat "$TMP/gdb"
	call "$1" '.via == "fdatasync"'
	holds --slurpfile gdb "$TMP/gdb" 'def comparable: map({ object, offset,
			function: (if .object | test("/libc\\.so") then .function != null else .function end) });
		(.stack | length) >= 10 and (.stack_cut | not) and
		(.stack | comparable) == ($gdb[0] | comparable)'
}

every_kind_of_call_has_its_stack()
{
	call every '.op == "OPEN"'
	holds '.names[1:] == ["main", "__libc_start_call_main", "__libc_start_main", "_start"]'
	call every '.op == "FSYNC"'
	holds '.names[:4] == ["fsync", "sync_the_file", "make_every_call", "main"]'
	call every '.op == "STAT"'
	holds '.names[:3] == ["access", "look_it_up", "make_every_call"]'
	call every '.offset == 1'
	holds '.tid != .pid and .names[1:3] == ["write_in_thread", "start_thread"] and (.stack_cut | not)'
	call every '.offset == 2'
	holds '.names[1] == "write_in_handler" and (.names | index("raise_a_signal")) and (.stack_cut | not)'
}

the_file_that_ran_is_read()
{
	call contained '.op == "WRITE"'
	holds '.names[1:3] == ["write_once", "main"] and (.stack[1].object | endswith("/contained"))'
	call replaced '.op == "WRITE"'
	holds '.names[1:3] == ["write_once", "main"] and .stack[1].object == "/tmp/replaced"'
}

a_stripped_program_gives_what_addr2line_needs()
{
	local id name

	id=$(build_id "$SUBJECT")
	for name in stripped misled; do
		call "$name" '.op == "WRITE"'
		holds --arg id "$id" '.stack[1] | .function == null and .build_id == $id'
		holds '.stack_cut | not'
		assert_equal write_once "$(addr2line -f -e "$SUBJECT" \
			"$(printf %x $(($(jq .stack[1].offset "$TMP/stdout") - 1)))" | head -n 1)"
	done
	call linked '.op == "WRITE"'
	holds '.names[1:3] == ["write_once", "main"]'
}

damage_gives_a_short_stack()
{
	local name

	call every '.offset == 5'
	holds '.stack_cut and .names == ["pwrite", "smash_the_stack"]'
	call every '.offset == 3'
	holds '.stack_cut and (.names | length) == 128 and (.names[1:] | unique) == ["descend"]'
	for name in truncated bad_frames; do
		call "$name" '.op == "WRITE"'
		holds --arg name "$name" '.stack_cut and (.stack | length) == 2 and
			.stack[1].object == "/tmp/" + $name'
	done
	call bad_sections '.op == "WRITE"'
	holds '.names[:2] == ["pwrite", null] and .stack[1].object == "/tmp/bad_sections"'
}

a_stuck_disk_costs_one_programs_names()
{
	TRACE=$OUT/storm call stuck '.op == "WRITE"'
	holds '.stack_cut and .names == ["pwrite", null] and .stack[1].object == "/tmp/stuck/subject"'
	manifest storm
	holds '.complete and .gap_count == 0 and .stacks.taken > 100 and .stacks.cut == 2'
}

the_helper_has_no_privileges_and_is_not_traced()
{
	assert_equal 'Uid: 65534 65534 65534 65534 CapPrm: 0000000000000000 CapEff: 0000000000000000 NoNewPrivs: 1' \
		"$(xargs <"$OUT/helper")"
	slow "$OUT/named"
	holds 'any(.operations[]; .stack[1].function == "write_once") and
		all(.operations[]; .comm == "subject")'
}

# The codec hides a word as a difference, so the archive is searched as its records too.
the_secret_is_in_no_file()
{
	local file

	call every '.offset == 4'
	holds '.names[1:3] == ["keep_a_secret", "make_every_call"]'
	for file in "$OUT"/calls/*/*.tar.gz; do
		"$BUILD/selftests/user_stacks/dump" "$file"
	done >"$TMP/records"
	assert_match keep_a_secret "$TMP/records"
	assert_no_match "${SECRET:0:8}|${SECRET:8:8}" "$TMP/records"
	find "$OUT/calls" "$OUT/calls.log" -type f -exec zcat -f {} + >"$TMP/files"
	assert_no_match "${SECRET:0:8}|${SECRET:8:8}" "$TMP/files"
	slow "$OUT/calls"
	holds '[.operations[].stack[]?.offset] | max < 16777216'
}

skips_are_counted()
{
	slow "$OUT/storm" --op read --path /mnt/every -n 30000
	jq '[.operations[] | select(.stack) | .time_ns] | { taken: length, ms: ((max - min) / 1e6) }' \
		"$TMP/stdout" >"$TMP/storm"
	holds '[.operations[] | select(.stack == null) | .stack_skipped] | unique == ["over_rate"]'
	assert_match 'stacks of [0-9,]+ calls were skipped, because more than 1,000 a second' "$OUT/storm.log"
	manifest storm
	cat "$TMP/storm"
	holds --slurpfile storm "$TMP/storm" '$storm[0] as $s | ($s.taken - 256 - $s.ms | fabs) < 5 and
		$s.taken + (.stacks.skipped | add) == 30000'
	slow "$OUT/calls" --comm compat32
	holds '[.operations[].stack_skipped] | length >= 10 and unique == ["32_bit"]'
}

one_call_in_n_is_sampled()
{
	manifest sampled
	holds '.stacks.taken > 70 and .stacks.taken < 130 and (.stacks.skipped | add) == 0'
}

a_later_piece_has_the_names()
{
	local pieces=("$OUT"/calls/IO_trace_analysis_*) from

	TRACE=${pieces[1]} call after '.op == "WRITE"'
	holds '.names[1:3] == ["write_once", "main"]'
	slow "$OUT/calls" --path /mnt/after
	from=$(jq '(([.operations[].time_ns] | min) - .start_ns) / 1e6 | floor' "$TMP/stdout")
	slow "$OUT/calls" --from "${from}ms" --op write
	holds '[.operations[].stack[1].function] == ["write_once"]'
}

anonymizing_replaces_every_name()
{
	slow "$OUT/calls"
	jq -r '.operations[].stack[]? | .function, .build_id, (.object | split("/")[-1]) | strings |
		select(length > 6)' "$TMP/stdout" | sort -u >"$TMP/names"
	jq -c '[.operations[].stack | select(.) | map([.offset, .function == null])]' "$TMP/stdout" >"$TMP/shapes"
	rm -rf "$TMP/hidden"
	assert_status 0 "$IOTRACE_READER" anonymize "$OUT/calls" -o "$TMP/hidden"
	"$BUILD/selftests/user_stacks/dump" "$TMP"/hidden/*/*.tar.gz >"$TMP/records"
	slow "$TMP/hidden"
	holds --slurpfile shapes "$TMP/shapes" \
		'[.operations[].stack | select(.) | map([.offset, .function == null])] == $shapes[0]'
	jq -r '.operations[].stack[]?[]' "$TMP/stdout" >"$TMP/hidden_names"
	assert_status 1 grep -Ff "$TMP/names" "$TMP/hidden_names"
	assert_no_match 'keep_a_secret|libsqlite' "$TMP/records"
}

the_report_and_the_folded_stacks_add_up()
{
	local total

	slow "$OUT/calls"
	total=$(jq '[.operations[] | select(.stack).latency_ns] | add' "$TMP/stdout")
	report "$OUT/calls" -n 1000
	holds --argjson total "$total" '([.call_sites[].ns] | add) == $total and
		[.call_sites[].ns] == ([.call_sites[].ns] | sort | reverse) and
		any(.call_sites[]; .op == "FSYNC" and .function == "sync_the_file" and .calls == 1)'
	assert_status 0 "$IOTRACE_READER" report "$OUT/flight"
	assert_match ' queue +.*read_rare_record < serve_requests < main' "$TMP/stdout"
	assert_status 0 "$IOTRACE_READER" export "$OUT/flight" --format folded -o -
	assert_match ';read_rare_record;pread;\[queue\] 1[5-9][0-9]{8}$' "$TMP/stdout"
	assert_status 0 "$IOTRACE_READER" export "$OUT/calls" --format folded -o -
	assert_equal "$total" "$(awk '{ sum += $NF } END { printf "%.0f", sum }' "$TMP/stdout")"
	assert_match '^subject;_start;.*;main;make_every_call;sync_the_file;fsync;\[cpu\] [0-9]+$' "$TMP/stdout"
	assert_match ';<img src=x>\\x3b\\x1b\[31m<!--<script>\+0x[0-9a-f]+;pwrite;\[cpu\] ' "$TMP/stdout"
	assert_equal '' "$(sed 's/ [0-9]*$//' "$TMP/stdout" | sort | uniq -d)"
	assert_status 0 "$IOTRACE_READER" slow "$OUT/calls" -n 1000
	assert_no_match $'\e' "$TMP/stdout"
}

the_page_has_a_flame_graph()
{
	browse "$OUT/calls" --path /mnt/every --path /mnt/hostile --path /mnt/after
	holds '.flame | (.names | index("sync_the_file") and index("cpu")) and
		(.names | any(startswith("<img src=x>"))) and
		.zoomed == 100 and .before < 100 and .restored == .before'
}

bad_options_are_refused()
{
	local options

	for options in '--stacks 0' '--stacks soon' '--stack-every 0' '--stack-every 1000000001' \
		'--stack-every 1.5' '--stacks 1ms --no-results' '--stack-every 9 -l block' \
		'--stacks 1ms --probes classic'; do
		# shellcheck disable=SC2086 # a list of words
		assert_status 2 "$IOTRACE_READER" -o "$TMP/none" $options
	done
	[ ! -e "$TMP/none" ]
}

tap_test "bad options are refused" bad_options_are_refused
tap_test "a root is made, with damaged and stripped programs" make_root
for kernel in $KERNELS; do
	OUT=${KEEP:-$TMP}/$kernel
	tap_test "$kernel: the guest records, and then unmounts and unloads" record "$kernel"
	tap_test "$kernel: the flight recorder catches one read in 10,000, and who called it" \
		the_rare_read_is_caught
	tap_test "$kernel: sqlite3's stack is gdb's" \
		agrees_with_gdb shop.db-journal sqlite3 "$TMP/$kernel.db" "$SQL"
	tap_test "$kernel: python3's stack is gdb's" \
		agrees_with_gdb python /usr/bin/python3 -S -c "$PYTHON" "$TMP/python"
	tap_test "$kernel: each kind of call of an exited program, in a thread or a signal handler" \
		every_kind_of_call_has_its_stack
	tap_test "$kernel: a program on an overlay in a namespace that is gone, or replaced by a FIFO" \
		the_file_that_ran_is_read
	tap_test "$kernel: a stripped program, with its debug file, none or another's" \
		a_stripped_program_gives_what_addr2line_needs
	tap_test "$kernel: a damaged stack or program gives a short stack" damage_gives_a_short_stack
	tap_test "$kernel: a program on a stuck disk" a_stuck_disk_costs_one_programs_names
	tap_test "$kernel: the helper has no privileges" the_helper_has_no_privileges_and_is_not_traced
	tap_test "$kernel: a secret on the stack is in no file" the_secret_is_in_no_file
	tap_test "$kernel: the rate is capped, and skips are counted" skips_are_counted
	tap_test "$kernel: one call in N is sampled" one_call_in_n_is_sampled
	tap_test "$kernel: a later piece has the names, and a killed helper is replaced" \
		a_later_piece_has_the_names
	tap_test "$kernel: anonymizing replaces every name" anonymizing_replaces_every_name
	tap_test "$kernel: the call sites and the folded stacks add up" \
		the_report_and_the_folded_stacks_add_up
done
tap_test "the page has a flame graph, which the keyboard zooms" the_page_has_a_flame_graph
tap_done
