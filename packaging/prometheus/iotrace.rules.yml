# Alerts on the metrics of `iotrace-reader record --metrics`. The thresholds suit a database on an SSD.
groups:
  - name: iotrace
    rules:
      - alert: IotraceSlowCalls
        expr: >
          histogram_quantile(0.99, rate(iotrace_call_duration_seconds_bucket[5m])) > 0.1
          and rate(iotrace_call_duration_seconds_count[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "One in a hundred of {{ $labels.comm }}'s calls on files takes over 100 ms"
          description: "Run 'iotrace-reader slow' on the newest run on {{ $labels.instance }}."

      - alert: IotraceStalled
        expr: >
          rate(iotrace_wait_seconds_total{reason=~"queue|io_limit|dirty_throttle|frozen|reclaim"}[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.comm }} waits on {{ $labels.reason }} for over a quarter of each second"
          description: "'iotrace-reader report' on the newest run on {{ $labels.instance }} names the cause."

      - alert: IotraceIncomplete
        expr: increase(iotrace_lost_events_total[10m]) > 0 or iotrace_failed_hooks > 0
        labels:
          severity: info
        annotations:
          summary: "iotrace's figures on {{ $labels.instance }} are too low"
          description: "The recorder's standard error has the cause and the remedy."

      - alert: IotraceStale
        expr: time() - node_textfile_mtime_seconds{file=~".*iotrace.prom"} > 300
        labels:
          severity: info
        annotations:
          summary: "iotrace on {{ $labels.instance }} has stopped, or cannot write its metrics"
