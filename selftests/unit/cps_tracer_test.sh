#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# cps_tracer and `make inject`, as a user meets them.
. selftests/tap.sh
. selftests/cps/corpus.sh

root=$PWD

# A fresh driver as the working directory, with its fingerprint in $TMP/before.
driver()
{
	cd "$(mktemp -d "$TMP/driver.XXXXXX")"
	printf '#include <linux/module.h>\n\nint one(int x)\n{\n\treturn x;\n}\n' >a.c
	printf '// b\r\n#include <b.h>\r\n\r\nint two(void) { return 2; }\r\nnotrace void no(void) {}' >b.c
	printf 'int header(void) { return 0; }\n' >a.h
	printf 'obj-m += a.o b.o' >Makefile
	chmod 0444 a.c
	chmod 0750 b.c
	remember
}

remember()
{
	fingerprint . >"$TMP/before"
}

assert_unchanged()
{
	fingerprint . | diff "$TMP/before" -
}

tracer()
{
	assert_status "$1" "$CPS_TRACER" "${@:2}"
}

round_trip()
{
	driver
	tracer 0 ./*
	assert_match '^./b.c:5: skipped no: it is marked notrace$' "$TMP/stdout"
	assert_match '^Instrumented 2 functions in 2 files; skipped 1\.$' "$TMP/stdout"
	assert_match "make -C .* M=$PWD modules" "$TMP/stdout"
	assert_equal '{ CPS_TRACED(1, x);' "$(sed -n 4p a.c)"
	assert_equal '444 750' "$(stat -c %a a.c b.c | xargs)"
	assert_equal $'LEVEL 0\na.c *\nb.c *' "$(grep '^[^#]' cps_target.txt)"
	assert_match '^#.*first line that matches' cps_target.txt

	find . -printf '%p %i %T@\n' >"$TMP/times"
	tracer 0 ./*
	find . -printf '%p %i %T@\n' | diff "$TMP/times" -
	touch cps-runtime/cps.ko cps-runtime/runtime/.main.o.cmd
	tracer 0 ./* rm
	assert_unchanged
}

arguments()
{
	driver
	tracer 0 type:in 'file:*.c'
	tracer 0 'file:a.c' type:rm b.c a.c
	assert_match '^Restored 2 functions in 2 files' "$TMP/stdout"
	tracer 2
	tracer 2 rm
	tracer 2 a.c type:in rm
	tracer 2 a.c type:out
	tracer 2 --bogus a.c
	tracer 1 a.h Makefile .
	assert_match 'none of that is a \*.c file' "$TMP/stderr"
	tracer 1 a.c 'missing*.c'
	assert_match "no file matches 'missing\*.c'" "$TMP/stderr"
	assert_unchanged
}

dry_run()
{
	driver
	tracer 0 --dry-run --verbose a.c
	assert_match '^a.c:3: instrumented one$' "$TMP/stdout"
	assert_unchanged
	tracer 0 a.c
	remember
	tracer 0 -n rm a.c
	assert_unchanged
}

edits_survive()
{
	driver
	tracer 0 a.c b.c
	sed -i 's/return x/CPS_MSG("hi"); return -x/; s/int x)/int x, int y)/' a.c
	sed -i 's/{ CPS_TRACED(0);/{\r\n\tCPS_TRACED(0);\r\n/' b.c
	echo 'ccflags-y += -DX' >>Makefile
	echo mine >cps-runtime/notes
	tracer 0 a.c
	assert_match 'CPS_TRACED\(2, x, y\);' a.c

	tracer 0 rm a.c b.c
	assert_match 'a.c:5: your own code here uses cps-tracer.h' "$TMP/stderr"
	printf '#include <linux/module.h>\n\nint one(int x, int y)\n{\n\tCPS_MSG("hi"); return -x;\n}\n' |
		cmp - a.c
	assert_no_match CPS b.c
	assert_equal $'obj-m += a.o b.o\nccflags-y += -DX' "$(cat Makefile)"
	assert_equal cps-runtime/notes "$(find cps* -type f)"
}

partial_removal()
{
	driver
	mkdir lib
	cp b.c lib/c.c
	echo ' lib/c.o' >>Makefile
	remember
	tracer 0 a.c b.c lib/c.c
	test -f lib/cps-tracer.h -a ! -e lib/cps-runtime
	tracer 0 rm a.c
	assert_equal $'LEVEL 0\nb.c *' "$(grep '^[^#]' cps_target.txt)"
	test -f cps-tracer.h
	tracer 0 rm b.c
	test ! -e cps-tracer.h -a -d cps-runtime
	assert_match link.mk Makefile
	tracer 0 rm lib/c.c
	assert_unchanged
}

owners_targets()
{
	driver
	cp b.c 'new #1.c'
	printf 'LEVEL 2\r\na.c one\r\nb* *' >cps_target.txt
	remember
	tracer 0 ./*.c
	assert_no_match . "$TMP/stderr"
	tracer 0 --check cps_target.txt
	assert_equal $'LEVEL 2\na.c one\nb* *\nLEVEL 0\nnew??1.c *' "$(cat "$TMP/stdout")"
	tracer 0 rm ./*.c
	assert_unchanged

	rm cps_target.txt
	tracer 0 a.c
	printf 'LEVEL 3\na.c one\n' >>cps_target.txt
	cp cps_target.txt "$TMP/edited"
	tracer 0 a.c
	assert_match 'line [0-9]+ \(a.c one\) is shadowed by line [0-9]+ \(a.c \*\)' "$TMP/stderr"
	tracer 0 rm a.c
	cmp cps_target.txt "$TMP/edited"

	echo nonsense >cps_target.txt
	tracer 1 a.c
	assert_match 'cps_target.txt:1: ' "$TMP/stderr"
	assert_equal nonsense "$(cat cps_target.txt)"
}

# refused LINE REASON: the text on standard input, beside a good file.
refused()
{
	driver
	cat >bad.c
	cp bad.c "$TMP/bad"
	tracer 1 bad.c a.c
	assert_match "^cps_tracer: bad.c:$1.*$2.*left untouched" "$TMP/stderr"
	cmp bad.c "$TMP/bad"
	assert_match CPS_TRACED a.c
	assert_no_match bad.c cps_target.txt
}

bad_sources()
{
	printf 'int f(void) {}\nint g(void)\n{\n' | refused 3 'never closed'
	printf 'int f(void) {}\n}\n' | refused 2 'closes nothing'
	printf 'int f(void) {}\n\n/* open\n\n' | refused 3 'comment never ends'
	printf 'int f(void) {\n"open;\n}\n' | refused 2 'quote never ends'
	printf '\n#ifdef A\nint f(void) {}\n' | refused 2 'no #endif'
	printf 'int f(void) {}\n#else\n' | refused 2 'no #if'
	printf 'int f(void) {}\rint g(void) {}\r' | refused 1 'lone CR'
	printf 'int f(void) {}\n' | iconv -t UTF-16 | refused 1 'NUL byte'
	printf 'int f(int a) {\n CPS_TRACED(1, a + 1); }\n' | refused 2 'delete it'
	seq -f '#if %g' 257 | refused 257 'more than 256 deep'
	head -c 30M /dev/zero | tr '\0' ';' | refused 1 'million tokens'
	head -c 33M /dev/zero | refused '' 'larger than 32 MiB'
}

odd_files()
{
	driver
	mkdir elsewhere directory.c
	mv a.c elsewhere/real.c
	ln -s elsewhere/real.c a.c
	cp b.c a.mod.c
	remember
	tracer 0 ./*.c
	test -L a.c
	assert_match CPS_TRACED elsewhere/real.c
	cmp a.mod.c <(sed 's/ CPS_TRACED(0);//; s/#include "cps.*\*\///' b.c)
	tracer 0 rm ./*.c
	assert_unchanged

	mkfifo pipe.c
	ln -s nowhere dangling.c
	tracer 1 pipe.c dangling.c
	assert_match 'pipe.c: not a regular file' "$TMP/stderr"
	assert_match 'dangling.c: cannot open it' "$TMP/stderr"

	echo '/* an old CPS */' >cps-tracer.h
	tracer 1 b.c
	assert_match 'move it away' "$TMP/stderr"
	assert_no_match CPS_TRACED b.c
}

failed_write()
{
	driver
	tracer 0 a.c
	seq -f 'int f%g(void) { return 0; }' 5000 >large.c
	remember
	ulimit -f 64
	tracer 1 large.c
	assert_match 'large.c: cannot replace it, so it is unchanged' "$TMP/stderr"
	assert_unchanged
}

# The compiler is the judge, with and without a line to spare for the include.
line_numbers()
{
	local file

	driver
	printf '#define A 1\nint f(int a) { return __LINE__; }\nint g(void) { return __LINE__; }' >c.c
	printf '/* a\n * b */\nint f(int a) { return __LINE__; }\n' >d.c
	printf '\xef\xbb\xbfint f(int a)\n{ return __LINE__; }\n' >e.c
	for file in c.c d.c e.c; do
		gcc -S -O2 -o "$TMP/before.s" "$file"
		tracer 0 "$file"
		assert_match CPS_TRACED "$file"
		gcc -S -O2 -Wall -Werror -o - "$file" | diff "$TMP/before.s" -
	done
}

untidy_targets()
{
	local clean=$'LEVEL 0\na.c f\nLEVEL 3\nb.c g\nb.c h*' text

	for text in 'LEVEL 0\r\na.c f\r\nLEVEL 3\r\nb.c g h*\r\n' \
		'\xef\xbb\xbfLEVEL 0\na.c f\nLEVEL 3\nb.c g h*' \
		'\n\tlevel\t0 \n\n a.c\t\tf\t\n# LEVEL 1\nLeVeL 3#c\rb.c g h* # i\n\n'; do
		printf %b "$text" >"$TMP/targets"
		tracer 0 --check "$TMP/targets"
		assert_equal "$clean" "$(cat "$TMP/stdout" "$TMP/stderr")"
	done
	: >"$TMP/targets"
	tracer 0 --check "$TMP/targets"
	assert_match 'has no rules' "$TMP/stderr"
	for text in '\na.c f' '\nLEVEL 4' '\nLEVEL' '\nLEVEL 1 a.c f' 'LEVEL 1\na.c' 'LEVEL 1\na.c f,g' \
		'LEVEL 1\n[ab].c f' 'LEVEL 1\na.c\xc2\xa0f g' "LEVEL 1\na.c $(printf %0256d 0)"; do
		printf %b "$text" >"$TMP/targets"
		tracer 1 --check "$TMP/targets"
		assert_match 'targets:2: ' "$TMP/stderr"
	done
}

make_targets()
{
	local cps=$TMP/alone/cps

	mkdir -p "$cps"
	cp -a "$root"/cps/{Kbuild,Makefile,cps-tracer.h,injector,kbuild,runtime,tools} "$cps"
	driver
	export MAKEFLAGS='' CFLAGS=-O0
	assert_status 0 make -C "$cps" inject FILES='a.c b*.c' KDIR=/some/kernel
	assert_match '^Instrumented 2 functions' "$TMP/stdout"
	assert_match 'make -C /some/kernel M=' "$TMP/stdout"
	mkdir '../with [space]'
	mv ./* '../with [space]'
	assert_status 0 make -C "$cps" remove FILES='*' DIR='../with [space]'
	mv '../with [space]'/* .
	assert_status 2 make -C "$cps" inject
	assert_match 'name the sources' "$TMP/stderr"
	assert_status 2 make -C "$cps" inject FILES='a.c nothing*.c'
	assert_match 'matches nothing in' "$TMP/stderr"
	assert_status 2 make -C "$cps" KDIR=/nowhere
	assert_match 'install linux-headers' "$TMP/stderr"
	assert_unchanged
}

real_sources()
{
	copy_sources "$TMP/corpus" 6.12 fs/fat fs/xfs/libxfs drivers/nvme/host mm/slub.c fs/open.c \
		fs/pstore
	check_corpus "$TMP/corpus"
}

tap_test "inject, inject again, remove: every byte and mode is back" round_trip
tap_test "arguments in any order, and bad ones" arguments
tap_test "a dry run reports, and changes nothing" dry_run
tap_test "removal keeps the edits made in between" edits_survive
tap_test "what the build needs stays until the last file is restored" partial_removal
tap_test "an existing target file keeps its edits, and only gains files" owners_targets
tap_test "a file that cannot be parsed is named with its line, and left untouched" bad_sources
tap_test "symlinks, generated sources, pipes and a foreign header" odd_files
tap_test "a write that fails leaves the file whole" failed_write
tap_test "line numbers do not move" line_numbers
tap_test "untidy target files read as clean ones, and bad ones name their line" untidy_targets
tap_test "make inject and make remove, in a cps/ that stands alone" make_targets
tap_test "a sample of Linux 6.12: instrumented as ctags counts, and restored" real_sources
cat "$TMP/figures"
tap_done
