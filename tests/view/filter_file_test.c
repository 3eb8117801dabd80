#include "view/filter_file.h"

#include "base/text.h"
#include "support/recorded.h"

/* The rules as "scope:id:from-to", or the error. */
static const char *parsed(const char *text)
{
	auto_array time_rules rules = { 0 };
	auto_free char *copy = xstrdup(text);
	text_buffer out = { 0 };
	struct error error;

	text_add(&out, filter_file_parse(copy, strlen(copy), &rules, &error) ? error.message : "");
	array_for_each(rule, &rules)
		text_format(&out, "%c:%u:%lu-%ld%s ", "GPT"[rule->scope], rule -> id, rule -> from,
			    (long)rule -> to, rule -> origin == ORIGIN_REALTIME ? "r" : "");
	return keep_until_exit(out.items);
}

Test(filter_file, reads_every_command_and_leaves_a_lone_begin_open)
{
	cr_assert_str_eq(parsed("GLOBAL_BEGIN 1\nPROCESS_BEGIN 7 2\nTHREAD_BEGIN 7 3\n"
				"PROCESS_END 7 4\nGLOBAL_END 5\nGLOBAL_BEGIN 6\nCLOCK realtime\n"),
			 "G:0:1-5r P:7:2-4r T:7:3--1r G:0:6--1r ");
}

Test(filter_file, reads_the_same_however_it_was_saved)
{
	static const char *const texts[] = {
		"GLOBAL_BEGIN 10\r\nGLOBAL_END 20\r\n",
		"GLOBAL_BEGIN 10\rGLOBAL_END 20",
		"\xef\xbb\xbfGLOBAL_BEGIN 10\n\n\n\tGLOBAL_END\t20  \n",
		"clock Monotonic\nglobal_begin 10\nGlobal_End 20\n",
		"01-02 11:00 I app: GLOBAL_BEGIN 10\nmake: clock skew\n{\"m\":\"GLOBAL_END 20\"}\n",
		"GLOBAL_BEGIN 10\nGLOBAL_BEGIN 15\nGLOBAL_END 20 done\nGLOBAL_END 25\n",
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		cr_assert_str_eq(parsed(texts[i]), "G:0:10-20 ", "%s", texts[i]);
}

Test(filter_file, a_mistake_names_its_line_and_cause)
{
	static const char *const cases[][2] = {
		{ "\r\nGLOBAL_BEGIN 1.5\r\n", "line 2: the time in nanoseconds '1.5'" },
		{ "GLOBAL_BEGIN 1 000", "too many numbers" },
		{ "GLOBAL_BEGIN 99999999999999999999", "in range" },
		{ "THREAD_BEGIN 5", "time in nanoseconds is missing" },
		{ "GLOBAL_BEGN 1\nGLOBAL_END 2", "line 2: GLOBAL_END has no GLOBAL_BEGIN" },
		{ "GLOBAL_BEGIN 5\nGLOBAL_END 2", "earlier" },
		{ "CLOCK boottime", "cannot be read in the clock 'boottime'" },
		{ "clock monotonic_raw", "cannot be read" },
		{ "CLOCK realtime\nCLOCK monotonic", "second clock" },
		{ "hello\n", "no command" },
	};
	time_rules rules = { 0 };
	struct error error;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_contains(parsed(cases[i][0]), cases[i][1]);
	cr_assert_lt(filter_file_parse((char[]){ "\xff\xfeG\0L\0" }, 6, &rules, &error), 0);
	assert_contains(error.message, "UTF-16");
}
