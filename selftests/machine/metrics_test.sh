#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Prometheus's own programs on the metrics of a real recording, and on the alert rules.
. selftests/tap.sh

RULES=$PWD/packaging/prometheus/iotrace.rules.yml

# Unpacked, since installing them would start their services.
TOOLS=$(bash -ec '
	. scripts/lib/common.sh
	. scripts/lib/apt.sh
	dir=$CACHE/tools/prometheus
	cached "$dir" apt_unpack "bookworm:$(dpkg --print-architecture)" "$dir" \
		prometheus prometheus-node-exporter
	echo "$dir/usr/bin"')

# One process has a name that tries to end its label and begin a line of its own.
promtool_accepts_a_recording()
{
	mkdir "$TMP/textfile"
	# shellcheck disable=SC2016 # for the guest's shell
	scripts/vm.sh --kernel "${KERNELS##* }" --cpus 1 --disk 16M --writable "$TMP/textfile" \
		--visible "$BUILD" --visible "$(dirname "$IOTRACE_READER")" -- bash -ec '
		insmod "$1"
		odd=/tmp/$(printf "\"} 1\nx\\\\\377")
		cp /bin/dd "$odd"
		"$2" --no-logs -o /tmp/result --metrics /tmp/iotrace.prom -- \
			"$odd" if=/dev/vda of=/dev/vda bs=4k count=16 conv=fsync
		cp /tmp/iotrace.prom "$3"' \
		guest "$BUILD/${KERNELS##* }/iotrace.ko" "$IOTRACE_READER" "$TMP/textfile"
	assert_status 0 "$TOOLS/promtool" check metrics <"$TMP/textfile/iotrace.prom"
}

node_exporter_serves_it()
{
	local port=''

	timeout 60 "$TOOLS/prometheus-node-exporter" --web.listen-address=127.0.0.1:0 \
		--collector.disable-defaults --collector.textfile \
		--collector.textfile.directory="$TMP/textfile" 2>"$TMP/log" &
	# shellcheck disable=SC2064 # the process of this moment
	trap "kill $!" EXIT
	while [ -z "$port" ] && kill -0 $!; do
		sleep 0.2
		port=$(sed -n 's/.*Listening on.*127\.0\.0\.1:\([1-9][0-9]*\).*/\1/p' "$TMP/log")
	done
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
	cat <&3 >"$TMP/served"
	assert_match '^node_textfile_scrape_error 0$' "$TMP/served"
	assert_equal "$(grep -c ^iotrace_ "$TMP/textfile/iotrace.prom")" \
		"$(grep -c ^iotrace_ "$TMP/served")"
	assert_match '^iotrace_disk_bytes_total.*x22\} 1.*xff",device="vda",direction="write"\} 65536$' \
		"$TMP/served"
}

# Each alert fires for the series that deserves it, and for no other.
rules_fire()
{
	assert_status 0 "$TOOLS/promtool" check rules "$RULES"
	cat >"$TMP/test.yml" <<EOT
rule_files: [$RULES]
tests:
  - input_series:
      - {series: 'iotrace_call_duration_seconds_bucket{comm="slow",le="0.1"}', values: 0+500x30}
      - {series: 'iotrace_call_duration_seconds_bucket{comm="slow",le="1"}', values: 0+600x30}
      - {series: 'iotrace_call_duration_seconds_bucket{comm="slow",le="+Inf"}', values: 0+600x30}
      - {series: 'iotrace_call_duration_seconds_count{comm="slow"}', values: 0+600x30}
      - {series: 'iotrace_call_duration_seconds_bucket{comm="fast",le="0.1"}', values: 0+600x30}
      - {series: 'iotrace_call_duration_seconds_bucket{comm="fast",le="+Inf"}', values: 0+600x30}
      - {series: 'iotrace_call_duration_seconds_count{comm="fast"}', values: 0+600x30}
      - {series: 'iotrace_wait_seconds_total{comm="held",reason="io_limit"}', values: 0+30x30}
      - {series: 'iotrace_wait_seconds_total{comm="fast",reason="cpu"}', values: 0+60x30}
      - {series: 'iotrace_lost_events_total{comm="lossy"}', values: 0+1x30}
      - {series: 'node_textfile_mtime_seconds{comm="old",file="/run/iotrace.prom"}', values: 0x30}
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname, comm) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="IotraceSlowCalls",comm="slow"}', value: 1}
          - {labels: '{alertname="IotraceStalled",comm="held"}', value: 1}
          - {labels: '{alertname="IotraceIncomplete",comm="lossy"}', value: 1}
          - {labels: '{alertname="IotraceStale",comm="old"}', value: 1}
EOT
	"$TOOLS/promtool" test rules "$TMP/test.yml"
}

tap_test "promtool accepts the metrics of a recording" promtool_accepts_a_recording
tap_test "node_exporter serves them on loopback" node_exporter_serves_it
tap_test "promtool accepts the alert rules, and each fires when it should" rules_fire
tap_done
