// SPDX-License-Identifier: GPL-2.0
/* Each way in which a kernel could change a hooked function, written as BTF. */
#include <bpf/btf.h>
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "capture/btf.h"

enum {
	END,
	INT,
	LONG,
	LOFF_T,
	BIO,
	BIO_POINTER,
	CONST_BIO,
	CONST_BIO_POINTER,
	FOLIO,
	FOLIO_POINTER,
	LOFF_T_POINTER,
};

/* In the order of the names above, which are their ids. */
static struct btf *common_types(void)
{
	struct btf *btf = btf__new_empty();

	btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	btf__add_int(btf, "long int", 8, BTF_INT_SIGNED);
	btf__add_typedef(btf, "loff_t", LONG);
	btf__add_struct(btf, "bio", 8);
	btf__add_ptr(btf, BIO);
	btf__add_const(btf, BIO);
	btf__add_ptr(btf, CONST_BIO);
	btf__add_fwd(btf, "folio", BTF_FWD_STRUCT);
	btf__add_ptr(btf, FOLIO);
	btf__add_ptr(btf, LOFF_T);
	return btf;
}

static void add_function(struct btf *btf, const char *name, const int *parameters)
{
	int prototype = btf__add_func_proto(btf, 0);

	for (; *parameters; parameters++)
		btf__add_func_param(btf, "parameter", *parameters);
	btf__add_func(btf, name, BTF_FUNC_STATIC, prototype);
}

/* On a hook that expects (struct bio *, void *, loff_t), from the first @bytes; -1 if none. */
static int verdict_of(struct btf *btf, size_t bytes)
{
	struct iotrace_prototype hook = { "submit", "struct bio *, void *, loff_t", { 8, 8, 8 } };
	int fd = memfd_create("btf", 0);
	char path[32];
	__u32 size;
	const void *data = btf__raw_data(btf, &size);
	bool judged = write(fd, data, bytes < size ? bytes : size) >= 0;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	judged = judged && btf_judge(path, &hook, 1);
	close(fd);
	btf__free(btf);
	return judged ? hook.verdict : -1;
}

static int verdict_for(const int *parameters)
{
	struct btf *btf = common_types();

	add_function(btf, "submit", parameters);
	return verdict_of(btf, SIZE_MAX);
}

#define VERDICT_FOR(...) verdict_for((const int[]){ __VA_ARGS__, END })

static const int expected[] = { BIO_POINTER, FOLIO_POINTER, LOFF_T, END };

TEST(changes_that_a_handler_cannot_see_are_accepted)
{
	EXPECT_EQ(IOTRACE_VERDICT_MATCHES, verdict_for(expected));
	EXPECT_EQ(IOTRACE_VERDICT_MATCHES, VERDICT_FOR(CONST_BIO_POINTER, LOFF_T_POINTER, LONG));
	EXPECT_EQ(IOTRACE_VERDICT_MATCHES, VERDICT_FOR(BIO_POINTER, FOLIO_POINTER, LOFF_T, INT));
}

TEST(any_other_change_is_refused)
{
	EXPECT_EQ(IOTRACE_VERDICT_DIFFERS, VERDICT_FOR(FOLIO_POINTER, BIO_POINTER, LOFF_T));
	EXPECT_EQ(IOTRACE_VERDICT_DIFFERS, VERDICT_FOR(BIO_POINTER, FOLIO_POINTER));
	EXPECT_EQ(IOTRACE_VERDICT_DIFFERS, VERDICT_FOR(BIO_POINTER, FOLIO_POINTER, INT));
	EXPECT_EQ(IOTRACE_VERDICT_DIFFERS, VERDICT_FOR(BIO_POINTER, FOLIO_POINTER, LOFF_T_POINTER));
	EXPECT_EQ(IOTRACE_VERDICT_DIFFERS, VERDICT_FOR(BIO_POINTER, LONG, LOFF_T));
	EXPECT_EQ(IOTRACE_VERDICT_DIFFERS, VERDICT_FOR(BIO, FOLIO_POINTER, LOFF_T));
}

TEST(every_function_of_the_name_must_match)
{
	struct btf *btf = common_types();

	add_function(btf, "submit", (const int[]){ INT, END });
	add_function(btf, "submit", expected);
	EXPECT_EQ(IOTRACE_VERDICT_DIFFERS, verdict_of(btf, SIZE_MAX));
}

TEST(a_function_that_is_left_out_does_not_match)
{
	struct btf *btf = common_types();

	add_function(btf, "submit_more", expected);
	EXPECT_EQ(IOTRACE_VERDICT_NOT_DESCRIBED, verdict_of(btf, SIZE_MAX));
}

TEST(a_cut_file_gives_no_verdict)
{
	EXPECT_EQ(-1, verdict_of(common_types(), 0));
	EXPECT_EQ(-1, verdict_of(common_types(), 60));
}

TEST_HARNESS_MAIN
