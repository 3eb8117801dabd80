#include <criterion/criterion.h>

#include "base/text.h"
#include "support/random.h"
#include "support/shell.h"

Test(clean_text, keeps_what_can_be_read_and_replaces_the_rest)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "naïve 漢字 🔥", "naïve 漢字 🔥" },
		{ "[u8; 32]", "[u8: 32]" },
		{ "a\nb\033[2J\x7f", "a?b?[2J?" },
		{ "\xc2\x9b"
		  "1m",
		  "?1m" },
		{ "\xe2\x80\xae"
		  "cba\xe2\x80\xac",
		  "?cba?" },
		{ "cut \xe6\xbc", "cut \uFFFD\uFFFD" },
		{ "\xc0\xbb", "\uFFFD\uFFFD" },
		{ "\xed\xa0\x80", "\uFFFD\uFFFD\uFFFD" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		auto_array text_buffer text = { 0 };

		text_add_name(&text, cases[i][0]);
		cr_assert_str_eq(text.items, cases[i][1], "case %zu", i);
	}
}

Test(clean_text, random_bytes_become_lines_that_python_reads_as_utf8_without_controls)
{
	auto_free char *path = xasprintf("%s/lines", scratch_folder());
	FILE *lines = fopen(path, "w");
	u64 seed = 3;

	for (unsigned line = 0; line < 20000; line++) {
		auto_array text_buffer text = { 0 };
		char raw[12] = "";

		for (size_t i = 0; i + 1 < sizeof(raw); i++)
			raw[i] = i % 4 ? 0x80 + random_below(&seed, 0x41) :
					 1 + random_below(&seed, 255);
		text_add_name(&text, raw);
		fprintf(lines, "%s\n", text.items);
	}
	fclose(lines);
	shell_ok(
		"/usr/bin/python3 -c \"import unicodedata\n"
		"lines = open('lines', 'rb').read().decode().splitlines()\n"
		"assert len(lines) == 20000\n"
		"assert not any(c == ';' or unicodedata.category(c) == 'Cc' for c in ''.join(lines))\"");
}
