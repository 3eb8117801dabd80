#include "report/stacks.h"

const char *report_waker_name(const struct report *report, const struct entry_key *key)
{
	string_id name = profile_thread(report->profile, key->waker)->name;

	if (key->flags & ENTRY_WOKEN_BY_INTERRUPT)
		return "interrupt";
	if (!key->waker && !key->waker_user && !key->waker_kernel)
		return NULL;
	return name ? labeler_text(report->labeler, labeler_string(report->labeler, name)) :
		      "another process";
}

static text_id bracketed(struct labeler *labeler, const char *lead, const char *name)
{
	auto_free char *text = xasprintf("[%s%s]", lead, name);

	return labeler_add_text(labeler, text);
}

void stack_namer_init(struct stack_namer *namer, const struct report *report, bool wakers)
{
	*namer = (struct stack_namer){ report, wakers };
	for (unsigned state = 0; state < STATE_COUNT; state++)
		namer->states[state] = bracketed(report->labeler, "", state_name(state));
}

void stack_namer_deinit(struct stack_namer *namer)
{
	array_free(&namer->text_of_label);
}

static void add_frames(struct stack_namer *namer, stack_id user, stack_id kernel,
		       number_list *steps)
{
	struct labeler *labeler = namer->report->labeler;
	size_t first = steps->count;

	labeler_stack(labeler, user, kernel, steps);
	while (namer->text_of_label.count < labeler->labels.count)
		array_push(&namer->text_of_label,
			   labeler_label(labeler, namer->text_of_label.count)->tagged);
	for (size_t i = first; i < steps->count; i++)
		steps->items[i] = namer->text_of_label.items[steps->items[i]];
}

void stack_namer_add(struct stack_namer *namer, const struct entry_key *key, number_list *steps)
{
	const struct report *report = namer->report;
	const char *waker = namer->wakers ? report_waker_name(report, key) : NULL;

	array_push(steps, report_process_name(report, key->thread));
	if (report->options.threads)
		array_push(steps, report_thread_name(report, key->thread));
	add_frames(namer, key->user, key->kernel, steps);
	if (state_is_waiting(key->state))
		array_push(steps, namer->states[key->state]);
	if (!waker)
		return;
	array_push(steps, bracketed(report->labeler, "woken by ", waker));

	size_t first = steps->count;

	add_frames(namer, key->waker_user, key->waker_kernel, steps);
	steps_reverse(steps->items + first, steps->count - first);
}

void report_add_stacks(const struct report *report, const entry_list *entries, bool wakers,
		       struct path_set *set)
{
	struct stack_namer namer;

	stack_namer_init(&namer, report, wakers);
	array_for_each(entry, entries) {
		entries_look_ahead(report->profile, entries, entry);
		stack_namer_add(&namer, &entry->key, &set->steps);
		path_set_end_path(set, entry->tally.weight);
	}
	stack_namer_deinit(&namer);
}
