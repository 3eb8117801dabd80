#include "annotate/lookup.h"

#include <ctype.h>

#include "report/page.h"

#define SUGGESTIONS 5
#define SUGGESTION_WIDTH 120
#define LONGEST_COMPARED 128

typedef bool likeness(const char *name, const char *typed);
typedef ARRAY(text_id) name_list;

/* Without a report's tag, or the brackets of a call. */
static char *tidy(const char *typed)
{
	static const char *const endings[] = { "_[k]", "_[i]", "_[j]", "()" };
	size_t length = strlen(typed);

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (length > strlen(endings[i]) &&
		    !strcmp(typed + length - strlen(endings[i]), endings[i]))
			return xasprintf("%.*s", (int)(length - strlen(endings[i])), typed);
	return xstrdup(typed);
}

static bool ends_in_scope(const char *name, size_t length, const char *typed)
{
	size_t wanted = strlen(typed);

	return length >= wanted && !memcmp(name + length - wanted, typed, wanted) &&
	       (length == wanted || strchr(":./", name[length - wanted - 1]));
}

static bool is_short_for(const char *name, const char *typed)
{
	auto_array text_buffer bare = { 0 };
	unsigned depth = 0;

	text_add(&bare, "");
	for (const char *at = name; *at; at++) {
		depth += *at == '<';
		if (!depth)
			text_add_bytes(&bare, at, 1);
		depth -= depth && *at == '>';
	}
	return ends_in_scope(name, strlen(name), typed) ||
	       ends_in_scope(bare.items, bare.count, typed);
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[LONGEST_COMPARED + 1], length = strlen(b);

	if (length > LONGEST_COMPARED || strlen(a) > LONGEST_COMPARED)
		return SIZE_MAX;
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t changed = diagonal + (tolower((u8)*a) != tolower((u8)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static bool is_near(const char *name, const char *typed)
{
	const char *scope = strrchr(name, ':') ?: strrchr(name, '.');
	size_t allowed = 1 + strlen(typed) / 4;

	return strcasestr(name, typed) || edit_distance(name, typed) <= allowed ||
	       (scope && edit_distance(scope + 1, typed) <= allowed);
}

/* Every wait ends in the scheduler, which is no help. */
static void keep_own_code(const struct report *report, row_list *rows)
{
	size_t kept = 0;

	array_for_each(row, rows)
		if (!strchr("[", *labeler_text(report->labeler, row->cells[SORT_DSO])))
			rows->items[kept++] = *row;
	rows->count = kept ?: rows->count;
}

/* Up to one more than can be suggested. */
static name_list names_like(const struct report *report, const row_list *rows, const char *typed,
			    likeness *is_like)
{
	name_list names = { 0 };

	array_for_each(row, rows) {
		text_id name = row->cells[SORT_SYMBOL];
		bool is_new = names.count <= SUGGESTIONS;

		array_for_each(earlier, &names)
			is_new &= *earlier != name;
		if (is_new && is_like(labeler_text(report->labeler, name), typed))
			array_push(&names, name);
	}
	return names;
}

static int suggest(const struct report *report, const char *typed, const char *lead,
		   const name_list *names, struct error *error)
{
	auto_array text_buffer list = { 0 };

	text_add(&list, "");
	for (size_t i = 0; i < MIN(names->count, SUGGESTIONS); i++) {
		text_add(&list, i ? ", " : "");
		text_add_fitted(&list, labeler_text(report->labeler, names->items[i]),
				SUGGESTION_WIDTH);
	}
	return fail(error, ENOENT, "'%.200s' %s %s%s", typed, lead, list.items,
		    names->count > SUGGESTIONS ? ", ..." : "");
}

int look_up_function(const struct report *report, const char *typed, definition_list *out,
		     struct error *error)
{
	auto_free char *name = tidy(typed);

	*out = definitions_find(report, labeler_add_text(report->labeler, name));
	if (out->count)
		return 0;

	auto_array row_list rows =
		rows_collapse(report->labeler, &report->snapshot->entries,
			      &(struct sort_keys){ { SORT_SYMBOL, SORT_DSO }, 2 });
	auto_array name_list longer = names_like(report, &rows, name, is_short_for);

	if (longer.count > 1)
		return suggest(report, name, "is short for several functions; choose from", &longer,
			       error);
	if (longer.count) {
		definitions_free(out);
		*out = definitions_find(report, longer.items[0]);
	}
	if (out->count)
		return 0;

	auto_array name_list near = names_like(report, &rows, name, is_near);

	if (near.count)
		return suggest(report, name, "is in no sampled stack; did you mean", &near, error);

	keep_own_code(report, &rows);

	auto_array name_list heaviest = names_like(report, &rows, "", is_near);

	return suggest(report, name,
		       heaviest.count	? "is in no sampled stack; most time is in" :
		       report->filtered ? "has no time: no sample passed the filters" :
					  "has no time: the profile is empty",
		       &heaviest, error);
}
