#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Copy a tracefs instance's binary pages to files until SIGINT, as trace-cmd
# does. Stopping this shell does not stop its children, so it reads by turns.
instance=$1 output=$2
stopping=

trap 'stopping=yes' INT
echo Tracing >&2
while [ -z "$stopping" ]; do
	sleep 0.2
	for cpu in "$instance"/per_cpu/*; do
		# It ends with EAGAIN when the buffer is empty.
		dd if="$cpu/trace_pipe_raw" of="$output/${cpu##*/}" bs=4K iflag=nonblock \
			oflag=append conv=notrunc 2>/dev/null
	done
done
echo 0 >"$instance/tracing_on"
