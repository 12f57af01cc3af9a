# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for iotrace-reader. Commands and options come from its --help,
# so they are always those of the installed program.

_iotrace_reader_offer()
{
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_iotrace_reader_offer_value()
{
	case $1 in
	--probes)	_iotrace_reader_offer -W "full classic" ;;
	--attach)	_iotrace_reader_offer -W "auto ftrace kprobe" ;;
	-l | --layers)	_iotrace_reader_offer -W "vfs block cache meta wait vfs,block vfs,cache" ;;
	-f | --format)	_iotrace_reader_offer -W "csv parquet blktrace fio perfetto libcachesim folded" ;;
	--by)		_iotrace_reader_offer -W "process thread program cgroup file path directory extension device" ;;
	--op)		_iotrace_reader_offer -W "read write fsync open close fault stat readdir
				readlink unlink rename mkdir rmdir link symlink truncate fallocate
				setattr xattr lock advise sync other" ;;
	-p | --pid)	_iotrace_reader_offer -W "$(cd /proc && echo [0-9]*)" ;;
	--comm)		_iotrace_reader_offer -W "$(grep -shE '^[[:alnum:]._-]+$' /proc/[0-9]*/comm)" ;;
	*)		return 1 ;;
	esac
}

_iotrace_reader()
{
	local program=$1 word=$2 previous=$3 command=record

	[[ $COMP_CWORD -eq 1 || ${COMP_WORDS[1]} == -* ]] || command=${COMP_WORDS[1]}

	if [ "$previous" = -- ]; then
		_iotrace_reader_offer -c
	elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
		return
	elif [[ $word == -* ]]; then
		_iotrace_reader_offer -W "$("$program" "$command" --help 2>/dev/null |
			grep -oE '^ +(-\w, )?--[a-z-]+' | tr , ' ')"
	elif [ "$COMP_CWORD" -eq 1 ]; then
		_iotrace_reader_offer -W "$("$program" --help 2>/dev/null |
			sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
	else
		_iotrace_reader_offer_value "$previous" || :
	fi
}

complete -o default -F _iotrace_reader iotrace-reader
