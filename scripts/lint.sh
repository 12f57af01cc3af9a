#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make lint` and `make format`, which set BUILD, LINT_CFLAGS and IOTRACE_VERSION.
# Any complaint is an error.
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

readonly OUT=$BUILD/lint
readonly SPARSE_KERNEL=6.12

# Advice that is about patches, or about functions that only the kernel has. A table that is
# expanded twice also uses only some of its columns each time, and may expand to statements.
CHECKPATCH_IGNORED=FILE_PATH_CHANGES,LINUX_VERSION_CODE,CONSTANT_COMPARISON,SPLIT_STRING
readonly CHECKPATCH_IGNORED+=,MACRO_ARG_UNUSED,TRAILING_SEMICOLON
readonly CHECKPATCH_IGNORED_IN_USER_SPACE=(
	ARRAY_SIZE AVOID_EXTERNS CONST_STRUCT ENOSYS NAKED_SSCANF PREFER_DEFINED_ATTRIBUTE_MACRO
	PREFER_FALLTHROUGH SSCANF_TO_KSTRTO STRCPY STRLCPY STRNCPY VOLATILE
)
readonly ANALYZER_CHECKS=(
	'-*' 'clang-analyzer-*'
	# Asks for C11's Annex K, which glibc does not have.
	-clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling
	# Wrong in clang 14 whenever a va_list is passed on.
	-clang-analyzer-valist.Uninitialized
	-clang-analyzer-optin.performance.Padding
)

commas()
{
	local IFS=,

	echo "$*"
}

# Files that git tracks or would track, without the inputs that tests feed to parsers.
list_files()
{
	git ls-files --cached --others --exclude-standard -- "$@" |
		grep -vE '^selftests/(.*/)?(data|fixtures|corpus|seeds)/' | sort -u
}

is_shell()
{
	[[ $1 == *.sh || $1 == *.bash ]] ||
		head -n 2 "$1" | grep -aqE '^#!.*\b(ba)?sh$|^# shellcheck shell='
}

is_kernel_code()
{
	[[ $1 == module/* || $1 == cps/runtime/* || $1 == cps/*.h && $1 != cps/*/* ]] ||
		grep -qE '^#include <linux/(module|kernel)\.h>' "$1"
}

classify_files()
{
	local file

	kernel_c=() user_c=() shell=()
	while read -r file; do
		if [ ! -f "$file" ]; then
			continue
		elif [[ $file != *.[ch] ]]; then
			! is_shell "$file" || shell+=("$file")
		elif is_kernel_code "$file"; then
			kernel_c+=("$file")
		else
			user_c+=("$file")
		fi
	done < <(list_files "$@")
	all_c=("${kernel_c[@]}" "${user_c[@]}")
}

# among REGEX FILE...
among()
{
	printf '%s\n' "${@:2}" | grep -E "$1"
}

# Run the command for each file named on standard input, on all processors.
for_each_file()
{
	sed '/^$/d' | xargs -r -d '\n' -P "$(nproc)" -I {} "$@"
}

clang_format()
{
	local style=$OUT/clang-format loops

	[ ${#all_c[@]} -gt 0 ] || return 0
	loops=$(list_files '*.[ch]' | xargs grep -shoE '\b\w*for_?each\w*\(' | sort -u | tr '(\n' ', ')
	sed "s/^ForEachMacros: \[/&$loops/" .clang-format >"$style.$$"
	mv "$style.$$" "$style"
	clang-format --style="file:$style" "$@" "${all_c[@]}"
}

check_format()
{
	clang_format --dry-run --Werror --ferror-limit=3 && return
	note "'make format' puts these right"
	return 1
}

check_checkpatch()
{
	local tree command

	tree=$(scripts/kernel-source.sh 6.12 \
		scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}) || return
	command=(perl "$tree/scripts/checkpatch.pl" --no-tree --terse --quiet --no-summary
		 --show-types --typedefsfile scripts/checkpatch-types.txt
		 --ignore "$CHECKPATCH_IGNORED")
	among . "${kernel_c[@]}" | for_each_file "${command[@]}" --file {} >"$OUT/checkpatch.$$"
	among . "${user_c[@]}" | for_each_file "${command[@]}" --file {} \
		--ignore "$(commas "${CHECKPATCH_IGNORED_IN_USER_SPACE[@]}")" >>"$OUT/checkpatch.$$" 2>&1
	no_output "$OUT/checkpatch.$$"
}

no_output()
{
	local status=0

	! grep . "$1" || status=1
	rm "$1"
	return $status
}

check_shellcheck()
{
	# SC2317 takes every function that is called by name for unreachable.
	[ ${#shell[@]} -eq 0 ] || shellcheck --external-sources --source-path=SCRIPTDIR \
		--exclude=SC2317 --format=gcc "${shell[@]}"
}

# kbuild with its extra warnings, and sparse.
check_modules()
{
	local module kernel status=0

	for module in $(among '^(module|cps)/' "${kernel_c[@]}" | cut -d / -f 1 | sort -u); do
		kernel=$(scripts/kernel.sh $SPARSE_KERNEL) || return
		scripts/kbuild.sh "${module/module/iotrace}" "$kernel/build" "$OUT" -s -j "$(nproc)" \
			IOTRACE_VERSION="$IOTRACE_VERSION" W=1 KCFLAGS=-Werror \
			C=2 CF=-Wsparse-error || status=1
	done
	return $status
}

check_compiler()
{
	among '^(reader|cps|selftests|scripts)/.*\.c$' "${user_c[@]}" | grep -v '\.bpf\.c$' |
		for_each_file gcc "${cflags[@]}" -O2 -Werror -S -o /dev/null {}
	return "${PIPESTATUS[2]}"
}

check_analyzer()
{
	among '^(reader|cps)/.*\.c$' "${user_c[@]}" |
		for_each_file clang-tidy --quiet --checks="$(commas "${ANALYZER_CHECKS[@]}")" \
			--warnings-as-errors='*' --header-filter='^(reader|cps)/' {} -- \
			"${cflags[@]}" -w -fno-caret-diagnostics
	return "${PIPESTATUS[1]}"
}

[ $# -ge 1 ] || usage "lint|format [FILE|DIRECTORY...]"
action=$1
shift
cd "$ROOT" || exit
mkdir -p "$OUT"
eval "cflags=($LINT_CFLAGS)"
declare -a cflags
classify_files "$@"
[ $((${#all_c[@]} + ${#shell[@]})) -gt 0 ] || die "no C or shell files among: $*"

if [ "$action" = format ]; then
	clang_format -i
	exit
fi

failed=
for check in ${CHECKS:-format checkpatch shellcheck compiler modules analyzer}; do
	echo "  LINT    $check"
	"check_$check" || failed+=" $check"
done
[ -z "$failed" ] || die "failed:$failed"
