#include "histogram/totals.h"

#include "base/clock.h"

/* Decay forgets an entry that has become lighter, or whose latest sample has faded further. */
#define LEAST_WEIGHT MICROSECOND
#define LEAST_FRESHNESS 0.01

static void free_recent(struct totals *totals)
{
	entry_index_free(&totals->index);
	array_free(&totals->recent);
	array_free(&totals->freshness);
}

void totals_free(struct totals *totals)
{
	free_recent(totals);
	packed_free(&totals->packed);
}

/* At most ENTRY_BATCH. */
static void add(struct totals *totals, const struct entry *entries, size_t count, float freshness)
{
	struct entry_key keys[ENTRY_BATCH];
	u32 indexes[ENTRY_BATCH];

	for (size_t i = 0; i < count; i++)
		keys[i] = entries[i].key;
	entry_index_find(&totals->index, &totals->recent, keys, count, indexes);
	array_extend(&totals->freshness, totals->recent.count - totals->freshness.count);
	for (size_t i = 0; i < count; i++) {
		tally_add(&totals->recent.items[indexes[i]].tally, &entries[i].tally);
		totals->freshness.items[indexes[i]] = freshness;
	}
}

void totals_add(struct totals *totals, const struct entry *entries, size_t count)
{
	add(totals, entries, count, 1);
}

/* An order in which neighbours differ little. */
static int by_key(const void *left, const void *right)
{
	const struct entry_key *a = left, *b = right;

	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	if (a->user != b->user)
		return COMPARE(a->user, b->user);
	return COMPARE(a->kernel, b->kernel) ?: memcmp(a, b, sizeof(*a));
}

/* Of running samples only each thread's latest time is used, and a repeated time takes no room. */
static void append(struct packed_entries *packed, struct entry entry, struct entry *previous)
{
	if (entry.key.state == STATE_RUNNING && entry.key.thread == previous->key.thread)
		entry.tally.last = MAX(entry.tally.last, previous->tally.last);
	packed_append(packed, &entry);
	*previous = entry;
}

void totals_pack(struct totals *totals)
{
	struct packed_reader reader = { &totals->packed, .consumes = true };
	struct packed_entries merged = { 0 };
	struct entry old, previous = { 0 };
	bool has_old = packed_read(&reader, &old);

	array_sort(&totals->recent, by_key);
	for (size_t i = 0; has_old || i < totals->recent.count;) {
		int order = i == totals->recent.count ? -1 :
			    has_old		      ? by_key(&old, &totals->recent.items[i]) :
							1;

		if (order > 0) {
			append(&merged, totals->recent.items[i++], &previous);
			continue;
		}
		if (!order)
			tally_add(&old.tally, &totals->recent.items[i++].tally);
		append(&merged, old, &previous);
		has_old = packed_read(&reader, &old);
	}
	totals_free(totals);
	totals->packed = merged;
}

/* Lists every entry as recent, but with no keys to find it by. */
static void unpack(struct totals *totals)
{
	struct packed_reader reader = { &totals->packed };

	totals_pack(totals);
	array_reserve(&totals->recent, totals->packed.count);
	for (struct entry entry; packed_read(&reader, &entry);) {
		array_push(&totals->recent, entry);
		array_push(&totals->freshness, 1);
	}
}

/* The survivors are added again in place, since none lands later than it stood. */
static void decay(struct totals *totals, double keep)
{
	size_t count = totals->recent.count;

	totals->recent.count = totals->freshness.count = 0;
	entry_index_free(&totals->index);
	packed_free(&totals->packed);
	for (size_t i = 0; i < count; i++) {
		struct entry entry = totals->recent.items[i];
		float freshness = totals->freshness.items[i] * keep;

		entry.tally.weight *= keep;
		entry.tally.waits *= keep;
		if (entry.tally.weight >= LEAST_WEIGHT && freshness >= LEAST_FRESHNESS)
			add(totals, &entry, 1, freshness);
	}
}

struct snapshot totals_snapshot(struct totals *totals, const struct profile *profile, double keep)
{
	if (totals->packed.count)
		unpack(totals);

	struct snapshot snapshot = snapshot_make(profile, &totals->recent);

	if (keep < 1)
		decay(totals, keep);
	else if (totals->packed.count)
		free_recent(totals);
	return snapshot;
}
