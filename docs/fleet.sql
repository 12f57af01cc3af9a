-- SPDX-License-Identifier: GPL-2.0
-- Questions for many hosts' Parquet exports. This runs unchanged on DuckDB and Spark, once the
-- views vfs, block and stalls exist: see fleet.md.

-- The worst hosts by the tail of their fsyncs.
SELECT host, count(*) AS fsyncs,
       CAST(percentile_disc(0.5) WITHIN GROUP (ORDER BY latency_ns) AS BIGINT) AS p50_ns,
       CAST(percentile_disc(0.99) WITHIN GROUP (ORDER BY latency_ns) AS BIGINT) AS p99_ns,
       max(latency_ns) AS max_ns
FROM vfs
WHERE op = 'FSYNC' AND latency_ns IS NOT NULL
GROUP BY host
ORDER BY p99_ns DESC, host
LIMIT 20;

-- The time that calls waited, by reason.
SELECT reason, sum(duration_ns) AS waited_ns, count(*) AS waits, count(DISTINCT host) AS hosts
FROM stalls
WHERE NOT repeated
GROUP BY reason
ORDER BY waited_ns DESC, reason;

-- Which programs hurt which. Each wait counts for its largest culprit alone.
SELECT by_program AS culprit, program AS victim, reason, sum(by_ns) AS waited_ns,
       count(DISTINCT host) AS hosts
FROM stalls
WHERE NOT repeated AND by_program <> program
GROUP BY by_program, program, reason
ORDER BY waited_ns DESC, culprit, victim, reason
LIMIT 20;

-- Write amplification by program: what the disks wrote for it, over what it wrote. Journal and
-- metadata writes that serve every program count for none.
WITH calls AS (
    SELECT program, sum(result) AS written_bytes
    FROM vfs WHERE op = 'WRITE' AND result > 0 GROUP BY program
), requests AS (
    SELECT origin_program AS program, sum(bytes) AS disk_bytes
    FROM block WHERE op = 'REQ_OP_WRITE' GROUP BY origin_program
)
SELECT program, written_bytes, disk_bytes, round(disk_bytes / written_bytes, 2) AS amplification
FROM calls JOIN requests USING (program)
ORDER BY disk_bytes - written_bytes DESC, program
LIMIT 20;
