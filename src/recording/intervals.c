/*
 * An interval starts where its thread's last one ended. A wait ends near the latest time seen on
 * its CPU, and a run ends when the next thread was switched in there. The thread is mostly that
 * CPU's last, or the one that followed it before. So a switch costs about its two new times.
 */
#include "recording/events.h"

#define TAG_STATE_MASK 7
#define TAG_WHO_SHIFT 3
#define TAG_WHO_MASK 3
#define TAG_SWITCHED_OUT (1 << 5)
#define TAG_FROM_START (1 << 6) /* the end is counted from the start, not from the prediction */
#define TAG_GAP (1 << 7)

/* Choosing by a narrow margin would cost more in tags than it saves. */
#define FROM_START_MARGIN 8

enum who {
	WHO_SAME,
	WHO_FOLLOWER,
	WHO_SLOT,
	WHO_NEW,
};

void interval_coder_free(struct interval_coder *coder)
{
	array_free(&coder->slots);
	array_free(&coder->totals);
	table_free(&coder->slot_of_thread);
}

void interval_coder_reset(struct interval_coder *coder)
{
	interval_coder_free(coder);
	*coder = (struct interval_coder){ 0 };
	array_push(&coder->slots, (struct thread_slot){ 0 });
}

static u32 add_slot(struct interval_coder *coder, thread_id thread)
{
	array_push(&coder->slots,
		   (struct thread_slot){ .end = coder->newest_start, .thread = thread });
	return coder->slots.count - 1;
}

static u64 predict_end(const struct thread_slot *slot, const struct cpu_state *cpu,
		       const struct interval *interval)
{
	if (interval->state == STATE_RUNNING && slot->replaced > interval->start)
		return slot->replaced;
	return MAX(interval->start, cpu->clock);
}

static void learn(struct interval_coder *coder, struct cpu_state *cpu, u32 slot, enum who who,
		  const struct interval *interval)
{
	if (who != WHO_SAME)
		coder->slots.items[cpu->slot].follower = slot;
	if (who == WHO_NEW)
		coder->newest_start = interval->start;
	if (interval->state == STATE_RUNNABLE) {
		coder->slots.items[cpu->resumed].replaced = interval->end;
		cpu->resumed = slot;
	}
	coder->slots.items[slot].end = interval->end;
	cpu->slot = slot;
	cpu->clock = MAX(cpu->clock, interval->end);
}

static enum who put_who(struct interval_coder *coder, struct draft *draft, thread_id thread,
			u32 *slot)
{
	const struct thread_slot *slots = coder->slots.items;
	u64 last = *slot;

	if (slots[*slot].thread == thread)
		return WHO_SAME;
	*slot = slots[*slot].follower;
	if (slots[*slot].thread == thread)
		return WHO_FOLLOWER;
	*slot = (uintptr_t)table_get(&coder->slot_of_thread, thread);
	if (*slot) {
		draft_put(draft, INTERVALS_SLOT, zigzag(*slot - last));
		return WHO_SLOT;
	}
	draft_put(draft, INTERVALS_THREAD, zigzag(thread - coder->newest_thread));
	coder->newest_thread = thread;
	*slot = add_slot(coder, thread);
	table_put(&coder->slot_of_thread, thread, (void *)(uintptr_t)*slot);
	return WHO_NEW;
}

static u32 get_who(struct interval_coder *coder, struct dictionary *dictionary, struct block *block,
		   enum who who, u32 last)
{
	if (who == WHO_SAME)
		return last;
	if (who == WHO_FOLLOWER)
		return coder->slots.items[last].follower;
	if (who == WHO_NEW) {
		coder->newest_thread += unzigzag(block_get(block, INTERVALS_THREAD));
		return add_slot(coder,
				dictionary_id(dictionary, BLOCK_THREADS, coder->newest_thread));
	}

	u64 slot = last + unzigzag(block_get(block, INTERVALS_SLOT));

	dictionary->failed |= slot >= coder->slots.count;
	return slot < coder->slots.count ? slot : 0;
}

static void put_totals(struct draft *draft, const struct state_totals *totals)
{
	draft_put(draft, INTERVALS_SWITCHES, totals ? totals->switches + 1 : 0);
	if (!totals)
		return;
	draft_put(draft, INTERVALS_LONGEST_WAIT, totals->longest_wait);
	for (unsigned state = STATE_RUNNABLE; state < STATE_LOST; state++)
		draft_put(draft, INTERVALS_WAIT_TIMES, totals->time[state]);
}

/* Gives lost time its totals, if it has any. False if they do not fit in it. */
static bool get_totals(struct block *block, struct interval *lost, struct state_totals *totals)
{
	u64 switches = block_get(block, INTERVALS_SWITCHES), rest = lost->end - lost->start;

	if (!switches)
		return true;
	lost->totals = totals;
	totals->switches = switches - 1;
	totals->longest_wait = block_get(block, INTERVALS_LONGEST_WAIT);
	for (unsigned state = STATE_RUNNABLE; state < STATE_LOST; state++) {
		totals->time[state] = block_get(block, INTERVALS_WAIT_TIMES);
		if (__builtin_sub_overflow(rest, totals->time[state], &rest))
			return false;
	}
	totals->time[STATE_RUNNING] = rest;
	return totals->switches <= lost->end - lost->start && totals->longest_wait <= MAX_TIME;
}

void intervals_put(struct interval_coder *coder, struct draft *draft,
		   const struct interval *intervals, size_t count)
{
	for (const struct interval *next = intervals; next < intervals + count; next++) {
		if (next->start >= next->end) /* holds nothing, and the reader would refuse it */
			continue;

		struct cpu_state *cpu = &coder->cpus[next->cpu % CODER_CPUS];
		u32 slot = cpu->slot;
		enum who who = put_who(coder, draft, next->thread, &slot);
		u64 gap = next->start - coder->slots.items[slot].end;
		u64 miss = zigzag(next->end - predict_end(&coder->slots.items[slot], cpu, next));
		u64 length = zigzag(next->end - next->start);
		bool from_start = length < miss / FROM_START_MARGIN;

		draft_put(draft, INTERVALS_TAG,
			  next->state | who << TAG_WHO_SHIFT |
				  (next->flags & INTERVAL_SWITCHED_OUT ? TAG_SWITCHED_OUT : 0) |
				  (from_start ? TAG_FROM_START : 0) | (gap ? TAG_GAP : 0));
		draft_put(draft, INTERVALS_CPU, next->cpu);
		if (gap)
			draft_put(draft, INTERVALS_GAP, zigzag(gap));
		draft_put(draft, INTERVALS_END + next->state, from_start ? length : miss);
		if (next->state == STATE_LOST)
			put_totals(draft, next->totals);
		learn(coder, cpu, slot, who, next);
		draft->rows++;
	}
}

void intervals_get(struct interval_coder *coder, struct dictionary *dictionary, struct block *block,
		   struct interval *intervals, size_t count)
{
	bool wrong = false;

	array_reserve(&coder->totals, count);
	for (size_t i = 0; i < count; i++) {
		u64 tag = block_get(block, INTERVALS_TAG);
		enum who who = tag >> TAG_WHO_SHIFT & TAG_WHO_MASK;
		struct interval next = {
			.cpu = block_get(block, INTERVALS_CPU),
			.state = tag & TAG_STATE_MASK,
			.flags = tag & TAG_SWITCHED_OUT ? INTERVAL_SWITCHED_OUT : 0,
		};
		struct cpu_state *cpu = &coder->cpus[next.cpu % CODER_CPUS];
		u32 slot = get_who(coder, dictionary, block, who, cpu->slot);

		next.thread = coder->slots.items[slot].thread;
		next.start = coder->slots.items[slot].end;
		if (tag & TAG_GAP)
			next.start += unzigzag(block_get(block, INTERVALS_GAP));
		next.end = tag & TAG_FROM_START ?
				   next.start :
				   predict_end(&coder->slots.items[slot], cpu, &next);
		next.end += unzigzag(block_get(block, INTERVALS_END + next.state));
		wrong |= next.state >= STATE_COUNT || next.start >= next.end || next.end > MAX_TIME;
		learn(coder, cpu, slot, who, &next);
		intervals[i] = next;
		if (next.state == STATE_LOST)
			wrong |= !get_totals(block, &intervals[i], &coder->totals.items[i]);
	}
	dictionary->failed |= wrong;
}
