#include "process/tracker.h"

#include <sys/sysmacros.h>

#include "base/clock.h"
#include "order/merge.h"

#define LOOK_AGAIN_INTERVAL SECOND

enum change_kind {
	CHANGE_INHERIT,
	CHANGE_DOUBT,
	CHANGE_MAP,
};

/* It holds a reference to each process. */
struct change {
	enum change_kind kind;
	struct process *process, *parent;
	struct space mappings;
	u64 time, read_at;
};

struct tracker {
	struct errands *errands;
	struct tracker_observer observer;
	s64 clock_offset;
	struct code_files files;
	struct table by_image;
	struct table by_pid; /* the latest heard of */
	u32 last_serial;
	struct merge changes;
	ARRAY(struct change *) unsettled; /* first looks that later records may still correct */
};

struct maps_job {
	u32 tid;
	char *text;
};

struct tracker *tracker_create(struct errands *errands, const struct tracker_observer *observer,
			       s64 clock_offset)
{
	struct tracker *tracker = xcalloc(1, sizeof(*tracker));

	tracker->errands = errands;
	tracker->observer = *observer;
	tracker->clock_offset = clock_offset;
	return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
	if (!tracker)
		return;
	for (const merge_batch *batch; (batch = merge_pop(&tracker->changes, NEVER));) {
		array_for_each(entry, batch) {
			space_free(&((struct change *)entry->record)->mappings);
			free((void *)entry->record);
		}
	}
	table_for_each(slot, &tracker->by_image) {
		space_free(&((struct process *)slot->value)->space);
		free(slot->value);
	}
	table_free(&tracker->by_image);
	table_free(&tracker->by_pid);
	merge_free(&tracker->changes);
	array_free(&tracker->unsettled);
	code_files_free(&tracker->files);
	free(tracker);
}

static u64 now(const struct tracker *tracker)
{
	return clock_now() - tracker->clock_offset;
}

struct process *tracker_find(const struct tracker *tracker, u64 image)
{
	return table_get(&tracker->by_image, image);
}

void tracker_release(struct tracker *tracker, struct process *process)
{
	if (!process || --process->references)
		return;
	tracker->observer.ending(tracker->observer.context, process);
	table_remove(&tracker->by_image, process->image);
	if (table_get(&tracker->by_pid, process->pid) == process)
		table_remove(&tracker->by_pid, process->pid);
	space_free(&process->space);
	free(process);
}

static struct change *schedule(struct tracker *tracker, enum change_kind kind,
			       struct process *process, u64 time)
{
	struct change *change = xcalloc(1, sizeof(*change));

	*change = (struct change){ .kind = kind, .process = process, .time = time };
	process->references++;
	/* Doubts lie in the past and their answers in the future: apart, each run stays sorted. */
	merge_push(&tracker->changes, kind, time, 0, change);
	return change;
}

static void add_mapping(struct tracker *tracker, struct space *space, struct process *process,
			const struct mapping_report *report, u64 mapped_at)
{
	struct mapping mapping = { report->start, report->end, report->offset };

	if (report->start >= report->end || report->end > INT64_MAX) /* the vsyscall page */
		return;
	mapping.file = code_files_get(&tracker->files, tracker->errands, report, &process->user,
				      mapped_at);
	space_map(space, &mapping);
	code_file_release(mapping.file);
}

static void run_maps(void *argument)
{
	struct maps_job *job = argument;

	job->text = maps_read(job->tid);
}

static void discard_maps(void *argument)
{
	free(((struct maps_job *)argument)->text);
	free(argument);
}

/* Reads the process's mappings as they are now. One that is gone or stuck has none. */
static void look(struct tracker *tracker, struct process *process, struct change *into)
{
	into->read_at = process->looked_at = now(tracker);
	if (process->user.stuck)
		return;

	auto_array mapping_reports reports = { 0 };
	struct maps_job *job = xcalloc(1, sizeof(*job));

	job->tid = process->user.mapper.tid;
	if (!errand_run(tracker->errands, run_maps, discard_maps, job)) {
		process->user.stuck = true;
		return;
	}
	into->read_at = now(tracker);
	maps_parse(job->text, &reports);
	array_for_each(report, &reports)
		add_mapping(tracker, &into->mappings, process, report, NEVER);
	discard_maps(job);
}

/* What is read now also held at `time`, apart from whatever we are yet to hear was mapped since. */
static void take_first_look(struct tracker *tracker, struct process *process, u64 time)
{
	process->first_look = schedule(tracker, CHANGE_MAP, process, time);
	look(tracker, process, process->first_look);
	array_push(&tracker->unsettled, process->first_look);
}

static struct process *add_process(struct tracker *tracker, const struct thread_record *record)
{
	struct process *process = xcalloc(1, sizeof(*process));
	struct process *earlier = table_put(&tracker->by_pid, record->pid, process);
	u64 time = record->header.time;
	bool executed = record->news == THREAD_EXECUTED;

	process->image = record->image;
	process->pid = record->pid;
	process->serial = earlier && executed ? earlier->serial : ++tracker->last_serial;
	process->space.version = record->image << 32 >> 1; /* unlike any other process's */
	memcpy(process->name, record->process_name, NAME_SIZE);
	table_put(&tracker->by_image, process->image, process);
	/* That look may have seen this program instead. */
	if (earlier && earlier->first_look && time <= earlier->first_look->read_at)
		space_free(&earlier->first_look->mappings);
	return process;
}

void tracker_hear_thread(struct tracker *tracker, const struct thread_record *record)
{
	struct process *known = tracker_find(tracker, record->image);
	struct process *process = known ?: add_process(tracker, record);
	struct process *parent =
		record->news == THREAD_BORN ? tracker_find(tracker, record->parent_image) : NULL;

	process->references++;
	process->user.uid = record->uid;
	process->user.gid = record->gid;
	if (!known || record->news == THREAD_FOUND || record->news == THREAD_BYSTANDER)
		process->user.mapper = (struct mapper){ record->tid, record->parent_pid };
	if (known || !record->has_user_space || record->news == THREAD_EXECUTED)
		return;
	if (parent && parent != process) {
		schedule(tracker, CHANGE_INHERIT, process, record->header.time)->parent = parent;
		parent->references++;
	} else {
		take_first_look(tracker, process, record->header.time);
	}
}

void tracker_hear_mapping(struct tracker *tracker, const struct mmap_record *record)
{
	struct process *process = table_get(&tracker->by_pid, record->pid);
	u64 time = sideband_time(&record->header);

	if (!process)
		return;

	struct mapping_report report = {
		.start = record->start,
		.end = record->start + record->size,
		.offset = record->offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.generation = record->generation,
		.path = record->path,
	};

	if (process->first_look && time <= process->first_look->read_at)
		space_unmap(&process->first_look->mappings, report.start, report.end);
	process->user.mapper.tid = record->tid;
	add_mapping(tracker, &schedule(tracker, CHANGE_MAP, process, time)->mappings, process,
		    &report, time + tracker->clock_offset);
}

/* What has changed since `since` is not known to have been there until the look. */
static void repair(struct tracker *tracker, struct process *process, u64 since)
{
	struct change seen = { 0 };

	look(tracker, process, &seen);
	if (since != NEVER)
		space_copy(&schedule(tracker, CHANGE_DOUBT, process, since)->mappings,
			   &seen.mappings);
	schedule(tracker, CHANGE_MAP, process, seen.read_at)->mappings = seen.mappings;
}

/* The thread that we last heard from may have gone; the leader rarely has. */
static u32 live_thread(const struct process *process)
{
	auto_free char *path =
		xasprintf("/proc/%u/task/%u", process->pid, process->user.mapper.tid);

	return access(path, F_OK) ? process->pid : process->user.mapper.tid;
}

void tracker_hear_gap(struct tracker *tracker, u64 since)
{
	table_for_each(slot, &tracker->by_pid) {
		struct process *process = slot->value;

		process->user.mapper.tid = live_thread(process);
		repair(tracker, process, since);
	}
}

void tracker_look_again(struct tracker *tracker, struct process *process, u32 tid)
{
	if (table_get(&tracker->by_pid, process->pid) != process ||
	    now(tracker) - process->looked_at < LOOK_AGAIN_INTERVAL)
		return;
	process->user.mapper.tid = tid;
	repair(tracker, process, NEVER);
}

u64 tracker_safe_until(struct tracker *tracker, u64 heard_until)
{
	u64 safe = heard_until;

	for (size_t i = tracker->unsettled.count; i--;) {
		struct change **look = &tracker->unsettled.items[i];

		if ((*look)->read_at > heard_until) {
			safe = MIN(safe, (*look)->time - 1);
			continue;
		}
		(*look)->process->first_look = NULL;
		*look = tracker->unsettled.items[--tracker->unsettled.count];
	}
	return safe;
}

static bool apply(const struct change *change)
{
	struct space *space = &change->process->space;
	bool displaced = false;

	if (change->kind == CHANGE_INHERIT)
		space_copy(space, &change->parent->space);
	else if (change->kind == CHANGE_DOUBT)
		displaced = space_doubt(space, &change->mappings);
	else
		array_for_each(mapping, &change->mappings.mappings)
			displaced |= space_map(space, mapping);
	return displaced;
}

static void take_effect(struct tracker *tracker, struct change *change)
{
	/* Only when the pipeline is forced ahead: nothing more can be waited for. */
	if (change->process->first_look == change)
		tracker_safe_until(tracker, change->read_at);
	tracker->observer.changed(tracker->observer.context, change->process, apply(change));
	space_free(&change->mappings);
	tracker_release(tracker, change->parent);
	tracker_release(tracker, change->process);
	free(change);
}

void tracker_advance(struct tracker *tracker, u64 time)
{
	for (const merge_batch *batch; (batch = merge_pop(&tracker->changes, time));)
		array_for_each(entry, batch)
			take_effect(tracker, (struct change *)entry->record);
}

void tracker_tidy(struct tracker *tracker)
{
	code_files_close_idle(&tracker->files, tracker->observer.closing,
			      tracker->observer.context);
}
