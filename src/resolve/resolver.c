#include "resolve/resolver.h"

#include "resolve/accounts.h"

/* In glibc's pthread_mutex_t: the owner's tid, then the number of users. */
#define MUTEX_OWNER_OFFSET 8

void resolver_deinit(struct resolver *resolver)
{
	threads_free(&resolver->threads);
	array_free(&resolver->user_stacks.shown.frames);
	stack_memory_free(&resolver->memory);
	array_free(&resolver->enclosures);
}

static void keep_enclosure(struct resolver *resolver, const struct record *record)
{
	if (resolver->enclosures.count && resolver->enclosures.items[0]->time != record->time)
		resolver->enclosures.count = 0;
	array_push(&resolver->enclosures, record);
}

static void use_enclosures(struct resolver *resolver, const struct stack_record *record)
{
	stack_memory_reset(&resolver->memory);
	array_for_each(enclosure, &resolver->enclosures) {
		const struct page_record *page = (const void *)*enclosure;

		if (page->header.time != record->header.time || page->serial != record->serial)
			continue;
		if (page->header.kind == RECORD_PAGE)
			array_push(&resolver->memory.pages, page);
		else
			resolver->memory.notes = ((const struct notes_record *)*enclosure)->notes;
	}
}

/* A sample with the record's stacks and all that follows from them, but no times. */
static struct sample resolve_stacks(struct resolver *resolver, const struct thread *thread,
				    const struct stack_record *record)
{
	struct process *process = tracker_find(resolver->tracker, record->image);
	struct kernel_stack kernel = kernel_stacks_resolve(resolver->kernel_stacks, record);
	const struct user_stack *walked = &resolver->user_stacks.walked;
	struct sample sample = { .kernel = kernel.id, .reason = kernel.reason };

	if (kernel.in_interrupt) {
		sample.flags = SAMPLE_WOKEN_BY_INTERRUPT;
		return sample;
	}
	sample.user =
		user_stacks_resolve(&resolver->user_stacks, process, record, &resolver->memory);
	sample.reason = resolver->user_stacks.shown.reason ?: kernel.reason;
	if (walked->in_unknown_code && thread && thread->tid)
		tracker_look_again(resolver->tracker, process, thread->tid);
	if (process && record->futex && kernel.reason == REASON_LOCK)
		sample.lock = user_stacks_global(&resolver->user_stacks, process, record->futex);
	return sample;
}

static bool is_cut(const struct profile *profile, stack_id id)
{
	struct stack stack = profile_stack(profile, id);

	return stack.depth && stack.frames[stack.depth - 1] == FRAME_TRUNCATED;
}

static void count_stack(struct resolver *resolver, const struct sample *sample, bool in_kernel)
{
	struct profile *profile = resolver->profile;
	bool whole = !is_cut(profile, sample->user) && !is_cut(profile, sample->kernel);

	profile->run.quality.samples++;
	profile->run.quality.whole_stacks += whole;
	profile->run.quality.unwound_in_kernel += in_kernel;
}

static void set_span(struct resolver *resolver, struct thread *thread, struct sample *sample,
		     const struct wait *wait, u64 time)
{
	sample->thread = threads_id(&resolver->threads, thread);
	sample->start = wait->left_at;
	sample->woken = wait->woken_at;
	sample->time = time;
	sample->length = time - wait->left_at;
	sample->cpu = wait->cpu;
	sample->state = wait->state;
	if (wait->state == KERNEL_RUNNABLE)
		sample->reason = wait->throttled ? REASON_CPU_QUOTA : REASON_PREEMPTED;
	else if (wait->state == KERNEL_STOPPED || !sample->reason)
		sample->reason = REASON_OTHER;
}

/* `wait_number` is that of the record that bears the totals. */
static void charge_lost_time(struct resolver *resolver, struct thread *thread,
			     const struct lost_time *lost, u32 wait_number, u64 time)
{
	struct open_wait *open = &thread->open_wait;
	u64 on_cpu = lost->on_cpu - MIN(lost->on_cpu, thread->lost.on_cpu);
	u64 off_cpu = lost->off_cpu - MIN(lost->off_cpu, thread->lost.off_cpu);
	struct sample sample = { .time = MIN(time, resolver->emitter.end - 1), .user = STACK_LOST };

	thread->lost.on_cpu += on_cpu;
	thread->lost.off_cpu += off_cpu;
	/* The record of that wait's end is among the lost, but part of it has been charged. */
	if (open->taken && (int32_t)(wait_number - open->number) > 0) {
		off_cpu -= MIN(off_cpu, open->charged);
		*open = (struct open_wait){ 0 };
	}
	if (!on_cpu && !off_cpu)
		return;
	sample.thread = threads_id(&resolver->threads, thread);
	sample.start = sample.woken = sample.time;
	sample.weight = on_cpu;
	if (on_cpu)
		emit_sample(&resolver->emitter, sample, 0);
	sample.state = STATE_LOST;
	sample.reason = REASON_OTHER;
	sample.weight = sample.length = off_cpu;
	sample.start -= MIN(sample.time, off_cpu);
	if (off_cpu)
		emit_sample(&resolver->emitter, sample, 0);
}

static struct thread *thread_for(struct resolver *resolver, const struct stack_record *record)
{
	return threads_get(&resolver->threads, record->serial, record->header.time, &record->wait);
}

static void take_sample(struct resolver *resolver, const struct stack_record *record)
{
	struct thread *thread = thread_for(resolver, record);
	struct sample sample = resolve_stacks(resolver, thread, record);

	sample.thread = threads_id(&resolver->threads, thread);
	sample.start = sample.woken = sample.time = record->header.time;
	sample.weight = record->weight;
	sample.cpu = record->wait.cpu;
	sample.reason = REASON_NONE;
	charge_lost_time(resolver, thread, &record->lost, thread->timeline.next_wait, sample.time);
	if (emit_sample(&resolver->emitter, sample, 0))
		count_stack(resolver, &sample, record->end != WALK_UNFINISHED);
}

static void take_waker(struct resolver *resolver, const struct stack_record *record)
{
	struct thread *woken = table_get(&resolver->threads.by_serial, record->woken_serial);
	struct thread *waker = table_get(&resolver->threads.by_serial, record->serial);

	if (!woken)
		return;
	woken->woken_wait = record->wait.number;
	woken->waker = resolve_stacks(resolver, waker, record);
	if (waker && !(woken->waker.flags & SAMPLE_WOKEN_BY_INTERRUPT))
		woken->waker.thread = threads_id(&resolver->threads, waker);
}

static void add_waker(struct thread *thread, u32 wait_number, struct sample *sample)
{
	if (thread->woken_wait == wait_number) {
		sample->waker = thread->waker.thread;
		sample->waker_user = thread->waker.user;
		sample->waker_kernel = thread->waker.kernel;
		sample->flags |= thread->waker.flags;
	}
	thread->waker = (struct sample){ 0 };
}

static void take_wait(struct resolver *resolver, const struct stack_record *record)
{
	struct thread *thread = thread_for(resolver, record);
	struct open_wait *open = &thread->open_wait;
	bool continued = open->charged_until && open->number == record->wait.number;
	u64 from = continued ? open->charged_until : 0, charged = 0;
	/* One wait keeps one stack, so that its parts add up on one line. */
	struct sample sample = continued ? open->sample : resolve_stacks(resolver, thread, record);

	set_span(resolver, thread, &sample, &record->wait, record->header.time);
	sample.flags = continued ? SAMPLE_CONTINUED : 0;
	charge_lost_time(resolver, thread, &record->lost, record->wait.number, sample.time);
	*open = (struct open_wait){ 0 };
	if (record->drawn_apart) {
		struct sample tail = sample;

		tail.start = sample.time = sample.woken;
		tail.weight = record->tail_weight;
		charged += emit_sample(&resolver->emitter, tail, from);
	}
	sample.weight = record->weight;
	add_waker(thread, record->wait.number, &sample);
	charged += emit_sample(&resolver->emitter, sample, from);
	if (charged && !continued)
		count_stack(resolver, &sample, record->end != WALK_UNFINISHED);
}

static u32 find_lock_owner(struct resolver *resolver, const struct thread *waiter, u64 mutex)
{
	u64 owner_and_users;

	if (!stack_memory_read(&resolver->memory, mutex + MUTEX_OWNER_OFFSET, &owner_and_users) ||
	    !(owner_and_users >> 32))
		return 0;

	const struct thread *owner =
		threads_find_inner(&resolver->threads, waiter->process, (u32)owner_and_users);

	return owner ? owner->tid : 0;
}

/* The thread is not stopped, so the stack counts only once a later census finds it still there. */
static void take_open_wait(struct resolver *resolver, const struct stack_record *record)
{
	struct thread *thread = thread_for(resolver, record);
	struct open_wait *open = &thread->open_wait;

	if (!thread->process || (open->taken && open->number == record->wait.number) ||
	    emitter_skips(&resolver->emitter, record->wait.cpu))
		return;
	stack_memory_follow(&resolver->memory, resolver->errands, &thread->process->user,
			    thread->tid);
	*open = (struct open_wait){ .taken = true, .number = record->wait.number };
	open->sample = resolve_stacks(resolver, thread, record);
	if (record->futex_is_mutex)
		open->sample.lock_owner = find_lock_owner(resolver, thread, record->futex);
	open->taken_at = capture_now(resolver->capture);
	resolver->wants_census = true;
}

static void charge_open_wait(struct resolver *resolver, struct thread *thread,
			     const struct thread_record *record)
{
	struct open_wait *open = &thread->open_wait;
	bool confirmed = open->taken && open->number == record->wait.number &&
			 open->taken_at < record->header.time;

	if (record->wait.state == KERNEL_RUNNING || (!confirmed && record->news != THREAD_LEFT))
		return;

	struct sample sample =
		confirmed ? open->sample : (struct sample){ .user = STACK_TRUNCATED };

	set_span(resolver, thread, &sample, &record->wait, record->header.time);
	sample.weight = sample.length;
	sample.length -= MIN(sample.length, sample.time - MIN(sample.time, resolver->emitter.end));
	sample.flags = SAMPLE_ONGOING | (open->charged ? SAMPLE_CONTINUED : 0);

	u64 charged = emit_sample(&resolver->emitter, sample, open->charged_until);

	if (charged && !open->charged)
		count_stack(resolver, &sample, false);
	open->charged += charged;
	open->charged_until = sample.time;
}

static void take_thread(struct resolver *resolver, const struct thread_record *record)
{
	struct threads *threads = &resolver->threads;
	u64 time = record->header.time;
	struct thread *thread = threads_get(threads, record->serial, time, &record->wait);
	bool was_nameless = !thread->process;

	/* Time up to a rename goes under the old name. */
	if (was_nameless)
		threads_describe(threads, thread, record);
	if (record->news != THREAD_BYSTANDER) {
		charge_lost_time(resolver, thread, &record->lost, record->wait.number, time);
		if (resolver->profile->run.off_cpu && account_thread(threads, thread, record))
			charge_open_wait(resolver, thread, record);
		else if (resolver->profile->run.off_cpu)
			resolver->wants_census = true;
	}
	if (!was_nameless)
		threads_describe(threads, thread, record);
	if (record->news == THREAD_LEFT)
		threads_remove(threads, thread);
}

static void take_stack(struct resolver *resolver, const struct stack_record *record)
{
	use_enclosures(resolver, record);
	if (record->header.kind == RECORD_SAMPLE)
		take_sample(resolver, record);
	else if (record->header.kind == RECORD_WAIT)
		take_wait(resolver, record);
	else if (record->header.kind == RECORD_WAKER)
		take_waker(resolver, record);
	else
		take_open_wait(resolver, record);
}

static void take_other(struct resolver *resolver, enum record_kind kind, const void *record)
{
	switch (kind) {
	case RECORD_THREAD:
		return take_thread(resolver, record);
	case RECORD_TOTALS:
		return account_totals(&resolver->threads, record);
	case RECORD_KERNEL_SYMBOL:
		return kernel_stacks_note_program(resolver->kernel_stacks, record);
	case RECORD_PAGE:
	case RECORD_NOTES:
		return keep_enclosure(resolver, record);
	case RECORD_CENSUS_END:
		return threads_end_census(&resolver->threads,
					  ((const struct census_end *)record)->began_at);
	default:
		return take_stack(resolver, record);
	}
}

static void take_batch(struct resolver *resolver, const merge_batch *batch)
{
	const struct merge_entry *entry = batch->items, *end = entry + batch->count;

	while (entry < end) {
		if (merge_kind(entry) == RECORD_SWITCHES) {
			entry += account_switches(&resolver->threads, entry, end - entry);
			continue;
		}
		resolver->threads.now = entry->time;
		tracker_advance(resolver->tracker, entry->time);
		take_other(resolver, merge_kind(entry), entry->record);
		entry++;
	}
}

void resolver_drain(struct resolver *resolver, struct intake *intake)
{
	for (const merge_batch *batch; (batch = intake_next(intake));)
		take_batch(resolver, batch);
	tracker_advance(resolver->tracker, intake->horizon);
	resolver->enclosures.count = 0;
	emitter_flush(&resolver->emitter);
}
