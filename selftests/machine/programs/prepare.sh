#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: prepare.sh TAR
#
# Packs a pgbench database and a git checkout for guest.sh. An emulated machine would take minutes.
set -euo pipefail
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
tar=$(realpath "$1")
work=$(mktemp -d /tmp/programs.XXXXXX)
as_user=()
trap '"${as_user[@]}" "$bin/pg_ctl" -sD db stop &>/dev/null || :; rm -rf "$work"' EXIT
cd "$work"

# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then
	chown nobody .
	as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
fi
"${as_user[@]}" "$bin/initdb" -D db -U bench -A trust --no-sync --no-locale --wal-segsize=1 >/dev/null
cat >>db/postgresql.conf <<-EOF2
	listen_addresses = ''
	shared_buffers = 4MB
	max_connections = 10
	autovacuum = off
	jit = off
	wal_level = minimal
	max_wal_senders = 0
EOF2
"${as_user[@]}" "$bin/pg_ctl" -sD db -o "-k $work -F" -l log start
"$bin/pgbench" -iq -s 2 -h "$work" -U bench postgres 2>/dev/null
"${as_user[@]}" "$bin/pg_ctl" -sD db stop
rm -r db/base/1 db/base/4

mkdir -p checkout/{1..60}
for directory in checkout/*; do
	seq 50 | split -l 1 - "$directory/"
done
git -C checkout -c safe.directory='*' init -q
git -C checkout -c safe.directory='*' add .
git -C checkout -c user.name=test -c user.email=test@example.invalid commit -qm 'Add the files'
tar -cf "$tar" db checkout
