#include "profile/proguard_file.h"

#include <ctype.h>

#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

void proguard_file_destroy(struct proguard_file *file)
{
	if (!file)
		return;
	free(file->text);
	array_free(&file->methods);
	array_free(&file->classes);
	intern_free(&file->by_obfuscated);
	intern_free(&file->by_name);
	free(file);
}

static bool is_name(const char *text)
{
	return *text && !strpbrk(text, " \t;");
}

static bool take_number(char **at, u32 *out)
{
	if (!isdigit((u8)(*at)[0]))
		return false;

	unsigned long number = strtoul(*at, at, 10);

	*out = number;
	return number <= UINT32_MAX;
}

static bool take_colon(char **at)
{
	return **at == ':' && ++*at;
}

static bool parse_method(char *at, struct mapped_method *method)
{
	method->has_range = take_number(&at, &method->from);
	if (method->has_range &&
	    !(take_colon(&at) && take_number(&at, &method->to) && take_colon(&at)))
		return false;

	char *declaration = strsep(&at, "("), *parameters = strsep(&at, ")");
	char *name = trim_spaces(declaration + strcspn(declaration, " \t")),
	     *dot = strrchr(name, '.');

	if (!at || !is_name(name))
		return false;
	if (dot) {
		*dot = '\0';
		method->class = name;
	}
	method->name = dot ? dot + 1 : name;
	method->parameters = parameters;
	method->has_original = take_colon(&at);
	if (method->has_original && !take_number(&at, &method->original_from))
		return false;
	method->original_to = method->original_from;
	return (!take_colon(&at) || take_number(&at, &method->original_to)) && !*at;
}

/* R8 writes {"id":"sourceFile","fileName":"Cart.kt"} under a class. */
static void parse_comment(struct proguard_file *file, char *comment)
{
	char *at = strstr(comment, "\"fileName\"");

	if (!at || !file->classes.count || !strstr(comment, "\"sourceFile\""))
		return;
	at += strlen("\"fileName\"");
	strsep(&at, "\"");
	if (at)
		file->classes.items[file->classes.count - 1].source = strsep(&at, "\"");
}

static int add_class(struct proguard_file *file, const char *name, const char *obfuscated,
		     struct error *error)
{
	if (intern_add(&file->by_obfuscated, obfuscated, strlen(obfuscated)) <
		    file->classes.count ||
	    intern_add(&file->by_name, name, strlen(name)) < file->classes.count)
		return fail(
			error, EINVAL,
			"'%.200s -> %.200s' repeats a class; give each build's mapping as it was written",
			name, obfuscated);
	array_push(&file->classes, { obfuscated, name, .first_method = file->methods.count });
	return 0;
}

static int parse_line(struct proguard_file *file, char *line, struct error *error)
{
	char *arrow = strstr(line, "->");

	if (*line == '#')
		parse_comment(file, line);
	if (*line == '#' || !*line)
		return 0;
	if (arrow) {
		*arrow = '\0';

		char *left = trim_spaces(line), *right = trim_spaces(arrow + 2),
		     *colon = strchr(right, ':');
		struct mapped_method method = { right };

		if (colon && !colon[1]) {
			*colon = '\0';
			if (is_name(left) && is_name(trim_spaces(right)))
				return add_class(file, left, right, error);
		} else if (file->classes.count && is_name(right)) {
			if (!strchr(left, '(') && strpbrk(left, " \t"))
				return 0; /* a field */
			if (parse_method(left, &method)) {
				array_push(&file->methods, method);
				file->classes.items[file->classes.count - 1].method_count++;
				return 0;
			}
		}
	}
	return fail(error, EINVAL,
		    "it is neither a class, such as 'shop.Cart -> a.a:', nor a member of one; "
		    "give the mapping.txt that ProGuard or R8 wrote");
}

static void blank_out(char *text, const char *unwanted)
{
	for (char *at = text; *at; at++)
		if (starts_with(at, unwanted))
			memset(at, ' ', strlen(unwanted));
}

static int parse_lines(struct proguard_file *file, struct error *error)
{
	char *next = file->text;

	blank_out(next, BYTE_ORDER_MARK);
	blank_out(next, NO_BREAK_SPACE);
	for (size_t number = 1; next; number++) {
		size_t length = strcspn(next, "\r\n");
		bool has_two_endings = next[length] == '\r' && next[length + 1] == '\n';

		if (parse_line(file, trim_spaces(strsep(&next, "\r\n")), error))
			return fail(error, EINVAL, "line %zu: %s", number, error->message);
		if (has_two_endings)
			next++;
	}
	if (!file->classes.count)
		return fail(error, EINVAL,
			    "it maps no class; give the mapping.txt that ProGuard or R8 wrote");
	return 0;
}

int proguard_file_parse(char *text, struct proguard_file **out, struct error *error)
{
	struct proguard_file *file = xcalloc(1, sizeof(*file));

	file->text = text;

	int result = parse_lines(file, error);

	if (result)
		proguard_file_destroy(file);
	else
		*out = file;
	return result;
}
