#include "resolve/threads.h"

#include "base/clock.h"

/* A bystander is kept a while, since finding it again means reading its mappings again. */
#define BYSTANDER_ABSENCES 10

/* After so many births, a new thread is one of a crowd until it has lived this long. */
#define BIRTHS_BEFORE_CROWDS 2000
#define BRIEF_LIFE SECOND

static u64 inner_key(const struct process *process, u32 inner_tid)
{
	return (u64)process->serial << 32 | inner_tid;
}

static bool is_living(const struct thread *thread)
{
	return thread->process && !thread->exiting && !thread->own &&
	       !(thread->serial & BYSTANDER_SERIAL);
}

static void leave_process(struct threads *threads, struct thread *thread)
{
	threads->living -= is_living(thread);
	if (thread->process &&
	    threads_find_inner(threads, thread->process, thread->inner_tid) == thread)
		table_remove(&threads->by_inner_tid, inner_key(thread->process, thread->inner_tid));
	tracker_release(threads->tracker, thread->process);
}

/* Each is counted once: in the crowd of its last name, unless it has outgrown it. */
static void count_in_crowd(struct threads *threads, struct thread *thread)
{
	struct crowd *crowd = thread->in_crowd_until ?
				      profile_crowd(threads->profile, threads_id(threads, thread)) :
				      NULL;

	if (crowd) {
		crowd->threads++;
		crowd->processes += thread->tid == thread->process->pid;
	}
}

void threads_end(struct threads *threads)
{
	table_for_each(slot, &threads->by_serial)
		count_in_crowd(threads, slot->value);
}

void threads_remove(struct threads *threads, struct thread *thread)
{
	count_in_crowd(threads, thread);
	leave_process(threads, thread);
	free(table_remove(&threads->by_serial, thread->serial));
}

void threads_free(struct threads *threads)
{
	table_for_each(slot, &threads->by_serial)
		free(slot->value);
	table_free(&threads->by_serial);
	table_free(&threads->by_inner_tid);
}

struct thread *threads_get(struct threads *threads, u32 serial, u64 time, const struct wait *wait)
{
	struct thread *thread = table_get(&threads->by_serial, serial);

	if (thread)
		return thread;
	thread = xcalloc(1, sizeof(*thread));
	thread->serial = serial;
	thread->timeline = timeline_from(time, wait);
	thread->heard_at = time;
	strcpy(thread->name, "[unknown]");
	table_put(&threads->by_serial, serial, thread);
	return thread;
}

struct thread *threads_find_inner(const struct threads *threads, const struct process *process,
				  u32 inner_tid)
{
	return table_get(&threads->by_inner_tid, inner_key(process, inner_tid));
}

void threads_describe(struct threads *threads, struct thread *thread,
		      const struct thread_record *record)
{
	struct process *process = tracker_find(threads->tracker, record->image);

	if (strncmp(process->name, record->process_name, NAME_SIZE) != 0) {
		memcpy(process->name, record->process_name, NAME_SIZE);
		process->renames++;
	}
	if (threads->cgroup_ids)
		*column_at(threads->cgroup_ids, process->serial, u64) = record->cgroup;
	leave_process(threads, thread);
	thread->process = process;
	thread->id = 0;
	thread->tid = record->tid;
	thread->inner_tid = record->inner_tid;
	thread->own = record->own;
	thread->exiting |= record->news == THREAD_EXITING;
	thread->absences = 0;
	if (record->news == THREAD_BORN && threads->crowds &&
	    ++threads->births > BIRTHS_BEFORE_CROWDS)
		thread->in_crowd_until = record->header.time + BRIEF_LIFE;
	thread->heard_at = record->header.time;
	memcpy(thread->name, record->name, NAME_SIZE);
	table_put(&threads->by_inner_tid, inner_key(process, thread->inner_tid), thread);
	threads->living += is_living(thread);
}

void threads_end_census(struct threads *threads, u64 began_at)
{
	auto_array ARRAY(struct thread *) gone = { 0 };

	table_for_each(slot, &threads->by_serial) {
		struct thread *thread = slot->value;

		if (thread->heard_at >= began_at)
			continue;
		/* A census can miss a thread whose neighbour exits, so once proves nothing. */
		if (thread->exiting ||
		    ++thread->absences >
			    (thread->serial & BYSTANDER_SERIAL ? BYSTANDER_ABSENCES : 1))
			array_push(&gone, thread);
	}
	array_for_each(thread, &gone)
		threads_remove(threads, *thread);
}

bool threads_linger(const struct threads *threads)
{
	table_for_each(slot, &threads->by_serial) {
		const struct thread *thread = slot->value;

		if (thread->absences || (!is_living(thread) && !thread->own))
			return true;
	}
	return false;
}

static string_id add_name(struct profile *profile, const char name[NAME_SIZE])
{
	return intern_add(&profile->strings, name, strnlen(name, NAME_SIZE));
}

thread_id threads_new_id(struct threads *threads, struct thread *thread)
{
	const struct process *process = thread->process;
	struct profile_thread named = {
		.serial = thread->serial,
		.process_serial = process ? process->serial : 0,
		.pid = process ? process->pid : 0,
		.tid = thread->tid,
		.process_name = add_name(threads->profile, process ? process->name : thread->name),
		.name = add_name(threads->profile, thread->name),
	};

	thread->process_renames = process ? process->renames : 0;
	if (thread->in_crowd_until)
		return thread->id =
			       profile_add_crowd(threads->profile, named.process_name, named.name);
	return thread->id = profile_add_thread(threads->profile, named);
}
