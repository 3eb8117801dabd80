#include "view/waits.h"

struct held_wait {
	ARRAY(struct sample) parts;
};

static bool fits(const struct wait_judge *judge, u64 length)
{
	return length >= judge->shortest && length <= judge->longest;
}

static void discard(struct held_wait *wait)
{
	array_free(&wait->parts);
	free(wait);
}

static void settle(struct wait_judge *judge, struct held_wait *wait)
{
	u64 length = wait->parts.items[wait->parts.count - 1].length;

	array_for_each(part, &wait->parts) {
		if (judge->joins)
			part->length = length;
		if (fits(judge, length))
			judge->accept(judge, part);
	}
	discard(wait);
}

static bool is_exact(const struct sample *part)
{
	return part->weight == part->time - part->start;
}

/* Extends a wait by its next part, unless that would move weight to another time or stack. */
static bool join(struct sample *wait, const struct sample *part)
{
	bool was_woken = wait->woken < wait->time;
	bool still_blocked = part->woken > part->start;
	struct sample joined = *part;

	if (wait->time != part->start || wait->user != part->user || wait->kernel != part->kernel ||
	    !is_exact(wait) || !is_exact(part) ||
	    (still_blocked && (was_woken || wait->state != part->state)))
		return false;
	joined.start = wait->start;
	joined.woken = was_woken ? wait->woken : part->woken;
	joined.weight += wait->weight;
	joined.state = wait->state;
	joined.reason = wait->reason;
	joined.flags = (part->flags & ~SAMPLE_CONTINUED) | (wait->flags & SAMPLE_CONTINUED);
	*wait = joined;
	return true;
}

static bool is_decided(const struct wait_judge *judge, const struct sample *part)
{
	if (!(part->flags & SAMPLE_ONGOING) || part->length > judge->longest)
		return true;
	return !judge->joins && part->length >= judge->shortest && judge->longest == UINT64_MAX;
}

void wait_judge_add(struct wait_judge *judge, const struct sample *part)
{
	u32 serial = profile_thread(judge->profile, part->thread)->serial;
	struct held_wait *wait = table_get(&judge->held, serial);
	bool decided = is_decided(judge, part);

	if (wait && !(part->flags & SAMPLE_CONTINUED)) { /* the rest of that one never came */
		settle(judge, table_remove(&judge->held, serial));
		wait = NULL;
	}
	if (!wait && decided) {
		if (fits(judge, part->length))
			judge->accept(judge, part);
		return;
	}
	if (!wait) {
		wait = xcalloc(1, sizeof(*wait));
		table_put(&judge->held, serial, wait);
	}
	if (!judge->joins || !wait->parts.count ||
	    !join(&wait->parts.items[wait->parts.count - 1], part))
		array_push(&wait->parts, *part);
	if (decided)
		settle(judge, table_remove(&judge->held, serial));
}

void wait_judge_finish(struct wait_judge *judge)
{
	table_for_each(slot, &judge->held)
		settle(judge, slot->value);
	table_free(&judge->held);
}

void wait_judge_clear(struct wait_judge *judge)
{
	table_for_each(slot, &judge->held)
		discard(slot->value);
	table_free(&judge->held);
}
