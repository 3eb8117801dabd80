#include "unwind/canvas.h"

#include <wchar.h>

void canvas_deinit(struct canvas *canvas)
{
	array_free(&canvas->rules);
}

void canvas_paint(struct canvas *canvas, struct range range, struct rule rule)
{
	range = range_overlap(range, canvas->view);
	if (!range_size(range))
		return;
	/* Without a return address, the rest is of no use. */
	if (rule.kind == RULE_NONE || rule.return_address.kind == PLACE_UNKNOWN)
		rule = (struct rule){ 0 };
	array_push(&canvas->rules, rule);
	wmemset((wchar_t *)&canvas->bytes[range.start - canvas->view.start + canvas->view_offset],
		canvas->rules.count, range_size(range));
}

static struct rule rule_at(const struct canvas *canvas, u32 offset)
{
	u32 paint = canvas->bytes[offset];

	return paint ? canvas->rules.items[paint - 1] : (struct rule){ 0 };
}

bool canvas_is_blank(const struct canvas *canvas, u64 address)
{
	return range_has(canvas->view, address) &&
	       rule_at(canvas, address - canvas->view.start + canvas->view_offset).kind ==
		       RULE_NONE;
}

void canvas_take_rows(struct canvas *canvas, row_array *rows)
{
	rows->count = 0;
	array_push(rows, { 0, rule_at(canvas, 0) });
	for (u32 offset = 1; offset < RULE_BLOCK_SIZE; offset++) {
		if (canvas->bytes[offset] == canvas->bytes[offset - 1])
			continue;

		struct rule rule = rule_at(canvas, offset);

		if (memcmp(&rule, &rows->items[rows->count - 1].rule, sizeof(rule)) != 0)
			array_push(rows, { offset, rule });
	}
	canvas->rules.count = 0;
	memset(canvas->bytes, 0, sizeof(canvas->bytes));
}
