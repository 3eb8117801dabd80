#include "report/places.h"

#include "report/stacks.h"

/* Enough to get out of a program's own wrappers for waiting. Inlined frames come free. */
#define TELLING_FRAMES 3

struct place_key {
	u32 group;
	u32 state_and_reason;
	text_id lock;
	text_id thread; /* idle threads have nothing else in common */
	text_id frames[LONGEST_CHAIN];
};

size_t place_first_frame(const struct sites *sites, const struct entry_key *key)
{
	return sites->has_call && key->state == STATE_RUNNING && !(key->flags & ENTRY_IN_KERNEL);
}

size_t place_telling_end(const struct sites *sites, const struct entry_key *key)
{
	size_t end = sites->has_call;

	if (key->state == STATE_RUNNING)
		return MIN(end + 1, sites->chain.count);
	for (size_t wanted = TELLING_FRAMES; wanted && end < sites->chain.count; end++)
		wanted -= !sites_link(sites, end)->inlined;
	return end;
}

text_id place_lock(const struct report *report, const struct entry_key *key)
{
	const struct label *lock = report_lock(report, key);

	return lock && lock->named ? lock->name : 0;
}

static struct place_key key_of(const struct report *report, struct sites *sites,
			       const struct groups *groups, const struct entry_key *entry)
{
	struct place_key key = {
		.group = groups_index(groups, report, entry->thread),
		.state_and_reason = entry->state << 8 | entry->reason,
		.lock = place_lock(report, entry),
	};

	/* Where a thread was says little about why it got no CPU. */
	if (entry->state == STATE_RUNNABLE)
		return key;
	if (groups->list.items[key.group].pace == PACE_IDLE)
		key.thread = name_stem(report->labeler,
				       profile_thread(report->profile, entry->thread)->name);

	sites_look(sites, entry->user, entry->kernel);

	size_t first = place_first_frame(sites, entry);
	size_t end = place_telling_end(sites, entry);

	for (size_t i = first; i < end; i++)
		key.frames[i - first] = sites_link(sites, i)->name;
	return key;
}

static int by_group_then_weight(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return COMPARE(a->group, b->group)			 ?:
		       COMPARE(b->tally.weight, a->tally.weight) ?:
								   COMPARE(a->first, b->first);
}

struct places places_find(const struct report *report, struct sites *sites,
			  const struct groups *groups)
{
	const entry_list *entries = &report->snapshot->entries;
	struct places places = { .next_entry = xcalloc(entries->count, sizeof(u32)) };
	cleanup(intern_free) struct intern keys = { 0 };

	array_reserve(&places.list, 1);
	for (u32 i = 0; i < entries->count; i++) {
		const struct entry *entry = &entries->items[i];

		entries_look_ahead(report->profile, entries, entry);
		if (report->two_events && entry->key.state == STATE_RUNNING)
			continue;

		struct place_key key = key_of(report, sites, groups, &entry->key);
		u32 index = intern_add_fixed(&keys, &key, sizeof(key));

		if (index == places.list.count)
			array_push(&places.list, (struct place){ key.group, .first = i });
		else
			places.next_entry[places.list.items[index].last] = i;

		struct place *place = &places.list.items[index];

		place->last = i;
		tally_add(&place->tally, &entry->tally);
		if (state_is_waiting(entry->key.state))
			place->time_by_length[entry->key.length_class] += entry->tally.weight;
	}
	array_sort(&places.list, by_group_then_weight);
	return places;
}

void places_free(struct places *places)
{
	array_free(&places->list);
	free(places->next_entry);
}

struct ballot {
	struct intern choices;
	ARRAY(struct vote) votes;
};

static void cast(struct ballot *ballot, u32 first, u32 second, const struct entry *entry)
{
	struct vote vote = { { first, second }, .heaviest = entry };

	if (!first)
		return;

	u32 index = intern_add_fixed(&ballot->choices, vote.choice, sizeof(vote.choice));

	array_reserve(&ballot->votes, 1);
	if (index == ballot->votes.count)
		array_push(&ballot->votes, vote);
	struct vote *sum = &ballot->votes.items[index];

	sum->weight += entry->tally.weight;
	sum->several_wakers |= entry->key.waker != sum->heaviest->key.waker;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->heaviest, b->heaviest);
}

/* Frees the ballot. */
static void count_votes(struct ballot *ballot, struct vote *winners, size_t count)
{
	array_sort(&ballot->votes, heaviest_first);
	for (size_t i = 0; i < MIN(count, ballot->votes.count); i++)
		winners[i] = ballot->votes.items[i];
	intern_free(&ballot->choices);
	array_free(&ballot->votes);
}

static void vote_for_waker(const struct report *report, struct sites *sites, struct ballot *ballot,
			   const struct entry *entry)
{
	const char *name = report_waker_name(report, &entry->key);
	string_id raw_name = profile_thread(report->profile, entry->key.waker)->name;

	if (!name)
		return;
	sites_look(sites, entry->key.waker_user, STACK_NONE);
	cast(ballot,
	     raw_name ? name_stem(report->labeler, raw_name) :
			labeler_add_text(report->labeler, name),
	     sites->chain.count ? sites_link(sites, sites->has_call)->name : 0, entry);
}

struct place_details place_examine(const struct report *report, struct sites *sites,
				   const struct places *places, const struct place *place)
{
	const struct entry *entries = report->snapshot->entries.items;
	struct ballot lines = { 0 }, owners = { 0 }, wakers = { 0 };
	cleanup(intern_free) struct intern threads = { 0 };
	struct place_details details = { 0 };
	u64 parting_at[LONGEST_CHAIN + 1] = { 0 };
	text_id model[LONGEST_CHAIN] = { 0 };
	u32 at = place->first;

	do {
		const struct entry *entry = &entries[at];
		size_t shared = 0;

		intern_add_fixed(&threads,
				 &profile_thread(report->profile, entry->key.thread)->serial,
				 sizeof(u32));
		cast(&owners, entry->key.lock_owner, 0, entry);
		vote_for_waker(report, sites, &wakers, entry);

		sites_look(sites, entry->key.user, entry->key.kernel);
		if (sites->chain.count)
			cast(&lines, sites_link(sites, sites->has_call)->source,
			     sites_link(sites, sites->has_call)->line, entry);
		for (size_t i = place_first_frame(sites, &entry->key); i < sites->chain.count;
		     i++, shared++) {
			if (at == place->first)
				model[shared] = sites_link(sites, i)->name;
			if (model[shared] != sites_link(sites, i)->name)
				break;
		}
		parting_at[shared] += entry->tally.weight;
	} while ((at = places->next_entry[at]));

	for (u64 parted = 0; details.shared_frames < LONGEST_CHAIN; details.shared_frames++) {
		parted += parting_at[details.shared_frames];
		if (parted > place->tally.weight / 10)
			break;
	}
	details.threads = threads.count;
	count_votes(&lines, &details.line, 1);
	count_votes(&owners, &details.owner, 1);
	count_votes(&wakers, details.wakers, COUNT_OF(details.wakers));

	sites_look(sites, entries[place->first].key.user, entries[place->first].key.kernel);
	if (details.shared_frames)
		details.shared_frames += place_first_frame(sites, &entries[place->first].key);
	return details;
}
