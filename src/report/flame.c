#include "report/flame.h"

#include "report/stacks.h"

struct builder {
	struct flame *flame;
	const struct report *report;
	/* Each holds a box plus one. */
	id_map box_of_label[2];			    /* the second is for wakers */
	id_map box_of_process, box_of_thread;	    /* by text */
	u32 box_of_wait[STATE_COUNT][REASON_COUNT]; /* with no lock */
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
	return intern_add_fixed(&flame->boxes, &box, sizeof(box));
}

static void push_name(struct builder *builder, id_map *known, text_id name, enum box_kind kind)
{
	u32 *box = id_map_at(known, name);

	if (!*box)
		*box = 1 + flame_add_box(builder->flame,
					 labeler_text(builder->report->labeler, name), "", kind);
	array_push(&builder->flame->set.steps, *box - 1);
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

static u32 add_label_box(struct builder *builder, label_id id, bool of_waker)
{
	const struct labeler *labeler = builder->report->labeler;
	const struct label *label = labeler_label(labeler, id);

	return flame_add_box(builder->flame, labeler_text(labeler, label->tagged),
			     labeler_text(labeler, label->dso),
			     kind_of(label) + of_waker * BOX_OF_WAKER);
}

static void push_stack(struct builder *builder, stack_id user, stack_id kernel, bool of_waker)
{
	struct labeler *labeler = builder->report->labeler;
	number_list *steps = &builder->flame->set.steps;
	size_t first = steps->count;

	labeler_stack(labeler, user, kernel, steps);
	if (of_waker)
		steps_reverse(steps->items + first, steps->count - first);

	u32 *boxes = id_map_cover(&builder->box_of_label[of_waker], labeler->labels.count);

	for (u32 *step = steps->items + first; step < steps->items + steps->count; step++) {
		if (!boxes[*step])
			boxes[*step] = 1 + add_label_box(builder, *step, of_waker);
		*step = boxes[*step] - 1;
	}
}

static u32 add_wait_box(struct builder *builder, const struct entry_key *key)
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
	return flame_add_box(builder->flame, text->items, "", BOX_STATE);
}

static void push_wait(struct builder *builder, const struct entry_key *key)
{
	u32 *box = key->lock ? &(u32){ 0 } : &builder->box_of_wait[key->state][key->reason];
	const char *waker = report_waker_name(builder->report, key);
	struct flame *flame = builder->flame;

	*box = *box ?: 1 + add_wait_box(builder, key);
	array_push(&flame->set.steps, *box - 1);
	if (!waker)
		return;
	builder->text.count = 0;
	text_format(&builder->text, "[woken by %s]", waker);
	array_push(&flame->set.steps,
		   flame_add_box(flame, builder->text.items, "", BOX_THREAD + BOX_OF_WAKER));
	push_stack(builder, key->waker_user, key->waker_kernel, true);
}

void flame_add_entries(struct flame *flame, const struct report *report, const entry_list *entries,
		       bool threads)
{
	struct builder builder = { flame, report };

	array_for_each(entry, entries) {
		const struct entry_key *key = &entry->key;

		entries_look_ahead(report->profile, entries, entry);
		push_name(&builder, &builder.box_of_process,
			  report_process_name(report, key->thread), BOX_PROCESS);
		if (threads)
			push_name(&builder, &builder.box_of_thread,
				  report_thread_name(report, key->thread), BOX_THREAD);
		push_stack(&builder, key->user, key->kernel, false);
		if (state_is_waiting(key->state))
			push_wait(&builder, key);
		path_set_end_path(&flame->set, entry->tally.weight);
	}
	array_free(&builder.box_of_label[false]);
	array_free(&builder.box_of_label[true]);
	array_free(&builder.box_of_process);
	array_free(&builder.box_of_thread);
	array_free(&builder.text);
}
