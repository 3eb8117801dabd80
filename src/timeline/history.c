#include "timeline/history.h"

static struct span span_between(const struct history *history, u64 start, u64 end, u64 weight)
{
	u64 origin = history->profile->run.start;

	return (struct span){ MAX(start, origin) - origin, MAX(end, origin) - origin, weight };
}

/* Spans on their way in, since many are placed faster than one. */
struct batch {
	struct history *history;
	size_t count;
	struct span spans[ENTRY_BATCH];
	struct entry_key keys[ENTRY_BATCH];
};

static struct span state_span(const struct history *history, thread_id thread,
			      enum thread_state state, u64 start, u64 end)
{
	struct span span = span_between(history, start, end, end - start);

	span.item = thread * STATE_COUNT + state;
	return span;
}

static void flush(struct batch *batch)
{
	struct history *history = batch->history;
	u32 indexes[ENTRY_BATCH];

	entry_index_find(&history->index, &history->entries, batch->keys, batch->count, indexes);
	for (size_t i = 0; i < batch->count; i++) {
		batch->spans[i].item = indexes[i];
		history->entries.items[indexes[i]].tally.weight += batch->spans[i].weight;
	}
	span_set_add_all(&history->samples, batch->spans, batch->count);
	batch->count = 0;
}

static void add_part(struct batch *batch, struct entry_key key, struct span span)
{
	if (!span.weight)
		return;
	batch->keys[batch->count] = key;
	batch->spans[batch->count] = span;
	if (++batch->count == ENTRY_BATCH)
		flush(batch);
}

static void add_wait(struct batch *batch, const struct sample *wait, struct entry_key key)
{
	const struct history *history = batch->history;
	u64 woken = state_is_blocked(wait->state) ? wait->woken : wait->start;
	u64 tail_weight = sample_weight_between(wait, woken, wait->time);
	struct entry_key tail = key;

	key.reason = wait->reason ?: REASON_OTHER;
	key.lock = wait->lock;
	key.waker = wait->waker;
	key.waker_user = wait->waker_user;
	key.waker_kernel = wait->waker_kernel;
	key.flags = wait->flags & SAMPLE_WOKEN_BY_INTERRUPT ? ENTRY_WOKEN_BY_INTERRUPT : 0;
	add_part(batch, key, span_between(history, wait->start, woken, wait->weight - tail_weight));

	tail.state = STATE_RUNNABLE;
	if (wait->reason == REASON_PREEMPTED || wait->reason == REASON_CPU_QUOTA)
		tail.reason = wait->reason;
	add_part(batch, tail, span_between(history, woken, wait->time, tail_weight));
}

static void add_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct history *history = container_of(sink, struct history, sink);
	struct batch batch;

	batch.history = history;
	batch.count = 0;
	for (const struct sample *at = samples; at < samples + count; at++) {
		struct entry_key key = { at->user, at->kernel, at->thread, .state = at->state };

		if (state_is_waiting(at->state))
			add_wait(&batch, at, key);
		else
			add_part(&batch, key,
				 span_between(history, at->start, at->time, at->weight));
		if (!history->profile->run.off_cpu)
			span_set_add(&history->states,
				     state_span(history, at->thread, at->state,
						at->time - MIN(at->weight, at->time), at->time));
	}
	flush(&batch);
}

/* When in the stretch each state's time was spent is not known, as in any merged span. */
static void add_totals(struct history *history, const struct interval *stretch)
{
	for (unsigned state = 0; state < STATE_LOST; state++) {
		struct span span =
			state_span(history, stretch->thread, state, stretch->start, stretch->end);

		span.weight = stretch->totals->time[state];
		span.merged = true;
		if (span.weight)
			span_set_add(&history->states, span);
	}
}

static void add_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct history *history = container_of(sink, struct history, sink);

	for (const struct interval *at = intervals; at < intervals + count; at++) {
		if (at->totals)
			add_totals(history, at);
		else
			span_set_add(&history->states, state_span(history, at->thread, at->state,
								  at->start, at->end));
	}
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
	entry_index_free(&history->index);
	span_set_free(&history->samples);
	span_set_free(&history->states);
	free(history);
}
