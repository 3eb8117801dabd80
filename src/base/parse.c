#include "base/parse.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"

#define SEPARATORS ", \t\r\n"
#define HIGHEST_CPU 4095

int parse_number(const char *text, u64 low, u64 high, u64 *out, struct error *error)
{
	char *end;

	errno = 0;

	u64 value = strtoull(text, &end, 10);

	if (!isdigit((u8)*text) || *end || errno || value < low || value > high)
		return fail(error, EINVAL,
			    "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, low,
			    high);
	*out = value;
	return 0;
}

int parse_duration(const char *text, u64 *out, struct error *error)
{
	static const struct {
		const char *name;
		u64 length;
	} units[] = {
		{ "", SECOND },	       { "ns", 1 },	      { "us", MICROSECOND },
		{ "µs", MICROSECOND }, { "ms", MILLISECOND }, { "s", SECOND },
		{ "m", MINUTE },       { "h", HOUR },	      { "d", DAY },
	};
	/* By hand, since strtod follows the locale and takes "nan" and "0x1p3". */
	long double value = 0, scale = 1;
	bool digits = false, fraction = false;
	const char *at = text;

	for (; isdigit((u8)*at) || (*at == '.' && !fraction); at++) {
		if (*at == '.') {
			fraction = true;
			continue;
		}
		digits = true;
		value = value * 10 + (*at - '0');
		scale *= fraction ? 10 : 1;
	}
	for (size_t i = 0; digits && i < COUNT_OF(units); i++) {
		long double length = value * units[i].length / scale;

		if (!strcasecmp(at, units[i].name) && length < INT64_MAX) {
			*out = (u64)length;
			return 0;
		}
	}
	return fail(error, EINVAL, "'%s' is not a time; write it like 10, 2.5, 500ms or 2m", text);
}

int parse_size(const char *text, u64 *out, struct error *error)
{
	static const char units[] = "KMGT";
	char *end;
	double size = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper((u8)*end)) : NULL;

	if (unit) {
		size *= (double)(KIB << 10 * (unit - units));
		end += 1 + (tolower((u8)end[1]) == 'i');
	}
	end += toupper((u8)*end) == 'B';
	if (!isdigit((u8)*text) || *end || size < 4 * KIB || size >= 0x1p62)
		return fail(error, EINVAL,
			    "'%s' is not a size of 4K or more; write it like 500M or 2G", text);
	*out = (u64)size;
	return 0;
}

static int parse_list(const char *text, u32 high, bool ranges, number_list *out,
		      struct error *error)
{
	auto_free char *copy = xstrdup(text);
	size_t before = out->count;
	char *rest = copy;

	for (char *word; (word = strtok_r(rest, SEPARATORS, &rest));) {
		char *dash = ranges ? strchr(word + 1, '-') : NULL;
		u64 first, last;

		if (dash)
			*dash = '\0';
		if (parse_number(word, 0, high, &first, error) ||
		    parse_number(dash ? dash + 1 : word, first, high, &last, error))
			return -EINVAL;
		while (first <= last)
			array_push(out, first++);
	}
	if (out->count == before)
		return fail(error, EINVAL, "the list is empty; write it like 1,2");
	return 0;
}

int parse_numbers(const char *text, u32 high, number_list *out, struct error *error)
{
	return parse_list(text, high, false, out, error);
}

int parse_cpus(const char *text, number_list *out, struct error *error)
{
	return parse_list(text, HIGHEST_CPU, true, out, error);
}
