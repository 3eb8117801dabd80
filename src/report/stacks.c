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

void report_add_stacks(const struct report *report, const entry_list *entries, bool wakers,
		       struct path_set *set)
{
	struct labeler *labeler = report->labeler;
	auto_array label_list stack = { 0 };
	text_id states[STATE_COUNT];

	for (unsigned state = 0; state < STATE_COUNT; state++)
		states[state] = bracketed(labeler, "", state_name(state));

	array_for_each(entry, entries) {
		const struct entry_key *key = &entry->key;
		const char *waker = wakers ? report_waker_name(report, key) : NULL;

		array_push(&set->steps, report_process_name(report, key->thread));
		if (report->options.threads)
			array_push(&set->steps, report_thread_name(report, key->thread));

		stack.count = 0;
		labeler_stack(labeler, key->user, key->kernel, &stack);
		array_for_each(label, &stack)
			array_push(&set->steps, labeler_label(labeler, *label)->tagged);
		if (state_is_waiting(key->state))
			array_push(&set->steps, states[key->state]);

		if (waker) {
			array_push(&set->steps, bracketed(labeler, "woken by ", waker));
			stack.count = 0;
			labeler_stack(labeler, key->waker_user, key->waker_kernel, &stack);
			for (size_t i = stack.count; i--;)
				array_push(&set->steps,
					   labeler_label(labeler, stack.items[i])->tagged);
		}
		path_set_end_path(set, entry->tally.weight);
	}
}
