#include "capture/reader.h"

#include <bpf/bpf.h>

#include "capture/parcel.h"

#define LARGEST_SIDEBAND_RECORD (PATH_MAX + 256)

struct ring *reader_create_ring(size_t cpus)
{
	size_t size = 16 * MIB;

	while (size < 4 * MIB * cpus && size < 256 * MIB)
		size *= 2;
	return ring_create(size);
}

static struct parcel *reserve(struct reader *reader, struct parcel header, size_t size)
{
	struct parcel *parcel = ring_reserve(reader->ring, sizeof(*parcel) + size);

	if (parcel)
		*parcel = header;
	return parcel;
}

static bool post(struct reader *reader, enum parcel_kind kind, u64 time)
{
	if (!reserve(reader, (struct parcel){ .time = time, .kind = kind }, 0))
		return false;
	ring_commit(reader->ring);
	return true;
}

static bool drain(struct reader *reader, u32 cpu, enum buffer which, u64 now)
{
	struct perf_buffer *buffer = &reader->cpus[cpu].events.buffers[which];
	size_t size = buffer_pending(buffer);

	if (!size)
		return true;

	struct parcel *parcel =
		reserve(reader, (struct parcel){ now, PARCEL_RECORDS, which, cpu }, size);

	if (!parcel)
		return false;
	buffer_take(buffer, parcel + 1, size);
	ring_commit(reader->ring);
	return true;
}

static bool drain_sideband(struct reader *reader, u32 number, u64 now)
{
	struct reader_cpu *cpu = &reader->cpus[number];
	const struct perf_buffer *buffer = &cpu->events.buffers[BUFFER_SIDEBAND];

	/* perf reports a loss only with the next record that fits, which is too late. */
	if (buffer->control &&
	    buffer_pending(buffer) + LARGEST_SIDEBAND_RECORD > buffer->control->data_size)
		cpu->has_gap = true;
	if (cpu->has_gap && !post(reader, PARCEL_GAP, cpu->drained_at))
		return false;
	cpu->has_gap = false;
	if (!drain(reader, number, BUFFER_SIDEBAND, now))
		return false;
	cpu->drained_at = now;
	return true;
}

/* Switch events may take half of their buffer, and stacks keep the rest. */
static u32 credit_for(const struct reader *reader, u32 cpu)
{
	const struct perf_event_mmap_page *control =
		reader->cpus[cpu].events.buffers[BUFFER_EVENTS].control;

	if (!control || reader->sheds)
		return 0;
	return MAX(control->data_size / 2 / sizeof(struct switches_record), 1);
}

/* Sends the CPU's batch and sets its credit. False if the batch found no room. */
static bool flush_batch(const struct reader *reader, u32 cpu)
{
	const volatile struct cpu_state *state = &reader->programs->cpus[cpu];
	u64 credit = credit_for(reader, cpu);
	LIBBPF_OPTS(bpf_test_run_opts, on_cpu, .ctx_in = &credit, .ctx_size_in = sizeof(credit),
		    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	if (reader->programs->flush_program < 0 || (!state->batch.count && state->credit == credit))
		return true;
	return bpf_prog_test_run_opts(reader->programs->flush_program, &on_cpu) || on_cpu.retval;
}

static bool drain_events(struct reader *reader, u32 cpu, u64 now)
{
	if (!flush_batch(reader, cpu)) {
		if (!drain(reader, cpu, BUFFER_EVENTS, now))
			return false;
		flush_batch(reader, cpu);
	}
	return drain(reader, cpu, BUFFER_EVENTS, now) && drain(reader, cpu, BUFFER_PAGES, now);
}

/* The side-band goes first: if the ring fills, the rest cannot be understood without it. */
bool reader_pass(struct reader *reader, u64 now)
{
	bool room = true;

	/* From when half of the ring is in use until a quarter is. */
	reader->sheds =
		ring_used(reader->ring) > ring_capacity(reader->ring) / (reader->sheds ? 4 : 2);
	for (u32 cpu = 0; room && cpu < reader->programs->cpu_count; cpu++)
		room = drain_sideband(reader, cpu, now);
	for (u32 cpu = 0; room && cpu < reader->programs->cpu_count; cpu++)
		room = drain_events(reader, cpu, now);
	return room && post(reader, PARCEL_PASS, now);
}
