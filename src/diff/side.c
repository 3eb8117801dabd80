#include "diff/side.h"

#include "histogram/histogram.h"

/* Stands before the view, to see weights before they are clipped. */
struct gauge {
	struct sink sink, *next;
	double weight, squares;
};

static void gauge_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct gauge *gauge = container_of(sink, struct gauge, sink);

	for (const struct sample *at = samples; at < samples + count; at++) {
		if (state_is_waiting(at->state) && at->weight > at->time - at->start) {
			gauge->weight += at->weight;
			gauge->squares += (double)at->weight * at->weight;
		}
	}
	gauge->next->samples(gauge->next, samples, count);
}

static int gauge_checkpoint(struct sink *sink, struct error *error)
{
	struct sink *next = container_of(sink, struct gauge, sink)->next;

	return next->checkpoint(next, error);
}

static bool passes_functions(const struct entry_key *key, void *view)
{
	return view_keeps_stacks(view, key->user, key->kernel);
}

static void take_totals(struct diff_side *side, struct histogram *histogram, struct view *view,
			const struct side_options *options)
{
	view_finish(view);
	side->snapshot = histogram_snapshot(histogram, 1);
	snapshot_filter(&side->snapshot, side->profile, passes_functions, view);
	if (options->kernel_only)
		entries_drop_user_frames(&side->snapshot.entries);
	if (options->user_only)
		entries_drop_kernel_frames(&side->snapshot.entries);
}

int side_load(struct diff_side *side, struct recording *recording, struct view *view,
	      const struct side_options *options, struct error *error)
{
	struct gauge gauge = { .sink = { .samples = gauge_samples,
					 .checkpoint = gauge_checkpoint } };
	const struct profile *profile = recording_profile(recording);
	struct histogram *histogram;
	int result = histogram_create(profile, (struct histogram_keys){ 0 }, &histogram, error);

	if (result)
		return result;
	result = view_open(view, profile, histogram_sink(histogram), &gauge.next, error);
	if (!result)
		result = recording_play(recording, &gauge.sink, error);
	if (!result) {
		*side = (struct diff_side){
			.profile = profile,
			.labeler = labeler_create(profile, options->labels),
			.duration = view_duration(view, &profile->run),
			.wait_quantum = gauge.weight ? gauge.squares / gauge.weight : 0,
		};
		side->labeler->names_are_final = true;
		take_totals(side, histogram, view, options);
	}
	histogram_destroy(histogram);
	return result;
}

void side_free(struct diff_side *side)
{
	labeler_destroy(side->labeler);
	snapshot_free(&side->snapshot);
}

/* Time that comes in n pieces of one size, at random, has a variance of n × size². */
double side_variance(const struct diff_side *side, const struct entry *entry)
{
	const struct tally *tally = &entry->tally;
	u8 state = entry->key.state;
	double piece = side->profile->run.period;

	if (state != STATE_RUNNING && tally->estimated)
		piece = MAX(piece, side->wait_quantum);
	/* Being preempted, or missing a cache, is itself a matter of chance. */
	if (state == STATE_RUNNABLE || state == STATE_UNINTERRUPTIBLE)
		piece = MAX(piece, MIN(tally->longest, tally->weight));
	return piece * tally->weight;
}
