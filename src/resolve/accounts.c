#include "resolve/accounts.h"

/* Threads that are asked for together come from memory side by side. */
#define THREADS_AT_ONCE 64

static inline __attribute__((always_inline)) void account_wait(struct threads *threads,
							       struct thread *thread,
							       const struct wait *wait, u64 time,
							       bool resumed)
{
	struct interval *intervals = emitter_room(threads->emitter, MAX_INTERVALS_PER_REPORT);
	size_t count = timeline_report(&thread->timeline, wait, time, resumed, intervals);

	/* Of bprof's own threads only the running time is shown, and that comes first. */
	if (!count || (thread->own && intervals->state != STATE_RUNNING))
		return;

	thread_id id = threads_id(threads, thread);

	for (size_t i = 0; i < MAX_INTERVALS_PER_REPORT; i++)
		intervals[i].thread = id;
	emit_intervals(threads->emitter, thread->own ? 1 : count);
}

/* `thread` is NULL if it was not known a moment ago. */
static inline __attribute__((always_inline)) void
account_switch(struct threads *threads, struct thread *thread, const struct switch_event *event)
{
	thread = thread ?: threads_get(threads, event->serial, event->wait.left_at, &event->wait);
	threads->now = event->time;
	account_wait(threads, thread, &event->wait, event->time, true);
	if (event->wait.state == KERNEL_DEAD)
		threads_remove(threads, thread);
}

size_t account_switches(struct threads *threads, const struct merge_entry *entries, size_t count)
{
	struct thread *found[THREADS_AT_ONCE];
	size_t taken = 0;

	count = MIN(count, THREADS_AT_ONCE);
	for (size_t i = 0; i < count; i++) {
		const struct switch_event *event = entries[i].record;

		if (merge_kind(&entries[i]) == RECORD_SWITCHES)
			table_prefetch(&threads->by_serial, event->serial);
		else
			count = i;
	}
	while (taken < count) {
		const struct switch_event *event = entries[taken].record;
		struct thread *thread = table_get(&threads->by_serial, event->serial);

		found[taken++] = thread;
		if (!thread || event->wait.state == KERNEL_DEAD) /* which changes the table */
			break;
		__builtin_prefetch(thread);
		__builtin_prefetch(&thread->timeline.in_wait);
	}
	for (size_t i = 0; i < taken; i++)
		account_switch(threads, found[i], entries[i].record);
	return taken;
}

static void account_stretch(struct threads *threads, struct thread *thread,
			    const struct wait_totals *summed)
{
	struct state_totals totals;
	struct interval stretch;

	if (!timeline_take_totals(&thread->timeline, summed, &stretch, &totals) || thread->own)
		return;
	stretch.thread = threads_id(threads, thread);
	if (emit_stretch(threads->emitter, stretch))
		threads->profile->run.quality.summed_switches += totals.switches;
}

void account_totals(struct threads *threads, const struct totals_record *record)
{
	struct thread *thread = table_get(&threads->by_serial, record->event.serial);

	if (thread)
		account_stretch(threads, thread, &record->totals);
	account_switch(threads, thread, &record->event);
}

bool account_thread(struct threads *threads, struct thread *thread,
		    const struct thread_record *record)
{
	if (record->totals.seal != totals_seal(&record->totals))
		return false;
	account_stretch(threads, thread, &record->totals);
	account_wait(threads, thread, &record->wait, record->header.time, false);
	return true;
}
