/* The text report's section on threads that wait for each other's locks. */
#include "base/clock.h"
#include "base/table.h"
#include "report/text.h"

/* Owners are read one by one, so a busy lock can seem to be in a cycle for a moment. */
#define STUCK_FOR (100 * MILLISECOND)
#define SHOWN_THREADS 16

struct waiter {
	const struct entry *entry;
	const struct profile_thread *thread;
	struct waiter *owner;
	const struct waiter *reached_from;
};

typedef ARRAY(struct waiter) waiter_list;

/* The threads that were last seen in a long wait for a lock with a known owner. */
static waiter_list find_waiters(const struct report *report)
{
	waiter_list waiters = { 0 };
	cleanup(table_free) struct table by_tid = { 0 };

	array_for_each(entry, &report->snapshot->entries) {
		if (!entry->key.lock_owner || !entry->tally.open_for ||
		    entry->tally.open_for < MIN(STUCK_FOR, report->duration / 2))
			continue;

		const struct thread_times *times =
			snapshot_thread(report->snapshot, report->profile, entry->key.thread);

		if (times->last < entry->tally.last + STUCK_FOR)
			array_push(&waiters, (struct waiter){
						     entry,
						     profile_thread(report->profile, times->thread),
					     });
	}
	array_for_each(waiter, &waiters)
		table_put(&by_tid, waiter->thread->tid, waiter);
	array_for_each(waiter, &waiters)
		waiter->owner = table_get(&by_tid, waiter->entry->key.lock_owner);
	return waiters;
}

static void show_waiter(struct page *page, struct sites *sites, const struct waiter *waiter)
{
	const struct entry_key *key = &waiter->entry->key;
	auto_array text_buffer where = { 0 };

	page_format(page, PLAIN, "  %s (%u) waits for ",
		    page_text(page, labeler_string(page->labeler, waiter->thread->name)),
		    waiter->thread->tid);
	page_put(page, BOLD,
		 key->lock ? page_text(page, report_lock(page->report, key)->name) : "a lock");
	page_format(page, PLAIN, ", held by %u", key->lock_owner);

	sites_look(sites, key->user, key->kernel);
	if (sites->chain.count) {
		page_put(page, PLAIN, ", in ");
		sites_add_chain(sites, &where, sites->has_call, sites->chain.count,
				MAX(page_room(page), 24));
		page_put(page, PLAIN, where.items);
	}
	page_end_line(page);
}

static void show_cycle(struct page *page, struct sites *sites, const struct waiter *first)
{
	const struct waiter *waiter = first;
	u64 shortest = NEVER;
	size_t count = 0;

	do {
		shortest = MIN(shortest, waiter->entry->tally.open_for);
		count++;
	} while ((waiter = waiter->owner) != first);

	page_end_line(page);
	page_put(page, ALERT, "Deadlock:");
	if (count == 1)
		page_put(page, PLAIN, " a thread has waited for itself");
	else
		page_format(page, PLAIN, " %zu threads have waited for each other", count);
	page_format(page, PLAIN, " for at least %s", figure_time(shortest).text);
	page_end_line(page);
	for (size_t i = 0; i < MIN(count, SHOWN_THREADS); i++, waiter = waiter->owner)
		show_waiter(page, sites, waiter);
	if (count > SHOWN_THREADS) {
		page_format(page, DIM, "  and %zu more", count - SHOWN_THREADS);
		page_end_line(page);
	}
}

void show_deadlocks(struct page *page, struct sites *sites)
{
	auto_array waiter_list waiters = find_waiters(page->report);

	array_for_each(start, &waiters) {
		struct waiter *waiter = start;

		if (start->reached_from)
			continue;
		for (; waiter && !waiter->reached_from; waiter = waiter->owner)
			waiter->reached_from = start;
		if (waiter && waiter->reached_from == start)
			show_cycle(page, sites, waiter);
	}
}
