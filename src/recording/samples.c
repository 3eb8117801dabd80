/* Samples, to and from the columns of a block. */
#include "recording/events.h"

#define KNOWN_FLAGS (SAMPLE_CONTINUED | SAMPLE_ONGOING | SAMPLE_WOKEN_BY_INTERRUPT)

static void put_wait(struct draft *draft, const struct sample *sample)
{
	u64 span = sample->time - sample->start;

	draft_put(draft, SAMPLES_SPAN, span);
	draft_put(draft, SAMPLES_RUNNABLE,
		  sample->woken == sample->start ? 0 : sample->time - sample->woken + 1);
	draft_put(draft, SAMPLES_LENGTH, zigzag(sample->length - span));
}

static bool get_wait(struct block *block, struct sample *sample)
{
	u64 span = block_get(block, SAMPLES_SPAN), runnable = block_get(block, SAMPLES_RUNNABLE);

	sample->start = sample->time - span;
	sample->woken = runnable ? sample->time - (runnable - 1) : sample->start;
	sample->length = span + unzigzag(block_get(block, SAMPLES_LENGTH));
	return span && span <= sample->time && runnable <= span && sample->length <= MAX_TIME &&
	       (sample->length || sample->state == STATE_LOST);
}

/* The reader refuses what breaks the stream's rules, so one slip here would cost a whole file. */
static struct sample within_rules(struct sample sample)
{
	if (sample.state == STATE_RUNNING)
		return sample;
	sample.start = MIN(sample.start, sample.time - 1);
	sample.woken = CLAMP(sample.woken, sample.start, sample.time);
	if (!sample.length && sample.state != STATE_LOST)
		sample.length = sample.time - sample.start;
	return sample;
}

void samples_put(struct sample_coder *coder, struct draft *draft, const struct sample *samples,
		 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct sample sample = within_rules(samples[i]);
		bool running = sample.state == STATE_RUNNING;

		draft_put(draft, SAMPLES_STATE, sample.state);
		draft_put(draft, SAMPLES_THREAD, sample.thread);
		draft_put(draft, SAMPLES_CPU, sample.cpu);
		draft_put(draft, SAMPLES_TIME, zigzag(sample.time - coder->time));
		coder->time = sample.time;
		if (!running)
			put_wait(draft, &sample);
		if (!running && sample.weight == sample.time - sample.start) {
			draft_put(draft, SAMPLES_WEIGHT, 0);
		} else {
			draft_put(draft, SAMPLES_WEIGHT,
				  zigzag(sample.weight - coder->weights[running]) + 1);
			coder->weights[running] = sample.weight;
		}
		draft_put(draft, SAMPLES_USER, sample.user);
		draft_put(draft, SAMPLES_KERNEL, sample.kernel);
		draft_put(draft, SAMPLES_FLAGS, sample.flags);
		draft_put(draft, SAMPLES_REASON, sample.reason);
		draft_put(draft, SAMPLES_WAKER, sample.waker);
		draft_put(draft, SAMPLES_WAKER_USER, sample.waker_user);
		draft_put(draft, SAMPLES_WAKER_KERNEL, sample.waker_kernel);
		draft_put(draft, SAMPLES_LOCK, sample.lock);
		draft_put(draft, SAMPLES_LOCK_OWNER, sample.lock_owner);
	}
	draft->rows += count;
}

void samples_get(struct sample_coder *coder, struct dictionary *dictionary, struct block *block,
		 struct sample *samples, size_t count)
{
#define get_id(column, kind) dictionary_id(dictionary, kind, block_get(block, column))
	for (struct sample *sample = samples; sample < samples + count; sample++) {
		u64 state = block_get(block, SAMPLES_STATE);
		u64 reason = block_get(block, SAMPLES_REASON);
		u64 weight = block_get(block, SAMPLES_WEIGHT);
		u64 time = coder->time += unzigzag(block_get(block, SAMPLES_TIME));
		bool running = state == STATE_RUNNING;

		*sample = (struct sample){
			.start = time,
			.woken = time,
			.time = time,
			.thread = get_id(SAMPLES_THREAD, BLOCK_THREADS),
			.user = get_id(SAMPLES_USER, BLOCK_STACKS),
			.kernel = get_id(SAMPLES_KERNEL, BLOCK_STACKS),
			.waker = get_id(SAMPLES_WAKER, BLOCK_THREADS),
			.waker_user = get_id(SAMPLES_WAKER_USER, BLOCK_STACKS),
			.waker_kernel = get_id(SAMPLES_WAKER_KERNEL, BLOCK_STACKS),
			.lock = get_id(SAMPLES_LOCK, BLOCK_FRAMES),
			.lock_owner = block_get(block, SAMPLES_LOCK_OWNER),
			.cpu = block_get(block, SAMPLES_CPU),
			.state = state,
			.reason = reason < REASON_COUNT ? reason : REASON_OTHER,
			.flags = block_get(block, SAMPLES_FLAGS) & KNOWN_FLAGS,
		};
		if (!running && !get_wait(block, sample))
			dictionary->failed = true;
		sample->weight = weight ? coder->weights[running] += unzigzag(weight - 1) :
					  time - sample->start;
		if (state >= STATE_COUNT || time > MAX_TIME || sample->weight > MAX_TIME)
			dictionary->failed = true;
	}
#undef get_id
}
