#include "support/measure.h"

#include <regex.h>
#include <stdarg.h>

#include "base/array.h"

#define FORMATTED(text, format)                                               \
	auto_free char *text = NULL; /* NOLINT(bugprone-macro-parentheses) */ \
	do {                                                                  \
		va_list arguments;                                            \
		va_start(arguments, format);                                  \
		cr_assert(vasprintf(&(text), format, arguments) >= 0);        \
		va_end(arguments);                                            \
	} while (0)

static void compile(regex_t *regex, const char *pattern)
{
	cr_assert(!regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB), "bad pattern %s", pattern);
}

/* Patterns see a line without its last word, which is what is summed. */
static double sum_lines(const char *text, const char *first, const char *second, size_t *count)
{
	auto_free char *copy = xstrdup(text);
	regex_t patterns[2];
	double sum = 0;

	compile(&patterns[0], first);
	compile(&patterns[1], second);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		char *value = strrchr(line, ' ');

		if (!value)
			continue;
		*value++ = '\0';
		if (regexec(&patterns[0], line, 0, NULL, 0) ||
		    regexec(&patterns[1], line, 0, NULL, 0))
			continue;
		sum += strtod(value, NULL);
		++*count;
	}
	regfree(&patterns[0]);
	regfree(&patterns[1]);
	return sum;
}

double folded_ms(const char *folded, const char *format, ...)
{
	FORMATTED(pattern, format);

	return sum_lines(folded, pattern, "", &(size_t){ 0 }) / 1000;
}

double folded_share(const char *folded, const char *among, const char *pattern)
{
	size_t count = 0;
	double all = sum_lines(folded, among, "", &count);

	cr_assert(count, "no line matches %s in:\n%.3000s", among, folded);
	return sum_lines(folded, among, pattern, &count) / all;
}

double reported(const char *text, const char *format, ...)
{
	FORMATTED(name, format);
	auto_free char *pattern = xasprintf("^%s$", name);
	size_t count = 0;
	double sum = sum_lines(text, pattern, "", &count);

	cr_assert(count, "the workload did not report %s:\n%.3000s", name, text);
	return sum;
}

json_t *load_json(const char *path)
{
	static ARRAY(json_t *) kept;
	json_error_t error;
	json_t *report = json_loads(slurp(path), 0, &error);

	cr_assert(report, "%s: %s", path, error.text);
	array_push(&kept, report);
	return report;
}

double threads_sum(json_t *report, const char *name_pattern, const char *member)
{
	json_t *thread;
	regex_t names;
	double sum = 0;
	size_t i;

	compile(&names, name_pattern);
	json_array_foreach(json_object_get(report, "threads"), i, thread) {
		cr_assert(json_object_get(thread, member), "a thread has no %s", member);
		if (!regexec(&names, json_string_value(json_object_get(thread, "name")), 0, NULL,
			     0))
			sum += json_number_value(json_object_get(thread, member));
	}
	regfree(&names);
	return sum;
}

double threads_wall_ns(json_t *report, const char *name_pattern)
{
	const char *members[] = { "running_ns",		"runnable_ns", "sleeping_ns",
				  "uninterruptible_ns", "stopped_ns",  "lost_ns" };
	double sum = 0;

	for (size_t i = 0; i < COUNT_OF(members); i++)
		sum += threads_sum(report, name_pattern, members[i]);
	return sum;
}

double duration_of(json_t *report)
{
	return json_number_value(json_object_get(report, "duration_ns"));
}

double quality_of(json_t *report, const char *member)
{
	json_t *value = json_object_get(json_object_get(report, "quality"), member);

	cr_assert(value, "no quality.%s", member);
	return json_number_value(value);
}

double slack(void)
{
	return strtod(getenv("SLACK") ?: "1", NULL);
}
