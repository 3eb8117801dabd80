#include "runtimes/python_lines.h"

#include "binary/binary.h"

#define CODE_UNIT 2
#define NO_LINE_IN_3_10 (-128)

/* From 3.11 each entry has one of these forms. Those below the first stay on the line. */
enum {
	FORM_ONE_LINE = 10, /* to 12: that many lines on, less 10 */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

static void add(python_lines *lines, u64 start, u32 line)
{
	if (!lines->count || lines->items[lines->count - 1].line != line)
		array_push(lines, { start, line });
}

/* Each pair says where the next line starts. */
static void parse_3_9(python_lines *lines, u32 line, struct cursor table)
{
	add(lines, 0, line);
	for (u64 at = 0; table.left >= 2;) {
		at += cursor_get(&table, u8);
		line += cursor_get(&table, int8_t);
		add(lines, at, line);
	}
}

/* Each pair gives the length and the line of a stretch. */
static void parse_3_10(python_lines *lines, u32 line, struct cursor table)
{
	for (u64 at = 0; table.left >= 2;) {
		u8 length = cursor_get(&table, u8);
		int8_t change = cursor_get(&table, int8_t);

		line += change == NO_LINE_IN_3_10 ? 0 : change;
		add(lines, at, change == NO_LINE_IN_3_10 ? 0 : line);
		at += length;
	}
}

/* Six bits a byte, with the sign in the lowest of all. */
static u32 signed_change(struct cursor table)
{
	u32 value = 0, byte = 0x40;

	for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_get(&table, u8);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set, so columns need no reading. */
static void parse_3_11(python_lines *lines, u32 line, struct cursor table)
{
	for (u64 at = 0; table.left;) {
		u8 byte = cursor_get(&table, u8), form = byte >> 3 & 15;

		if (byte < 0x80)
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_change(table);
		else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
			line += form - FORM_ONE_LINE;
		add(lines, at, form == FORM_NO_LINE ? 0 : line);
		at += (u64)((byte & 7) + 1) * CODE_UNIT;
	}
}

python_lines python_lines_parse(u16 minor, u32 first_line, struct cursor table)
{
	python_lines lines = { 0 };

	if (minor == 9)
		parse_3_9(&lines, first_line, table);
	else if (minor == 10)
		parse_3_10(&lines, first_line, table);
	else
		parse_3_11(&lines, first_line, table);
	return lines;
}

u32 python_line_at(const python_lines *lines, u32 first_line, int32_t position)
{
	size_t count = position < 0 ? 0 : array_count_up_to(lines, position);

	return count ? lines->items[count - 1].line : first_line;
}
