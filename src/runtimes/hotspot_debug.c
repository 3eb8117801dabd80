#include "runtimes/hotspot_debug.h"

#define FIRST_HIGH_BYTE 192
#define LONG_LINE_ROW 0xff

/* Pack200's UNSIGNED5: up to five digits in base 64, of which a high one is not the last. */
static u32 take_unsigned(struct cursor *cursor, bool without_zeros)
{
	u32 sum = 0;

	for (unsigned digit = 0; digit < 5; digit++) {
		u32 byte = cursor_get(cursor, u8);

		sum += (byte - without_zeros) << 6 * digit;
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return sum;
}

static u32 take_signed(struct cursor *cursor, bool without_zeros)
{
	u32 value = take_unsigned(cursor, without_zeros);

	return value >> 1 ^ -(value & 1);
}

line_table unpack_lines(struct cursor packed, bool without_zeros)
{
	line_table table = { 0 };
	struct line_row row = { 0 };

	for (u8 byte; (byte = cursor_get(&packed, u8));) {
		bool is_long = byte == LONG_LINE_ROW;

		row.bytecode_index += is_long ? take_signed(&packed, without_zeros) : byte >> 3U;
		row.line += is_long ? take_signed(&packed, without_zeros) : byte & 7U;
		array_push(&table, row);
	}
	if (packed.failed)
		array_free(&table);
	return table;
}

/* Rows need not ascend. */
u32 line_at(const line_table *table, u32 bytecode_index)
{
	struct line_row best = { 0 };

	array_for_each(row, table) {
		if (row->bytecode_index == bytecode_index)
			return row->line;
		if (row->bytecode_index < bytecode_index &&
		    row->bytecode_index >= best.bytecode_index)
			best = *row;
	}
	return best.line;
}

/* Each scope starts with its caller's offset. Offsets and indices keep 0 for none. */
static bool take_scopes(const struct compiled_info *info, u32 offset, struct scopes *out)
{
	for (out->count = 0; offset; out->count++) {
		struct cursor scope = cursor_at(info->scopes, offset);

		offset = take_unsigned(&scope, info->without_zeros);

		u64 index = take_unsigned(&scope, info->without_zeros) - 1;
		u32 position = take_unsigned(&scope, info->without_zeros);
		struct cursor slot = cursor_at(info->metadata, index * sizeof(u64));
		u64 method = cursor_get(&slot, u64);

		if (scope.failed || slot.failed || out->count == MAX_SCOPES)
			return false;
		/* Positions count from a method's entry, which precedes its first bytecode. */
		out->items[out->count] = (struct java_scope){ method, position - !!position };
	}
	return true;
}

static void keep_common_scopes(struct scopes *scopes, const struct scopes *other)
{
	size_t common = 1;

	for (; common < MIN(scopes->count, other->count); common++) {
		const struct java_scope *a = &scopes->items[scopes->count - common];
		const struct java_scope *b = &other->items[other->count - common];

		if (a->bytecode_index != b->bytecode_index || a[-1].method != b[-1].method)
			break;
	}
	common = MIN(common, scopes->count);
	memmove(scopes->items, scopes->items + scopes->count - common,
		common * sizeof(*scopes->items));
	scopes->count = common;
}

bool find_scopes(const struct compiled_info *info, u32 pc_offset, bool interrupted,
		 struct scopes *out)
{
	struct cursor points = info->points;
	u32 before = 0, after = 0;
	struct scopes earlier;

	out->exact = false;
	while (!after && info->point_size && points.left >= info->point_size) {
		struct cursor point =
			cursor_over(cursor_take(&points, info->point_size), info->point_size);
		struct cursor pc_field = cursor_at(point, info->point_pc);
		struct cursor scope_field = cursor_at(point, info->point_scope);
		s64 pc = cursor_get(&pc_field, int32_t);
		u32 scope = cursor_get(&scope_field, u32);

		/* A call is described at its return address, where it is over. */
		if (pc < pc_offset + (s64)interrupted) {
			before = scope ?: before;
		} else {
			after = scope;
			out->exact = scope && pc == pc_offset;
		}
	}
	if (out->exact || (after && info->describes_every_pc))
		return take_scopes(info, after, out);
	if (!take_scopes(info, after ?: before, out) ||
	    !take_scopes(info, after ? before : 0, &earlier))
		return false;
	keep_common_scopes(out, &earlier);
	return true;
}
