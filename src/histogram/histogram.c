#include "histogram/histogram.h"

#include <bsd/sys/tree.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/id_map.h"
#include "base/signals.h"
#include "histogram/totals.h"

/* The engine is woken at this size, at which a tree still fits in the cache. */
#define NODES_BEFORE_SWAP 1024
/* A tree grows past that while the engine is busy, and then gives its memory back. */
#define MOST_NODES_KEPT (32 * NODES_BEFORE_SWAP)
#define LOOK_AHEAD 24 /* intervals */
/* Totals are packed in a run that goes on unwatched, with at most this part of a core. */
#define QUIET_BEFORE_PACKING (10 * SECOND)
#define PACKING_INTERVAL (2 * SECOND)
#define PACKING_CORE_DIVISOR 100

struct node {
	RB_ENTRY(node) links;
	struct entry entry;
};

struct input {
	RB_HEAD(input_tree, node) tree;
	struct column nodes; /* reused after each collapse */
	u32 count;
};

/* A thread's intervals since the last checkpoint. */
struct interval_sums {
	u64 time[STATE_COUNT];
	u64 switches;
	u64 waited, longest_wait;
	u64 last; /* 0 if there were none */
	thread_id thread;
};

struct request {
	double keep;
	struct snapshot snapshot;
};

struct histogram {
	const struct profile *profile;
	struct histogram_keys keys;

	/* The source's. */
	struct sink sink;
	ARRAY(struct interval_sums) sums;
	id_map place_of_thread; /* in `sums`, plus one */

	/* Shared. */
	pthread_mutex_t mutex;
	struct input inputs[2], *current;
	sem_t work, answered;
	_Atomic(struct request *) request;
	atomic_bool stopping;

	/* The engine's. */
	pthread_t thread;
	struct totals totals;
	u64 pack_at;
	struct column thread_of_name;
};

static inline int compare_nodes(const struct node *left, const struct node *right)
{
	const struct entry_key *a = &left->entry.key, *b = &right->entry.key;

	return COMPARE(a->user, b->user) ?: memcmp(a, b, sizeof(*a));
}

// NOLINTNEXTLINE: libbsd's code
RB_GENERATE_INTERNAL(input_tree, node, links, compare_nodes, __attribute__((unused)) static)

/* With the mutex held. */
static void insert(struct histogram *histogram, const struct entry *entry)
{
	struct input *input = histogram->current;
	struct node *node = column_at(&input->nodes, input->count, struct node);

	node->entry = *entry;
	node = RB_INSERT(input_tree, &input->tree, node);
	if (node)
		tally_add(&node->entry.tally, &entry->tally);
	else if (++input->count == NODES_BEFORE_SWAP)
		sem_post(&histogram->work);
}

static void set_length(struct entry *entry, u64 length)
{
	entry->tally.longest = length;
	entry->key.length_class = 0;
	for (u64 bound = 10 * MICROSECOND; bound <= MIN(length, SECOND); bound *= 10)
		entry->key.length_class++;
}

static void insert_wait(struct histogram *histogram, const struct sample *sample,
			struct entry entry)
{
	bool blocked = state_is_blocked(sample->state);
	u64 woken = blocked ? sample->woken : sample->start;
	u64 length = MAX(sample->length, sample->time - sample->start);
	u64 tail_length = blocked ? sample->time - woken : length;
	u64 tail_weight = sample_weight_between(sample, woken, sample->time);

	entry.tally.estimated = sample->weight != sample->time - sample->start;
	/* A wait that is reported in parts is counted with its first. */
	if (!(sample->flags & SAMPLE_CONTINUED) && length)
		entry.tally.waits = (double)sample->weight / length;

	if (tail_weight) {
		struct entry tail = entry;

		tail.key.state = STATE_RUNNABLE;
		if (sample->reason == REASON_PREEMPTED || sample->reason == REASON_CPU_QUOTA)
			tail.key.reason = sample->reason;
		tail.tally.weight = tail_weight;
		set_length(&tail, tail_length);
		insert(histogram, &tail);
	}
	if (tail_weight == sample->weight)
		return;

	entry.key.reason = sample->reason ?: REASON_OTHER;
	entry.key.waker = sample->waker;
	entry.key.waker_user = sample->waker_user;
	entry.key.waker_kernel = sample->waker_kernel;
	entry.key.lock = sample->lock;
	entry.key.lock_owner = sample->lock_owner;
	if (sample->flags & SAMPLE_WOKEN_BY_INTERRUPT)
		entry.key.flags |= ENTRY_WOKEN_BY_INTERRUPT;
	if (sample->flags & SAMPLE_ONGOING && !tail_length)
		entry.tally.open_for = length;
	entry.tally.weight -= tail_weight;
	set_length(&entry, length - tail_length);
	insert(histogram, &entry);
}

static void add_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct histogram *histogram = container_of(sink, struct histogram, sink);

	pthread_mutex_lock(&histogram->mutex);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		struct entry entry = {
			.key.user = sample->user,
			.key.kernel = sample->kernel,
			.key.thread = sample->thread,
			.key.cpu = histogram->keys.cpus ? sample->cpu : 0,
			.key.state = sample->state,
			.key.flags = sample->kernel ? ENTRY_IN_KERNEL : 0,
			.tally = { .weight = sample->weight,
				   .last = sample->time,
				   .estimated = true },
		};

		if (state_is_waiting(sample->state))
			insert_wait(histogram, sample, entry);
		else
			insert(histogram, &entry);
	}
	pthread_mutex_unlock(&histogram->mutex);
}

static inline struct interval_sums *sums_of(struct histogram *histogram, thread_id thread)
{
	u32 *place = id_map_at(&histogram->place_of_thread, thread);

	if (!*place) {
		array_push(&histogram->sums, { .thread = thread });
		*place = histogram->sums.count;
	}
	return &histogram->sums.items[*place - 1];
}

static void add_totals(struct interval_sums *sums, const struct state_totals *totals)
{
	for (unsigned state = 0; state < STATE_LOST; state++)
		sums->time[state] += totals->time[state];
	sums->switches += totals->switches;
	sums->waited = 0;
	sums->longest_wait = MAX(sums->longest_wait, totals->longest_wait);
}

static inline void add_interval(struct interval_sums *sums, const struct interval *interval)
{
	bool switched = interval->flags & INTERVAL_SWITCHED_OUT;
	u64 length = interval->end - interval->start;

	sums->last = interval->end;
	if (interval->totals)
		return add_totals(sums, interval->totals);
	sums->time[interval->state] += length;
	sums->switches += switched;
	sums->waited =
		state_is_waiting(interval->state) ? (switched ? 0 : sums->waited) + length : 0;
	sums->longest_wait = MAX(sums->longest_wait, sums->waited);
}

/* These come by the million, so they are summed before any tree or lock. */
static void add_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct histogram *histogram = container_of(sink, struct histogram, sink);

	for (const struct interval *one = intervals, *end = one + count; one < end;) {
		/* The sums of thousands of threads do not stay in the cache. */
		if (end - one > LOOK_AHEAD) {
			struct interval_sums *later = sums_of(histogram, one[LOOK_AHEAD].thread);

			__builtin_prefetch(later->time);
			__builtin_prefetch(&later->last);
		}

		struct interval_sums *sums = sums_of(histogram, one->thread);

		do
			add_interval(sums, one++);
		while (one < end && one->thread == sums->thread);
	}
}

static void insert_sums(struct histogram *histogram, const struct interval_sums *sums)
{
	struct entry entry = {
		.key = { .thread = sums->thread, .flags = ENTRY_INTERVALS },
		.tally = { .waits = sums->switches,
			   .longest = sums->longest_wait,
			   .last = sums->last },
	};

	for (unsigned state = 0; state < STATE_COUNT; state++) {
		if (!sums->time[state])
			continue;
		entry.key.state = state;
		entry.tally.weight = sums->time[state];
		insert(histogram, &entry);
		entry.tally.waits = 0;
	}
}

/* Their waits may go on. Nothing else needs to be remembered of a thread, which may be dead. */
static void keep_waiting_threads(struct histogram *histogram)
{
	struct interval_sums *items = histogram->sums.items;
	u32 kept = 0;

	array_for_each(sums, &histogram->sums) {
		histogram->place_of_thread.items[sums->thread] = sums->waited ? kept + 1 : 0;
		if (sums->waited)
			items[kept++] = (struct interval_sums){ .waited = sums->waited,
								.thread = sums->thread };
	}
	histogram->sums.count = kept;
}

static int checkpoint(struct sink *sink, struct error *error)
{
	struct histogram *histogram = container_of(sink, struct histogram, sink);

	pthread_mutex_lock(&histogram->mutex);
	array_for_each(sums, &histogram->sums)
		if (sums->last)
			insert_sums(histogram, sums);
	pthread_mutex_unlock(&histogram->mutex);
	keep_waiting_threads(histogram);
	return 0;
}

/* Gives the entry to the first thread that had its process name. */
static void join_threads(struct histogram *histogram, struct entry *entry)
{
	string_id name = profile_thread(histogram->profile, entry->key.thread)->process_name;
	thread_id *first = column_at(&histogram->thread_of_name, name, thread_id);

	*first = *first ?: entry->key.thread;
	if (histogram->keys.thread_times && entry->key.flags & ENTRY_INTERVALS)
		return;
	/* Or that thread would seem to have kept this name until then. */
	if (histogram->keys.thread_times)
		entry->tally.last = 0;
	entry->key.thread = *first;
}

static void swap_and_collapse(struct histogram *histogram)
{
	pthread_mutex_lock(&histogram->mutex);
	struct input *idle = histogram->current;

	histogram->current = &histogram->inputs[idle == &histogram->inputs[0]];
	pthread_mutex_unlock(&histogram->mutex);

	for (u32 first = 0; first < idle->count; first += ENTRY_BATCH) {
		size_t count = MIN(idle->count - first, ENTRY_BATCH);
		struct entry entries[ENTRY_BATCH];

		for (size_t i = 0; i < count; i++)
			entries[i] = column_at(&idle->nodes, first + i, struct node)->entry;
		for (size_t i = 0; i < count && !histogram->keys.threads; i++)
			join_threads(histogram, &entries[i]);
		totals_add(&histogram->totals, entries, count);
	}
	if (idle->count > MOST_NODES_KEPT)
		column_free(&idle->nodes);
	RB_INIT(&idle->tree);
	idle->count = 0;
}

static void pack_if_due(struct histogram *histogram)
{
	if (clock_now() < histogram->pack_at)
		return;

	u64 spent = clock_read(CLOCK_THREAD_CPUTIME_ID);

	totals_pack(&histogram->totals);
	spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - spent;
	histogram->pack_at = clock_now() + MAX(spent * PACKING_CORE_DIVISOR, PACKING_INTERVAL);
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) && errno == EINTR)
		;
}

static void *run_engine(void *argument)
{
	struct histogram *histogram = argument;

	for (await(&histogram->work); !histogram->stopping; await(&histogram->work)) {
		/* Taken before the swap, so that the answer has all that preceded the request. */
		struct request *request = atomic_exchange(&histogram->request, NULL);

		swap_and_collapse(histogram);
		if (!request) {
			pack_if_due(histogram);
			continue;
		}
		request->snapshot =
			totals_snapshot(&histogram->totals, histogram->profile, request->keep);
		histogram->pack_at = clock_now() + QUIET_BEFORE_PACKING;
		sem_post(&histogram->answered);
	}
	return NULL;
}

struct snapshot histogram_snapshot(struct histogram *histogram, double keep)
{
	struct request request = { .keep = keep };

	histogram->request = &request;
	sem_post(&histogram->work);
	await(&histogram->answered);
	return request.snapshot; // NOLINT(clang-analyzer-core.StackAddressEscape): it was taken
}

struct sink *histogram_sink(struct histogram *histogram)
{
	return &histogram->sink;
}

int histogram_create(const struct profile *profile, struct histogram_keys keys,
		     struct histogram **out, struct error *error)
{
	struct histogram *histogram = xcalloc(1, sizeof(*histogram));

	histogram->profile = profile;
	histogram->keys = keys;
	histogram->pack_at = clock_now() + QUIET_BEFORE_PACKING;
	histogram->sink = (struct sink){ add_samples, add_intervals, checkpoint };
	histogram->current = &histogram->inputs[0];
	pthread_mutex_init(&histogram->mutex, NULL);
	sem_init(&histogram->work, 0, 0);
	sem_init(&histogram->answered, 0, 0);

	int code = -thread_start(&histogram->thread, "bprof-histogram", run_engine, histogram);

	if (code) {
		free(histogram);
		return fail(error, code, "cannot start the histogram's thread: %m");
	}
	*out = histogram;
	return 0;
}

void histogram_destroy(struct histogram *histogram)
{
	if (!histogram)
		return;
	histogram->stopping = true;
	sem_post(&histogram->work);
	pthread_join(histogram->thread, NULL);
	sem_destroy(&histogram->work);
	sem_destroy(&histogram->answered);
	pthread_mutex_destroy(&histogram->mutex);
	column_free(&histogram->inputs[0].nodes);
	column_free(&histogram->inputs[1].nodes);
	array_free(&histogram->place_of_thread);
	column_free(&histogram->thread_of_name);
	array_free(&histogram->sums);
	totals_free(&histogram->totals);
	free(histogram);
}
