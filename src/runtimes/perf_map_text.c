#include "runtimes/perf_map_text.h"

#include <ctype.h>

#include "base/text.h"

#define V8_TIERS "~^+*"

static void skip_blanks(struct cursor *line)
{
	while (line->left && isblank(*line->at))
		cursor_take(line, 1);
}

static void skip_prefix(struct cursor *line, const char *prefix)
{
	size_t length = strlen(prefix);

	if (line->left >= length && !strncasecmp((const char *)line->at, prefix, length))
		cursor_take(line, length);
}

/* A blank must follow it. */
static u64 take_hex(struct cursor *line)
{
	u64 value = 0;
	int digits = 0;

	skip_blanks(line);
	skip_prefix(line, "0x");
	for (; line->left && isxdigit(*line->at); digits++) {
		u8 digit = cursor_get(line, u8);

		value = value << 4 | (isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
	}
	line->failed |= !digits || digits > 16 || !isblank(cursor_get(line, u8));
	return value;
}

static void parse_line(struct jit_index *index, struct cursor line, struct time_span made)
{
	skip_prefix(&line, BYTE_ORDER_MARK);

	u64 start = take_hex(&line), size = take_hex(&line);

	skip_blanks(&line);
	while (line.left && isspace(line.at[line.left - 1]))
		line.left--;
	if (line.failed || size > UINT32_MAX)
		return;

	u32 name =
		jit_index_add_text(index, (const char *)line.at, MIN(line.left, LONGEST_JIT_NAME));

	jit_index_add(index, (struct jit_piece){ start, made, size, name });
}

size_t perf_map_parse(struct jit_index *index, struct cursor bytes, struct time_span made)
{
	size_t size = bytes.left;

	for (const u8 *end; bytes.left && (end = memchr(bytes.at, '\n', bytes.left));) {
		size_t length = end - bytes.at;

		parse_line(index, cursor_over(bytes.at, length), made);
		cursor_take(&bytes, length + 1);
	}
	return size - bytes.left;
}

bool is_v8_function(const char *name)
{
	static const char *const kinds[] = {
		"JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:", NULL
	};

	return starts_with_any(name, kinds);
}

/* Cuts ":NUMBER" off the end, and returns the number or 0. */
static u32 cut_number(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return 0;
	*colon = '\0';
	return strtoul(colon + 1, NULL, 10);
}

/* Either may have spaces: "get size", "/my files/a.js". */
static char *space_before_source(char *text)
{
	return strstr(text, " /") ?: strstr(text, " file:") ?: strrchr(text, ' ');
}

struct source_place perf_map_place(struct profile *profile, const char *name)
{
	if (!is_v8_function(name))
		return (struct source_place){ profile_add_string(profile, name) };

	const char *tier = strchr(name, ':') + 1;
	auto_free char *function = xstrdup(tier + (*tier && strchr(V8_TIERS, *tier)));
	u32 last = cut_number(function), line = cut_number(function) ?: last;
	char *space = line ? space_before_source(function) : NULL;

	if (!space)
		return (struct source_place){ profile_add_string(profile, name) };
	*space = '\0';

	const char *source = space + 1;
	auto_free char *anonymous = xasprintf("(anonymous %s:%u)", basename(source), line);

	return (struct source_place){ .function = profile_add_string(
					      profile, *function ? function : anonymous),
				      .source = profile_add_string(profile, source),
				      .line = line };
}
