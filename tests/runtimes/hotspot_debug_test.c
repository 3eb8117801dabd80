#include <criterion/criterion.h>

#include "runtimes/hotspot_debug.h"

#define BYTES(...) cursor_over((const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

/* Lines 300 at bytecode 0, 301 at 4 and 299 at 9. 600 is 216 + 6 * 64, and -2 is packed as 3. */
Test(hotspot_debug, lines_read_the_same_in_both_packings)
{
	auto_array line_table old =
		unpack_lines(BYTES(0xff, 0, 216, 6, 0x21, 0xff, 10, 3, 0), false);
	auto_array line_table newer =
		unpack_lines(BYTES(0xff, 1, 217, 7, 0x21, 0xff, 11, 4, 0), true);
	const u32 lines[] = { 300, 300, 300, 300, 301, 301, 301, 301, 301, 299, 299 };

	for (u32 index = 0; index < COUNT_OF(lines); index++) {
		cr_assert_eq(line_at(&old, index), lines[index]);
		cr_assert_eq(line_at(&newer, index), lines[index]);
	}
}

Test(hotspot_debug, a_line_table_with_no_end_gives_no_lines)
{
	auto_array line_table table = unpack_lines(BYTES(0x21, 0x21), false);

	cr_assert_eq(line_at(&table, 5), 0);
}

/* Method A inlines B at its bytecode 5 and again at 9. */
static const u64 methods[] = { 'A', 'B' };
static const u8 scopes[] = {
	0xff,	       /* no scope is at 0 */
	0,    1,   6,  /* 1: A at 5 */
	1,    2,   3,  /* 4: B at 2, from there */
	1,    2,   8,  /* 7: B at 7, from there */
	0,    1,   10, /* 10: A at 9 */
	10,   2,   3,  /* 13: B at 2, from there */
	16,   1,   1,  /* 16: its own caller */
	0,    200, 1,  /* 19: no such method */
};

static const char *scopes_at(u32 pc, bool interrupted, bool describes_every_pc)
{
	static const int32_t points[][2] = { { -1, 0 },	 { 20, 4 },  { 40, 7 },	      { 60, 13 },
					     { 80, 16 }, { 90, 19 }, { INT32_MAX, 0 } };
	static char text[64];
	struct compiled_info info = {
		.metadata = cursor_over(methods, sizeof(methods)),
		.scopes = cursor_over(scopes, sizeof(scopes)),
		.points = cursor_over(points, sizeof(points)),
		.point_size = 8,
		.point_scope = 4,
		.describes_every_pc = describes_every_pc,
	};
	struct scopes found;
	char *end = text;

	if (!find_scopes(&info, pc, interrupted, &found))
		return "unsound";
	for (size_t i = 0; i < found.count; i++)
		end += sprintf(end, "%c%u ", (char)found.items[i].method,
			       found.items[i].bytecode_index);
	strcpy(end, found.exact ? "exactly" : "roughly");
	return text;
}

Test(hotspot_debug, a_return_address_has_the_scopes_of_its_call)
{
	cr_assert_str_eq(scopes_at(20, false, false), "B2 A5 exactly");
	cr_assert_str_eq(scopes_at(60, false, false), "B2 A9 exactly");
}

Test(hotspot_debug, between_calls_only_the_inlining_that_both_share_is_shown)
{
	cr_assert_str_eq(scopes_at(10, true, false), "A5 roughly");
	cr_assert_str_eq(scopes_at(20, true, false), "B7 A5 roughly");
	cr_assert_str_eq(scopes_at(50, true, false), "A9 roughly");
	cr_assert_str_eq(scopes_at(50, true, true), "B2 A9 roughly");
}

Test(hotspot_debug, scopes_that_loop_or_point_nowhere_are_refused)
{
	cr_assert_str_eq(scopes_at(80, false, false), "unsound");
	cr_assert_str_eq(scopes_at(90, false, false), "unsound");
}
