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
	assert_equal $'{ CPS_TRACED(1, x); CPS_RETURNS(one(x));\n\treturn CPS_RETURN(x);' "$(sed -n 4,5p a.c)"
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
	tracer 0 type:insert a.c
	tracer 0 a.c type:remove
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
	sed -i 's/return CPS_RETURN(x/CPS_MSG("hi"); return CPS_RETURN(-x/; s/int x)/int x, int y)/' a.c
	sed -i 's/{ \(CPS_TRACED(0); CPS_RETURNS(two());\)/{\r\n\t\1\r\n/' b.c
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
	printf 'int f(int a) {\n return CPS_RETURN(a) + 1; }\n' | refused 2 'delete it'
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
	assert_no_match CPS a.mod.c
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
	assert_status 0 make -C "$cps" inject FILES='a.c **/b*.c' KDIR=/some/kernel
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

# Standard input is an injected source. Once it is restored, injection must give it again.
injected_as()
{
	driver
	printf '#include <a.h>\n#include "cps-tracer.h" /* added by cps_tracer */\n' >"$TMP/expected"
	cat >>"$TMP/expected"
	cp "$TMP/expected" c.c
	tracer 0 rm c.c
	assert_no_match CPS c.c
	tracer 0 c.c
	diff "$TMP/expected" c.c
}

wrapped_returns()
{
	injected_as <<-'EOF'
		#define GET(x) x;
		int a(int x) { CPS_TRACED(1, x); CPS_RETURNS(a(x));
		return/**/CPS_RETURN((x)); return/**/CPS_RETURN(-1); return CPS_RETURN(x, 2 /* ; */);
		return/**/CPS_RETURN(
		x // ;
		);
		return GET(x); TRY(x, return x;); return ({ out: x; });
		}
		void b(void) { CPS_TRACED(0); return a(1); }
		struct s *(c)(char *f, ...) { CPS_TRACED(1, f); CPS_RETURNS((c)(f, (void *)0)); return CPS_RETURN(0); }
		SYSCALL_DEFINE1(d, int, x) { CPS_TRACED(1, x); CPS_RETURNS(long); return CPS_RETURN(x); }
		static unsigned int e(IN int x) { CPS_TRACED(1, x); CPS_RETURNS(unsigned int); return CPS_RETURN(x); }
		RESULT f(IN int x) { CPS_TRACED(1, x); return x; }
		char g(void) { CPS_TRACED(0); long inner(void) { return 1000; } return inner() / 10; }
		int VDEV_INIT(void) { CPS_TRACED(0); CPS_RETURNS(VDEV_INIT()); return CPS_RETURN(0); }
	EOF
	assert_no_match 'not every argument' "$TMP/stdout"
	tracer 0 --no-returns c.c
	assert_no_match CPS_RETURN c.c
}

chosen_heads()
{
	injected_as <<-'EOF'
		#if NEW
		static void submit(struct bio *bio) CPS_BODY CPS_TRACED(1, bio);
		#elif 1
		# ifdef OLDER
		static int submit(int rw, struct bio *bio) CPS_BODY CPS_TRACED(2, rw, bio); CPS_RETURNS(submit(rw, bio));
		# else
		static qc_t submit(struct queue *q, struct bio *bio) CPS_BODY CPS_TRACED(2, q, bio); CPS_RETURNS(submit(q, bio));
		# endif
		#endif
		CPS_BODY_BEGUN({)
		return CPS_RETURN(go(bio));
		}
		#if NEW
		int same(struct bio *bio, status_t *error)
		#else
		int same(struct bio *bio, int error)
		#endif
		{ CPS_TRACED(2, bio, error); CPS_RETURNS(same(bio, error)); return CPS_RETURN(0); }
		#if NEW
		int apart(struct bio *bio)
		#endif
		#if !NEW
		int apart(int rw, struct bio *bio)
		#endif
		{ CPS_TRACED(1, bio); }
	EOF
	assert_equal 1 "$(grep -c 'not every argument' "$TMP/stdout")"
}

uneven_braces()
{
	local first second

	for first in $'#if X\n#else' '#if V < 5'; do
		for second in '#if !X' $'#if V >= 5\n#else'; do
			injected_as <<-EOF
				int f(int a)
				{ CPS_TRACED(1, a); CPS_RETURNS(f(a));
				$first
				  if (a) {
				#endif
				    a++;
				$second
				  }
				#endif
				  return CPS_RETURN(a);
				}
				$first
				void g(void) { CPS_TRACED(0);
				#endif
				$second
				}
				#endif
				long h(void) { CPS_TRACED(0); CPS_RETURNS(h()); return CPS_RETURN(1); }
			EOF
		done
	done
}

own_include()
{
	local file

	for file in a.h a.c include/driver.h; do
		driver
		mkdir include
		echo '/* #include "cps-tracer.h" */' >include/driver.h
		remember
		tracer 0 a.c
		chmod u+w a.c
		echo '#include "cps-tracer.h"' >>"$file"
		tracer 0 rm a.c
		assert_match "kept, because $PWD/$file includes it" "$TMP/stderr"
		test -f cps-tracer.h -a -d cps-runtime
		assert_no_match CPS_TRACED a.c
		sed -i '$d' "$file"
		chmod u-w a.c
		tracer 0 rm a.c
		assert_unchanged
	done
}

# module DIRECTORY [LINE OF ITS MAKEFILE]
module()
{
	mkdir -p "$1"
	echo 'int f(void) { return 0; }' >"$1/m.c"
	printf 'obj-m += m.o\n%s\n' "${2:-}" >"$1/Makefile"
}

# assert_built DIRECTORY...: the printed commands build these, in this order.
assert_built()
{
	remember
	tracer 0 '**/*.c'
	assert_equal "$*" "$(sed -n "s|^    make .* M=$PWD/*\(.*\) modules|./\1|p" "$TMP/stdout" | xargs)"
	test -d "$1/cps-runtime"
	assert_equal 1 "$(grep -c '^    insmod ' "$TMP/stdout")"
	cp "$TMP/stdout" "$TMP/report"
	tracer 0 rm '**/*.c'
	assert_unchanged
}

# shellcheck disable=SC2016 # make expands these
several_directories()
{
	cd "$(mktemp -d "$TMP/driver.XXXXXX")"
	module examples
	module src/deep/down
	printf 'all:\n\t$(MAKE) -C $(KDIR) M=$(PWD)/src/deep/down\n' >Makefile
	assert_built ./src/deep/down
	assert_match 'names .*/examples, so it is left out' "$TMP/report"
	echo 'obj-$(CONFIG_X) += src/deep/down/ # not examples/' >Kbuild
	assert_built ./

	cd "$(mktemp -d "$TMP/driver.XXXXXX")"
	module a 'KBUILD_EXTRA_SYMBOLS := $(src)/../c/Module.symvers'
	module b
	module c
	ln -s .. c/loop
	assert_built ./b ./c ./a
	assert_match "load.sh $PWD/a $PWD/b $PWD/c" "$TMP/report"
}

older_tool()
{
	driver
	printf 'int f(void)\n{\n\tCPS_FUNCTION("%%s", "f");\n}\n' >c.c
	tracer 0 c.c
	assert_match 'c.c:3: an older CPS put CPS_FUNCTION' "$TMP/stderr"
	sh -c "$(grep -o 'sed -i .*' "$TMP/stderr") c.c"
	tracer 0 c.c
	assert_no_match . "$TMP/stderr"
}

from_the_release()
{
	local old=$root/selftests/cps/fixtures/release

	driver
	mkdir old
	cp "$old"/* old
	echo ' old/old.o' >>Makefile
	tracer 0 --check old/cps_target.txt
	assert_equal $'LEVEL 0\nold.c *' "$(cat "$TMP/stdout" "$TMP/stderr")"
	tracer 0 a.c
	cmp cps-tracer.h old/cps-tracer.h
	cmp "$old/old.c" old/old.c
	tracer 0 old/old.c
	assert_match 'CPS_RETURN\(' old/old.c
	tracer 0 rm old/old.c
	assert_equal old.c "$(ls old)"
	sed -E 's/ CPS_TRACED.*//; s/^#include "cps.*//' "$old/old.c" | cmp - old/old.c

	# As a copy that the driver keeps for itself.
	tail -n +2 "$old/cps-tracer.h" >old/cps-tracer.h
	tracer 0 old/old.c
	assert_match 'too old for return values' "$TMP/stderr"
	cmp "$old/old.c" old/old.c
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
tap_test "returns are wrapped where that is safe, and only there" wrapped_returns
tap_test "heads that #if chooses each show their own arguments" chosen_heads
tap_test "braces that balance only across two conditionals" uneven_braces
tap_test "the header stays while the driver's own files include it" own_include
tap_test "the printed commands build what the makefiles build, in order" several_directories
tap_test "the older tool's lines get a warning, whose remedy works" older_tool
tap_test "what version 0.1.0 injected is upgraded, or removed" from_the_release
tap_test "a sample of Linux 6.12: instrumented as ctags counts, and restored" real_sources
cat "$TMP/figures"
tap_done
