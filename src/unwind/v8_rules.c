#include "unwind/v8_rules.h"

#define SMALLEST_BUILTINS (256 * KIB)
#define V8_GET_VERSION "_ZN2v82V810GetVersionEv"
#define MAX_ENTRY_INSTRUCTIONS 256
#define LONGEST_ENTRY (4 * KIB)
#define X86_TRAP 0xcc

/* An instruction that runs before its function has a frame. */
struct early {
	struct range range;
	int32_t pushed;
};

typedef ARRAY(struct early) early_list;

static bool has_v8(const struct binary *binary)
{
	struct section names = binary_section(binary, ".dynstr");
	struct cursor bytes = section_bytes(&names);

	return bytes.left && memmem(bytes.at, bytes.left, V8_GET_VERSION, sizeof(V8_GET_VERSION));
}

/* Each is aligned, and has padding before it. */
static bool may_start(const struct machine *machine, const struct binary *binary, u64 address)
{
	struct cursor before = binary_bytes_at(binary, address - 4);
	u32 word = cursor_get(&before, u32);

	return is_x86(machine) ? !(address % 64) && word >> 24 == X86_TRAP : !word;
}

static void add_early(early_list *list, u64 start, u64 address, int32_t pushed)
{
	array_for_each(early, list)
		if (early->range.start == address)
			return;
	if (address - start < LONGEST_ENTRY && pushed >= 0 && list->count < MAX_ENTRY_INSTRUCTIONS)
		array_push(list, { { address, address }, pushed });
}

/* False for code that was jumped to with a frame already there: it calls, or leaves that frame. */
static bool find_early(const struct binary *binary, struct decoder *decoder, u64 start,
		       early_list *list)
{
	add_early(list, start, start, 0);
	for (size_t i = 0; i < list->count; i++) {
		struct early *early = &list->items[i];
		struct cursor code = binary_bytes_at(binary, early->range.start);

		if (!code.left)
			return false;

		struct instruction next = decoder_take(decoder, &code, early->range.start);
		u64 end = early->range.end += next.size;
		int32_t pushed = early->pushed;

		if (next.control == CALLS || next.new_sp.anchor == FROM_FP)
			return false;
		if (next.new_sp.anchor == UNKNOWABLE || next.new_fp.anchor ||
		    next.saved[SAVED_FP].is_written || next.saved[SAVED_LINK].is_written)
			continue;
		if (next.new_sp.anchor == FROM_SP)
			pushed -= (int16_t)next.new_sp.offset;
		if (next.control == BRANCHES || next.control == JUMPS)
			add_early(list, start, next.target, pushed);
		if (next.control == GOES_ON || next.control == PADS || next.control == BRANCHES)
			add_early(list, start, end, pushed);
	}
	return true;
}

void paint_v8_rules(struct canvas *canvas, const struct machine *machine,
		    const struct binary *binary, struct decoder *decoder, struct range gap)
{
	if (range_size(gap) < SMALLEST_BUILTINS || !has_v8(binary))
		return;

	struct range view = canvas->view;
	struct range starts = range_overlap(
		gap, (struct range){ view.start - MIN(view.start, LONGEST_ENTRY), view.end });
	auto_array early_list list = { 0 };

	canvas_paint(canvas, gap,
		     (struct rule){ .kind = RULE_CFA,
				    .cfa_register = machine->fp,
				    .cfa_offset = 16,
				    .return_address = place_at(PLACE_AT_CFA, -8),
				    .fp = place_at(PLACE_AT_CFA, -16),
				    .base.kind = PLACE_UNKNOWN });
	for (u64 start = roundup(starts.start, 32); start < starts.end; start += 32) {
		list.count = 0;
		if (!may_start(machine, binary, start) ||
		    !find_early(binary, decoder, start, &list))
			continue;
		array_for_each(early, &list) {
			struct rule rule = leaf_rule(machine, early->pushed);

			rule.base.kind = PLACE_UNKNOWN;
			canvas_paint(canvas, early->range, rule);
		}
	}
}
