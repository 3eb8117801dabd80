#include "timeline/history.h"

static struct span span_between(const struct history *history, u64 start, u64 end, u64 weight)
{
	u64 origin = history->profile->run.start;

	return (struct span){ MAX(start, origin) - origin, MAX(end, origin) - origin, weight };
}

static void add_state(struct history *history, thread_id thread, enum thread_state state, u64 start,
		      u64 end)
{
	struct span span = span_between(history, start, end, end - start);

	span.item = thread * STATE_COUNT + state;
	span_set_add(&history->states, span);
}

/* When in the stretch each state's time was spent is not known, as in any merged span. */
static void add_totals(struct history *history, const struct interval *stretch)
{
	for (unsigned state = 0; state < STATE_LOST; state++) {
		struct span span = span_between(history, stretch->start, stretch->end,
						stretch->totals->time[state]);

		span.item = stretch->thread * STATE_COUNT + state;
		span.merged = true;
		if (span.weight)
			span_set_add(&history->states, span);
	}
}

static void add_part(struct history *history, struct entry_key key, struct span span)
{
	if (!span.weight)
		return;
	span.item = intern_add(&history->keys, &key, sizeof(key));
	if (span.item == history->entries.count)
		array_push(&history->entries, (struct entry){ key });
	history->entries.items[span.item].tally.weight += span.weight;
	span_set_add(&history->samples, span);
}

static void add_wait(struct history *history, const struct sample *wait, struct entry_key key)
{
	u64 woken = state_is_blocked(wait->state) ? wait->woken : wait->start;
	u64 tail_weight = sample_weight_between(wait, woken, wait->time);
	struct entry_key tail = key;

	key.reason = wait->reason ?: REASON_OTHER;
	key.lock = wait->lock;
	key.waker = wait->waker;
	key.waker_user = wait->waker_user;
	key.waker_kernel = wait->waker_kernel;
	key.flags = wait->flags & SAMPLE_WOKEN_BY_INTERRUPT ? ENTRY_WOKEN_BY_INTERRUPT : 0;
	add_part(history, key,
		 span_between(history, wait->start, woken, wait->weight - tail_weight));

	tail.state = STATE_RUNNABLE;
	if (wait->reason == REASON_PREEMPTED || wait->reason == REASON_CPU_QUOTA)
		tail.reason = wait->reason;
	add_part(history, tail, span_between(history, woken, wait->time, tail_weight));
}

static void add_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct history *history = container_of(sink, struct history, sink);

	for (const struct sample *at = samples; at < samples + count; at++) {
		struct entry_key key = { at->user, at->kernel, at->thread, .state = at->state };

		if (state_is_waiting(at->state))
			add_wait(history, at, key);
		else
			add_part(history, key,
				 span_between(history, at->start, at->time, at->weight));
		if (!history->profile->run.off_cpu)
			add_state(history, at->thread, at->state,
				  at->time - MIN(at->weight, at->time), at->time);
	}
}

static void add_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct history *history = container_of(sink, struct history, sink);

	for (const struct interval *at = intervals; at < intervals + count; at++)
		if (at->totals)
			add_totals(history, at);
		else
			add_state(history, at->thread, at->state, at->start, at->end);
}

static int checkpoint(struct sink *sink, struct error *error)
{
	return 0;
}

struct history *history_create(const struct profile *profile)
{
	struct history *history = xcalloc(1, sizeof(*history));

	history->sink = (struct sink){ add_samples, add_intervals, checkpoint };
	history->profile = profile;
	return history;
}

void history_destroy(struct history *history)
{
	if (!history)
		return;
	array_free(&history->entries);
	intern_free(&history->keys);
	span_set_free(&history->samples);
	span_set_free(&history->states);
	free(history);
}
