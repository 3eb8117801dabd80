#include "report/flame.h"

#include "report/stacks.h"

struct builder {
	struct flame *flame;
	const struct report *report;
	struct column box_of_label[2]; /* plus one; the second is for wakers */
	label_list stack;
	text_buffer text;
};

void flame_free(struct flame *flame)
{
	intern_free(&flame->texts);
	intern_free(&flame->boxes);
	path_set_free(&flame->set);
}

u32 flame_add_box(struct flame *flame, const char *name, const char *dso, enum box_kind kind)
{
	struct box box = { .name = intern_add(&flame->texts, name, strlen(name)), .kind = kind };

	box.dso = intern_add(&flame->texts, dso, strlen(dso));
	return intern_add(&flame->boxes, &box, sizeof(box));
}

static void push_box(struct builder *builder, const char *name, enum box_kind kind)
{
	array_push(&builder->flame->set.steps, flame_add_box(builder->flame, name, "", kind));
}

static enum box_kind kind_of(const struct label *label)
{
	switch (label->kind) {
	case FRAME_MARK:
		return BOX_MARK;
	case FRAME_KERNEL:
		return BOX_KERNEL;
	case FRAME_JIT:
		return BOX_JIT;
	default:
		return label->inlined ? BOX_INLINED : BOX_USER;
	}
}

static void push_stack(struct builder *builder, stack_id user, stack_id kernel, bool of_waker)
{
	struct labeler *labeler = builder->report->labeler;
	label_list *stack = &builder->stack;

	stack->count = 0;
	labeler_stack(labeler, user, kernel, stack);

	u32 *steps = array_extend(&builder->flame->set.steps, stack->count);

	for (size_t i = 0; i < stack->count; i++) {
		label_id id = stack->items[of_waker ? stack->count - 1 - i : i];
		u32 *box = column_at(&builder->box_of_label[of_waker], id, u32);
		const struct label *label = labeler_label(labeler, id);

		if (!*box)
			*box = 1 + flame_add_box(builder->flame,
						 labeler_text(labeler, label->tagged),
						 labeler_text(labeler, label->dso),
						 kind_of(label) + of_waker * BOX_OF_WAKER);
		steps[i] = *box - 1;
	}
}

static void push_wait(struct builder *builder, const struct entry_key *key)
{
	const struct label *lock = report_lock(builder->report, key);
	text_buffer *text = &builder->text;

	text->count = 0;
	text_format(text, "[%s", state_name(key->state));
	if (key->reason > REASON_OTHER)
		text_format(text, ": %s", reason_name(key->reason));
	if (lock)
		text_format(text, " %s", labeler_text(builder->report->labeler, lock->name));
	text_add(text, "]");
	push_box(builder, text->items, BOX_STATE);

	const char *waker = report_waker_name(builder->report, key);

	if (!waker)
		return;
	text->count = 0;
	text_format(text, "[woken by %s]", waker);
	push_box(builder, text->items, BOX_THREAD + BOX_OF_WAKER);
	push_stack(builder, key->waker_user, key->waker_kernel, true);
}

void flame_add_entries(struct flame *flame, const struct report *report, const entry_list *entries,
		       bool threads)
{
	struct builder builder = { flame, report };
	struct labeler *labeler = report->labeler;

	array_for_each(entry, entries) {
		const struct entry_key *key = &entry->key;

		push_box(&builder, labeler_text(labeler, report_process_name(report, key->thread)),
			 BOX_PROCESS);
		if (threads)
			push_box(&builder,
				 labeler_text(labeler, report_thread_name(report, key->thread)),
				 BOX_THREAD);
		push_stack(&builder, key->user, key->kernel, false);
		if (state_is_waiting(key->state))
			push_wait(&builder, key);
		path_set_end_path(&flame->set, entry->tally.weight);
	}
	column_free(&builder.box_of_label[false]);
	column_free(&builder.box_of_label[true]);
	array_free(&builder.stack);
	array_free(&builder.text);
}

size_t paths_shared_steps(const struct path_set *set, const struct path *a, const struct path *b)
{
	const u32 *left = set->steps.items + a->start, *right = set->steps.items + b->start;
	size_t shared = 0, limit = MIN(a->depth, b->depth);

	while (shared < limit && left[shared] == right[shared])
		shared++;
	return shared;
}

static int by_steps(const void *left, const void *right, void *context)
{
	const struct path_set *set = context;
	const struct path *a = &set->paths.items[*(const u32 *)left];
	const struct path *b = &set->paths.items[*(const u32 *)right];
	size_t shared = paths_shared_steps(set, a, b);

	if (shared == MIN(a->depth, b->depth))
		return COMPARE(a->depth, b->depth);
	return COMPARE(set->steps.items[a->start + shared], set->steps.items[b->start + shared]);
}

u32 *paths_in_order(const struct path_set *set)
{
	u32 *order = xcalloc(set->paths.count + 1, sizeof(*order));

	for (u32 i = 0; i < set->paths.count; i++)
		order[i] = i;
	qsort_r(order, set->paths.count, sizeof(*order), by_steps, (void *)set);
	return order;
}
