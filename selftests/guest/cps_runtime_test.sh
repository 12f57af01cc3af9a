#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# cps.ko, driven through the sample driver of selftests/cps/sample.
. selftests/tap.sh
. selftests/cps/trace.sh

# They are loaded many times, and the host's files are slow to read.
cp "$CPS_KO" "$IOTRACE_BUILD"/cps-drivers/sample/cps_{sample,values}.ko "$TMP"
CPS_KO=$TMP/cps.ko
SAMPLE=$TMP/cps_sample.ko
TRACER=$IOTRACE_BUILD/../selftests/guest/cps_tracer
TREE='sample.c->run_tree(count=1) {
  sample.c->tail_caller(value=1) {
    sample.c->inlined(value=2) {
      sample.c->leaf(value=2) {
      } sample.c->leaf
    } sample.c->inlined
  } sample.c->tail_caller
  sample.c->leaf(value=0) {
  } sample.c->leaf
} sample.c->run_tree'

unload()
{
	[ ! -d /sys/module/cps_sample ] || rmmod cps_sample
	[ ! -d /sys/module/cps ] || rmmod cps
}

# The kernel log is not cleared, since the runner reads it for warnings.
mark_log()
{
	echo "<7>cps test mark" >/dev/kmsg
}

# What CPS has logged since the mark, each line led by its priority.
logged()
{
	dmesg --raw | awk '/cps test mark/ { n = 0 } /\] cps: / { line[n++] = $0 }
		END { for (i = 0; i < n; i++) print line[i] }' >"$TMP/log"
}

drain()
{
	cat "$CPS/trace" >"$TMP/trace"
}

options()
{
	echo "$*" >"$CPS/options"
}

# load [PARAMETERS...]: with an empty buffer, and the log marked.
load()
{
	unload
	insmod "$CPS_KO" "$@"
	insmod "$SAMPLE"
	drain
	mark_log
}

# use LEVEL [OPTIONS...]: the same, without loading again what is loaded. The counters go on.
use()
{
	if [ -d /sys/module/cps_sample ] && [ "$(</sys/module/cps/parameters/buffer_kb)" = 0 ]; then
		echo "$1" >"$CPS/level"
		drain
		mark_log
	else
		load level="$1"
	fi
	options "${@:2}"
}

run()
{
	echo "$*" >/sys/module/cps_sample/parameters/run
}

# assert_output BUFFERED PRIORITY: of one run of the tree.
assert_output()
{
	mark_log
	run tree 1
	drain
	logged
	assert_equal "$1" "$(shape <"$TMP/trace")"
	if [ -n "$2" ]; then
		assert_equal "$TREE" "$(grep "^<$2>" "$TMP/log" | shape)"
		assert_no_match "^<[^$2]>" "$TMP/log"
	else
		assert_no_match . "$TMP/log"
	fi
}

level_of()
{
	awk -v name="$1" '$1 == name { print $2 }' "$CPS/sites"
}

levels()
{
	load level=0
	assert_output '' ''
	assert_equal 0 "$(counter entries)"
	echo 1 >"$CPS/level"
	assert_output "$TREE" 6
	echo 2 > /sys/kernel/debug/cps/level
	assert_output "$TREE" 1
	echo 3 >"$CPS/level"
	assert_equal 3 "$(<"$CPS/level")"
	assert_output "$TREE" ''
	echo 0 >"$CPS/level"
	assert_output '' ''
}

default_level()
{
	unload
	insmod "$CPS_KO"
	mark_log
	insmod "$SAMPLE"
	logged
	assert_equal 2 "$(<"$CPS/level")"
	assert_match '^<1>.* task +\| sample.c->sample_init\(\) \{$' "$TMP/log"
}

bad_levels()
{
	local bad

	use 3
	for bad in 4 -1 two 1.5 target '' 00000000000000000000000001; do
		assert_status 1 tee "$CPS/level" <<<"$bad"
	done
	assert_equal 3 "$(<"$CPS/level")"
	printf ' 1\r\n' >"$CPS/level"
	assert_equal 1 "$(<"$CPS/level")"
}

first_rule_wins()
{
	use 3
	cat >"$CPS/targets" <<-EOF
		LEVEL 0
		sample.c inlined
		LEVEL 1
		sample/sam?le.c leaf no_such_*
		LEVEL 3
		sample.c *
		LEVEL 2
		sample.c run_tree
	EOF
	logged
	assert_match 'line 8 \(sample.c run_tree\) is shadowed by line 6 \(sample.c \*\)' "$TMP/log"
	assert_match 'line 4 \(.* no_such_\*\) matches no loaded function' "$TMP/log"
	assert_equal 2 "$(wc -l <"$TMP/log")"
	assert_equal target "$(<"$CPS/level")"
	assert_equal '0 1 3 0' "$(for name in sample.c-\>{inlined,leaf,run_tree} contexts.c-\>die; do
		level_of "$name"; done | xargs)"

	mark_log
	run tree 1
	drain
	logged
	assert_equal "$(sed '/inlined/d; s/^      /    /' <<<"$TREE")" "$(shape <"$TMP/trace")"
	assert_equal '4 4' "$(wc -l <"$TMP/log") $(grep -c '^<6>.*->leaf' "$TMP/log")"

	cat "$CPS/targets" >"$TMP/rules"
	assert_equal 2 "$(grep -c '^# warning' "$TMP/rules")"
	echo 3 >"$CPS/level"
	assert_output "$TREE" ''
	cat "$TMP/rules" >"$CPS/targets"
	assert_equal "$(grep -v '^#' "$TMP/rules")" "$(grep -v '^#' "$CPS/targets")"
}

untidy_targets()
{
	use 0
	printf '\xef\xbb\xbf# note\r\n\r\n\tLevel\t3 # fast\r\nsample.c\tleaf  inlined' >"$TMP/rules"
	dd if="$TMP/rules" of="$CPS/targets" bs=1 status=none
	assert_equal $'LEVEL 3\nsample.c leaf\nsample.c inlined' "$(<"$CPS/targets")"
}

bad_targets()
{
	local good=$'LEVEL 3\nsample.c leaf'

	load "targets=LEVEL,3;sample.c,leaf"
	assert_equal "$good" "$(<"$CPS/targets")"

	printf 'LEVEL 1\n* *\nLEVEL 7\n* *\n' >"$TMP/rules"
	assert_status 1 dd if="$TMP/rules" of="$CPS/targets" bs=4
	printf 'LEVEL 1\n* *\n\nsample.c' >"$TMP/rules"
	assert_status 1 cp "$TMP/rules" "$CPS/targets"
	: >"$CPS/targets"
	assert_status 1 tee -a "$CPS/targets" <<<'LEVEL 1'
	assert_status 1 dd if=/dev/zero of="$CPS/targets" bs=1M count=64
	{ echo LEVEL 1; seq -f 'a.c f%g' 16385; } >"$TMP/rules"
	assert_status 1 cp "$TMP/rules" "$CPS/targets"

	logged
	assert_match 'line 3: LEVEL takes one number' "$TMP/log"
	assert_match 'line 4: a file without a function' "$TMP/log"
	assert_match 'nothing was written' "$TMP/log"
	assert_match 'cannot be appended' "$TMP/log"
	assert_match 'larger than 4 MiB' "$TMP/log"
	assert_match 'line 16386: more than 16384 rules' "$TMP/log"
	assert_equal "$good" "$(<"$CPS/targets")"
}

target_file_in_init()
{
	printf 'LEVEL 3\nsample.c leaf\n' >"$TMP/rules"
	unload
	insmod "$CPS_KO" level=0
	mark_log
	assert_status 1 insmod "$SAMPLE" target_file="$TMP/missing"
	assert_status 1 insmod "$SAMPLE" target_file="$TMP"
	logged
	assert_match 'missing: cannot open it' "$TMP/log"
	assert_match 'must be a regular file' "$TMP/log"
	assert_equal 0 "$(<"$CPS/level")"

	insmod "$SAMPLE" target_file="$TMP/rules"
	assert_equal $'sample.c->leaf(value=0) {\n} sample.c->leaf' "$(shape <"$CPS/trace")"
}

parameters()
{
	local bad

	printf 'LEVEL 3\nsample.c leaf\nsample.c gone\n' >"$TMP/rules"
	unload
	mark_log
	insmod "$CPS_KO" targets="$TMP/rules"
	logged
	assert_no_match . "$TMP/log"
	insmod "$SAMPLE"
	logged
	assert_match 'line 3 .* matches no loaded function' "$TMP/log"
	assert_equal '3 0' "$(level_of 'sample.c->leaf') $(level_of 'sample.c->inlined')"
	echo 1 >/sys/module/cps/parameters/level
	assert_equal 1 "$(level_of 'sample.c->inlined')"

	unload
	for bad in level=4 targets=a.c,f buffer_kb=1 buffer_kb=1048576 'level=1 targets=LEVEL,1'; do
		mark_log
		# shellcheck disable=SC2086 # one of them is two words
		assert_status 1 insmod "$CPS_KO" $bad
		logged
		assert_match '^<3>' "$TMP/log"
	done
}

messages()
{
	use 0
	run message 7
	run long_message 1000
	drain
	logged
	assert_match '\| /\* message 7, leaf at level 0 \*/$' "$TMP/trace"
	assert_match '\| /\* {253}\.\.\. \*/$' "$TMP/trace"
	assert_match '^<6>.*message 7' "$TMP/log"
	echo $'LEVEL 3\nsample.c leaf run_message' >"$CPS/targets"
	run message 8
	drain
	assert_match '\|   /\* message 8, leaf at level 3 \*/$' "$TMP/trace"
}

arguments()
{
	use 3
	run hard_cases 0
	drain
	shape <"$TMP/trace" | sed -n 's/^ *hard_cases.c->\(.*\) {$/\1/p' |
		diff selftests/cps/fixtures/hard_cases.calls -
	assert_match 'first=(#\w+), again=\1, .*array=#' "$TMP/trace"
	assert_no_match 'first=(#\w+), .*array=\1' "$TMP/trace"
	assert_match 'address=(#\w+), signed_address=\1, either=\1, pointer=\1' "$TMP/trace"
	assert_no_match 'ffff[0-9a-f]{12}' "$TMP/trace"
}

recursion()
{
	use 3
	run recursion 100
	drain
	assert_equal '101 0' "$(check_nesting "$TMP/trace")"
	assert_match '<100> sample.c->run_recursion\(count=0\)' "$TMP/trace"
}

migration()
{
	use 3
	(run migrate 2) &
	(run migrate 2)
	wait $!
	drain
	assert_equal '10 0' "$(check_nesting "$TMP/trace")"
	assert_equal 2 "$(grep -c '\[001\].*|     sample.c->leaf(value=1)' "$TMP/trace")"
	assert_equal 2 "$(grep -c '\[000\].*|     sample.c->leaf(value=0)' "$TMP/trace")"
	# Each slept for 20 ms.
	assert_equal 4 "$(awk '/} contexts.c->move_to/ && $(NF - 1) >= 20000' "$TMP/trace" | wc -l)"
}

interrupts()
{
	local expected='task 0 run_interrupts softirq 0 in_softirq_handler irq 0 in_irq_handler'

	[ "$(uname -m)" != x86_64 ] || expected+=' nmi 0 in_nmi_handler nmi 1 leaf'
	use 3
	run interrupts 0
	drain
	check_nesting "$TMP/trace"
	assert_equal "$expected irq 1 leaf softirq 1 leaf task 1 leaf" "$(
		sed -nE 's/.* (\w+) +\| (  )?\w+.c->(\w+)\(.*/\1 \2\3/p' "$TMP/trace" |
		sed -E 's/   / 1 /; t; s/ / 0 /' | xargs)"
}

dying_tasks()
{
	use 3
	run dying_threads 20
	drain
	assert_equal '41 40' "$(check_nesting "$TMP/trace")"
	for _ in $(seq 100); do
		[ "$(counter unfinished)" != 40 ] || break
		sleep 0.1
	done
	assert_equal 40 "$(counter unfinished)"
}

crowd()
{
	use 3
	run crowd 600
	drain
	assert_equal '1201 0' "$(check_nesting "$TMP/trace")"
}

odd_task_name()
{
	local name=$'a |b\n# c\xff'

	use 3
	ln -s /bin/dd "$TMP/$name"
	"$TMP/$name" of=/sys/module/cps_sample/parameters/run status=none <<<'tree 1'
	drain
	assert_equal "$TREE" "$(shape <"$TMP/trace")"
	assert_match ' a__b_#_c_-[0-9]+ ' "$TMP/trace"
}

# Writers on every CPU, a reader, and a level that never rests.
changes_under_load()
{
	local writers=() level writer

	load level=3 buffer_kb=8192
	for _ in 1 2 3; do
		(while [ ! -e "$TMP/stop" ]; do run flood 20; run tree 1; sleep 0.01; done) &
		writers+=($!)
	done
	for level in 0 3 1 0 3 1 0 3; do
		echo "$level" >"$CPS/level"
		echo $'LEVEL 3\nsample.c leaf inlined' >"$CPS/targets"
		cat "$CPS/trace"
	done >"$TMP/trace"
	touch "$TMP/stop"
	for writer in "${writers[@]}"; do
		wait "$writer"
	done
	cat "$CPS/trace" >>"$TMP/trace"
	[ "$(counter entries)" -gt 100 ] || fail "hardly anything was traced"
	assert_equal "$(($(counter entries) - 2)) 0" "$(check_nesting "$TMP/trace")"
	assert_equal "$(counter entries)" "$(counter exits)"
}

full_buffer()
{
	local lost

	load level=0 buffer_kb=4
	echo 3 >"$CPS/level"
	taskset 1 bash -c 'echo flood 1000 >/sys/module/cps_sample/parameters/run'
	drain
	lost=$(counter lost)
	assert_equal 2002 $(($(grep -vc '^#' "$TMP/trace") + lost))
	assert_equal "$lost" "$(counter lost_buffer_full)"
	assert_equal "# lost $lost records on CPU 0" "$(tail -n 1 "$TMP/trace")"
	assert_equal 'sample.c->run_flood(count=1000) {' "$(head -n 1 "$TMP/trace" | shape)"
	assert_equal 1000 "$(awk '$1 == "sample.c->leaf" { print $3 }' "$CPS/sites")"
	assert_status 3 "$TRACER" --profile "$TMP/trace"
	assert_all_counted

	# The log does not depend on the buffer, and the buffer recovers.
	taskset -p 1 "$BASHPID"
	run flood 1000
	echo 1 >"$CPS/level"
	mark_log
	run tree 1
	logged
	assert_equal "$TREE" "$(shape <"$TMP/log")"
	drain
	assert_output "$TREE" 6
}

rate_limit()
{
	load level=0
	echo 1 >"$CPS/level"
	run flood 5000
	[ "$(counter log_dropped)" -gt 0 ] || fail "10002 lines went into the log"
	assert_equal 10002 $(($(counter log_printed) + $(counter log_dropped)))
	logged
	assert_equal "$(counter log_printed)" "$(grep -c ' | ' "$TMP/log")"
	drain
	assert_equal '5001 0' "$(check_nesting "$TMP/trace")"

	local dropped
	dropped=$(counter log_dropped)
	echo 0 >"$CPS/level"
	unload
	logged
	assert_equal "$dropped" "$(sed -nE 's/.*cps: ([0-9]+) lines dropped.*/\1/p' "$TMP/log" |
		awk '{ sum += $1 } END { print sum }')"
}

# 802 lines are within the limit on lines, and would take this console 8 seconds.
slow_console()
{
	load level=0
	echo 2 >"$CPS/level"
	run slow_console 400
	[ "$(counter log_printed)" -le 400 ] || fail "$(counter log_printed) lines were printed"
	assert_equal "$(counter written)" $(($(counter log_printed) + $(counter log_dropped)))
	drain
	assert_match '\| consoles.c->slow_write' "$TMP/trace"
	logged
	assert_match '^<1>.*->leaf' "$TMP/log"
}

# console_echo SCENARIO LINES: the driver's calls for another's message add at most LINES.
console_echo()
{
	load level=0
	echo 2 >"$CPS/level"
	run "$1" 0
	[ "$(counter log_printed)" -le "$2" ] || fail "$(counter log_printed) lines were printed"
	assert_equal "$(counter written)" $(($(counter log_printed) + $(counter log_dropped)))
	drain
	assert_match '\| consoles.c->slow_write' "$TMP/trace"
	run tree 1
	logged
	assert_equal "$TREE" "$(grep '^<1>' "$TMP/log" | grep -v slow_write | shape)"
}

reading()
{
	use 3
	run tree 1
	dd if="$CPS/trace" bs=7 count=20 status=none >"$TMP/trace"
	dd if="$CPS/trace" bs=1 status=none >>"$TMP/trace"
	assert_equal "$TREE" "$(shape <"$TMP/trace")"
	assert_equal '' "$(cat "$CPS/trace")"

	rmmod cps_sample
	assert_status 1 rmmod cps <"$CPS/trace"
}

after_unloading()
{
	local sites

	use 3
	sites=$(wc -l <"$CPS/sites")
	run tree 1
	rmmod cps_sample
	assert_equal - "$(level_of 'sample.c->leaf')"
	echo 1 >"$CPS/level"
	echo 3 >"$CPS/level"
	insmod "$SAMPLE"
	rmmod cps_sample
	drain
	assert_equal "$TREE" "$(head -n 10 "$TMP/trace" | shape)"
	assert_equal '9 0' "$(check_nesting "$TMP/trace")"
	assert_match 'sample_init' "$TMP/trace"
	assert_equal "$sites" "$(wc -l <"$CPS/sites")"
}

only_root()
{
	local file powerless=(setpriv --bounding-set -sys_admin --inh-caps -sys_admin)

	use 3
	assert_equal '' "$(find "$CPS" /sys/module/cps/parameters -type f -perm /077)"
	for file in level targets options trace trace_pipe sites stats; do
		assert_status 1 "${powerless[@]}" cat "$CPS/$file"
		assert_match 'not permitted' "$TMP/stderr"
	done
	for file in "$CPS/level" /sys/module/cps/parameters/level; do
		assert_status 1 "${powerless[@]}" tee "$file" <<<0
	done
	assert_equal 3 "$(<"$CPS/level")"
}

. selftests/cps/options.sh

tap_test "each level's output appears where it should, at once, and nowhere else" levels
tap_test "until it is set, the level is 2" default_level
tap_test "a bad level is refused" bad_levels
tap_test "the first matching rule wins, and idle rules get warnings" first_rule_wins
tap_test "an untidy target file, written a byte at a time, reads as a clean one" untidy_targets
tap_test "a bad target file is refused whole, naming the line" bad_targets
tap_test "CPS_READ_TARGET_FILE works in module init" target_file_in_init
tap_test "level and rules as module parameters" parameters
tap_test "CPS_MSG prints at any level" messages
tap_test "arguments of any type show by name, and addresses as ids" arguments
tap_test "indentation in recursion" recursion
tap_test "indentation across sleeps and migration" migration
if grep -q PREEMPT_RT /proc/version; then
	tap_skip "indentation in nested interrupts" "here softirqs and irq_work are threads"
else
	tap_test "indentation in nested interrupts" interrupts
fi
tap_test "a task that dies inside a call leaves its depth to nobody" dying_tasks
tap_test "600 tasks inside a call at once" crowd
tap_test "a task's name cannot break a line" odd_task_name
tap_test "options read back, and a bad one changes nothing" setting_options
tap_test "a closing line gives the value and the line of its return" returns
tap_test "random functions show what their plain copies return, or nothing" values_match
tap_test "odd functions show the right value, or none" odd_returns
tap_test "--errors finds the return at which an error began" errors
tap_test "a source and a header from version 0.1.0 are traced as they were" release_source
tap_test "strings and function pointers show, and no address does" strings_and_names
tap_test "depth= counts from the outermost call, or from below=" depth_and_below
tap_test "min_us= keeps slow calls whole, and stores no others" least_duration
tap_test "stop_on_error stops after a failed outermost call" stop_on_error
tap_test "trace_pipe waits for more" trace_pipe
tap_test "a reader that stops early leaves whole lines, and the kernel log reads as a trace" \
	whole_lines
tap_test "beside a thread that never rests, below=, pid= and comm= keep all of one write" flat_out
tap_test "overwrite keeps the newest, beside a reader too" overwrite
tap_test "levels change while traced code runs" changes_under_load
tap_test "a full buffer drops the newest, and counts them" full_buffer
tap_test "the log is rate-limited, and counts what it drops" rate_limit
tap_test "a slow console that is itself traced cannot hold the machine" slow_console
tap_test "nor when the message is another's" console_echo slow_console 100
if [ "$IOTRACE_KERNEL" = 6.1 ]; then
	tap_skip "nor when it has a thread of its own" "nbcon came with Linux 6.12"
else
	tap_test "nor when it has a thread of its own" console_echo nbcon 0
fi
tap_test "reading consumes, loses nothing between readers, and pins the module" reading
tap_test "records outlive the traced module" after_unloading
tap_test "only root with CAP_SYS_ADMIN may read or control" only_root
unload
tap_done
