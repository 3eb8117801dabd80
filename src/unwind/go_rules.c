#include "unwind/go_rules.h"

#define MAX_SWITCHER_SIZE 4096
#define X86_PUSH_FP 0x55

struct painter {
	struct canvas *canvas;
	const struct machine *machine;
	const struct binary *binary;
	struct decoder *decoder;
	struct go_function function;
};

static bool is_named(const struct painter *painter, const char *name)
{
	return !strcmp(painter->function.name, name);
}

/*
 * `address` follows the instruction that makes the frame. Returns where the frame pointer is saved
 * too, or 0 in assembly that has a frame of its own design.
 */
static u64 end_of_prologue(const struct painter *painter, u64 address)
{
	struct cursor code = binary_bytes_at(painter->binary, address - 1);
	u8 before = cursor_get(&code, u8);

	if (!is_x86(painter->machine))
		return address + 4;
	switch (cursor_get(&code, u32)) {
	case 0x246c8948: /* mov %rbp, offset8(%rsp) */
		return address + 5;
	case 0x242c8948: /* mov %rbp, (%rsp) */
		return address + 4;
	case 0x24ac8948: /* mov %rbp, offset32(%rsp) */
		return address + 8;
	default:
		return before == X86_PUSH_FP ? address : 0;
	}
}

static struct rule frame_rule(const struct machine *machine, int32_t delta)
{
	struct rule rule = leaf_rule(machine, delta);

	rule.base.kind = PLACE_UNKNOWN;
	if (is_x86(machine)) {
		rule.fp = place_at(PLACE_AT_CFA, -16);
	} else {
		rule.return_address = place_at(PLACE_AT_CFA, -(s64)delta);
		rule.fp = place_at(PLACE_AT_CFA, -(s64)delta - 8);
	}
	return rule;
}

static struct rule frame_pointer_rule(const struct machine *machine)
{
	struct rule rule = frame_rule(machine, 0);

	rule.cfa_register = machine->fp;
	rule.cfa_offset = 16;
	return rule;
}

/* The first instruction that may run on another stack, or the function's end. */
static u64 after_stack_switch(const struct painter *painter)
{
	struct range range = painter->function.range;
	struct cursor code = binary_bytes_at(painter->binary, range.start);

	code.left = MIN(code.left, MIN(range_size(range), MAX_SWITCHER_SIZE));
	while (code.left) {
		struct instruction instruction = decoder_take(painter->decoder, &code, range.start);

		range.start += instruction.size;
		if (instruction.new_sp.anchor == UNKNOWABLE || instruction.control == TRAPS)
			break;
	}
	return range.start;
}

/* What follows a switch of stacks, in a function that has a frame or has none. */
static struct rule switched_rule(const struct painter *painter, bool has_frame)
{
	/*
	 * The scheduler's stack starts here. The goroutine may be parked, moved or run
	 * elsewhere.
	 */
	if (is_named(painter, "runtime.mcall") || is_named(painter, "runtime.morestack") ||
	    is_named(painter, "runtime.clone"))
		return (struct rule){ RULE_ROOT };
	/* Until Go 1.21 these two have no frame, so the step passes over their direct caller. */
	if (is_x86(painter->machine) && (has_frame || is_named(painter, "runtime.systemstack") ||
					 is_named(painter, "runtime.asmcgocall")))
		return frame_pointer_rule(painter->machine);
	return (struct rule){ RULE_NONE };
}

/* A new thread starts after the system call, on its own stack. */
static void paint_clone(const struct painter *painter, u64 switched)
{
	struct range range = { painter->function.range.start, switched };
	struct cursor code = binary_bytes_at(painter->binary, range.start);
	const char *call = is_x86(painter->machine) ? "\x0f\x05" : "\xd4";
	const u8 *at = memmem(code.at, MIN(code.left, range_size(range)), call, strlen(call));
	struct rule rule = leaf_rule(painter->machine, 0);

	rule.kind = RULE_CLONE;
	if (at)
		range.start += at - code.at + strlen(call);
	canvas_paint(painter->canvas, range, at ? rule : (struct rule){ RULE_NONE });
}

/*
 * A callback from C may move the goroutine's stack, and leave the frame pointer behind. So at its
 * call, find the stack as asmcgocall itself does afterwards.
 */
static void paint_cgo_call(const struct painter *painter, bool has_frame)
{
	static const char call[] = "\xff\xd0";			   /* call *%rax */
	static const char way_back[] = "\x48\x8b\x77\x08\x48\x2b"; /* mov 8(%rdi), %rsi; sub */
	struct range range = painter->function.range;
	struct cursor code = binary_bytes_at(painter->binary, range.start);
	size_t size = MIN(code.left, range_size(range));
	const u8 *back = size ? memmem(code.at, size, way_back, strlen(way_back)) : NULL;
	const u8 *called = NULL;

	for (const u8 *at = code.at; back && at + strlen(call) <= back; at++)
		if (!memcmp(at, call, strlen(call)))
			called = at;
	if (!called)
		return;

	struct cursor operand = cursor_at(code, back - code.at + strlen(way_back));
	bool has_offset = cursor_get(&operand, u16) == 0x2474; /* offset8(%rsp), or else (%rsp) */
	struct rule rule = frame_rule(painter->machine, 0);

	rule.flags = RULE_GOROUTINE;
	rule.cfa_offset = has_offset ? cursor_get(&operand, u8) : 0;
	rule.cfa_addend = has_frame ? 16 : 8;
	if (!has_frame)
		rule.fp = (struct place){ .kind = PLACE_UNKNOWN };
	range.start += called - code.at;
	canvas_paint(painter->canvas, (struct range){ range.start, range.start + strlen(call) },
		     rule);
}

static void paint_function(const struct painter *painter, const struct go_table *table)
{
	const struct go_function *function = &painter->function;
	u64 switched = function->flags & GO_WRITES_SP ? after_stack_switch(painter) : UINT64_MAX;
	u64 prologue_start = 0, prologue_end = 0;

	for (struct go_runs runs = go_runs_of(table, function, function->sp_deltas);
	     go_runs_next(&runs) && runs.range.end <= function->range.end;) {
		struct rule rule = leaf_rule(painter->machine, 0);

		if (runs.value > 0 && !prologue_start) {
			prologue_start = runs.range.start;
			prologue_end = end_of_prologue(painter, prologue_start);
		}
		if (runs.value)
			rule = runs.value > 0 ? frame_rule(painter->machine, runs.value) :
						(struct rule){ RULE_NONE };
		if (runs.value > 0 && !prologue_end)
			rule.fp = (struct place){ .kind = PLACE_UNKNOWN };
		if (rule.kind == RULE_CFA && is_named(painter, "runtime.asyncPreempt"))
			rule.flags = RULE_INJECTED;
		rule.base.kind = PLACE_UNKNOWN;
		canvas_paint(painter->canvas, runs.range, rule);
		rule.fp = (struct place){ .kind = PLACE_SAME };
		canvas_paint(
			painter->canvas,
			range_overlap(runs.range, (struct range){ prologue_start, prologue_end }),
			rule);
		/* Where a frame has been taken down again, the stack is the first one. */
		if (runs.range.end > switched && (runs.value || !prologue_end))
			canvas_paint(
				painter->canvas,
				(struct range){ MAX(runs.range.start, switched), runs.range.end },
				switched_rule(painter, prologue_end));
	}
	if (function->flags & GO_WRITES_SP && is_named(painter, "runtime.clone"))
		paint_clone(painter, switched);
	if (is_x86(painter->machine) && is_named(painter, "runtime.asmcgocall"))
		paint_cgo_call(painter, prologue_end);
}

void paint_go_rules(struct canvas *canvas, const struct machine *machine,
		    const struct binary *binary, const struct go_table *table,
		    struct decoder *decoder)
{
	struct painter painter = { canvas, machine, binary, decoder };
	struct range range = range_overlap(canvas->view, table->text);

	for (; range.start < range.end && go_table_find(table, range.start, &painter.function);
	     range.start = painter.function.range.end) {
		/*
		 * Go's own tracebacks stop at the signal handler, but a signal frame is
		 * beyond it.
		 */
		if (painter.function.flags & GO_TOP_FRAME &&
		    !is_named(&painter, "runtime.sigtramp"))
			canvas_paint(canvas, painter.function.range, (struct rule){ RULE_ROOT });
		else
			paint_function(&painter, table);
	}
}
