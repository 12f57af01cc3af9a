#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Profiles of traces that are small enough to work out in the head.
. selftests/tap.sh

# line MICROSECONDS CPU TASK CONTEXT TEXT
line()
{
	printf '    7.%06d000 [%03d] %18s %-7s | %s\n' "$@"
}

# main runs for 100 us, and moves. Another task and an interrupt come between.
whole_trace()
{
	line 0 0 my-cp-12 task 'a.c->main(x=1) {'
	line 10 0 my-cp-12 task '  a.c->walk(p=#0123456789ab) {'
	line 12 1 dd-13 task 'a.c->walk(p=NULL) {'
	line 15 0 my-cp-12 irq 'b.c->done() {'
	line 18 0 my-cp-12 irq '} b.c->done 3.000 us'
	line 20 0 my-cp-12 task '    a.c->walk(p={24 bytes}) {'
	line 21 0 my-cp-12 task '      /* } a.c->walk 1.000 us */'
	line 30 1 my-cp-12 task '    } a.c->walk 10.000 us'
	line 50 1 my-cp-12 task '  } a.c->walk 40.000 us'
	line 52 0 dd-13 task '} a.c->walk 40.000 us = -5 (EIO) at line 7'
	line 100 1 my-cp-12 task '} a.c->main 100.000 us = -4096 at line 20'
}

table()
{
	whole_trace | sed 's/$/\r/' >"$TMP/trace"
	assert_status 0 "$CPS_TRACER" --profile "$TMP/trace"
	diff - <(xargs -L 1 <"$TMP/stdout") <<-EOF
		calls total_us own_us function mean_us max_us errors
		3 80.000 80.000 a.c->walk 30.000 40.000 1
		1 100.000 60.000 a.c->main 100.000 100.000 0
		1 3.000 3.000 b.c->done 3.000 3.000 -
	EOF
}

folded()
{
	whole_trace | assert_status 0 "$CPS_TRACER" --folded -
	diff - "$TMP/stdout" <<-EOF
		my-cp;a.c->main 60000
		dd;a.c->walk 40000
		my-cp;a.c->main;a.c->walk 30000
		my-cp;a.c->main;a.c->walk;a.c->walk 10000
		irq;b.c->done 3000
	EOF
}

gaps()
{
	whole_trace | sed '1c # lost 1 records on CPU 0' | assert_status 3 "$CPS_TRACER" --folded -
	assert_match '1 records were lost' "$TMP/stderr"
	assert_match '1 calls have no entry' "$TMP/stderr"
	assert_match '^my-cp;\[unknown\];a.c->walk 30000$' "$TMP/stdout"

	whole_trace | head -c -28 | assert_status 3 "$CPS_TRACER" --profile -
	assert_match '1 calls have no exit' "$TMP/stderr"
	assert_no_match main "$TMP/stdout"

	assert_status 0 "$CPS_TRACER" --profile /dev/null
	assert_match 'no finished call' "$TMP/stderr"
}

# call DEPTH FUNCTION [RESULT]: a closing line, or with "{" an opening one, 1 us after the last.
call()
{
	local indent

	printf -v indent '%*s' $(($1 * 2)) ''
	if [ "${3:-}" = '{' ]; then
		began[$1]=$((++now))
		line "$now" 0 dd-13 task "${indent}a.c->$2(x=$1) {"
	else
		((++now))
		line "$now" 0 dd-13 task "$indent} a.c->$2 $((now - began[$1])).000 us${3:+ = $3}"
	fi
}

leaf()
{
	call "$1" "$2" '{'
	call "$@"
}

failures()
{
	local now=0 began=()

	call 0 passes_on '{'
	leaf 1 tried_first '-22 (EINVAL) at line 1'
	call 1 middle '{'
	leaf 2 origin '-22 (EINVAL) at line 2'
	call 1 middle 'ERR_PTR(-22) (EINVAL) at line 3'
	call 1 cleans_up '{'
	leaf 2 ignored '-22 (EINVAL) at line 4'
	call 1 cleans_up
	call 0 passes_on '-22 (EINVAL) at line 5'

	call 0 recovers '{'
	leaf 1 handled '-2 (ENOENT) at line 6'
	call 0 recovers '0 at line 7'

	call 0 translates '{'
	leaf 1 allocates '-12 (ENOMEM) at line 8'
	call 0 translates '-5 (EIO) at line 9'
}

errors()
{
	failures | assert_status 0 "$CPS_TRACER" --errors -
	diff - "$TMP/stdout" <<-EOF
		7.000012000 dd-13 task: -22 (EINVAL) from a.c:2 in origin
		  a.c->passes_on(x=0) = -22 (EINVAL) at line 5
		    a.c->middle(x=1) = ERR_PTR(-22) (EINVAL) at line 3, and its caller made 1 more call
		      a.c->origin(x=2) = -22 (EINVAL) at line 2

		7.000020000 dd-13 task: -5 (EIO) from a.c:9 in translates
		  a.c->translates(x=0) = -5 (EIO) at line 9
		    after -12 (ENOMEM) from a.c:8 in allocates

		2 outermost calls failed.
	EOF

	failures | sed -n 13,16p | assert_status 0 "$CPS_TRACER" --errors -
	assert_match '^1 inside them did' "$TMP/stdout"
	failures | sed -n 13,15p | assert_status 3 "$CPS_TRACER" --errors -
	assert_match 'from a.c:6 in handled$' "$TMP/stdout"
	failures | sed 's/ = .*//' | assert_status 1 "$CPS_TRACER" --errors -
	assert_match "no return values: write 'returns'" "$TMP/stderr"
}

chrome()
{
	{
		whole_trace
		line 101 0 'a"\-14' task 'a.c->hangs(s="\") {") {'
		line 102 0 'a"\-14' task $'  /* \xc3\xa9\xff\t */'
	} | assert_status 3 "$CPS_TRACER" --chrome -
	jq -r '.traceEvents[] | [.ph, .tid, .name, .ts, .dur, .args[]?] | map(values) | join(" ")' \
		"$TMP/stdout" | diff - <(printf '%s\n' \
		'M 10000002 thread_name CPU 0 irq' \
		'X 10000002 b.c->done 7000015 3 ' \
		'M 12 thread_name my-cp-12' \
		'i 12 } a.c->walk 1.000 us 7000021' \
		'X 12 a.c->walk 7000020 10 p={24 bytes}' \
		'X 12 a.c->walk 7000010 40 p=#0123456789ab' \
		'M 13 thread_name dd-13' \
		'X 13 a.c->walk 7000012 40 p=NULL -5 (EIO) 7' \
		'X 12 a.c->main 7000000 100 x=1 -4096 20' \
		'M 14 thread_name a"\-14' \
		$'i 14 \xc3\xa9\xef\xbf\xbd\t 7000102' \
		'B 14 a.c->hangs 7000101 s="\") {"' \
		'M 0 process_name CPS')
}

as_people_save_it()
{
	local prefix

	whole_trace | "$CPS_TRACER" --profile - >"$TMP/expected"
	for prefix in '[    7.123456] ' '<6>[    7.1] ' 'Dec 26 10:00:00 host kernel: ' '' \
		$'\e[32m[    7.1] \e[0m'; do
		{ echo 'Linux version 6.12'; echo 'vda: x | y'; whole_trace | sed 's/^/cps: /; 4a other'; } |
			sed "s/^/$prefix/" | assert_status 0 "$CPS_TRACER" --profile -
		diff "$TMP/expected" "$TMP/stdout"
	done
	{ printf '\xef\xbb\xbf'; whole_trace | sed 's/$/ \t/'; } | "$CPS_TRACER" --profile - |
		diff "$TMP/expected" -

	{ echo '00] dd-13 task | } a.c->cut 1.000 us'; whole_trace; } |
		assert_status 3 "$CPS_TRACER" --profile -
	diff "$TMP/expected" "$TMP/stdout"
	{ whole_trace; echo "9 lines dropped by the log's rate limit"; } | sed 's/^/cps: /' |
		assert_status 3 "$CPS_TRACER" --profile -
	assert_match '9 records were lost' "$TMP/stderr"
}

bad_input()
{
	whole_trace | sed '3s/\[/(/' | assert_status 1 "$CPS_TRACER" --profile -
	assert_match ':3: not a line of a trace' "$TMP/stderr"
	assert_no_match . "$TMP/stdout"
	line 0 0 a-1 task '<4096> a.c->f() {' | assert_status 1 "$CPS_TRACER" --profile -
	assert_status 1 "$CPS_TRACER" --profile "$CPS_TRACER"
	assert_status 1 "$CPS_TRACER" --profile "$TMP"
	assert_status 1 "$CPS_TRACER" --errors /dev/zero
	yes | assert_status 1 "$CPS_TRACER" --chrome -
	assert_status 1 "$CPS_TRACER" --folded "$TMP/missing"
	assert_status 2 "$CPS_TRACER" --profile /dev/null a.c
}

tap_test "calls, total and own time, with recursion counted once" table
tap_test "folded stacks" folded
tap_test "a trace with gaps gives figures, a warning and status 3" gaps
tap_test "the path to where each error began" errors
tap_test "a timeline, as jq reads it" chrome
tap_test "kernel logs, a byte-order mark, and a first line that is cut" as_people_save_it
tap_test "what is not a trace is refused" bad_input
tap_done
