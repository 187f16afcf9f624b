/* The DWARF expressions of call frames. libdw decodes them, but runs them only on live threads. */
#include <dwarf.h>

#include "unwind/cursor.h"

/* Real expressions have a dozen operations. Branches can loop, so the steps are counted. */
#define MAX_DEPTH 32
#define MAX_STEPS 256

struct machine {
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	machine->failed |= machine->depth == MAX_DEPTH;
	if (!machine->failed)
		machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
	machine->failed |= below >= machine->depth;
	return machine->failed ? 0 : machine->stack[machine->depth - 1 - below];
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->depth -= !machine->failed;
	return value;
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
	uint64_t b = pop(machine), a = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (int64_t)a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	default:
		machine->failed = true;
		return 0;
	}
}

/* Takes an operation's operands, and gives what it pushes. */
static uint64_t compute(struct machine *machine, const struct cursor *cursor, const Dwarf_Op *op)
{
	uint64_t value = 0, other;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		machine->failed |= !cursor_register(cursor, op->atom - DW_OP_breg0, &value);
		return value + op->number;
	case DW_OP_bregx:
		machine->failed |= !cursor_register(cursor, op->number, &value);
		return value + op->number2;
	case DW_OP_deref:
	case DW_OP_deref_size:
		other = pop(machine);
		machine->failed |= !cursor_read(cursor, other, &value);
		if (op->atom == DW_OP_deref_size && op->number < WORD_BYTES)
			value &= (UINT64_C(1) << op->number * 8) - 1;
		return value;
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, op->number);
	case DW_OP_swap:
		other = pop(machine);
		value = pop(machine);
		push(machine, other);
		return value;
	default:
		return combine(machine, op->atom);
	}
}

/* A branch counts bytes from its own end, and is three bytes long. */
static int branch_target(const struct location *expression, const Dwarf_Op *branch)
{
	uint64_t target = branch->offset + 3 + (int16_t)branch->number;
	int index = expression->operations[0].atom == DW_OP_call_frame_cfa;

	while (index < expression->offset && expression->operations[index].offset < target)
		index++;
	return index;
}

bool cursor_evaluate(const struct cursor *cursor, const struct location *expression, uint64_t cfa,
		     uint64_t *result, bool *is_value)
{
	struct machine machine = { 0 };

	*is_value = false;
	for (int next = 0, steps = 0; next < expression->offset && !machine.failed; steps++) {
		const Dwarf_Op *op = &expression->operations[next++];

		if (steps == MAX_STEPS)
			return false;
		if (op->atom == DW_OP_call_frame_cfa)
			push(&machine, cfa);
		else if (op->atom == DW_OP_stack_value)
			*is_value = true;
		else if (op->atom == DW_OP_drop)
			pop(&machine);
		else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra)
			next = op->atom == DW_OP_skip || pop(&machine)
				       ? branch_target(expression, op)
				       : next;
		else if (op->atom != DW_OP_nop)
			push(&machine, compute(&machine, cursor, op));
	}
	*result = pop(&machine);
	return !machine.failed;
}
