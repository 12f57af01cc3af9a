# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Checks of cps_tracer on real kernel sources, for scripts that use tap.sh.

# Names, types, modes and contents of everything under a directory.
fingerprint()
{
	(cd "$1" && find . -printf '%p %y %m\n' | sort && find . -type f -print0 | sort -z | xargs -0 md5sum)
}

# copy_sources DESTINATION KERNEL PATH...
copy_sources()
{
	local destination=$1 tree
	shift

	tree=$(scripts/kernel-source.sh "$@")
	shift
	mkdir -p "$destination"
	(cd "$tree" && cp -a --parents "$@" "$destination")
}

# "FILE:LINE NAME" of each function in cps_tracer's report that VERB applies to.
reported()
{
	sed -nE "s/^([^ ]+:[0-9]+): ($1)(, but not every argument of)? (\w+).*/\1 \4/p" "$2" | sort
}

# ctags takes a macro that has no semicolon, or an attribute, for the name of the
# function after it. The line that it names then begins no definition of that name.
is_ctags_mistake()
{
	local file=${1%:*} line=${1##*:} name=$2

	[[ $name =~ ^([A-Z0-9_]+|module_(init|exit)|[a-z_]+_initcall|__init)$ ]] &&
		awk -F '[: ]' -v file="$file" -v line="$line" \
			'$1 == file && $2 >= line && $2 < line + 60 { found = 1 } END { exit !found }' \
			"$TMP/ours_only"
}

# Lines that begin a return with a value. Structures, and returns in macros, count against us.
returning_lines()
{
	grep -hE '^\s*return\b\s*[^;[:space:]]' "$@"
}

# check_corpus DIRECTORY: leaves its figures in $TMP/figures.
check_corpus()
{
	local files found instrumented skipped place name returns wrapped mistakes=0

	cd "$1" || return
	fingerprint . >"$TMP/before"
	mapfile -t files < <(find . -name '*.c')
	wc -l "${files[@]}" >"$TMP/lines"
	returns=$(returning_lines "${files[@]}" | wc -l)
	ctags -x --c-kinds=f --_xformat='%F:%n %N' "${files[@]}" | sort >"$TMP/ctags"

	"$CPS_TRACER" --verbose "${files[@]}" >"$TMP/report"
	wc -l "${files[@]}" | diff "$TMP/lines" -
	reported instrumented "$TMP/report" >"$TMP/instrumented"
	reported skipped "$TMP/report" >"$TMP/skipped"
	assert_equal "$(wc -l <"$TMP/instrumented")" "$(cat "${files[@]}" | grep -o 'CPS_TRACED(' | wc -l)"

	wrapped=$(returning_lines "${files[@]}" | grep -c 'CPS_RETURN(')
	[ $((wrapped * 100)) -ge $((returns * 95)) ] || fail "only $wrapped of $returns returns"

	found=$(wc -l <"$TMP/ctags")
	instrumented=$(comm -12 "$TMP/ctags" "$TMP/instrumented" | wc -l)
	skipped=$(comm -12 "$TMP/ctags" "$TMP/skipped" | wc -l)
	[ "$found" -gt 0 ] || fail "ctags found nothing"
	[ $((instrumented * 100)) -ge $((found * 99)) ] || fail "only $instrumented of $found"
	comm -13 "$TMP/ctags" "$TMP/instrumented" >"$TMP/ours_only"
	while read -r place name; do
		is_ctags_mistake "$place" "$name" || fail "$place $name is not in the report"
		mistakes=$((mistakes + 1))
	done < <(sort "$TMP/instrumented" "$TMP/skipped" | comm -23 "$TMP/ctags" -)

	fingerprint . >"$TMP/injected"
	"$CPS_TRACER" "${files[@]}" >/dev/null
	fingerprint . | diff "$TMP/injected" -
	"$CPS_TRACER" rm "${files[@]}" >/dev/null
	fingerprint . | diff "$TMP/before" -
	echo "# ${#files[@]} files: ctags finds $found functions; $instrumented instrumented," \
		"$skipped skipped, $mistakes misnamed by ctags; $wrapped of $returns returns wrapped" \
		>"$TMP/figures"
}

# quiet_build COMMAND...: a build that prints anything has warned.
quiet_build()
{
	local output

	output=$(MAKEFLAGS='' "$@" 2>&1) && [ -z "$output" ] && return
	echo "$output" >&2
	return 1
}

# build_modules KERNEL DIRECTORY [ARGUMENTS...]. Debug information only takes time.
build_modules()
{
	quiet_build make -s -j "${JOBS:-$(nproc)}" -C "$(scripts/kernel.sh "$1")/build" M="$2" \
		KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules
}

# build_as_printed REPORT: runs the make commands that cps_tracer printed.
build_as_printed()
{
	local options="-s -j ${JOBS:-$(nproc)} KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES="

	grep -q '^    make ' "$1"
	quiet_build sh -ec "$(sed -n "s/^    make .*/& $options/p" "$1")"
}
