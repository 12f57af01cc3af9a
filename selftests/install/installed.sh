#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Install from a clone, then from the packages, and use the result each time.
# shellcheck source=selftests/tap.sh
. ./tap.sh

# expect_files PREFIX
expect_files()
{
	local program

	assert_equal "$1/bin/iotrace-reader" "$(command -v iotrace-reader)"
	assert_equal "$1/bin/cps_tracer" "$(command -v cps_tracer)"
	for program in iotrace-reader cps_tracer; do
		assert_status 0 "$program" --version
		assert_equal "$program $(modinfo -F version iotrace)" "$(head -n 1 "$TMP/stdout")"
		zcat -f "$(man -M "$1/share/man" -w "$program")" >"$TMP/manual"
		assert_match '^\.SH SYNOPSIS' "$TMP/manual"
	done

	# shellcheck disable=SC1091 # it is packaging/completion/iotrace-reader.bash
	. "$1/share/bash-completion/completions/iotrace-reader"
	COMP_WORDS=(iotrace-reader rep) COMP_CWORD=1
	_iotrace_reader iotrace-reader rep iotrace-reader
	assert_equal report "${COMPREPLY[*]}"
}

installs_packages()
{
	# From dkms_test.sh. DKMS takes the modules from here rather than compile them.
	install -D -t /usr/share/iotrace-dkms iotrace-*.dkms.tar.gz
	dpkg -i iotrace*.deb
	assert_equal "iotrace/$(modinfo -F version iotrace), $(uname -r), $(uname -m): installed" \
		"$(dkms status iotrace)"
	expect_files /usr
	assert_equal "DKMS module signing key" "$(modinfo -F signer iotrace)"
	[ ! -e /etc/systemd/system/multi-user.target.wants/iotrace.service ]
}

installs_clone()
{
	# The modules are built, and an emulated kbuild takes minutes to find that out.
	make -C clone -o iotrace.ko -o cps install
	expect_files /usr/local
}

records_and_reports()
{
	cd "$(mktemp -d)"
	[ ! -d /sys/module/iotrace ] || fail "the module is loaded already"
	iotrace-reader -- dd if=/dev/zero of=/mnt/written bs=4k count=25 oflag=direct
	assert_equal 25 "$(grep -c ' WRITE [0-9]* dd written ' result/*/vfs/log/*.log)"
	iotrace-reader report result --html report.html >report.txt
	iotrace-reader report result --json | jq .files >files.json
	assert_match written files.json
	assert_match '</html>' report.html
	rmmod iotrace
}

injects()
{
	cd "$(mktemp -d)"
	printf '#include <linux/module.h>\n\nint twice(int n)\n{\n\treturn 2 * n;\n}\n' >driver.c
	cp driver.c original
	cps_tracer driver.c
	assert_match CPS_ driver.c
	assert_match '^driver\.c \*' cps_target.txt
	cps_tracer driver.c rm
	cmp original driver.c

	modprobe cps
	echo 2 >/sys/kernel/debug/cps/level
	rmmod cps
}

# await COMMAND...: the guest's time limit ends a wait that would not.
await()
{
	until "$@" >/dev/null 2>&1; do
		sleep 0.5
	done
}

unit()
{
	systemctl show --value -p "$1" iotrace
}

has_begun()
{
	[ "$(unit SubState)" != running ] ||
		journalctl -o cat "_SYSTEMD_INVOCATION_ID=$(unit InvocationID)" | grep ^Tracing
}

# start_unit [OPTIONS]
start_unit()
{
	rm -rf /var/log/iotrace /etc/default/iotrace
	[ $# -eq 0 ] || echo "IOTRACE_OPTIONS=\"$*\"" >/etc/default/iotrace
	systemctl enable --now iotrace
	await has_begun
}

stop_unit()
{
	systemctl disable --now iotrace
	systemctl reset-failed
	rmmod iotrace
}

# runs_unit FILE
runs_unit()
{
	systemd-analyze verify --man=no "$1"
	start_unit
	assert_equal "$1 running" "$(unit FragmentPath) $(unit SubState)"
	dd if=/dev/zero of=/mnt/served bs=4k count=25 oflag=direct
	stop_unit
	assert_equal 700 "$(stat -c %a /var/log/iotrace)"
	assert_equal 'true SIGTERM' "$(jq -r '.complete, .stop_reason' /var/log/iotrace/*/manifest.json | xargs)"
	iotrace-reader logs /var/log/iotrace -o - >"$TMP/events"
	assert_equal 25 "$(grep -c ' WRITE [0-9]* dd served ' "$TMP/events")"
}

has_split()
{
	jq -es 'any(.stop_reason == "split")' /var/log/iotrace/*/manifest.json
}

unit_takes_options_and_restarts()
{
	start_unit --no-logs --split 2 --keep 2G -d /mnt
	await has_split
	systemctl kill --signal KILL iotrace
	until [ "$(unit NRestarts)" = 1 ]; do
		[[ $(unit SubState) != @(failed|dead) ]] || fail "it was not restarted"
		sleep 1
	done
	await has_begun
	assert_equal running "$(unit SubState)"
	stop_unit
	assert_equal 1 "$(jq -s 'map(select(.complete | not)) | length' /var/log/iotrace/*/manifest.json)"
}

# unit_gives_up STATUS RESTARTS MESSAGE OPTIONS...
unit_gives_up()
{
	mkdir -p /run/systemd/system/iotrace.service.d
	printf '[Service]\nRestartSec=0\n' >/run/systemd/system/iotrace.service.d/impatient.conf
	start_unit "${@:4}"
	until [ "$(unit SubState)" = failed ]; do
		[ "$(unit NRestarts)" -le "$2" ] || fail "it is restarted for ever"
		sleep 1
	done
	assert_equal "$1 $2" "$(unit ExecMainStatus) $(unit NRestarts)"
	journalctl -o cat -u iotrace >"$TMP/journal"
	assert_match "$3" "$TMP/journal"
	rm -r /run/systemd/system/iotrace.service.d
	systemctl disable iotrace
	systemctl reset-failed
	[ ! -d /sys/module/iotrace ] || rmmod iotrace
}

# The manual's own commands, but for mokutil, which needs firmware.
signs_as_documented()
{
	local manual=$PWD/clone/docs/install.md

	cd "$(mktemp -d)"
	assert_equal "" "$(modinfo -F signer iotrace)"
	sed -n '/^## Secure Boot/,$ { /mokutil/d; s/sudo //; s/^    //p }' "$manual" >commands
	sh -e commands
	assert_equal "iotrace iotrace" "$(modinfo -F signer iotrace cps | xargs)"
	modprobe iotrace
	rmmod iotrace
}

# As under Secure Boot before the key is enrolled. Only a reboot undoes this.
unknown_key_is_rejected()
{
	echo 1 >/sys/module/module/parameters/sig_enforce
	assert_status 1 modprobe iotrace
	assert_match 'Key was rejected by service' "$TMP/stderr"
	assert_status 1 iotrace-reader -o "$TMP/refused" -- true
	assert_match 'installed, but the kernel refused it' "$TMP/stderr"
}

only_removal_stops_unit()
{
	local recorder

	# Container images forbid packages to touch services.
	rm -f /usr/sbin/policy-rc.d
	start_unit
	recorder=$(unit MainPID)
	dpkg -i iotrace_*.deb
	assert_equal "running $recorder" "$(unit SubState) $(unit MainPID)"
	dpkg -r iotrace
	assert_equal true "$(jq .complete /var/log/iotrace/*/manifest.json)"
	rmmod iotrace
	dpkg -i iotrace_*.deb
}

# leaves_nothing COMMAND...
leaves_nothing()
{
	"$@"
	hash -r
	assert_status 1 command -v iotrace-reader cps_tracer
	assert_status 1 modprobe -n iotrace
	assert_equal "" "$(find /lib/modules/ /usr/src /usr/local/share/{man,doc,bash-completion} \
		/usr/local/lib/systemd -name 'iotrace*' -o -name 'cps[._]*' 2>/dev/null)"
}

tap_test "clone: make install" installs_clone
tap_test "clone: the reader loads the module, records and reports" records_and_reports
tap_test "clone: inject" injects
tap_test "clone: the unit records" runs_unit /usr/local/lib/systemd/system/iotrace.service
tap_test "clone: the documented commands sign the modules" signs_as_documented
tap_test "clone: make uninstall" leaves_nothing make -C clone uninstall

tap_test "packages: install, and DKMS installs the modules" installs_packages
tap_test "packages: the reader loads the module, records and reports" records_and_reports
tap_test "packages: inject" injects
tap_test "packages: the unit records" runs_unit /lib/systemd/system/iotrace.service
tap_test "packages: the unit takes options, and comes back after kill -9" unit_takes_options_and_restarts
tap_test "packages: the unit is not restarted with bad options" unit_gives_up 2 0 'unknown option' --bogus
tap_test "packages: nor for ever after errors" unit_gives_up 1 5 'there is no device' -d /dev/sdz
tap_test "packages: a recording outlives an upgrade, and removal ends it" only_removal_stops_unit
tap_test "packages: a kernel that demands signatures rejects an unknown key" unknown_key_is_rejected
tap_test "packages: purge" leaves_nothing dpkg -P iotrace iotrace-dkms
tap_done
