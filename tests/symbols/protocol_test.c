#include <criterion/criterion.h>

#include "symbols/protocol.h"

static struct asked_frame frame = { .frame = { .offset = 100, .kind = FRAME_USER } };
static const asked_list asked = { &frame, 1 };

static bool is_accepted(u32 names, const char *build_id, u64 start, size_t depth, int extra_bytes)
{
	struct answer_writer writer = { 0 };
	auto_array place_list places = { 0 };

	while (depth--)
		array_push(&places, { "name", "symbol", "name", 1 });
	answer_begin(&writer, names, build_id);
	answer_add_frame(&writer, start, &places);
	array_push(&writer.bytes, 0);

	bool accepted =
		answer_read(cursor_over(writer.bytes.items, writer.bytes.count - 1 + extra_bytes),
			    &asked, NULL);

	answer_writer_free(&writer);
	return accepted;
}

Test(protocol, only_a_sound_answer_is_accepted)
{
	cr_expect(is_accepted(FILE_NAMES_SYMBOLS, "00ff", 100, MAX_PLACES, 0));
	cr_expect_not(is_accepted(FILE_NAMES_PENDING, "00ff", 100, 1, 0));
	cr_expect_not(is_accepted(99, "00ff", 100, 1, 0));
	cr_expect_not(is_accepted(FILE_NAMES_SYMBOLS, "../x", 100, 1, 0));
	cr_expect_not(is_accepted(FILE_NAMES_SYMBOLS, "00ff", 101, 1, 0));
	cr_expect_not(is_accepted(FILE_NAMES_SYMBOLS, "00ff", 100, 0, 0));
	cr_expect_not(is_accepted(FILE_NAMES_SYMBOLS, "00ff", 100, MAX_PLACES + 1, 0));
	cr_expect_not(is_accepted(FILE_NAMES_SYMBOLS, "00ff", 100, 1, 1));
	for (int cut = 1; cut < 50; cut++)
		cr_expect_not(is_accepted(FILE_NAMES_SYMBOLS, "00ff", 100, 1, -cut));
}
