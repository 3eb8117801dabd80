/* The differential flame graph. Frames are named as they are matched, so each is one box. */
#include <math.h>

#include "diff/diff.h"
#include "recording/block.h"
#include "report/figures.h"
#include "report/json_values.h"
#include "report/web_page.h"

static enum box_kind kind_of_frame(const char *name)
{
	const char *tag = name + strlen(name) - MIN(strlen(name), 4);

	return !strcmp(tag, "_[k]") ? BOX_KERNEL : !strcmp(tag, "_[j]") ? BOX_JIT : BOX_USER;
}

static void add_path(struct flame *flame, struct column *boxes, const struct diff *diff,
		     const struct change *stack)
{
	struct intern_value path = intern_get(&diff->paths, stack->path);
	const u32 *keys = path.bytes;
	size_t depth = path.size / sizeof(*keys);

	for (size_t i = 0; i < depth; i++) {
		const char *name = intern_get(&diff->names, keys[i]).bytes;
		u32 *known = column_at(boxes, keys[i], u32), box;

		if (!i)
			box = flame_add_box(flame, name, "", BOX_PROCESS);
		else if (i + 1 == depth && state_is_waiting(stack->state))
			box = flame_add_box(flame, name, "", BOX_STATE);
		else if (*known)
			box = *known - 1;
		else
			*known = 1 + (box = flame_add_box(flame, name, "", kind_of_frame(name)));
		array_push(&flame->set.steps, box);
	}
	path_set_end_path(&flame->set, stack->time[NEW]);
}

static json_t *facts_object(const struct diff *diff)
{
	auto_free char *title =
		xasprintf("%s → %s", basename(diff->files[OLD]), basename(diff->files[NEW]));
	json_t *summary =
		json_sprintf("profiles of %s and %s%s", figure_time(diff->duration[OLD]).text,
			     figure_time(diff->duration[NEW]).text,
			     diff->by_share ? "; the old times are scaled to the new total" : "");
	json_t *warnings = json_array();

	if (diff_may_mislead(diff))
		json_array_append_new(warnings, json_string(UNEQUAL_WORK));
	return json_pack("{so so s{so so} so s[]}", "title", json_printable(title), "summary",
			 summary, "metadata", "old", json_printable(diff->files[OLD]), "new",
			 json_printable(diff->files[NEW]), "warnings", warnings, "threads");
}

void diff_write_html(FILE *out, const struct diff *diff)
{
	cleanup(flame_free) struct flame flame = { 0 };
	cleanup(column_free) struct column boxes = { 0 }; /* by key, plus one */
	auto_array byte_array numbers = { 0 };

	array_for_each(stack, &diff->stacks) {
		add_path(&flame, &boxes, diff, stack);
		put_varint(&numbers, 0); /* its thread */
		put_varint(&numbers, stack->state);
	}
	array_for_each(stack, &diff->stacks) {
		put_varint(&numbers, llround(stack->time[NEW] - stack->amount));
		put_varint(&numbers, stack->time[NEW]);
		put_varint(&numbers, llround(stack->noise));
	}
	web_page_write(out, facts_object(diff), &flame, &numbers);
}
