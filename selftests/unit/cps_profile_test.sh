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
	line 52 0 dd-13 task '} a.c->walk 40.000 us'
	line 100 1 my-cp-12 task '} a.c->main 100.000 us'
}

table()
{
	whole_trace | sed 's/$/\r/' >"$TMP/trace"
	assert_status 0 "$CPS_TRACER" --profile "$TMP/trace"
	diff - <(xargs -L 1 <"$TMP/stdout") <<-EOF
		calls total_us own_us function
		3 80.000 80.000 a.c->walk
		1 100.000 60.000 a.c->main
		1 3.000 3.000 b.c->done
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

	whole_trace | head -c -9 | assert_status 3 "$CPS_TRACER" --profile -
	assert_match '1 calls have no exit' "$TMP/stderr"
	assert_no_match main "$TMP/stdout"

	assert_status 0 "$CPS_TRACER" --profile /dev/null
	assert_match 'no finished call' "$TMP/stderr"
}

bad_input()
{
	whole_trace | sed '3s/\[/(/' | assert_status 1 "$CPS_TRACER" --profile -
	assert_match ':3: not a line of a trace' "$TMP/stderr"
	assert_no_match . "$TMP/stdout"
	line 0 0 a-1 task '<4096> a.c->f() {' | assert_status 1 "$CPS_TRACER" --profile -
	assert_status 1 "$CPS_TRACER" --profile "$CPS_TRACER"
	assert_status 1 "$CPS_TRACER" --profile "$TMP"
	assert_status 1 "$CPS_TRACER" --folded "$TMP/missing"
	assert_status 2 "$CPS_TRACER" --profile /dev/null a.c
}

tap_test "calls, total and own time, with recursion counted once" table
tap_test "folded stacks" folded
tap_test "a trace with gaps gives figures, a warning and status 3" gaps
tap_test "what is not a trace is refused" bad_input
tap_done
