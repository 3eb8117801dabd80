#include "symbols/kallsyms.h"

#include <ctype.h>

#include "base/array.h"
#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"

#define MAX_FILE_SIZE (256 * MIB)
#define MAX_FUNCTION_SIZE (256 * KIB)
#define SMALLEST_PAGE (4 * KIB)

struct span {
	u64 start, end;
	const char *name; /* NULL for what only ends the function before it */
	const char *module;
	char type;
};

typedef ARRAY(struct span) span_list;

/* The lists are apart since the first, which is by far the longest, comes sorted. */
struct kallsyms {
	char *text;
	span_list kernel, modules;
	span_list programs; /* which own their names */
	bool hidden;
};

struct word {
	char *text;
	size_t length;
};

static bool word_ends_with(struct word word, const char *suffix)
{
	size_t length = strlen(suffix);

	return word.length >= length && !memcmp(word.text + word.length - length, suffix, length);
}

/* The linker script's labels for the edges of sections. */
static bool is_section_edge(struct word name)
{
	static const char *const edges[] = { "_text",	   "_stext",	 "_etext",
					     "_sinittext", "_einittext", "__pi__text" };

	for (size_t i = 0; word_ends_with(name, "text") && i < COUNT_OF(edges); i++)
		if (!strcmp(name.text, edges[i]))
			return true;
	return name.text[0] == '_' &&
	       (word_ends_with(name, "_text_start") || word_ends_with(name, "_text_end"));
}

/* Lower is better, among names for one address. */
static size_t alias_cost(const struct span *span)
{
	if (!span->name)
		return SIZE_MAX;
	return 64 * (starts_with(span->name, "__ia32_") || starts_with(span->name, "__pi_")) +
	       16 * (span->type != 'T') + strspn(span->name, "_");
}

static const char *function_name(struct word word, char type)
{
	char *name = word.text;

	if (((type | 0x20) != 't' && (type | 0x20) != 'w') || is_section_edge(word))
		return NULL;
	/* The padding before a function is part of it, as are its .cold and .isra.0 pieces. */
	if (starts_with(name, "__pfx_") || starts_with(name, "__cfi_"))
		name += strlen("__pfx_");
	*strchrnul(name, '.') = '\0';
	return *name ? name : NULL;
}

/* Up to a space or control character, eight bytes at a time, since start-up waits for this. */
static size_t word_length(const char *text)
{
	const u64 ones = UINT64_MAX / 0xff;

	for (size_t length = 0;; length += sizeof(u64)) {
		u64 bytes;

		memcpy(&bytes, text + length, sizeof(bytes));

		u64 blanks = (bytes - ones * (' ' + 1)) & ~bytes & ones * 0x80;

		if (blanks)
			return length + __builtin_ctzll(blanks) / 8;
	}
}

static struct word take_word(char **line)
{
	struct word word = { *line };

	while (*word.text && (u8)*word.text <= ' ')
		word.text++;
	word.length = word_length(word.text);
	*line = word.text + word.length + !!word.text[word.length];
	return word;
}

static bool parse_address(struct word word, u64 *out)
{
	u64 address = 0;
	bool is_hex = word.length && word.length <= 16;

	for (size_t i = 0; i < word.length; i++) {
		u8 digit = word.text[i];

		is_hex &= isxdigit(digit) != 0;
		address = address << 4 | ((digit & 0xf) + 9 * (digit >> 6));
	}
	*out = address;
	return is_hex;
}

/* "ADDRESS TYPE NAME [MODULE]". Tells whether the line had that form. */
static bool parse_line(struct kallsyms *kallsyms, char *line)
{
	struct word address = take_word(&line), type = take_word(&line);
	struct word name = take_word(&line), module = take_word(&line);
	struct span span = { .type = *type.text };

	if (!name.length || type.length != 1 || !parse_address(address, &span.start))
		return false;
	/* arm64's mapping symbols and local labels lie inside functions. */
	if (!span.start || *name.text == '$' || *name.text == '.')
		return true;
	name.text[name.length] = '\0';
	span.name = function_name(name, span.type);
	if (*module.text == '[') {
		*strchrnul(module.text, ']') = '\0';
		span.module = module.text + 1;
	}
	*array_extend(span.module ? &kallsyms->modules : &kallsyms->kernel, 1) = span;
	return true;
}

/*
 * The file gives no sizes. A function reaches the next symbol of its own module. Failing one, only
 * the rest of its page is sure to be its own.
 */
static u64 end_of(const struct span *span, const struct span *next)
{
	u64 page_end = span->start | (SMALLEST_PAGE - 1);

	if (!next)
		return page_end;
	if (next->start - span->start <= MAX_FUNCTION_SIZE &&
	    (!span->module || (next->name && !strcmp(span->module, next->module))))
		return next->start;
	return MIN(page_end, next->start);
}

/* Leaves the functions alone, in order, each with one name and an end. */
static void settle(span_list *list)
{
	struct span *spans = list->items;
	size_t kept = 0, sorted = 1;

	while (sorted < list->count && spans[sorted - 1].start <= spans[sorted].start)
		sorted++;
	if (sorted < list->count)
		array_sort(list, compare_starts);
	for (size_t i = 0; i < list->count;) {
		struct span best = spans[i];

		while (++i < list->count && spans[i].start == best.start)
			if (alias_cost(&spans[i]) < alias_cost(&best))
				best = spans[i];
		best.end = end_of(&best, i < list->count ? &spans[i] : NULL);
		if (best.name)
			spans[kept++] = best;
	}
	list->count = kept;
}

static void separate_programs(struct kallsyms *kallsyms)
{
	size_t kept = 0;

	array_for_each(span, &kallsyms->modules)
		if (!strcmp(span->module, "bpf"))
			kallsyms_add_program(kallsyms, span->start, span->end - span->start,
					     span->name);
		else
			kallsyms->modules.items[kept++] = *span;
	kallsyms->modules.count = kept;
}

/* Takes over the text. */
static int parse_text(text_buffer *text, struct kallsyms **out)
{
	struct kallsyms *kallsyms = xcalloc(1, sizeof(*kallsyms));
	bool understood = false;

	memset(array_extend(text, sizeof(u64)), 0, sizeof(u64)); /* for word_length */
	kallsyms->text = text->items;
	*text = (text_buffer){ 0 };
	for (char *rest = kallsyms->text + byte_order_mark_size(kallsyms->text); *rest;) {
		char *line = rest, *end = strchrnul(line, '\n');

		rest = end + !!*end;
		*end = '\0';
		understood |= parse_line(kallsyms, line);
	}
	if (!understood) {
		kallsyms_destroy(kallsyms);
		return -EINVAL;
	}
	kallsyms->hidden = !kallsyms->kernel.count && !kallsyms->modules.count;
	settle(&kallsyms->kernel);
	settle(&kallsyms->modules);
	separate_programs(kallsyms);
	*out = kallsyms;
	return 0;
}

int kallsyms_parse(const void *text, size_t size, struct kallsyms **out)
{
	text_buffer copy = { 0 };

	array_append(&copy, text, size);
	return parse_text(&copy, out);
}

int kallsyms_load(const char *path, struct kallsyms **out, struct error *error)
{
	auto_array text_buffer text = { 0 };

	array_reserve(&text, 16 * MIB); /* untouched pages are free, and growing is not */

	int status = file_read(path, MAX_FILE_SIZE, &text);

	if (status && status != -EFBIG)
		return fail(error, -status, "cannot read kernel symbols from %s: %m", path);
	if (status || parse_text(&text, out))
		return fail(error, EINVAL,
			    "%s is not a list of kernel symbols in UTF-8 or ASCII; "
			    "save one with: sudo cat /proc/kallsyms > FILE",
			    path);
	return 0;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	array_for_each(program, &kallsyms->programs)
		free((char *)program->name);
	array_free(&kallsyms->programs);
	array_free(&kallsyms->modules);
	array_free(&kallsyms->kernel);
	free(kallsyms->text);
	free(kallsyms);
}

bool kallsyms_hidden(const struct kallsyms *kallsyms)
{
	return kallsyms->hidden;
}

/* Puts `program`, or nothing if it has no name, in place of those that it overlaps. */
static void replace_programs(span_list *list, struct span program)
{
	size_t first = array_count_up_to_by(list, end, program.start), last = first;
	size_t added = program.name != NULL;

	array_reserve(list, 1);
	for (; last < list->count && list->items[last].start < program.end; last++)
		free((char *)list->items[last].name);
	memmove(&list->items[first + added], &list->items[last],
		(list->count - last) * sizeof(program));
	list->count += first + added - last;
	if (added)
		list->items[first] = program;
}

void kallsyms_add_program(struct kallsyms *kallsyms, u64 start, u64 size, const char *name)
{
	if (start + size > start)
		replace_programs(&kallsyms->programs,
				 (struct span){ start, start + size, xstrdup(name), "bpf" });
}

void kallsyms_remove_program(struct kallsyms *kallsyms, u64 start)
{
	replace_programs(&kallsyms->programs, (struct span){ start, start + 1 });
}

bool kallsyms_find(const struct kallsyms *kallsyms, u64 address, struct kernel_symbol *out)
{
	const span_list *lists[] = { &kallsyms->programs, &kallsyms->modules, &kallsyms->kernel };

	for (size_t i = 0; i < COUNT_OF(lists) && !kallsyms->hidden; i++) {
		size_t at = array_count_up_to_by(lists[i], end, address);

		if (at < lists[i]->count && lists[i]->items[at].start <= address) {
			const struct span *span = &lists[i]->items[at];

			*out = (struct kernel_symbol){ span->start, span->name, span->module };
			return true;
		}
	}
	return false;
}
