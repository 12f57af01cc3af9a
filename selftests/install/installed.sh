#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Install from the packages, then from a clone, and use the result each time.
# shellcheck source=selftests/tap.sh
. ./tap.sh

# expect_files PREFIX
expect_files()
{
	assert_equal "$1/bin/iotrace-reader" "$(command -v iotrace-reader)"
	assert_equal "$1/bin/cps_tracer" "$(command -v cps_tracer)"
	ls "$1"/share/man/man1/iotrace-reader.1* "$1"/share/bash-completion/completions/iotrace-reader
	assert_status 0 iotrace-reader --version
	assert_match '^iotrace-reader [0-9]+\.[0-9]+' "$TMP/stdout"
}

installs_packages()
{
	dpkg -i iotrace*.deb
	dkms status >"$TMP/dkms"
	assert_match "^iotrace.*$(uname -r).*installed" "$TMP/dkms"
	expect_files /usr
	[ ! -e /etc/systemd/system/multi-user.target.wants/iotrace.service ]
}

installs_clone()
{
	make -C clone install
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

# runs_unit FILE. There is no systemd here, so the unit's command is run by hand.
runs_unit()
{
	local command options

	systemd-analyze verify --man=no "$1"
	command=$(sed -n 's/^ExecStart=//p' "$1")
	options=$(sed -n 's/^Environment="IOTRACE_OPTIONS=\(.*\)"/\1/p' "$1")
	rm -rf /var/log/iotrace
	mkdir -m 700 /var/log/iotrace
	IOTRACE_OPTIONS=$options sh -c "exec $command" 2>"$TMP/unit" &
	until grep -q ^Tracing "$TMP/unit"; do
		kill -0 $! || fail "$(cat "$TMP/unit")"
		sleep 0.5
	done
	kill -TERM $!
	wait $!
	jq -e .complete /var/log/iotrace/*/manifest.json
	rmmod iotrace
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

tap_test "packages: install, and DKMS builds the modules" installs_packages
tap_test "packages: the reader loads the module, records and reports" records_and_reports
tap_test "packages: inject" injects
tap_test "packages: the unit's command records" runs_unit /lib/systemd/system/iotrace.service
tap_test "packages: purge" leaves_nothing dpkg -P iotrace iotrace-dkms

tap_test "clone: make install" installs_clone
tap_test "clone: the reader loads the module, records and reports" records_and_reports
tap_test "clone: inject" injects
tap_test "clone: the unit's command records" runs_unit /usr/local/lib/systemd/system/iotrace.service
tap_test "clone: make uninstall" leaves_nothing make -C clone uninstall
tap_done
