#include "resolve/intake.h"

/* The merge's runs: the census, then for each CPU its three buffers and its switch events. */
#define CENSUS_RUN 0
#define RUN(cpu, buffer) (1 + (cpu) * (BUFFER_COUNT + 1) + (buffer))
#define SWITCH_RUN(cpu) RUN(cpu, BUFFER_COUNT)

_Static_assert(SWITCH_RUN(MAX_CPUS) < 1 << MERGE_RUN_BITS, "the merge has room for every run");

void intake_init(struct intake *intake, struct ring *ring, struct tracker *tracker)
{
	*intake = (struct intake){ .ring = ring, .tracker = tracker, .gap_since = NEVER };
}

void intake_deinit(struct intake *intake)
{
	merge_free(&intake->early);
	merge_free(&intake->records);
	array_for_each(holding, &intake->censuses)
		free(holding->census);
	array_free(&intake->censuses);
	array_free(&intake->parcels);
}

/* Each of these returns the latest time that it pushed. */
static u64 push_record(struct intake *intake, u32 run, const struct record *record)
{
	struct merge *merge = record->kind == RECORD_THREAD ? &intake->early : &intake->records;

	merge_push(merge, run, record->time, record->kind, record);
	return record->time;
}

static u64 push_switches(struct intake *intake, u32 cpu, const struct switches_record *batch)
{
	merge_push_array(&intake->records, SWITCH_RUN(cpu), RECORD_SWITCHES, batch->events,
			 batch->count, sizeof(batch->events[0]));
	return batch->events[batch->count - 1].time;
}

static u64 push_perf_record(struct intake *intake, const struct parcel *parcel,
			    const struct perf_event_header *header)
{
	u32 run = RUN(parcel->cpu, parcel->buffer);
	const struct record *record = bpf_record(header, parcel->buffer);

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		if (record->kind == RECORD_SWITCHES)
			return push_switches(intake, parcel->cpu, (const void *)record);
		return push_record(intake, run, record);
	case PERF_RECORD_MMAP2:
		merge_push(&intake->early, run, sideband_time(header), RECORD_MAPPING, header);
		return sideband_time(header);
	case PERF_RECORD_KSYMBOL:
		merge_push(&intake->records, run, sideband_time(header), RECORD_KERNEL_SYMBOL,
			   header);
		return sideband_time(header);
	case PERF_RECORD_LOST: /* BPF counts the other buffers' */
		if (parcel->buffer == BUFFER_SIDEBAND) {
			intake->lost_records += ((const struct lost_record *)header)->count;
			intake->gap_since = MIN(intake->gap_since, intake->heard_until);
		}
		return 0;
	default:
		return 0;
	}
}

static u64 push_parcel(struct intake *intake, const struct parcel *parcel, size_t size)
{
	const u8 *end = (const u8 *)parcel + size;
	u64 latest = 0;

	for (const u8 *at = (const u8 *)(parcel + 1); at < end;) {
		const struct perf_event_header *header = (const void *)at;
		u64 time = push_perf_record(intake, parcel, header);

		latest = MAX(latest, time);
		at += header->size;
	}
	return latest;
}

static void hear(struct intake *intake, const struct merge_entry *entry)
{
	const struct thread_record *thread = entry->record;

	if (merge_kind(entry) == RECORD_MAPPING) {
		tracker_hear_mapping(intake->tracker, entry->record);
		return;
	}
	tracker_hear_thread(intake->tracker, thread);
	merge_push(&intake->records, RUN(0, BUFFER_SIDEBAND), entry->time, RECORD_THREAD, thread);
	/* A hook sees one thread change sides; the rest of its process may have too. */
	intake->wants_census |= thread->news == THREAD_JOINED || thread->news == THREAD_LEFT;
}

static void hear_until(struct intake *intake, u64 time)
{
	for (const merge_batch *batch; (batch = merge_pop(&intake->early, time));)
		array_for_each(entry, batch)
			hear(intake, entry);
	if (intake->gap_since != NEVER) {
		tracker_hear_gap(intake->tracker, intake->gap_since);
		intake->gap_since = NEVER;
		intake->wants_census = true;
	}
	intake->heard_until = MAX(intake->heard_until, time);
}

static void release_until(struct intake *intake, u64 horizon)
{
	size_t done = 0, kept = 0;

	while (done < intake->parcels.count && intake->parcels.items[done].latest <= horizon)
		done++;
	if (done) {
		ring_release(intake->ring, intake->parcels.items[done - 1].ring_position);
		intake->parcels.count -= done;
		memmove(intake->parcels.items, intake->parcels.items + done,
			intake->parcels.count * sizeof(struct holding));
	}
	array_for_each(holding, &intake->censuses) {
		if (holding->latest <= horizon)
			free(holding->census);
		else
			intake->censuses.items[kept++] = *holding;
	}
	intake->censuses.count = kept;
}

bool intake_refill(struct intake *intake)
{
	struct ring *ring = intake->ring;
	const struct parcel *parcel;
	size_t size;

	release_until(intake, intake->horizon);
	while ((parcel = ring_look(ring, &size))) {
		array_push(&intake->parcels,
			   { push_parcel(intake, parcel, size), ring_position(ring) });
		if (parcel->kind == PARCEL_GAP)
			intake->gap_since = MIN(intake->gap_since, parcel->time);
		if (parcel->kind != PARCEL_PASS)
			continue;
		hear_until(intake, parcel->time);

		u64 safe = tracker_safe_until(intake->tracker, parcel->time);

		intake->horizon = MAX(intake->horizon, MIN(safe, parcel->time - INTAKE_MARGIN));
		return true;
	}
	/* The reader cannot finish its pass until there is room, so order must give way. */
	if (ring_held(ring) < ring_capacity(ring) / 4 * 3 - 4 * KIB)
		return false;
	intake->horizon = MAX(intake->horizon, intake->parcels.items[0].latest);
	hear_until(intake, intake->horizon);
	return true;
}

int intake_take_census(struct intake *intake, struct capture *capture, u64 waits_before,
		       u64 *ended_at)
{
	struct census_end end = { .began_at = capture_now(capture) };
	byte_array census = { 0 };
	int status = programs_take_census(capture_programs(capture), waits_before, &census);

	end.header = (struct record){ sizeof(end) - sizeof(end.header.size), RECORD_CENSUS_END,
				      capture_now(capture) };
	if (status) {
		array_free(&census);
		return status;
	}
	array_append(&census, (const u8 *)&end, sizeof(end));
	for (size_t at = 0; at < census.count;) {
		const struct record *record = (const void *)(census.items + at);

		push_record(intake, CENSUS_RUN, record);
		at += sizeof(record->size) + record->size;
	}
	array_push(&intake->censuses, { .latest = end.header.time, .census = census.items });
	intake->wants_census = false;
	*ended_at = end.header.time;
	return 0;
}
