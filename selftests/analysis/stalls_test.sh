#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The reasons given for the planted stalls of stalls/stalls.c, and their times against the victim's
# own clock and the kernel's counters. machine/stalls_everywhere_test.sh sets the variables below.
# shellcheck disable=SC2016 # jq's variables
. selftests/analysis/lib.sh

FILE_SYSTEMS=${FILE_SYSTEMS:-ext4}
RECORD_OPTIONS=${RECORD_OPTIONS:--a}

# For conditions on a victim's operations. Its sleep is all but its time on or ready for a CPU.
readonly LIBRARY='
def spent(reasons): [.[].reasons[] | select(.reason | IN(reasons)).ns] | add // 0;
def sleep: ([.[].latency_ns] | add) - spent("cpu", "run_queue");
def mostly(reasons): sleep > 0 and spent(reasons) >= 0.9 * sleep;
def details(reason): [.[].reasons[] | select(.reason == reason).detail] | unique;
def blames($pids): [.[].reasons[] | select(.reason | IN("cpu", "run_queue") | not).by[]] |
	(map(select(.pid | IN($pids[])).ns) | add // 0) > (map(.ns) | add // 0) / 2;
def only(condition): map(select(condition));
def within($percent; $of): (. - $of | fabs) <= $of * $percent / 100;
def summary: map(.op as $op | .reasons[] | .op = $op) | group_by([.op, .reason, .detail]) |
	map("\(.[0].op) \(.[0].reason) \(.[0].detail) \(map(.ns) | add)")[];'

# list_operations RUN [OPTIONS...]: in order of their start.
list_operations()
{
	"$IOTRACE_READER" slow --json -n 10000 "$@" |
		jq -c '[.operations[] | del(.requests, .misses)] | sort_by(.time_ns)'
}

# Leaves in $WORK all the victims' operations, and for each stall its line of facts with its own.
split_by_stall()
{
	mkdir "$WORK"
	list_operations "$RUN" --comm victim --comm stuck >"$WORK/operations"
	jq -r --slurpfile stalls "$RUN.json" '. as $all | $stalls[] | . as $facts | .operations =
		[$all[] | select(.pid == $facts.victim or .comm == $facts.name)] | "\(.name) \(tojson)"' \
		"$WORK/operations" >"$WORK/lines"
	awk -v to="$WORK" '{ name = $1; sub(/[^ ]* /, ""); print >(to "/" name ".stall") }' "$WORK/lines"
}

# victim STALL CONDITION: of the victim's operations, with the planting program's line in $facts.
victim()
{
	local own="$LIBRARY . as \$facts | .operations"

	jq -e "$own | $2" "$WORK/$1.stall" >/dev/null ||
		fail "not true of $1: $2"$'\n'"$(jq -r "$own | summary" "$WORK/$1.stall")"
}

reasons_add_up_to_each_latency()
{
	split_by_stall
	jq -e 'length > 3000 and length < 10000 and
		all(.latency_ns == ([.reasons[].ns] | add // 0))' "$WORK/operations"
}

# A call lies within what its program timed, which adds the way in and out of the kernel.
latencies_agree_with_the_programs_clock()
{
	local pair

	for pair in device:READ queue:READ io_limit:READ file_lock:LOCK journal:FSYNC \
		dirty_throttle:WRITE deep_open:OPEN frozen:OPEN fault:FAULT swap_in:OTHER; do
		victim "${pair%:*}" '[only(.op == "'"${pair#*:}"'")[].latency_ns] |
			.[-($facts.times_ns | length):] | [., $facts.times_ns] |
			(transpose | all(.[0] != null and .[0] <= .[1])) and
			(map(add) as [$ours, $own] | $ours | within(1; $own))'
	done
}

running_and_ready_agree_with_schedstat()
{
	victim run_queue '(spent("cpu") | within(3; $facts.running_ns)) and
		(spent("run_queue") | within(3; $facts.ready_ns)) and
		spent("run_queue") > 2 * spent("cpu")'
}

# The kernel gives these in hundredths of a second.
waits_for_io_agree_with_delay_accounting()
{
	local stall

	for stall in device io_limit fault swap_in; do
		victim "$stall" 'spent("device", "queue", "io_limit") as $ours |
			$ours > 300e6 and ($ours - $facts.io_delay_ns | fabs) <= 10e6 + $ours / 100'
	done
}

a_call_that_never_returns_shows_what_it_is_stuck_on()
{
	victim stuck 'only(.unfinished) | length == 1 and .[0].op == "WRITE" and
		.[0].latency_ns > 900e6 and mostly("frozen")'
}

four_ways_to_sync_have_their_reasons()
{
	victim syncs 'only(.op == "SYNC") | map(.via) == ["sync", "syncfs", "sync_file_range"] and
		all(.latency_ns > 100e6 and ([.] | mostly("writeback", "journal", "queue", "device")))'
	# XFS does not write a file out when it replaces another.
	[ "$FILE_SYSTEM" != ext4 ] ||
		victim syncs 'only(.op == "RENAME") | .[0].latency_ns > 100e6 and mostly("queue")'
}

asynchronous_calls_have_reasons()
{
	local via

	for via in aio io_uring; do
		victim "$via" 'only(.via == "'"$via"'" and .op == "READ") | length >= 20 and
			mostly("device", "queue")'
		victim "$via" 'only(.via == "'"$via"'" and .op == "FSYNC") | length == 10 and
			mostly("device", "queue", "journal")'
	done
}

little_is_unnamed()
{
	jq -e --argjson other "$(jq 'select(.name == "other").victim' "$RUN.json")" "$LIBRARY"'
		only(.pid != $other) | group_by(.pid) |
		map(select(spent("other", "unknown") > 0.02 * ([.[].latency_ns] | add))) |
		if length > 0 then .[] | summary, false else true end' -r "$WORK/operations"
}

anonymizing_keeps_the_reasons_and_hides_the_cgroup()
{
	local reasons='map([.time_ns, (.reasons | map([.reason, .ns]))])'

	"$IOTRACE_READER" anonymize "$RUN" -o "$WORK/copy" --comm victim --comm stuck
	list_operations "$WORK/copy" >"$WORK/hidden"
	cmp <(jq "$reasons" "$WORK/operations") <(jq "$reasons" "$WORK/hidden")
	assert_match /limited "$WORK/operations"
	assert_no_match 'limited|victim|culprit' "$WORK/hidden"
}

# first_finding STALL ID CAUSE: for the victim alone, and for the whole machine while it ran.
first_finding()
{
	local pid from to selection

	read -r pid from to < <(jq -r --argjson start "$START_NS" '[.victim, (.operations |
		(.[0].time_ns, (map(.time_ns + .latency_ns) | max) + 1000) - $start | . / 1e9)] | @tsv' \
		"$WORK/$1.stall")
	for selection in "-p $pid" "--from $from --to $to"; do
		# shellcheck disable=SC2086 # a list of words
		report "$RUN" $selection
		holds --arg id "$2" --arg cause "$3" --argjson victim "$pid" '.findings[0] |
			.id == $id and (.comm // "") == $cause and .victim_pid == $victim'
	done
}

# The disk is overloaded at other times in the recording.
a_bystander_is_not_warned_of_the_disk()
{
	report "$RUN" -p "$(jq .victim "$WORK/metadata.stall")"
	holds '[.findings[] | select(.id == "request_wait").severity] | unique == ["note"]'
}

# finds STALL ID CAUSE
finds()
{
	tap_test "$LABEL: $1 is found as $2" first_finding "$@"
}

# blames STALL: more than half of what the victim's sleep is blamed on falls to the culprits.
blames()
{
	tap_test "$LABEL: $1 names its culprit" victim "$1" 'blames($facts.culprits)'
}

# stall NAME WHAT CONDITION
stall()
{
	tap_test "$LABEL: $2" victim "$1" "$3"
}

the_page_leads_from_a_spike_to_its_culprit()
{
	local facts

	facts=$(jq -c 'select(.name == "neighbour")' "$RUN.json")
	EXPLORE=victim browse "$RUN" -p "$(jq .victim <<<"$facts")"
	holds '.spike | (.choice | test("^[1-9][0-9]* calls? of victim .* and took ")) and
		(.blame[0][1] | test("^culprit .pid [0-9]+, /backup")) and
		(.files[0][3] | endswith("/log")) and .slow[0][2] == "FSYNC"'
	holds '[.whole, .spike, .byKey, .ofSpan | .choice | split(" ")[0] | tonumber] as
		[$all, $spike, $key, $span] | $spike < $all and $key > 0 and $key < $all and $span < $all'
	holds '.cleared == .whole and
		(.wallTicks | unique | length == 1 and (.[0] | test("^..:..:..")))'
}

test_commits_and_inode_locks()
{
	if [ "$FILE_SYSTEM" = btrfs ]; then
		# The caller writes the commit itself, and so waits for tags too.
		stall journal "commits" 'only(.op == "FSYNC") | mostly("journal", "queue")'
		tap_skip "$LABEL: an inode's lock" "btrfs lets go of it before it waits for direct I/O"
		return
	fi
	stall journal "commits" 'only(.op == "FSYNC") | mostly("journal")'
	finds journal journal_wait victim
	stall lock "an inode's lock" 'only(.op == "WRITE") | mostly("lock")'
	blames lock
	finds lock lock_wait culprit
}

test_recording()
{
	local test

	START_NS=$("$IOTRACE_READER" slow --json -n 1 "$RUN" 2>/dev/null | jq .start_ns)
	tap_test "$LABEL: reasons add up to each latency" reasons_add_up_to_each_latency
	stall device "a slow disk" 'mostly("device") and details("device") == ["slow"]'
	stall queue "behind others in the scheduler" 'mostly("queue")'
	stall tags "waiting for a tag" 'mostly("queue")'
	stall io_limit "a cgroup's limit" 'mostly("io_limit") and details("io_limit") == ["/limited"]'
	stall dirty_throttle "too many dirty pages" 'only(.op == "WRITE") | mostly("dirty_throttle")'
	stall writeback "syncing another's pages" 'mostly("writeback")'
	stall page_lock "a page that another reads in" 'only(.op == "READ") | mostly("page_lock")'
	stall file_lock "a file lock" 'only(.op == "LOCK") | mostly("lock")'
	stall frozen "a frozen file system" 'mostly("frozen")'
	stall reclaim "a memory limit" 'mostly("reclaim")'
	stall server "a FUSE server" 'mostly("server")'
	stall other "a wait with no name" 'mostly("other") and details("other") == ["handle_userfault"]'
	stall neighbour "commits beside a backup" 'mostly("queue", "journal", "device")'
	stall cold_tree "cold directories" 'only(.op | IN("STAT", "READDIR")) | mostly("device", "queue")'
	stall deep_open "a cold path" 'only(.op == "OPEN") | mostly("device", "queue")'
	stall thrash "a cache that is too small" 'mostly("device", "queue") and spent("reclaim") > 0'
	stall fault "faults on a file" 'only(.op == "FAULT") | length == 40 and mostly("device")'
	stall swap_in "swapping in" 'only(.via == "fault") | length == 40 and mostly("device")'
	stall exec "an exec" 'only(.via == "execve") | map([.op, .result]) == [["OTHER", -8]] and
		mostly("device", "queue")'
	for test in queue tags file_lock page_lock frozen writeback neighbour; do
		blames $test
	done
	finds queue neighbour culprit
	finds tags neighbour culprit
	finds neighbour neighbour culprit
	finds io_limit io_limit victim
	finds dirty_throttle dirty_throttle victim
	finds file_lock lock_wait culprit
	finds frozen frozen culprit
	finds reclaim reclaim ''
	finds thrash cache_thrash victim
	finds cold_tree metadata_bound victim
	finds server slow_server bindfs
	finds run_queue cpu_starved ''
	test_commits_and_inode_locks
	for test in latencies_agree_with_the_programs_clock running_and_ready_agree_with_schedstat \
		waits_for_io_agree_with_delay_accounting four_ways_to_sync_have_their_reasons \
		a_call_that_never_returns_shows_what_it_is_stuck_on asynchronous_calls_have_reasons \
		a_bystander_is_not_warned_of_the_disk \
		little_is_unnamed anonymizing_keeps_the_reasons_and_hides_the_cgroup; do
		tap_test "$LABEL: ${test//_/ }" $test
	done
}

for kernel in $KERNELS; do
	# STALLS_RECORDED names what an earlier guest left, for work on the reader alone.
	DIR=${STALLS_RECORDED:-$TMP/$kernel}
	GUEST_ARGUMENTS=("$BUILD/selftests/stalls/plant" together "$FILE_SYSTEMS" '' "$RECORD_OPTIONS")
	[ -n "${STALLS_RECORDED:-}" ] || tap_test "$kernel: a guest records the stalls" \
		in_guest "$kernel" stalls_guest.sh "$DIR" --icount
	for FILE_SYSTEM in $FILE_SYSTEMS; do
		RUN=$DIR/$FILE_SYSTEM/all WORK=$TMP/$kernel-$FILE_SYSTEM LABEL="$kernel, $FILE_SYSTEM"
		test_recording
	done
done
tap_test "the page leads from a spike to its culprit" the_page_leads_from_a_spike_to_its_culprit
tap_done
