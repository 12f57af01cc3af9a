// SPDX-License-Identifier: GPL-2.0
#include "capture/unwind/walk.h"

#include <dwarf.h>
#include <stdlib.h>

#if defined(__x86_64__)
#define STACK_POINTER 7
#define REGISTERS 17
#else
#define STACK_POINTER 31
#define REGISTERS 32
#endif

#define VALUES_MAX 16

struct registers {
	uint64_t values[REGISTERS];
	uint64_t unknown; /* a bit for each */
};

struct walk {
	const struct iotrace_snapshot *snapshot;
	struct registers registers;
	uint64_t pc, cfa;
	bool interrupted; /* A signal came at .pc, which is then no return address. */
};

/* The stack of a DWARF expression. Any fault sets .failed, and later steps do no harm. */
struct evaluation {
	const struct walk *walk;
	uint64_t values[VALUES_MAX];
	unsigned int count;
	bool failed;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->count < VALUES_MAX)
		evaluation->values[evaluation->count++] = value;
	else
		evaluation->failed = true;
}

static uint64_t pop(struct evaluation *evaluation)
{
	evaluation->failed |= !evaluation->count;
	return evaluation->count ? evaluation->values[--evaluation->count] : 0;
}

static uint64_t read_register(struct evaluation *evaluation, uint64_t number)
{
	const struct registers *registers = &evaluation->walk->registers;

	if (number < REGISTERS && !(registers->unknown >> number & 1))
		return registers->values[number];
	evaluation->failed = true;
	return 0;
}

static uint64_t read_stack(struct evaluation *evaluation, uint64_t address)
{
	const struct iotrace_snapshot *snapshot = evaluation->walk->snapshot;
	uint64_t size = MIN(snapshot->stack_size, sizeof(snapshot->stack));
	uint64_t at = address - snapshot->registers[STACK_POINTER], value = 0;

	if (at < size && size - at >= sizeof(value))
		memcpy(&value, (const char *)snapshot->stack + at, sizeof(value));
	else
		evaluation->failed = true;
	return value;
}

/* Compilers and hand-written assembly describe their frames with just these. */
static uint64_t operate(struct evaluation *evaluation, const Dwarf_Op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(evaluation, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return read_register(evaluation, op->number) + op->number2;
	case DW_OP_regx:
		return read_register(evaluation, op->number);
	case DW_OP_call_frame_cfa:
		return evaluation->walk->cfa;
	}
	top = pop(evaluation);
	switch (op->atom) {
	case DW_OP_stack_value:
		return top;
	case DW_OP_deref:
		return read_stack(evaluation, top);
	case DW_OP_plus_uconst:
		return top + op->number;
	case DW_OP_plus:
		return pop(evaluation) + top;
	case DW_OP_minus:
		return pop(evaluation) - top;
	case DW_OP_mul:
		return pop(evaluation) * top;
	case DW_OP_and:
		return pop(evaluation) & top;
	default:
		evaluation->failed = true;
		return 0;
	}
}

/* With @is_place, the expression says where the value is kept. */
static bool evaluate(const struct walk *walk, const Dwarf_Op *ops, size_t count, bool is_place,
		     uint64_t *value)
{
	struct evaluation evaluation = { walk };

	for (size_t i = 0; i < count && !evaluation.failed; i++)
		push(&evaluation, operate(&evaluation, &ops[i]));
	*value = pop(&evaluation);
	if (is_place)
		*value = read_stack(&evaluation, *value);
	return !evaluation.failed;
}

/*
 * Returns false if the frame has no rule for the register. That then keeps its value: libdw's
 * defaults leave out some that every function preserves.
 */
static bool restore(const struct walk *walk, Dwarf_Frame *frame, int number,
		    struct registers *caller)
{
	Dwarf_Op room[3], *ops = NULL;
	size_t count = 0;
	bool known = !dwarf_frame_register(frame, number, room, &ops, &count);

	if (known && !count)
		return !ops;
	known = known && evaluate(walk, ops, count,
				  ops[count - 1].atom != DW_OP_stack_value &&
					  ops[count - 1].atom != DW_OP_regx,
				  &caller->values[number]);
	caller->unknown = (caller->unknown & ~(1ULL << number)) | (uint64_t)!known << number;
	return true;
}

enum step {
	STEPPED,
	NO_CALLER,
	LOST
};

static enum step step_out(struct walk *walk, Dwarf_Frame *frame)
{
	int return_address = dwarf_frame_info(frame, NULL, NULL, &walk->interrupted);
	struct registers caller = walk->registers;
	uint64_t cfa, pc;
	Dwarf_Op *ops;
	size_t count;

	if (return_address < 0 || return_address >= REGISTERS ||
	    dwarf_frame_cfa(frame, &ops, &count) || !evaluate(walk, ops, count, false, &cfa))
		return LOST;
	walk->cfa = cfa;
	caller.values[STACK_POINTER] = cfa;
	for (int number = 0; number < REGISTERS; number++)
		if (!restore(walk, frame, number, &caller) && number == return_address)
			return NO_CALLER;
	pc = caller.values[return_address] & walk->snapshot->address_mask;
	/* A stack grows downwards, so a walk that does not climb is going round in a circle. */
	if ((caller.unknown >> return_address & 1) ||
	    caller.values[STACK_POINTER] < walk->registers.values[STACK_POINTER] + (pc == walk->pc))
		return LOST;
	walk->registers = caller;
	walk->pc = pc;
	return STEPPED;
}

static const struct iotrace_mapping *mapping_at(const struct iotrace_snapshot *snapshot,
						uint64_t address)
{
	for (unsigned int i = 0; i < MIN(snapshot->mapping_count, IOTRACE_SNAPSHOT_MAPPINGS); i++)
		if (address >= snapshot->mappings[i].start && address < snapshot->mappings[i].end)
			return &snapshot->mappings[i];
	return NULL;
}

/* Names the frame that the walk is in, and steps out of it. */
static enum step visit(struct walk *walk, const struct iotrace_mapping *mapping,
		       const struct object *object, struct walked_frame *walked)
{
	/* The last instruction of a function may be a call. */
	unsigned int back = !walk->interrupted;
	uint64_t address = object_address(object,
					  walk->pc - back - mapping->start + mapping->offset);
	Dwarf_Frame *frame = object_frame(object, address);
	enum step step = frame ? step_out(walk, frame) : LOST;

	free(frame);
	walked->offset = address + back;
	object_function(object, address, walked->function);
	snprintf(walked->object, sizeof(walked->object), "%s", object_path(object));
	snprintf(walked->build_id, sizeof(walked->build_id), "%s", object_build_id(object));
	return step;
}

void walk_stack(const struct iotrace_snapshot *snapshot,
		const struct object *(*find)(void *context, unsigned int mapping), void *context,
		struct walked_stack *stack)
{
	struct walk walk = { .snapshot = snapshot, .pc = snapshot->ip };
	enum step step = STEPPED;

	memcpy(walk.registers.values, snapshot->registers, sizeof(walk.registers.values));
	for (stack->depth = 0; step == STEPPED && stack->depth < USER_STACK_DEPTH_MAX;) {
		const struct iotrace_mapping *mapping = mapping_at(snapshot,
								   walk.pc - !walk.interrupted);
		struct walked_frame *frame = &stack->frames[stack->depth];
		const struct object *object;

		/* What is no address of code is the program's data, and must not be shown. */
		if (!mapping)
			break;
		object = mapping->dev ? find(context, mapping - snapshot->mappings) : NULL;
		if (!object)
			memset(frame, 0, sizeof(*frame));
		step = object ? visit(&walk, mapping, object, frame) : LOST;
		stack->depth++;
	}
	stack->whole = step == NO_CALLER;
}
