/* The differential flame graph. Frames are named as they are matched, so each is one box. */
#include <math.h>

#include "base/varint.h"
#include "diff/diff.h"
#include "report/figures.h"
#include "report/json_values.h"
#include "report/web_page.h"

static enum box_kind kind_of_frame(const char *name)
{
	const char *tag = name + strlen(name) - MIN(strlen(name), 4);

	return !strcmp(tag, "_[k]") ? BOX_KERNEL : !strcmp(tag, "_[j]") ? BOX_JIT : BOX_USER;
}

struct page_builder {
	const struct diff *diff;
	struct flame flame;
	id_map box_of_frame; /* by name, plus one */
};

static u32 add_box(struct page_builder *builder, u32 name, enum box_kind kind)
{
	return flame_add_box(&builder->flame, diff_name(&builder->diff->names, name), "", kind);
}

static void add_path(struct page_builder *builder, const struct change *stack)
{
	const struct diff_names *names = &builder->diff->names;
	const struct path *path = &builder->diff->paths.paths.items[stack->name];
	const u32 *steps = path_steps(&builder->diff->paths, path),
		  *keys = names->key_of_text.items;
	u32 *known = id_map_cover(&builder->box_of_frame, names->texts.count);
	u32 *boxes = array_extend(&builder->flame.set.steps, path->depth);
	size_t end = path->depth - state_is_waiting(stack->state);

	boxes[0] = add_box(builder, steps[0], BOX_PROCESS);
	for (size_t i = 1; i < end; i++) {
		if (!known[steps[i]])
			known[steps[i]] =
				1 + add_box(builder, keys[steps[i]],
					    kind_of_frame(diff_name(names, keys[steps[i]])));
		boxes[i] = known[steps[i]] - 1;
	}
	if (end < path->depth)
		boxes[end] = add_box(builder, keys[steps[end]], BOX_STATE);
	path_set_end_path(&builder->flame.set, stack->time[NEW]);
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
	struct page_builder builder = { diff };
	auto_array byte_array numbers = { 0 };

	array_for_each(stack, &diff->stacks) {
		add_path(&builder, stack);
		put_varint(&numbers, 0); /* its thread */
		put_varint(&numbers, stack->state);
	}
	array_for_each(stack, &diff->stacks) {
		put_varint(&numbers, llround(stack->time[NEW] - stack->amount));
		put_varint(&numbers, stack->time[NEW]);
		put_varint(&numbers, llround(stack->noise));
	}
	web_page_write(out, facts_object(diff), &builder.flame, &numbers);
	flame_free(&builder.flame);
	array_free(&builder.box_of_frame);
}
