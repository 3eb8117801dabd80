#include "unwind/cfi_rules.h"

#include <dwarf.h>

#define X86_UCONTEXT_SP 160

/* What is left of an expression. */
struct expression {
	Dwarf_Op *next;
	size_t left;
	const Dwarf_Op *taken;
};

static bool take_between(struct expression *expression, u8 low, u8 high)
{
	if (!expression->left || expression->next->atom < low || expression->next->atom > high)
		return false;
	expression->taken = expression->next++;
	expression->left--;
	return true;
}

static bool take(struct expression *expression, u8 atom)
{
	return take_between(expression, atom, atom);
}

static bool take_constant(struct expression *expression, s64 *value)
{
	if (take_between(expression, DW_OP_lit0, DW_OP_lit31))
		*value = expression->taken->atom - DW_OP_lit0;
	else if (take_between(expression, DW_OP_const1u, DW_OP_consts))
		*value = expression->taken->number;
	else
		return false;
	return true;
}

static bool take_register_plus(struct expression *expression, u64 *number, s64 *offset)
{
	if (take(expression, DW_OP_bregx)) {
		*number = expression->taken->number;
		*offset = expression->taken->number2;
	} else if (take_between(expression, DW_OP_breg0, DW_OP_breg31)) {
		*number = expression->taken->atom - DW_OP_breg0;
		*offset = expression->taken->number;
	} else {
		return false;
	}
	return true;
}

/* The sum of the constants that are added next. */
static s64 take_additions(struct expression *expression)
{
	u64 sum = 0;

	for (s64 constant;; sum += constant) {
		if (take(expression, DW_OP_plus_uconst))
			constant = expression->taken->number;
		else if (expression->left < 2 || expression->next[1].atom != DW_OP_plus ||
			 !take_constant(expression, &constant) || !take(expression, DW_OP_plus))
			return sum;
	}
}

/* After the pc: & 15 >= threshold, << 3, + */
static bool take_plt_term(struct expression *expression, s64 *threshold)
{
	return take(expression, DW_OP_lit15) && take(expression, DW_OP_and) &&
	       take_constant(expression, threshold) && take(expression, DW_OP_ge) &&
	       take(expression, DW_OP_lit3) && take(expression, DW_OP_shl) &&
	       take(expression, DW_OP_plus);
}

/* After an index: * 8, + */
static bool take_index_term(struct expression *expression)
{
	s64 scale;

	return take_constant(expression, &scale) && scale == 8 && take(expression, DW_OP_mul) &&
	       take(expression, DW_OP_plus);
}

static bool read_cfa(const struct machine *machine, Dwarf_Frame *frame, struct rule *rule)
{
	struct expression cfa = { 0 };
	s64 offset, addend = 0;
	u64 number, second;

	if (dwarf_frame_cfa(frame, &cfa.next, &cfa.left) ||
	    !take_register_plus(&cfa, &number, &offset) || number >= machine->register_count)
		return false;
	*rule = (struct rule){ .kind = RULE_CFA, .cfa_register = number, .cfa_offset = offset };
	if (take_register_plus(&cfa, &second, &addend)) {
		if (addend)
			return false;
		if (is_x86(machine) && second == machine->link && take_plt_term(&cfa, &addend)) {
			rule->kind = RULE_PLT;
		} else if (second < machine->register_count && take_index_term(&cfa)) {
			rule->flags = RULE_INDEXED;
			rule->index_register = second;
		} else {
			return false;
		}
	}
	if (rule->kind == RULE_CFA && take(&cfa, DW_OP_deref)) {
		rule->flags |= RULE_INDIRECT;
		addend = take_additions(&cfa);
	}
	rule->cfa_addend = addend;
	return !cfa.left && rule->cfa_offset == offset && rule->cfa_addend == addend;
}

/* A register that has no value in the caller is PLACE_SAME and `undefined`. */
static struct place read_place(const struct machine *machine, Dwarf_Frame *frame, int column,
			       bool *undefined)
{
	const struct place unknown = { .kind = PLACE_UNKNOWN };
	struct expression place = { 0 };
	Dwarf_Op room[3];
	s64 offset;
	u64 number;

	*undefined = false;
	if (dwarf_frame_register(frame, column, room, &place.next, &place.left))
		return unknown;
	if (!place.left) {
		*undefined = place.next;
		return (struct place){ .kind = PLACE_SAME };
	}
	if (take(&place, DW_OP_regx))
		return place.taken->number < machine->register_count ?
			       place_at(PLACE_IN_REGISTER, place.taken->number) :
			       unknown;
	take(&place, DW_OP_call_frame_cfa);
	if (take_register_plus(&place, &number, &offset))
		return number == machine->fp && !place.left ? place_at(PLACE_AT_FP, offset) :
							      unknown;
	offset = take_additions(&place);
	if (column == machine->sp && !offset && take(&place, DW_OP_stack_value))
		return (struct place){ .kind = PLACE_SAME };
	return place.left ? unknown : place_at(PLACE_AT_CFA, offset);
}

/*
 * Mends a place in a frame that gcc has realigned. It goes on counting from the frame pointer after
 * the epilogue has restored that, which only the final CFA gives away.
 */
static void mend_realigned(const struct machine *machine, const struct rule *rule,
			   struct place *place)
{
	if (place->kind != PLACE_AT_FP || rule->cfa_register == machine->fp)
		return;

	bool returning = rule->cfa_register == machine->sp && !rule->flags &&
			 rule->cfa_offset == machine->call_pushes;

	*place = (struct place){ .kind = returning ? PLACE_SAME : PLACE_UNKNOWN };
}

/* As longjmp ends, the caller's stack pointer is not the CFA but waits in a register. */
static void move_cfa(struct rule *rule, u8 number)
{
	struct place *places[] = { &rule->return_address, &rule->fp, &rule->base };

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (places[i]->kind == PLACE_AT_CFA)
			*places[i] = (struct place){ .kind = PLACE_UNKNOWN };
	*rule = (struct rule){ RULE_CFA, .cfa_register = number,
			       .return_address = rule->return_address, .fp = rule->fp,
			       .base = rule->base };
}

static struct rule read_rule(const struct machine *machine, Dwarf_Frame *frame, int return_column,
			     bool is_signal)
{
	const struct rule none = { 0 };
	struct rule rule;
	bool undefined;

	if (!read_cfa(machine, frame, &rule))
		return none;
	if (is_signal && is_x86(machine) && rule.cfa_register == machine->sp &&
	    rule.flags == RULE_INDIRECT && rule.cfa_offset == X86_UCONTEXT_SP)
		return (struct rule){ RULE_SIGNAL, .cfa_register = machine->sp };

	rule.return_address = read_place(machine, frame, return_column, &undefined);
	if (undefined)
		return (struct rule){ RULE_ROOT };
	if (rule.return_address.kind == PLACE_SAME) {
		if (return_column >= machine->register_count)
			return none;
		rule.return_address = place_at(PLACE_IN_REGISTER, return_column);
	}
	rule.fp = read_place(machine, frame, machine->fp, &undefined);
	if (undefined)
		rule.fp.kind = PLACE_UNKNOWN;
	/* libdw calls an untouched rbx undefined. */
	rule.base = read_place(machine, frame, machine->base, &undefined);
	mend_realigned(machine, &rule, &rule.fp);
	mend_realigned(machine, &rule, &rule.base);

	struct place sp = read_place(machine, frame, machine->sp, &undefined);

	if (sp.kind == PLACE_IN_REGISTER)
		move_cfa(&rule, sp.offset);
	else if (sp.kind != PLACE_SAME)
		return none;
	return rule;
}

bool paint_cfi_rules(struct canvas *canvas, const struct machine *machine, Dwarf_CFI *cfi,
		     struct range range)
{
	const struct rule leaf = leaf_rule(machine, 0);
	struct range left = range_overlap(range, canvas->view), row;

	for (; left.start < left.end; left.start = row.end) {
		auto_free Dwarf_Frame *frame = NULL;
		bool is_signal;

		if (dwarf_cfi_addrframe(cfi, left.start, &frame))
			break;

		int return_column = dwarf_frame_info(frame, &row.start, &row.end, &is_signal);

		if (return_column < 0 || row.end <= left.start)
			break;

		struct rule rule = read_rule(machine, frame, return_column, is_signal);

		/* The start that libdw gives may lie in the row before. */
		canvas_paint(canvas, range_overlap(left, row), rule);
		if (row.start <= range.start && row.end >= range.end)
			return !memcmp(&rule, &leaf, sizeof(rule));
	}
	return false;
}
