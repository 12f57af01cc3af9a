/* SPDX-License-Identifier: GPL-2.0 */
/* For the functions that values.awk writes. */
#ifndef _CPS_VALUES_H
#define _CPS_VALUES_H

#include <linux/err.h>
#include <linux/kernel.h>

#define VALUE_COUNT 160

struct outcome {
	u64 value;
	bool is_signed, is_bool, is_pointer;
	int line; /* of the return statement, or 0 if a macro hides that */
	int calls; /* of next(), which shows that nothing is evaluated twice */
};

void plain_values(struct outcome *outcome);
void traced_values(struct outcome *outcome);

#ifdef VALUES
enum sign {
	NEGATIVE = -1,
	POSITIVE = 1
};

static struct bits {
	int small : 3;
	u64 wide : 40;
	bool flag : 1;
} bits = { -2, 0xfedcba9876, true };

static int line, calls;

static inline int next(void)
{
	return -++calls;
}

static noinline __maybe_unused long long hide(long long value)
{
	OPTIMIZER_HIDE_VAR(value);
	return value;
}

#define AT (line = __LINE__)
#define HIDDEN (line = 0)
#define GIVE(value) return value
#define LEAVE(type, value)      \
	({                      \
		GIVE(value);    \
		(type)(long) 1; \
	})

#define OBSERVE(to, call)                                                                   \
	do {                                                                                \
		typeof(call) result = call;                                                 \
		bool pointer = __builtin_classify_type(result) == 5;                        \
                                                                                            \
		*(to) = (struct outcome){ (long)result,                                     \
					  !pointer && (s64)(long)(typeof(result))-1L < 0 && \
						  !__same_type(result, unsigned long),      \
					  __same_type(result, bool),                        \
					  pointer,                                          \
					  line,                                             \
					  calls };                                          \
	} while (0)
#endif

#endif /* _CPS_VALUES_H */
