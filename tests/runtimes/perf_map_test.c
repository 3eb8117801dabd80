#include <criterion/criterion.h>

#include "runtimes/jitdump.h"
#include "runtimes/perf_map_text.h"
#include "support/random.h"

static struct jit_index jit;

static void free_index(void)
{
	jit_index_free(&jit);
}

TestSuite(jit_log, .fini = free_index);

static size_t parse(const char *text, u64 from, u64 to)
{
	return perf_map_parse(&jit, cursor_over(text, strlen(text)),
			      (struct time_span){ from, to });
}

static const char *name_at(u64 address, u64 time)
{
	bool in_doubt;
	const struct jit_piece *piece =
		jit_index_find(&jit, address, (struct time_span){ time, time }, &in_doubt);

	return piece ? jit_index_text(&jit, piece->name) : in_doubt ? "doubt" : "none";
}

Test(jit_log, a_map_may_be_saved_untidily)
{
	parse("\xef\xbb\xbf"
	      "1000 10 one\r\n\r\n  0X20A0\t0x1F  two words \nrubbish\n3000 1ffffffff huge\n",
	      0, 0);
	cr_assert_str_eq(name_at(0x100f, 1), "one");
	cr_assert_str_eq(name_at(0x1010, 1), "none");
	cr_assert_str_eq(name_at(0x20be, 1), "two words");
	cr_assert_str_eq(name_at(0x3000, 1), "none");
}

Test(jit_log, half_a_line_waits_for_the_rest)
{
	cr_assert(parse("1000 10 one\n2000 10 tw", 0, 0) == strlen("1000 10 one\n"));
	cr_assert_str_eq(name_at(0x2000, 1), "none");
}

Test(jit_log, a_reused_address_is_in_doubt_only_while_it_may_be_either)
{
	parse("1000 10 old\n", 0, 10);
	parse("f00 1000 new\n", 20, 30);
	cr_assert_str_eq(name_at(0x1000, 5), "old");
	cr_assert_str_eq(name_at(0x1000, 19), "old");
	cr_assert_str_eq(name_at(0x1000, 25), "doubt");
	cr_assert_str_eq(name_at(0x1000, 30), "new");
}

Test(jit_log, the_index_agrees_with_a_plain_search)
{
	u64 seed = 1;

	for (u64 time = 0; time < 500; time++) {
		u64 start = random_below(&seed, 1 << 22);
		u32 size = random_below(&seed, 2 << time % 20);

		jit_index_add(&jit, (struct jit_piece){ start, { time, time }, size });
	}
	for (int i = 0; i < 3000; i++) {
		const struct jit_piece *near = &jit.pieces.items[i % 500], *expected = NULL;
		u64 address = near->start + near->size - i % 3, time = random_below(&seed, 500);

		array_for_each(piece, &jit.pieces)
			if (piece->made.to <= time && address - piece->start < piece->size)
				expected = piece;
		cr_assert(jit_index_find(&jit, address, (struct time_span){ time, time },
					 &(bool){ false }) == expected);
	}
}

Test(jit_log, v8_names_come_apart)
{
	static const struct {
		const char *name, *function, *source;
		u32 line;
	} cases[] = {
		{ "JS:*run /my files/a.js:12:3", "run", "/my files/a.js", 12 },
		{ "JS:~get size node:internal/util:7:1", "get size", "node:internal/util", 7 },
		{ "LazyCompile:^ file:///b.mjs:4", "(anonymous b.mjs:4)", "file:///b.mjs", 4 },
		{ "RegExp:a b:1", "RegExp:a b:1", "", 0 },
		{ "JS:", "JS:", "", 0 },
	};
	struct profile *profile = profile_create();

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct source_place place = perf_map_place(profile, cases[i].name);

		cr_assert_str_eq(profile_string(profile, place.function), cases[i].function);
		cr_assert_str_eq(profile_string(profile, place.source), cases[i].source);
		cr_assert(place.line == cases[i].line);
	}
	profile_destroy(profile);
}

#define RECORD(kind, words) ((u64)(8 * (words)) << 32 | (kind))

/* Little-endian words: the header, "a" loaded at time 10, moved at 20, and "b" in its place at 30.
 */
static const u64 dump_words[] = {
	// clang-format off
	1ULL << 32 | 0x4a695444, 40, 0, 0, 0,
	RECORD(0, 9), 10, 0, 0x1000, 0x1000, 8, 1, 'a', 0xc3,
	RECORD(1, 8), 20, 0, 0x2000, 0x1000, 0x2000, 8, 1,
	RECORD(0, 9), 30, 0, 0x1000, 0x1000, 8, 2, 'b', 0xc3,
	// clang-format on
};

Test(jit_log, a_jitdump_read_in_any_pieces_gives_names_by_time)
{
	for (size_t step = 1; step <= sizeof(dump_words); step += 7) {
		struct jitdump dump = { 0 };
		size_t offset = 0;

		for (size_t size = 0; size < sizeof(dump_words);) {
			size = MIN(size + step, sizeof(dump_words));
			offset += jitdump_parse(&dump, &jit,
						cursor_at(cursor_over(dump_words, size), offset),
						(struct time_span){ 0, 100 });
		}
		cr_assert(offset == sizeof(dump_words));
		cr_assert_str_eq(name_at(0x1000, 9), "none");
		cr_assert_str_eq(name_at(0x1000, 29), "a");
		cr_assert_str_eq(name_at(0x2007, 20), "a");
		cr_assert_str_eq(name_at(0x1000, 30), "b");
		jit_index_free(&jit);
	}
}

Test(jit_log, what_is_no_jitdump_is_refused)
{
	cr_assert(jitdump_parse(&(struct jitdump){ 0 }, &jit, cursor_over(dump_words + 1, 80),
				(struct time_span){ 0 }) == -EBADMSG);
}
