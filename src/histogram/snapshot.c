#include "histogram/snapshot.h"

#include "base/sort.h"

#define LOOK_AHEAD 16

void tally_add(struct tally *sum, const struct tally *more)
{
	sum->weight += more->weight;
	sum->waits += more->waits;
	sum->longest = MAX(sum->longest, more->longest);
	sum->estimated |= more->estimated;
	if (more->last >= sum->last) {
		sum->last = more->last;
		sum->open_for = more->open_for;
	}
}

void thread_times_add(struct thread_times *sum, const struct thread_times *more)
{
	sum->switches += more->switches;
	sum->longest_wait = MAX(sum->longest_wait, more->longest_wait);
	for (unsigned state = 0; state < STATE_COUNT; state++) {
		sum->exact[state] += more->exact[state];
		sum->sampled[state] += more->sampled[state];
	}
	for (unsigned reason = 0; reason < REASON_COUNT; reason++)
		sum->blocked_by[reason] += more->blocked_by[reason];
}

const char *entry_reason_name(const struct entry_key *key)
{
	return key->reason == REASON_NONE ? state_name(key->state) : reason_name(key->reason);
}

static void add_to_thread(struct thread_times *row, const struct entry *entry)
{
	const struct entry_key *key = &entry->key;
	const struct tally *tally = &entry->tally;

	if (tally->last > row->last || (tally->last == row->last && key->thread > row->thread)) {
		row->last = tally->last;
		row->thread = key->thread;
	}
	if (key->flags & ENTRY_INTERVALS) {
		row->exact[key->state] += tally->weight;
		row->switches += (u64)(tally->waits + 0.5);
		row->longest_wait = MAX(row->longest_wait, tally->longest);
		return;
	}
	row->sampled[key->state] += tally->weight;
	if (state_is_blocked(key->state))
		row->blocked_by[key->reason] += tally->weight;
	if (key->lock_owner)
		row->behind_owners += tally->weight;
}

static bool by_serial(struct sort_item *items, size_t count, size_t level, const void *serials)
{
	for (size_t i = 0; i < count; i++)
		items[i].word = *(const u32 *)intern_get(serials, items[i].index).bytes;
	return !level;
}

/* By weight, then by key. Most tie, and stacks lie in memory in the order of their ids. */
static bool heaviest_first(struct sort_item *items, size_t count, size_t level, const void *entries)
{
	for (struct sort_item *item = items; item < items + count; item++) {
		const struct entry *entry = (const struct entry *)entries + item->index;

		if (level < 2)
			item->word = level ? entry->key.user : ~entry->tally.weight;
		else
			item->word = sort_word_of_bytes(&entry->key, sizeof(entry->key), level - 2);
	}
	return level < 2 + sizeof(struct entry_key) / sizeof(u64);
}

static void add_threads(struct snapshot *snapshot, const struct profile *profile,
			const entry_list *totals)
{
	cleanup(intern_free) struct intern serials = { 0 };

	array_reserve(&snapshot->threads, 1);
	array_for_each(entry, totals) {
		u32 *row = id_map_at(&snapshot->row_of_thread, entry->key.thread);

		if (!*row)
			*row = 1 +
			       intern_add_fixed(&serials,
						&profile_thread(profile, entry->key.thread)->serial,
						sizeof(u32));
		if (*row > snapshot->threads.count)
			array_push(&snapshot->threads, (struct thread_times){ 0 });
		add_to_thread(&snapshot->threads.items[*row - 1], entry);
	}

	auto_free u32 *order = sort_order(serials.count, by_serial, &serials);
	auto_free u32 *ranks = sort_ranks(serials.count, by_serial, &serials);

	sort_arrange(snapshot->threads.items, serials.count, sizeof(struct thread_times), order);
	array_for_each(row, &snapshot->row_of_thread)
		*row = *row ? 1 + ranks[*row - 1] : 0;
}

struct snapshot snapshot_make(const struct profile *profile, const entry_list *totals)
{
	auto_free u32 *order = sort_order(totals->count, heaviest_first, totals->items);
	struct snapshot snapshot = { 0 };

	add_threads(&snapshot, profile, totals);
	array_reserve(&snapshot.entries, totals->count);
	for (size_t i = 0; i < totals->count; i++) {
		const struct entry *entry = &totals->items[order[i]];

		if (entry->key.flags & ENTRY_INTERVALS) {
			snapshot.exact = true;
		} else {
			array_push(&snapshot.entries, *entry);
			snapshot.weight += entry->tally.weight;
		}
	}
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	array_free(&snapshot->entries);
	array_free(&snapshot->threads);
	array_free(&snapshot->row_of_thread);
}

struct thread_times *snapshot_thread(const struct snapshot *snapshot, const struct profile *profile,
				     thread_id thread)
{
	struct thread_times *first = snapshot->threads.items;
	u32 row = id_map_get(&snapshot->row_of_thread, thread);

	if (row)
		return first + row - 1;

	u32 serial = profile_thread(profile, thread)->serial;

	for (size_t count = snapshot->threads.count; count > 1; count -= count / 2)
		if (profile_thread(profile, first[count / 2].thread)->serial <= serial)
			first += count / 2;
	return first;
}

void stack_prefetch(const struct profile *profile, stack_id id)
{
	struct stack stack = profile_stack(profile, id);

	for (size_t i = 0; i < MIN(stack.depth, 64); i += 16)
		__builtin_prefetch(stack.frames + i);
	__builtin_prefetch(stack.frames + stack.depth);
}

/* Many at once, so that the misses on the way to each overlap as well. */
void entries_look_ahead(const struct profile *profile, const entry_list *entries,
			const struct entry *current)
{
	size_t from = current - entries->items + LOOK_AHEAD;

	if (from % LOOK_AHEAD)
		return;
	for (size_t i = from; i < MIN(from + LOOK_AHEAD, entries->count); i++)
		stack_prefetch(profile, entries->items[i].key.user);
}

void snapshot_filter(struct snapshot *snapshot, const struct profile *profile,
		     bool (*keep)(const struct entry_key *key, void *context), void *context)
{
	size_t kept = 0;

	array_for_each(entry, &snapshot->entries) {
		if (keep(&entry->key, context)) {
			snapshot->entries.items[kept++] = *entry;
			continue;
		}

		struct thread_times *row = snapshot_thread(snapshot, profile, entry->key.thread);

		snapshot->weight -= entry->tally.weight;
		row->sampled[entry->key.state] -= entry->tally.weight;
		if (state_is_blocked(entry->key.state))
			row->blocked_by[entry->key.reason] -= entry->tally.weight;
	}
	snapshot->entries.count = kept;
}

void entries_drop_user_frames(entry_list *entries)
{
	array_for_each(entry, entries)
		if (entry->key.user != STACK_LOST)
			entry->key.user = entry->key.waker_user = STACK_NONE;
}

void entries_drop_kernel_frames(entry_list *entries)
{
	array_for_each(entry, entries)
		entry->key.kernel = entry->key.waker_kernel = STACK_NONE;
}
