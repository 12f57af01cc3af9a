// SPDX-License-Identifier: GPL-2.0
/* A 32-bit program, whose system calls have other numbers and split their offsets in two. */
#include "lib/suite.h"

GUEST_TEST(a_32_bit_program)
{
#ifndef __x86_64__
	SKIP(return, "the program is for x86");
#endif
	make_file_system("ext4", "/dev/vda", "/mnt/a");
	recording_start("-l vfs,meta -d /mnt/a");
	run("\"$IOTRACE_BUILD\"/../selftests/guest/compat32");
	ASSERT_EQ(0, recording_stop());
	EXPECT_TEXT("OPEN,WRITE,READ,WRITE,WRITE,FSYNC,CLOSE", "SELECT group_concat(op) FROM vfs");
	EXPECT_TEXT("0 100 100,40 200 60,4294967296 7 7,100 30 30",
		    "SELECT group_concat(offset || ' ' || size || ' ' || result) FROM vfs "
		    "WHERE op IN ('READ', 'WRITE')");
	EXPECT_SQL(1, "SELECT count(*) FROM vfs WHERE via = 'vectored' AND size = 30");
	EXPECT_SQL(1, "SELECT count(*) FROM vfs WHERE via = 'fdatasync' AND result = 0");
	EXPECT_TEXT("stat file 0,ftruncate file 0,fcntl file 0,rename file moved 0,open file -2",
		    "SELECT group_concat(via || ' ' || substr(path, 8) || "
		    "ifnull(' ' || substr(new_path, 8), '') || ' ' || result) FROM meta "
		    "WHERE comm = 'compat32'");
}

TEST_HARNESS_MAIN
