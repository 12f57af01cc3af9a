#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Run a command as root in a throwaway QEMU guest that sees the host's files.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$ROOT/scripts/lib/apt.sh"
. "$ROOT/scripts/lib/kernel-log.sh"
. "$ROOT/scripts/lib/kernels.sh"
. "$ROOT/scripts/lib/qemu.sh"

readonly GUEST_FAILED=125
readonly STOP_AT_ONCE="oops=panic sysctl.kernel.panic_on_rcu_stall=1 panic=-1"
# QEMU runs `rep movsb` a byte at a time, and counts each. Without these, the guest copies words.
readonly WORDWISE_CPU=max,-erms,-fsrm
# Bad page, oops, warning and soft lockup, in /proc/sys/kernel/tainted.
readonly BAD_TAINTS=$((1 << 5 | 1 << 7 | 1 << 9 | 1 << 14))

help()
{
	cat <<-EOF
		usage: $0 --kernel NAME [OPTIONS] -- COMMAND...

		  --kernel NAME      one of: $KERNEL_NAMES
		  --cpus N           default 2
		  --memory SIZE      in MiB, or such as 4G; default 2G
		  --nodes N          NUMA nodes, each with a CPU and its share of memory; default 1
		  --timeout SECONDS  default 600
		  --append ARGS      more for the kernel's command line
		  --icount           one CPU, whose nanoseconds count instructions
		  --disk SIZE        an empty scratch disk: /dev/vda, /dev/vdb, ...
		  --disk-image FILE  the same, but kept in this raw image
		  --writable DIR     a host directory that the guest may write
		  --visible DIR      a host directory that the guest's own /tmp would hide
		  --log FILE         keep the kernel log here

		Exits with COMMAND's status, or $GUEST_FAILED if the kernel warned, crashed or hung.
		Emulates in software, the CPUs taking turns on one thread. ACCEL=mttcg gives each a
		thread, and ACCEL=kvm uses KVM.
	EOF
}

bad_usage()
{
	note "$*: see $0 --help"
	exit 2
}

existing_directory()
{
	[ -d "$2" ] || bad_usage "$1 $2 is not a directory"
	realpath -- "$2"
}

parse_options()
{
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		case $1 in
		-h | --help)	help; exit 0 ;;
		--icount)	icount=yes; shift; continue ;;
		esac
		[ $# -ge 2 ] || bad_usage "$1 is not an option with a value"
		case $1 in
		--kernel)	name=$2 ;;
		--cpus)		cpus=$2 ;;
		--memory)	memory=$2 ;;
		--nodes)	nodes=$2 ;;
		--timeout)	timeout=$2 ;;
		--append)	append+=" $2" ;;
		--disk)		add_scratch_disk "$2" ;;
		--disk-image)	add_disk "$2" ;;
		--writable)	writable+=("$(existing_directory "$1" "$2")") ;;
		--visible)	visible+=("$(existing_directory "$1" "$2")") ;;
		--log)		log=$2 ;;
		*)		bad_usage "unknown option $1" ;;
		esac
		shift 2
	done
	command=("${@:2}")

	[ -n "$name" ] || bad_usage "--kernel is missing"
	[ ${#command[@]} -gt 0 ] || bad_usage "no command after --"
	[[ ${cpus:-1} =~ ^[1-9][0-9]*$ ]] || bad_usage "--cpus $cpus is not a count"
	[[ $nodes =~ ^[1-9][0-9]*$ ]] || bad_usage "--nodes $nodes is not a count"
	[[ $timeout =~ ^[1-9][0-9]*$ ]] || bad_usage "--timeout $timeout is not in whole seconds"
	[[ $memory =~ ^[1-9][0-9]*[MG]?$ ]] || bad_usage "--memory $memory is not a size"
	[ -z "$icount" ] || [ "${cpus:-1}" = 1 ] || bad_usage "--icount allows one CPU only"
}

# A guest's flush does not wait for the host's disk: the host's cache outlives any guest.
# QEMU reads a doubled comma as a plain one.
add_disk()
{
	[ -f "$1" ] || bad_usage "the disk image $1 does not exist"
	devices+=(-drive "if=none,id=disk$disks,format=raw,discard=unmap,cache=unsafe,file=${1//,/,,}"
		  -device "virtio-blk-pci,drive=disk$disks")
	disks=$((disks + 1))
}

add_scratch_disk()
{
	truncate -s "$1" "$work/disk$disks" || bad_usage "--disk $1 is not a size"
	add_disk "$work/disk$disks"
}

# add_share TAG DIR [OPTIONS]
add_share()
{
	devices+=(-fsdev "local,id=$1,security_model=none,multidevs=remap,path=${2//,/,,}${3:-}"
		  -device "virtio-9p-pci,fsdev=$1,mount_tag=$1")
}

add_devices()
{
	local i port

	add_share host / ,readonly=on
	for i in "${!writable[@]}"; do
		add_share "writable$i" "${writable[i]}"
	done

	# Plain files never push back, so nothing is left in flight at power-off.
	devices+=(-device virtio-serial-pci -serial "file:$work/console")
	for port in begun stdout stderr dmesg verdict; do
		: >"$work/$port"
		devices+=(-chardev "file,id=$port,append=on,path=$work/$port"
			  -device "virtserialport,chardev=$port,name=$port")
	done
}

choose_machine_arm64()
{
	[ -z "$icount" ] || bad_usage "--icount is for x86 guests"
	image=$kernel/vmlinuz
	root=$("$ROOT/scripts/arm64-root.sh")
	find_qemu qemu-system-aarch64 qemu-system-arm
	# Emulating the pointer authentication of `-cpu max` is slow.
	machine=(-machine virt -accel "tcg,thread=multi" -cpu cortex-a72 -smp "${cpus:-2}")
	append="console=ttyAMA0 $append"
	# The guest cannot make its own mount points.
	mkdir -p "${visible[@]/#/$root}" "${writable[@]/#/$root}"
}

# A guest takes several seconds to decompress its kernel, so do it here, into DIR.
# Documentation/arch/x86/boot.rst gives the offsets; the payload ends with its size.
decompress_kernel()
{
	local setup_sectors offset length

	setup_sectors=$(od -An -t u1 -j $((0x1f1)) -N 1 "$kernel/vmlinuz")
	read -r offset length < <(od -An -t u4 -j $((0x248)) -N 8 "$kernel/vmlinuz")
	dd if="$kernel/vmlinuz" bs=1M iflag=skip_bytes,count_bytes status=none \
		skip=$(((setup_sectors + 1) * 512 + offset)) count=$((length - 4)) >"$1/payload"
	if grep -qx CONFIG_KERNEL_ZSTD=y "$kernel/config"; then
		zstd -dc
	else
		xz -dc
	fi <"$1/payload" >"$1/vmlinux"
	rm "$1/payload"
}

choose_machine_amd64()
{
	find_qemu qemu-system-x86_64 qemu-system-x86
	cached "$kernel/elf" decompress_kernel "$kernel/elf"
	image=$kernel/elf/vmlinux
	root=/
	machine=(-machine q35)
	# On a busy host, the checks of both clocks fail for no fault of the guest.
	append="console=ttyS0 no_timer_check tsc=reliable $append"

	if [ -n "$icount" ]; then
		machine+=(-accel tcg -icount "shift=0,sleep=off" -cpu "$WORDWISE_CPU")
		return
	fi
	# Threads spin while they wait for one that the host is not running, and patching code waits
	# for every CPU. CPUs that take turns do not, and so cost far less on a small or busy host.
	case ${ACCEL:-tcg} in
	tcg)	machine+=(-accel "tcg,thread=single" -cpu "$WORDWISE_CPU" -smp "${cpus:-2}") ;;
	mttcg)	machine+=(-accel "tcg,thread=multi" -cpu max -smp "${cpus:-2}") ;;
	kvm)	machine+=(-accel kvm -cpu host -smp "${cpus:-2}") ;;
	*)	bad_usage "ACCEL is '$ACCEL', and must be tcg, mttcg or kvm" ;;
	esac
}

# Into DIR, named in loading order: the modules that reach the host and the disks.
collect_boot_modules()
{
	local n=10 module

	modprobe -C /dev/null -d "$kernel" -S "$(cat "$kernel/release")" --show-depends -a \
		virtio_pci virtio_blk virtio_console 9pnet_virtio 9p |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			xz -dcf "$module" >"$1/$n.ko"
			n=$((n + 1))
		done
}

# For the guest's shell, which is not bash.
quote()
{
	printf "'%s' " "${@//\'/\'\\\'\'}"
}

make_initramfs()
{
	local tree=$work/initramfs busybox=$CACHE/busybox/$KERNEL_ARCH
	local modules=$kernel/boot-modules

	cached "$busybox" apt_unpack "bookworm:$KERNEL_ARCH" "$busybox" busybox-static
	cached "$modules" collect_boot_modules "$modules"

	mkdir -p "$tree"/{bin,modules}
	cp "$busybox/bin/busybox" "$tree/bin/"
	cp "$modules"/*.ko "$tree/modules/"
	cp "$ROOT"/scripts/vm/* "$tree/"
	printf '%s\n' "${visible[@]}" | sort -u >"$tree/visible"
	printf '%s\n' "${writable[@]}" | sed '/^$/d' >"$tree/writable"
	cat >"$tree/job" <<-EOF
		root=$(quote "$root")
		kernel=$(quote "$kernel")
		directory=$(quote "$(pwd -P)")
		set -- $(quote "${command[@]}")
	EOF
	(cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs.cpio"
}

add_nodes()
{
	local node mib=${memory%[MG]}

	[[ $memory != *G ]] || mib=$((mib * 1024))
	[ "$nodes" = 1 ] || machine+=(-smp "sockets=$nodes")
	for ((node = 0; nodes > 1 && node < nodes; node++)); do
		machine+=(-object "memory-backend-ram,id=node$node,size=$((mib / nodes))M"
			-numa "node,memdev=node$node,cpus=$node")
	done
}

# A guest that is stuck with interrupts off cannot say where, so QEMU's monitor is asked.
ask_for_registers_at_timeout()
{
	timeout --foreground "$timeout" tail -f -s 0.1 --pid="$qemu_pid" /dev/null ||
		echo 'info registers -a' 1<>"$work/monitor.in"
}

# Sets qemu_status.
boot()
{
	[ -p "$work/monitor.in" ] || mkfifo "$work/monitor.in"
	: >"$work/monitor.out"
	timeout --foreground -k 5 $((timeout + 2)) "${QEMU[@]}" "${machine[@]}" -m "$memory" \
		-nodefaults -no-user-config -display none -no-reboot "${devices[@]}" \
		-monitor "pipe:$work/monitor" -kernel "$image" -initrd "$work/initramfs.cpio" \
		-append "loglevel=5 log_buf_len=4M $STOP_AT_ONCE $append" \
		</dev/null 2>"$work/qemu" &
	qemu_pid=$!
	ask_for_registers_at_timeout &
	tail -c +1 -f -s 0.1 --pid=$qemu_pid "$work/stdout" &
	tail -c +1 -f -s 0.1 --pid=$qemu_pid "$work/stderr" >&2 &
	wait $qemu_pid || qemu_status=$?
	qemu_pid=
	wait
}

# On a busy host, an emulated CPU now and then comes up with a dead timer, and
# vm/supervise reboots; or QEMU aborts while the kernel probes its devices.
# Only a guest that has not begun the command gets another try.
boot_until_begun()
{
	local try

	for try in 1 2 3; do
		[ $try -eq 1 ] || note "the guest did not come up: booting it again"
		qemu_status=0
		boot
		[[ ! -s $work/begun && ($qemu_status -eq 0 || $qemu_status -eq 134) ]] || return 0
	done
}

# The whole log if the guest lived to send it, else what reached the console.
kernel_log()
{
	if [ -s "$work/verdict" ] && ! kernel_complaints <"$work/console" >/dev/null; then
		cat "$work/dmesg"
	else
		tr -d '\r' <"$work/console"
	fi
}

fail()
{
	local first

	first=$(kernel_log | kernel_complaints | sed -n 1p) || :
	if [ -n "$first" ]; then
		kernel_log | grep -aF -m 1 -B 15 -A 150 -- "$first" >&2 || :
	else
		kernel_log | tail -n 60 >&2
	fi
	grep -aE '^(CPU#|[ER]IP=| PC=)' "$work/monitor.out" | tr -d '\r' >&2 || :
	cat "$work/qemu" >&2
	note "Linux $name: $*"
	exit $GUEST_FAILED
}

judge()
{
	local status taints

	touch "$work/console"
	[ -z "$log" ] || kernel_log >"$log"
	! kernel_log | kernel_complaints >/dev/null || fail "the kernel warned or crashed"
	case $qemu_status in
	0)		;;
	124 | 137)	fail "no verdict after $timeout seconds: a hang, or raise --timeout" ;;
	*)		fail "QEMU failed with status $qemu_status" ;;
	esac
	read -r status taints <"$work/verdict" || fail "the guest stopped without a verdict"
	[ $((taints & BAD_TAINTS)) -eq 0 ] || fail "the kernel warned: its taint is $taints"
	exit "$status"
}

clean_up()
{
	[ -z "$qemu_pid" ] || kill "$qemu_pid" 2>/dev/null || :
	wait
	rm -rf "$work"
}

name='' cpus='' memory=2G nodes=1 timeout=600 append='' icount='' log=''
disks=0 qemu_pid='' qemu_status=0
devices=() writable=() visible=("$ROOT" "$(pwd -P)")

mkdir -p "$CACHE"
visible+=("$CACHE")
work=$(mktemp -d "${TMPDIR:-/var/tmp}/iotrace-vm.XXXXXX")
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

parse_options "$@"
describe_kernel "$name"
"$ROOT/scripts/deps.sh" vm
kernel=$("$ROOT/scripts/kernel.sh" "$name")
"choose_machine_$KERNEL_ARCH"
add_nodes
add_devices
make_initramfs
boot_until_begun
judge
