# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq's and perl's variables
#
# The export command's part of views_test.sh.

csv_equals_what_fio_counted()
{
	local job direction

	load fio
	for job in random:read random:write stream:read logger:write; do
		direction=${job#*:}
		assert_equal "$(fio_said "${job%:*}" ".$direction | \"\(.total_ios)|\(.io_bytes)\"")" \
			"$(sql fio "SELECT count(*), sum(result) FROM vfs
				WHERE op = upper('$direction') AND path LIKE '%/${job%:*}.0.0'")"
	done
	assert_equal "$(fio_said random '.read.io_bytes + .write.io_bytes')" \
		"$(sql fio "SELECT sum(bytes) FROM block JOIN vfs USING (run_id, op_id)
			JOIN waits USING (run_id, op_id, request_id)
			WHERE via = 'aio' AND how = 'caused' AND class = 'data' AND origin_pid = pid
			AND block.inode = vfs.inode AND file_device = vfs.device AND file_offset = offset
			AND queue_ns + device_ns <= latency_ns + 0 AND device_name = 'vda'")"
	assert_equal 1 "$(sql fio "SELECT count(DISTINCT wall_ns - time_ns) FROM
		(SELECT wall_ns, time_ns FROM vfs UNION SELECT wall_ns, time_ns FROM cache)")"
}

csv_names_come_back_and_are_no_formulas()
{
	load names
	sql names "SELECT path FROM vfs WHERE op = 'WRITE' ORDER BY op_id + 0" |
		perl -pe 'chomp; s/\\x(..)/chr hex $1/ge; s,.*/names/,,s; $_ .= "|"' >"$TMP/names"
	assert_equal $'a,b|say "hi"|two\nlines|\xff\e[2J|x;=1+1|привет|<script>|back\\slash|' \
		"$(cat "$TMP/names")"
	assert_equal '\x3d1+1,<b>\x22&' "$(sql names "SELECT DISTINCT comm FROM vfs WHERE op = 'WRITE'")"
	assert_no_match '(^|[,;])"?[=+@]' "$TMP/csv/names/vfs.csv"
}

the_manuals_query_joins_two_hosts()
{
	local host

	mkdir "$TMP/fleet"
	for host in alpha beta; do
		reader export "$RUNS/$host" --format csv -o "$TMP/fleet/$host"
	done
	sed -n '/^<!-- query -->$/,/^<!-- end -->$/s/^    //p' docs/export.md >"$TMP/query.sh"
	(cd "$TMP/fleet" && sh -e "$TMP/query.sh") >"$TMP/answer"
	assert_match '^alpha +dd +/mnt/SecretMount/alpha.log +writeback +[1-9][0-9]* +20480 ' "$TMP/answer"
	assert_match '^beta +dd +/mnt/SecretMount/beta.log +writeback +[1-9][0-9]* +16384 ' "$TMP/answer"
}

# replay IOLOG FILTER
replay()
{
	fio --name=replay --read_iolog="$1" --output-format=json --output="$TMP/replay.json"
	jq -r ".jobs[0] | $2" "$TMP/replay.json"
}

fio_replays_two_seconds_with_the_same_bytes()
{
	local log=$TMP/paced.log span_us took_ms

	load paced
	reader export "$RUNS/paced" --format fio -o "$log"
	assert_equal 'fio version 3 iolog' "$(head -n 1 "$log")"
	assert_equal 'add open read' "$(awk 'NR > 1 && NR < 5 { print $3 }' "$log" | xargs)"
	assert_equal "$(realpath "$log.scratch")/replay-1-paced" "$(awk 'NR > 1 { print $2 }' "$log" | uniq)"
	span_us=$(sql paced "SELECT (max(time_ns + 0) - min(time_ns + 0)) / 1000 FROM vfs WHERE result + 0 > 0")
	assert_equal $((span_us + 1)) "$(tail -n 1 "$log" | cut -d ' ' -f 1)"
	[ "$span_us" -ge 1900000 ] || fail "19 pauses of 0.1 s took $span_us us"

	assert_equal "$(cut -d ' ' -f 1 "$RUNS/paced.truth")" "$(replay "$log.fill" .write.io_bytes)"
	assert_equal "$(cat "$RUNS/paced.truth")" "$(replay "$log" '"\(.read.io_bytes) \(.write.io_bytes)"')"
	# A wrong unit would be out by a thousand. A busy machine can only make it longer.
	took_ms=$(jq '.jobs[0].job_runtime' "$TMP/replay.json")
	((took_ms > span_us / 1250 && took_ms < span_us / 200)) ||
		fail "replaying $span_us us took $took_ms ms"
}

fio_replays_the_block_layer()
{
	load fio
	reader export "$RUNS/fio" --format fio --layer block -o "$TMP/block.log" --scratch "$TMP/disks"
	assert_equal replay-1-vda "$(ls "$TMP/disks")"
	assert_equal "$(sql fio "SELECT sum(bytes * (op = 'REQ_OP_READ')), sum(bytes * (op = 'REQ_OP_WRITE'))
		FROM block")" "$(replay "$TMP/block.log" '"\(.read.io_bytes)|\(.write.io_bytes)"')"
}

fio_is_never_aimed_at_another_file()
{
	mkdir "$TMP/trap"
	echo precious >"$TMP/precious"
	ln -s "$TMP/precious" "$TMP/trap/replay-1-paced"
	assert_status 1 reader export "$RUNS/paced" --format fio -o "$TMP/trap.log" --scratch "$TMP/trap"
	assert_match 'choose another --scratch' "$TMP/stderr"
	assert_equal precious "$(cat "$TMP/precious")"
	assert_status 1 reader export "$RUNS/paced" --format fio -o "$TMP/trap.log" --scratch "$TMP/a b"
	assert_match 'no spaces' "$TMP/stderr"
	assert_equal '' "$(compgen -G "$TMP/trap.log*")"
}

# Viewers drop slices that half overlap on a thread, and flows that end outside a slice.
perfetto_slices_nest_and_flows_join_calls_to_requests()
{
	load fio
	reader export "$RUNS/fio" --format perfetto -o "$TMP/fio.trace"
	jq -r '.traceEvents[] | select((.ph | test("[Xsf]")) and .name != "anchor" and .cat != "stall") |
		[.ph, .tid, (.ts * 1000 | round),
		((.dur // 0) * 1000 | round), .id // .args.request_id // .args.op_id, .cat] | @csv' \
		"$TMP/fio.trace" >"$TMP/events.csv"
	sql fio 'CREATE TABLE event (ph, tid INT, ts INT, dur INT, id, cat)' \
		".import --csv $TMP/events.csv event" 'CREATE INDEX place ON event (tid, ph, ts)' \
		"CREATE TABLE bound AS SELECT ph, id, (SELECT id FROM event s WHERE s.tid = f.tid AND
			s.ph = 'X' AND s.ts <= f.ts AND s.ts + s.dur >= f.ts ORDER BY s.ts DESC) AS slice
			FROM event f WHERE ph != 'X'"
	assert_equal "$(tail -qn +2 "$TMP"/csv/fio/{vfs,meta}.csv | wc -l
			sql fio 'SELECT count(DISTINCT request_id) FROM block')" \
		"$(sql fio "SELECT count(*) FROM event WHERE ph = 'X' GROUP BY cat ORDER BY cat DESC")"
	assert_equal 0 "$(sql fio "SELECT count(*) FROM event a JOIN event b USING (tid, ph) WHERE ph = 'X'
		AND b.ts > a.ts AND b.ts < a.ts + a.dur AND b.ts + b.dur > a.ts + a.dur")"
	sql fio "SELECT op_id, request_id FROM waits" | sort >"$TMP/waits"
	[ "$(wc -l <"$TMP/waits")" -ge 1200 ] || fail "too few waits"
	sql fio "SELECT s.slice, f.slice FROM bound s JOIN bound f USING (id)
		WHERE s.ph = 's' AND f.ph = 'f'" | sort | diff "$TMP/waits" -
	node selftests/analysis/views/devtools_flows.mjs "$(scripts/tool.sh devtools)" \
		"$TMP/fio.trace" | sort | diff "$TMP/waits" -

	reader export "$RUNS/names" --format perfetto -o - | jq -r '.traceEvents[].args.path' >"$TMP/paths"
	assert_match '/say \\x22hi\\x22$' "$TMP/paths"
}

# fio's logger syncs, and so waits in several ways.
stalls_fit_their_calls_in_csv_and_perfetto()
{
	load fio
	sql fio ".import --csv $TMP/csv/fio/stalls.csv stalls"
	assert_equal '1|0|0' "$(sql fio "SELECT count(*) > 100, sum(waited > latency_ns + 0),
		sum(first < time_ns + 0 OR last > time_ns + latency_ns) FROM vfs JOIN (
			SELECT op_id, sum(duration_ns) AS waited, min(time_ns + 0) AS first,
				max(time_ns + duration_ns) AS last FROM stalls GROUP BY op_id
		) USING (op_id) WHERE latency_ns != ''")"
	assert_equal 0 "$(sql fio "SELECT count(*) FROM stalls WHERE reason = 'device' AND
		request_id != '' AND request_id NOT IN (SELECT request_id FROM block)")"
	sql fio "SELECT op_id, reason, time_ns, duration_ns FROM stalls WHERE repeated = '0'" >"$TMP/stalls"
	assert_match '\|device\|' "$TMP/stalls"
	reader export "$RUNS/fio" --format perfetto -o - | jq -r '.traceEvents[] | select(.cat == "stall") |
		"\(.args.op_id)|\(.name)|\(.ts * 1000 | round)|\(.dur * 1000 | round)"' | diff "$TMP/stalls" -
}

libcachesim_has_each_page_and_its_next_access()
{
	reader export "$RUNS/alpha" --format libcachesim --comm cat -o "$TMP/oracle"
	assert_equal $((1024 * 24)) "$(stat -c %s "$TMP/oracle")"
	perl -e 'for $i (0 .. 1023) {
		read(STDIN, $record, 24);
		($time, $object, $size, $next) = unpack("L< Q< L< q<", $record);
		$first //= $object;
		$object == $first + $i % 512 && $size == 4096 && $time < 600 &&
			$next == ($i < 512 ? $i + 513 : -1) or die "$i: $time $object $size $next\n";
	}' <"$TMP/oracle"

	assert_status 1 reader export "$RUNS/one" --format libcachesim -o "$TMP/oracle"
	assert_match 'use --layer block' "$TMP/stderr"
	reader export "$RUNS/one" --format libcachesim --layer block -o "$TMP/oracle"
	assert_equal "0 $((1 << 40 | 100)) 4096 -1" \
		"$(perl -0777 -ne '@f = unpack("(L< Q< L< q<)*", $_); $f[0] = 0; print "@f"' "$TMP/oracle")"
}

export_refuses_bad_input_and_keeps_older_output()
{
	local archive

	echo older >"$TMP/kept"
	echo 'not a trace' >"$TMP/junk"
	assert_status 1 reader export "$TMP/junk" --format perfetto -o "$TMP/kept"
	assert_status 2 reader export "$RUNS/one" --format xml -o "$TMP/kept"
	assert_match 'choose csv' "$TMP/stderr"
	assert_status 2 reader export "$RUNS/one" --format csv
	assert_status 2 reader export "$RUNS/one" --format fio --layer cache -o "$TMP/kept"
	assert_status 1 reader export "$RUNS/one" --format csv -o "$TMP/kept"
	assert_status 1 reader export "$RUNS/fio" --format perfetto -o /dev/full
	assert_match 'No space left' "$TMP/stderr"
	(ulimit -f 8 && assert_status 1 reader export "$RUNS/fio" --format perfetto -o "$TMP/kept")
	assert_equal "older $TMP/kept" "$(cat "$TMP/kept") $(echo "$TMP"/kept*)"
	archive=$(echo "$RUNS"/one/*/*.tar.gz)
	assert_status 2 reader export "$archive" --format perfetto -o "$archive"
}

a_cut_trace_gives_what_can_be_read()
{
	local archive rows

	load fio
	archive=$(echo "$RUNS"/fio/*/*.tar.gz)
	head -c $(($(stat -c %s "$archive") * 3 / 4)) "$archive" >"$TMP/cut.tar.gz"
	assert_status 3 reader export "$TMP/cut.tar.gz" --format csv -o "$TMP/cut"
	rows=$(wc -l <"$TMP/cut/vfs.csv")
	((rows > 1 && rows < $(wc -l <"$TMP/csv/fio/vfs.csv"))) || fail "$rows rows"
	assert_status 3 reader export "$TMP/cut.tar.gz" --format perfetto -o "$TMP/cut.json"
	jq -e '.traceEvents | length > 1' "$TMP/cut.json"
	assert_status 3 reader slow "$TMP/cut.tar.gz"
	assert_match '^1\. ' "$TMP/stdout"
	assert_status 3 reader plot "$TMP/cut.tar.gz" -o "$TMP/cut.png"
	pngcheck "$TMP/cut.png"
}

tap_test "csv equals what fio counted, in every layer" csv_equals_what_fio_counted
tap_test "csv names come back, and none is a formula" csv_names_come_back_and_are_no_formulas
tap_test "the manual's query joins two hosts" the_manuals_query_joins_two_hosts
tap_test "fio replays two seconds with the same bytes" fio_replays_two_seconds_with_the_same_bytes
tap_test "fio replays the block layer" fio_replays_the_block_layer
tap_test "fio is never aimed at another file" fio_is_never_aimed_at_another_file
tap_test "perfetto slices nest, and flows join calls to requests" \
	perfetto_slices_nest_and_flows_join_calls_to_requests
tap_test "stalls fit their calls, in CSV and Perfetto" stalls_fit_their_calls_in_csv_and_perfetto
tap_test "libcachesim has each page and its next access" libcachesim_has_each_page_and_its_next_access
tap_test "export refuses bad input, and keeps older output" export_refuses_bad_input_and_keeps_older_output
tap_test "a cut trace gives what can be read" a_cut_trace_gives_what_can_be_read
