#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The soak's guest: guest.sh SECONDS CYCLES. It leaves what it saw in $OUT for soak_test.sh.
set -eu
SOAK=$PWD/selftests/soak
. selftests/tap.sh
. selftests/soak/leaks.sh
. selftests/soak/readers.sh
. selftests/soak/stress.sh
. selftests/soak/flood.sh

# Under slub_debug and emulation, a program from the host's root takes long to start.
export LANG=C PATH=/run/quick:$PATH
/run/vm/busybox mkdir /run/quick
for name in insmod rmmod mount umount losetup mkdir rmdir rm dd cat cut sed sort ls; do
	/run/vm/busybox ln -s /run/vm/busybox /run/quick/$name
done
sleep() { read -rt "$1" -u "$never" || :; }

rounds_of()
{
	local lines=()

	[ ! -e "/run/rounds/$1" ] || mapfile lines <"/run/rounds/$1"
	rounds=${#lines[@]}
}

all_have_run()
{
	local name

	for name in "${STRESSES[@]}"; do
		[ -e "/run/rounds/$name" ] || return 1
	done
}

# However slow the machine, every stress has run beside the readers.
is_done()
{
	rounds_of cps
	[[ $((SECONDS - began)) -ge $seconds && $cycle -ge $cycles && $rounds -ge $cycles ]] &&
		all_have_run
}

start_stresses()
{
	local name

	mkdir /run/rounds
	for name in "${STRESSES[@]}"; do
		keep_up "$name" &
		stressing[$name]=$!
	done
}

stop_stresses()
{
	local name

	: >/run/stop
	echo max >"$STRESSED/cpu.max"
	for name in "${STRESSES[@]}"; do
		wait "${stressing[$name]}" || fail "the $name stress failed"
		rounds_of "$name"
		echo "$name $rounds" >>"$OUT/rounds"
	done
	grep '^pswp' /proc/vmstat >>"$OUT/rounds"
}

end_cycle()
{
	: >/run/cycle$cycle
	cycle=$((cycle + 1))
	[ $((cycle % 10)) -ne 0 ] || echo "# $cycle load cycles in $((SECONDS - began)) seconds"
}

# A recording can outlast its share of the time. Cycles with no reader make up the number.
catch_up()
{
	local due=$((seconds ? cycles * (SECONDS - began) / seconds : 0))

	while ((cycle < due && cycle < cycles)); do
		insmod "$IOTRACE_KO"
		rmmod iotrace
		end_cycle
	done
}

seconds=$1 cycles=$2 cycle=0 recordings=0
declare -A stressing
mkfifo /run/never
exec {never}<>/run/never

prepare_stress
prepare_readers
mark_memory
began=$SECONDS
start_stresses
until [ -e /run/stop ] || is_done; do
	load_cycle $recordings
	recordings=$((recordings + 1))
	end_cycle
	catch_up
done
stop_stresses
echo $cycle >"$OUT/cycles"
echo $((SECONDS - began)) >"$OUT/seconds"
run_floods

exec {witnessed_file}<&- {witnessed_disk}<&-
verify_data >"$OUT/verify" 2>&1 &
wait $! || fail "the data on the disks is damaged: $(<"$OUT/verify")"
# What is only slow to be freed will be gone at a later look.
for _ in 1 2 3; do
	list_leaks >"$OUT/leaks"
	[ -s "$OUT/leaks" ] || break
done

mark_memory
for _ in 1 2 3; do
	insmod "$LEAKY_KO"
	rmmod leaky
done
list_leaks kmalloc-64 kmalloc-128 >"$OUT/planted"
