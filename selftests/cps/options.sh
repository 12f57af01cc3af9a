# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The tests of the options, for cps_runtime_test.sh, whose helpers they use.

RESULTS=selftests/cps/sample/results.c

# line_of TEXT: in the source as it was before the injection.
line_of()
{
	grep -nF -m 1 "$1" $RESULTS | cut -d : -f 1
}

# The functions that were entered, each led by a dot for each level of depth.
entered()
{
	sed -nE 's/^[^|]*\| ( *)\w+\.c->(\w+)\(.*/\1\2/; T; s/  /./g; p' "$TMP/trace" | xargs
}

# refused_run SCENARIO COUNT
refused_run()
{
	! run "$@" 2>/dev/null || fail "'$*' did not fail"
}

setting_options()
{
	local bad good='returns depth=3 pid=1 pid=2'

	use 3
	assert_equal '' "$(<"$CPS/options")"
	printf '\xef\xbb\xbf returns,\tdepth=3\r\n# a note\npid=1,,pid=2' >"$CPS/options"
	assert_equal "$good" "$(<"$CPS/options")"
	for bad in nonsense returns=1 depth depth= depth=0 depth=-1 pid=0 pid=x min_us=1.5 \
		$'strings\nnonsense' "$(echo pid={1..9})" "below=$(printf %0256d 0)" \
		"$(printf 'returns %.0s' {1..600})"; do
		! echo "$bad" 2>/dev/null >"$CPS/options" || fail "'$bad' was accepted"
		assert_equal "$good" "$(<"$CPS/options")"
	done
	! echo strings 2>/dev/null >>"$CPS/options" || fail "appending was accepted"
	echo below=no_such,strings >/sys/module/cps/parameters/options
	assert_equal 'below=no_such strings' "$(<"$CPS/options")"
	logged
	assert_match '"nonsense": choose among returns' "$TMP/log"
	assert_match 'below=no_such matches no loaded function' "$TMP/log"
	: >"$CPS/options"
	assert_output "$TREE" ''
}

returns()
{
	use 3 returns
	refused_run request 7
	drain
	diff - <(shape <"$TMP/trace" | grep '} results') <<-EOF
		    } results.c->check_size = -22 (EINVAL) at line $(line_of '/* odd')
		  } results.c->find_buffer = ERR_PTR(-22) (EINVAL) at line $(line_of 'ERR_PTR(ret)')
		} results.c->run_request = -22 (EINVAL) at line $(line_of PTR_ERR_OR_ZERO)
	EOF
}

values_match()
{
	use 3 returns
	insmod "$TMP/cps_values.ko"
	rmmod cps_values
	drain
	sed -nE 's/.*\| \/\* (f[0-9].*) \*\/$/\1/p' "$TMP/trace" >"$TMP/plain"
	sed -nE 's/ \(E\w+\)//; s/.*\} traced_values.c->(f[0-9]+) [0-9.]+ us/\1/p' "$TMP/trace" |
		diff "$TMP/plain" -
	assert_equal 160 "$(wc -l <"$TMP/plain")"
	[ "$(grep -c = "$TMP/plain")" -ge 100 ] || fail "few functions have a value"
}

odd_returns()
{
	use 3 returns
	run hard_cases 0
	drain
	shape <"$TMP/trace" | sed -nE 's/^ *\} hard_cases.c->(.*) at line [0-9]+$/\1/p' |
		diff selftests/cps/fixtures/hard_cases.returns -
}

errors()
{
	use 3 returns
	refused_run request 7
	run request 8
	refused_run request 200
	assert_status 0 "$TRACER" --errors "$CPS/trace"
	assert_equal "$(line_of '/* odd') $(line_of '/* too large')" \
		"$(sed -nE 's/.*: -22 \(EINVAL\) from results.c:([0-9]+) in check_size$/\1/p' \
			"$TMP/stdout" | xargs)"
}

release_source()
{
	use 3 returns strings
	refused_run release 6
	drain
	diff - <(shape <"$TMP/trace") <<-EOF
		old.c->run_release(count=6) {
		  old.c->old_callee(text=#ID, a=1, b=2, c=3, d=4, e=5, f=6) {
		  } old.c->old_callee
		} old.c->run_release
	EOF
}

strings_and_names()
{
	use 3 strings
	run strings 0
	drain
	diff - <(shape <"$TMP/trace" | sed -nE 's/.*takes_\w+\((.*)\) \{$/\1/p') <<-'EOF'
		text="literal"
		text="a \"b\"\\\n\x1b\xc3\xa9) {"
		text="heap"
		text=""
		text="012345678901234567890123456789012345678901234567"...
		text=NULL
		text=ERR_PTR(-5)
		text=#ID
		text=#ID
		text=#ID
		text=#ID
		text="vv"
		text=#ID
		own=leaf, kernels=kfree, inside=#ID, heap=#ID
	EOF
	assert_no_address "$TMP/trace"
}

depth_and_below()
{
	use 3 depth=2
	run tree 1
	options 'below=sample.c->tail_*' below=check_size
	run tree 1
	run request 2
	options below=tail_caller depth=2
	run tree 1
	drain
	assert_equal 'run_tree .tail_caller .leaf tail_caller .inlined ..leaf check_size tail_caller .inlined' \
		"$(entered)"
	assert_equal '9 0' "$(check_nesting "$TMP/trace")"
}

# A busy host may stretch any call, so the limit is checked on the durations that were recorded.
least_duration()
{
	local written

	use 3 min_us=200000
	written=$(counter written)
	run pauses 250
	run message 1
	drain
	check_nesting "$TMP/trace"
	assert_equal $((written + $(wc -l <"$TMP/trace"))) "$(counter written)"
	assert_match '\|     results.c->pause_for\(ms=250\) \{' "$TMP/trace"
	assert_match '\|   /\* message 1' "$TMP/trace"
	assert_equal '' "$(awk '/ us$/ && !/run_message/ && $(NF - 1) < 200000' "$TMP/trace")"
	assert_all_counted
}

stop_on_error()
{
	use 3 stop_on_error returns
	run request 2
	refused_run request 7
	run tree 1
	run message 1
	drain
	assert_equal 2 "$(grep -c 'run_request(' "$TMP/trace")"
	assert_match '^# stopped at an error' "$CPS/options"
	tail -n 2 "$TMP/trace" | head -n 1 | grep '} results.c->run_request .* = -22'
	tail -n 1 "$TMP/trace" | grep '^# stopped at an error'
	assert_all_counted

	options stop_on_error
	assert_output "$TREE" ''
}

trace_pipe()
{
	local line

	use 3
	assert_status 1 dd if="$CPS/trace_pipe" iflag=nonblock
	assert_match 'temporarily unavailable' "$TMP/stderr"
	exec 3<"$CPS/trace_pipe"
	! read -r -t 0 -u 3 || fail "an empty pipe polls as ready"
	for _ in 1 2; do
		(sleep 0.1; run tree 1) &
		assert_equal "$TREE" "$(for _ in {1..10}; do read -r -u 3 line; echo "$line"; done | shape)"
		wait $!
	done
	(sleep 0.1; run tree 0) &
	read -r -t 60 -u 3 line
	wait $!
	read -r -u 3 line
	assert_status 124 timeout 0.2 cat "$CPS/trace_pipe"
}

whole_lines()
{
	use 3
	run flood 200
	head -n 3 "$CPS/trace" >/dev/null
	drain
	assert_equal 0 "$(grep -cvE '^ +[0-9]+\.[0-9]{9} \[[0-9]{3}\] .* \| ' "$TMP/trace")"
	assert_status 3 "$TRACER" --profile "$TMP/trace"
	assert_match 'sample.c->leaf' "$TMP/stdout"

	echo 1 >"$CPS/level"
	run tree 1
	"$TRACER" --profile "$CPS/trace" >"$TMP/profile"
	dmesg | tail -n 11 | "$TRACER" --profile - | diff "$TMP/profile" -
}

# The buffer holds some 35 calls, and the other thread is inside its own before any option is set.
flat_out()
{
	local choice

	load level=3 buffer_kb=4
	run poller 1
	taskset -p 1 "$BASHPID"
	run write 1000
	[ "$(counter lost)" -gt 0 ] || fail "the buffer never filled"
	for choice in below=run_write pid=$BASHPID "comm=$(</proc/$BASHPID/comm)"; do
		options "$choice"
		drain
		drain
		run write 1000
		drain
		assert_equal 'run_write .check_size .run_request ..find_buffer ...check_size ..leaf' \
			"$(entered)"
		assert_equal '6 0' "$(check_nesting "$TMP/trace")"
	done
	run poller 0
}

overwrite()
{
	local before

	load level=3 buffer_kb=4 options=overwrite
	taskset -p 1 "$BASHPID"
	run flood 1000
	drain
	assert_equal "# lost $(counter overwritten) older records on CPU 0" "$(head -n 1 "$TMP/trace")"
	assert_equal 2002 $(($(grep -vc '^#' "$TMP/trace") + $(counter overwritten)))
	assert_equal '} sample.c->run_flood' "$(tail -n 1 "$TMP/trace" | shape)"

	before=$(counter written)
	run poller 1
	for _ in {1..5}; do
		cat "$CPS/trace"
	done >"$TMP/trace"
	run poller 0
	cat "$CPS/trace" >>"$TMP/trace"
	assert_equal $(($(counter written) - before)) \
		"$(awk '{ sum += /^# lost/ ? $3 : 1 } END { print sum }' "$TMP/trace")"
	assert_equal 0 "$(grep -cvE '^# lost|->(leaf|poll_forever)\b' "$TMP/trace")"
	assert_equal 0 "$(counter lost)"
}
