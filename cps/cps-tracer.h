/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a traced driver sees of CPS. cps_tracer places this header beside the
 * sources that it instruments.
 */
#ifndef _CPS_TRACER_H
#define _CPS_TRACER_H

#define CPS_LIST(...) __VA_ARGS__

/* Where #if chooses a function's head, each branch opens the body, and its own brace is unused. */
#define CPS_BODY CPS_LIST({)
#define CPS_BODY_BEGUN(...)

#if !defined(__KERNEL__) || defined(BUILD_VDSO) || defined(__DISABLE_EXPORTS)

/* Host programs, the vDSO and boot code cannot reach the runtime. */
#define CPS_TRACED(...) _Static_assert(1, "not traced")
#define CPS_RETURNS(...) _Static_assert(1, "not traced")
#define CPS_RETURN(...) __VA_ARGS__

#else

#include <linux/jump_label.h>
#include <linux/moduleparam.h>
#include <linux/types.h>

#define CPS_MAX_ARGUMENTS 24

/*
 * One traced function, in the memory of its module. The members' names are
 * prefixed because the driver's own macros are in force where it is defined.
 * Drivers keep older copies of this header, so its layout must not change.
 */
struct cps_site {
	struct static_key_false cps_key;
	struct cps_function *cps_function;
	const char *cps_path;
	const char *cps_name;
	const char *cps_argument_names;
	const u32 *cps_argument_types; /* ends with 0 */
};

struct cps_frame {
	struct cps_site *cps_site;
	u64 cps_token; /* 0 if the call is not recorded */
	u64 cps_result;
	u64 cps_type_and_line; /* in its upper and lower half; 0 if there is no result */
};

/*
 * Any context. Each argument, and the result, is one u64, whose bits above the
 * size of its type mean nothing.
 */
u64 cps_enter(struct cps_site *site, ...);
u64 cps_enter_array(struct cps_site *site, const u64 *arguments);
void cps_exit(struct cps_site *site, u64 token);
void cps_return(struct cps_site *site, u64 token, u64 result, u64 type_and_line);
__printf(1, 2) void cps_message(const char *format, ...);
int cps_get_target_level(const char *path, const char *function);

/* May sleep. */
int cps_read_target_file(const char *path);

#define CPS_MSG(...) cps_message(__VA_ARGS__)
#define CPS_READ_TARGET_FILE(path) cps_read_target_file(path)
#define CPS_GET_TARGET_LEVEL(file, function) cps_get_target_level(file, function)

/* Nothing uses these but the block of variables that older drivers define. */
#define CPS_MAX_TGT_FILE 64
#define CPS_MAX_CALLSTACK 64
#define CPS_tgt_file struct cps_unused_target
struct cps_unused_target {
	char cps_unused;
};

/* An argument's type is its size in bytes, shifted, and one of these. */
#define CPS_KIND_BITS 3
enum cps_kind {
	CPS_KIND_OPAQUE = 1,
	CPS_KIND_BOOL,
	CPS_KIND_SIGNED,
	CPS_KIND_UNSIGNED,
	CPS_KIND_POINTER,
	CPS_KIND_STRING,
};

/*
 * A module has no constructors, and cannot name a section of its own to
 * another module. But the kernel keeps its table of parameters, so each site
 * is entered there, hidden from sysfs, under a name that nobody can set.
 */
#define CPS_SITE_PARAMETER "cps=site"
static const struct kernel_param_ops cps_no_operations __maybe_unused = {};

static __always_inline void cps_leave(const struct cps_frame *cps_frame)
{
	if (unlikely(cps_frame->cps_token))
		cps_return(cps_frame->cps_site, cps_frame->cps_token, cps_frame->cps_result,
			   cps_frame->cps_type_and_line);
}

/*
 * A traced function declares its own of these two names. In any other, such as
 * one that was written since the injection, they make CPS_RETURN() do nothing.
 * The second is a function because -Wshadow lets a variable hide one.
 */
struct cps_returned {
	struct cps_nothing {
		char cps_unused;
	} cps_value;
};

void cps_frame(void);

/* clang-format off */

/* 1 and 5 are the compilers' classes for integers and pointers. */
#define CPS_KIND_OF_CLASS(class) \
	((class) == 5 ? CPS_KIND_POINTER : (class) == 1 ? CPS_KIND_UNSIGNED : CPS_KIND_OPAQUE)

#define CPS_KIND(x) _Generic((x),					\
	_Bool : CPS_KIND_BOOL,						\
	char : (char)-1 < 1 ? CPS_KIND_SIGNED : CPS_KIND_UNSIGNED,	\
	signed char : CPS_KIND_SIGNED,					\
	short : CPS_KIND_SIGNED,					\
	int : CPS_KIND_SIGNED,						\
	long : CPS_KIND_SIGNED,						\
	long long : CPS_KIND_SIGNED,					\
	char * : CPS_KIND_STRING,					\
	const char * : CPS_KIND_STRING,					\
	default :							\
		CPS_KIND_OF_CLASS(__builtin_classify_type(x)))

#define CPS_TYPE(x) ((u32)sizeof(typeof(x)) << CPS_KIND_BITS | CPS_KIND(x))

/*
 * The bits of a value of any type. A cast would refuse structures, and taking
 * the address would give every traced function a stack canary.
 */
#define CPS_BITS(x) ({							\
	union {								\
		typeof(x) cps_value;					\
		u8 cps_8;						\
		u16 cps_16;						\
		u32 cps_32;						\
		u64 cps_64;						\
	} cps_bits = { .cps_value = (x) };				\
									\
	__builtin_choose_expr(sizeof(typeof(x)) == 1, cps_bits.cps_8,	\
	__builtin_choose_expr(sizeof(typeof(x)) == 2, cps_bits.cps_16,	\
	__builtin_choose_expr(sizeof(typeof(x)) == 4, cps_bits.cps_32,	\
	__builtin_choose_expr(sizeof(typeof(x)) == 8, cps_bits.cps_64, 0)))); \
})

#define CPS_BITS_64(x) ((u64)CPS_BITS(x))

/* CPS_MAP(2, f, a, b) is "f(a), f(b), 0". */
#define CPS_MAP(n, ...) CPS_MAP_##n(__VA_ARGS__)
#define CPS_MAP_0(...) 0
#define CPS_MAP_1(f, x) CPS_LIST(f(x), 0)
#define CPS_MAP_2(f, x, ...) CPS_LIST(f(x), CPS_MAP_1(f, __VA_ARGS__))
#define CPS_MAP_3(f, x, ...) CPS_LIST(f(x), CPS_MAP_2(f, __VA_ARGS__))
#define CPS_MAP_4(f, x, ...) CPS_LIST(f(x), CPS_MAP_3(f, __VA_ARGS__))
#define CPS_MAP_5(f, x, ...) CPS_LIST(f(x), CPS_MAP_4(f, __VA_ARGS__))
#define CPS_MAP_6(f, x, ...) CPS_LIST(f(x), CPS_MAP_5(f, __VA_ARGS__))
#define CPS_MAP_7(f, x, ...) CPS_LIST(f(x), CPS_MAP_6(f, __VA_ARGS__))
#define CPS_MAP_8(f, x, ...) CPS_LIST(f(x), CPS_MAP_7(f, __VA_ARGS__))
#define CPS_MAP_9(f, x, ...) CPS_LIST(f(x), CPS_MAP_8(f, __VA_ARGS__))
#define CPS_MAP_10(f, x, ...) CPS_LIST(f(x), CPS_MAP_9(f, __VA_ARGS__))
#define CPS_MAP_11(f, x, ...) CPS_LIST(f(x), CPS_MAP_10(f, __VA_ARGS__))
#define CPS_MAP_12(f, x, ...) CPS_LIST(f(x), CPS_MAP_11(f, __VA_ARGS__))
#define CPS_MAP_13(f, x, ...) CPS_LIST(f(x), CPS_MAP_12(f, __VA_ARGS__))
#define CPS_MAP_14(f, x, ...) CPS_LIST(f(x), CPS_MAP_13(f, __VA_ARGS__))
#define CPS_MAP_15(f, x, ...) CPS_LIST(f(x), CPS_MAP_14(f, __VA_ARGS__))
#define CPS_MAP_16(f, x, ...) CPS_LIST(f(x), CPS_MAP_15(f, __VA_ARGS__))
#define CPS_MAP_17(f, x, ...) CPS_LIST(f(x), CPS_MAP_16(f, __VA_ARGS__))
#define CPS_MAP_18(f, x, ...) CPS_LIST(f(x), CPS_MAP_17(f, __VA_ARGS__))
#define CPS_MAP_19(f, x, ...) CPS_LIST(f(x), CPS_MAP_18(f, __VA_ARGS__))
#define CPS_MAP_20(f, x, ...) CPS_LIST(f(x), CPS_MAP_19(f, __VA_ARGS__))
#define CPS_MAP_21(f, x, ...) CPS_LIST(f(x), CPS_MAP_20(f, __VA_ARGS__))
#define CPS_MAP_22(f, x, ...) CPS_LIST(f(x), CPS_MAP_21(f, __VA_ARGS__))
#define CPS_MAP_23(f, x, ...) CPS_LIST(f(x), CPS_MAP_22(f, __VA_ARGS__))
#define CPS_MAP_24(f, x, ...) CPS_LIST(f(x), CPS_MAP_23(f, __VA_ARGS__))

#define CPS_ENTER_IN_C(n, ...) cps_enter(&cps_here, CPS_MAP(n, CPS_BITS_64, __VA_ARGS__))

#if defined(CONFIG_X86_64) && !defined(CONFIG_UML)

/*
 * To keep its arguments across a call, a function moves them into registers
 * that its prologue must save: three instructions each, paid at level 0 too.
 * So this call saves the argument registers itself.
 */
#define CPS_ENTER_SAVING_(n, a, b, c, d, e, f, ...) ({			\
	u64 cps_token;							\
									\
	asm_inline __volatile__(					\
		"push %%rdi; push %%rsi; push %%rdx\n"			\
		"push %%rcx; push %%r8; push %%r9\n"			\
		".if %c2 > 5; pushq %q8; .endif\n"			\
		".if %c2 > 4; pushq %q7; .endif\n"			\
		".if %c2 > 3; pushq %q6; .endif\n"			\
		".if %c2 > 2; pushq %q5; .endif\n"			\
		".if %c2 > 1; pushq %q4; .endif\n"			\
		".if %c2 > 0; pushq %q3; .endif\n"			\
		"mov %%rsp, %%rsi; mov %%rax, %%rdi\n"			\
		"call cps_enter_array\n"				\
		".if %c2 > 0; add $8 * %c2, %%rsp; .endif\n"		\
		"pop %%r9; pop %%r8; pop %%rcx\n"			\
		"pop %%rdx; pop %%rsi; pop %%rdi"			\
		: "=a" (cps_token), ASM_CALL_CONSTRAINT			\
		: "i" (n), "re" (a), "re" (b), "re" (c), "re" (d),	\
		  "re" (e), "re" (f), "0" (&cps_here)			\
		: "r10", "r11", "cc", "memory");			\
	cps_token;							\
})
#define CPS_ENTER_SAVING(...) CPS_ENTER_SAVING_(__VA_ARGS__, 0, 0, 0, 0, 0)
#define CPS_ENTER(n, ...) __builtin_choose_expr((n) <= 6,		\
	CPS_ENTER_SAVING(n, CPS_MAP(n, CPS_BITS, __VA_ARGS__)),		\
	CPS_ENTER_IN_C(n, __VA_ARGS__))

#else
#define CPS_ENTER(n, ...) CPS_ENTER_IN_C(n, __VA_ARGS__)
#endif

/*
 * What cps_tracer puts after a function's opening brace, with the number and
 * names of its arguments, and takes out again: do not write it by hand. It holds
 * only declarations, so that the function's own may follow. The cleanup sees
 * every return, a tail call's too.
 */
#define CPS_TRACED(n, ...)						\
	static const u32 cps_types[] = {				\
		CPS_MAP(n, CPS_TYPE, __VA_ARGS__)			\
	};								\
	static struct cps_site cps_here = {				\
		.cps_key = STATIC_KEY_FALSE_INIT,			\
		.cps_path = __FILE__,					\
		.cps_name = __func__,					\
		.cps_argument_names = #__VA_ARGS__,			\
		.cps_argument_types = cps_types,			\
	};								\
	static __moduleparam_const struct kernel_param cps_parameter	\
	__used __section("__param") __aligned(sizeof(void *)) = {	\
		.name = CPS_SITE_PARAMETER,				\
		.ops = &cps_no_operations,				\
		.level = -1,						\
		.arg = &cps_here,					\
	};								\
	struct cps_frame cps_frame __maybe_unused			\
	__attribute__((__cleanup__(cps_leave))) = {			\
		.cps_site = &cps_here,					\
		.cps_token = static_branch_unlikely(&cps_here.cps_key) ? \
			CPS_ENTER(n, __VA_ARGS__) : 0			\
	}

/*
 * Follows CPS_TRACED(), and names the type of the function's result. It is given
 * a call of the function itself, which is never made, or else that type.
 */
#define CPS_RETURNS(...)						\
	struct cps_returned {						\
		typeof(*__builtin_choose_expr(				\
			__builtin_types_compatible_p(typeof(__VA_ARGS__), void), \
			(struct cps_nothing *)0,			\
			(typeof(__VA_ARGS__) *)0)) cps_value;		\
	}

#define CPS_RESULT_TYPE typeof(((struct cps_returned *)0)->cps_value)
#define CPS_IF_RESULT(then, otherwise) __builtin_choose_expr(		\
	__builtin_types_compatible_p(CPS_RESULT_TYPE, struct cps_nothing), otherwise, then)
#define CPS_OWN_FRAME CPS_IF_RESULT(cps_frame, *(struct cps_frame *)0)

/*
 * The initializer converts the value just as the return statement would. The
 * frame is filled in last, because the expression may jump out of itself.
 */
#define CPS_NOTE_RESULT(value) CPS_IF_RESULT(({				\
	CPS_RESULT_TYPE cps_result =					\
		CPS_IF_RESULT(value, (struct cps_nothing){});		\
									\
	CPS_OWN_FRAME.cps_result = CPS_BITS(cps_result);		\
	CPS_OWN_FRAME.cps_type_and_line =				\
		(u64)CPS_TYPE(cps_result) << 32 | __LINE__;		\
	cps_result;							\
}), value)

/* Wraps the expression of a return statement, which may be a macro that expands to nothing. */
#define CPS_RETURN(...) CPS_RETURN_EXPANDED(__VA_ARGS__)
#define CPS_RETURN_EXPANDED(...) __VA_OPT__(CPS_NOTE_RESULT((__VA_ARGS__)))

/* clang-format on */

#endif /* the kernel proper */
#endif /* _CPS_TRACER_H */
