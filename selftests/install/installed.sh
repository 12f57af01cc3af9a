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
tap_test "clone: the unit's command records" runs_unit /usr/local/lib/systemd/system/iotrace.service
tap_test "clone: the documented commands sign the modules" signs_as_documented
tap_test "clone: make uninstall" leaves_nothing make -C clone uninstall

tap_test "packages: install, and DKMS installs the modules" installs_packages
tap_test "packages: the reader loads the module, records and reports" records_and_reports
tap_test "packages: inject" injects
tap_test "packages: the unit's command records" runs_unit /lib/systemd/system/iotrace.service
tap_test "packages: a kernel that demands signatures rejects an unknown key" unknown_key_is_rejected
tap_test "packages: purge" leaves_nothing dpkg -P iotrace iotrace-dkms
tap_done
