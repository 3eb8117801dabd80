#include "view/filter_file.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/table.h"

#define LARGEST_FILE (256 * MIB)
#define BLANKS " \t\f\v"

struct parser {
	time_rules rules;
	struct table latest; /* from a scope's key to its last rule's index, plus one */
	enum time_origin origin;
	bool has_clock;
};

static const char *const scope_names[SCOPE_COUNT] = { "GLOBAL", "PROCESS", "THREAD" };

static bool in_word(char letter)
{
	return isalnum((u8)letter) || letter == '_';
}

/* Steps over `prefix` in either letter case. */
static bool skip(char **at, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncasecmp(*at, prefix, length) != 0)
		return false;
	*at += length;
	return true;
}

static bool skip_word(char **at, const char *word)
{
	char *after = *at;

	if (!skip(&after, word) || in_word(*after))
		return false;
	*at = after;
	return true;
}

/* A log may close its line with a quotation mark, but "1.5" and "1,500" must not read as 1. */
static int take_number(char **rest, const char *what, u64 high, u64 *out, struct error *error)
{
	char *word = strtok_r(*rest, BLANKS "\"'", rest);

	if (!word)
		return fail(error, EINVAL, "the %s is missing", what);
	if (parse_number(word, 0, high, out, error))
		return fail(error, EINVAL, "the %s '%.40s' is not a plain whole number in range",
			    what, word);
	return 0;
}

static int parse_edge(struct parser *parser, enum time_scope scope, bool begins, char *rest,
		      struct error *error)
{
	const char *name = scope_names[scope];
	u64 id = 0, time;

	if ((scope != SCOPE_GLOBAL &&
	     take_number(&rest, scope == SCOPE_PROCESS ? "pid" : "tid", INT32_MAX, &id, error)) ||
	    take_number(&rest, "time in nanoseconds", INT64_MAX, &time, error))
		return -EINVAL;
	if (isdigit((u8)rest[strspn(rest, BLANKS)]))
		return fail(error, EINVAL, "there are too many numbers; write %s_%s %sNANOSECONDS",
			    name, begins ? "BEGIN" : "END", scope == SCOPE_GLOBAL ? "" : "ID ");

	u64 key = time_scope_key(scope, id);
	uintptr_t latest = (uintptr_t)table_get(&parser->latest, key);
	struct time_rule *rule = latest ? &parser->rules.items[latest - 1] : NULL;
	bool open = rule && rule->to == NEVER;

	if (begins && !open) {
		array_push(&parser->rules, (struct time_rule){ time, NEVER, id, scope });
		table_put(&parser->latest, key, (void *)parser->rules.count);
	} else if (!begins && !rule) {
		return fail(error, EINVAL, "%s_END has no %s_BEGIN before it", name, name);
	} else if (!begins && open) {
		if (time < rule->from)
			return fail(error, EINVAL, "%s_END is earlier than its %s_BEGIN", name,
				    name);
		rule->to = time;
	}
	return 0;
}

static int set_clock(struct parser *parser, enum time_origin origin, struct error *error)
{
	if (parser->has_clock && parser->origin != origin)
		return fail(error, EINVAL, "this is a second clock; use one for the whole file");
	parser->has_clock = true;
	parser->origin = origin;
	return 1;
}

/* Returns 1 if a command starts here, and 0 if none does. */
static int parse_command(struct parser *parser, char *start, struct error *error)
{
	char *at = start;

	if (skip_word(&at, "CLOCK") && (!*at || isspace((u8)*at))) {
		at += strspn(at, BLANKS);
		if (skip_word(&at, "monotonic"))
			return set_clock(parser, ORIGIN_MONOTONIC, error);
		if (skip_word(&at, "realtime"))
			return set_clock(parser, ORIGIN_REALTIME, error);
		/* In small letters it may be an ordinary word in a log. */
		if (!strncmp(start, "CLOCK", 5) || !strncasecmp(at, "boottime", 8) ||
		    !strncasecmp(at, "monotonic", 9))
			return fail(error, EINVAL,
				    "a profile cannot be read in the clock '%.40s'; "
				    "use monotonic or realtime",
				    at);
	}
	for (enum time_scope scope = 0; scope < SCOPE_COUNT; scope++) {
		at = start;
		if (!skip(&at, scope_names[scope]))
			continue;

		bool begins = skip_word(&at, "_BEGIN");

		if (begins || skip_word(&at, "_END"))
			return parse_edge(parser, scope, begins, at, error) ?: 1;
	}
	return 0;
}

static int parse_line(struct parser *parser, char *line, struct error *error)
{
	int found = 0;

	for (char *at = line; !found && *at; at++)
		if (isalpha((u8)*at) && (at == line || at[-1] != '_'))
			found = parse_command(parser, at, error);
	return MIN(found, 0);
}

static int parse_lines(struct parser *parser, char *text, struct error *error)
{
	for (size_t number = 1; *text; number++) {
		char *end = text + strcspn(text, "\r\n");
		char *next = end + (!strncmp(end, "\r\n", 2) ? 2 : *end != '\0');

		*end = '\0';
		if (parse_line(parser, text, error))
			return fail(error, EINVAL, "line %zu: %s", number, error->message);
		text = next;
	}
	if (!parser->rules.count && !parser->has_clock)
		return fail(error, EINVAL,
			    "it has no command; write lines like GLOBAL_BEGIN NANOSECONDS");
	return 0;
}

int filter_file_parse(char *text, size_t size, time_rules *rules, struct error *error)
{
	struct parser parser = { 0 };

	if (strlen(text) != size)
		return fail(error, EINVAL, "it is UTF-16, or not text; save it as UTF-8");

	int result = parse_lines(&parser, text, error);

	array_for_each(rule, &parser.rules)
		rule->origin = parser.origin;
	if (!result)
		array_append(rules, parser.rules.items, parser.rules.count);
	array_free(&parser.rules);
	table_free(&parser.latest);
	return result;
}

int filter_file_read(const char *path, time_rules *rules, struct error *error)
{
	auto_array text_buffer text = { 0 };
	int status = file_read(path, LARGEST_FILE, &text);

	if (status == -EFBIG)
		return fail(error, EFBIG, "%s is over %zu MiB; keep only its commands", path,
			    LARGEST_FILE / MIB);
	if (status)
		return fail(error, -status, "cannot read %s: %m", path);
	if (filter_file_parse(text.items, text.count, rules, error))
		return fail(error, EINVAL, "%s: %s", path, error->message);
	return 0;
}
