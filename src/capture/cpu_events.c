#include "capture/cpu_events.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

/* Up to this many CPUs get full-size buffers. More share the same memory. */
#define FULL_SIZE_CPUS 32

size_t buffer_size(enum buffer buffer, size_t cpus)
{
	size_t size = buffer == BUFFER_SIDEBAND ? MIB : 2 * MIB, page = getpagesize();

	for (size_t served = FULL_SIZE_CPUS; served < cpus && size > page; served *= 2)
		size /= 2;
	return size;
}

static int open_event(struct perf_event_attr *attributes, u32 cpu)
{
	attributes->size = sizeof(*attributes);
	attributes->type = PERF_TYPE_SOFTWARE;

	int fd = syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int open_buffer(struct perf_buffer *buffer, u32 cpu, bool sideband, size_t size)
{
	struct perf_event_attr attributes = {
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW | (sideband ? PERF_SAMPLE_TIME : 0),
		.mmap = sideband,
		.mmap2 = sideband,
		.ksymbol = sideband,
		.sample_id_all = sideband,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = size / 4,
	};
	auto_close int fd = open_event(&attributes, cpu);

	if (fd < 0)
		return fd;

	void *control = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (control == MAP_FAILED)
		return -errno;
	*buffer = (struct perf_buffer){ take_fd(&fd), control };
	return 0;
}

int cpu_events_open(struct cpu_events *events, u32 cpu, size_t cpus)
{
	int status = 0;

	for (int i = 0; i < BUFFER_COUNT && !status; i++)
		status = open_buffer(&events->buffers[i], cpu, i == BUFFER_SIDEBAND,
				     buffer_size(i, cpus));
	if (status)
		cpu_events_close(events);
	return status;
}

int cpu_events_connect(struct cpu_events *events, u32 cpu, int buffers_map)
{
	int status = 0;

	for (u32 i = 0; i < BUFFER_COUNT && !status; i++)
		status = bpf_map_update_elem(buffers_map, &(u32){ cpu * BUFFER_COUNT + i },
					     &events->buffers[i].fd, 0);
	return status;
}

int cpu_events_start_timer(struct cpu_events *events, u32 cpu, u64 period, int program)
{
	struct perf_event_attr attributes = {
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period,
		.disabled = 1,
	};
	auto_close int fd = open_event(&attributes, cpu);

	if (fd < 0)
		return fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return -errno;
	events->timer = take_fd(&fd);
	events->has_timer = true;
	return 0;
}

void cpu_events_close(struct cpu_events *events)
{
	if (events->has_timer)
		close(events->timer);
	for (int i = 0; i < BUFFER_COUNT; i++) {
		struct perf_buffer *buffer = &events->buffers[i];

		if (!buffer->control)
			continue;
		munmap(buffer->control, buffer->control->data_offset + buffer->control->data_size);
		close(buffer->fd);
	}
	*events = (struct cpu_events){ 0 };
}

size_t buffer_pending(const struct perf_buffer *buffer)
{
	if (!buffer->control)
		return 0;
	return __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE) -
	       buffer->control->data_tail;
}

void buffer_take(struct perf_buffer *buffer, void *out, size_t size)
{
	struct perf_event_mmap_page *control = buffer->control;
	const u8 *data = (const u8 *)control + control->data_offset;
	size_t start = control->data_tail & (control->data_size - 1);
	size_t before_end = MIN(size, control->data_size - start);

	memcpy(out, data + start, before_end);
	memcpy((u8 *)out + before_end, data, size - before_end);
	__atomic_store_n(&control->data_tail, control->data_tail + size, __ATOMIC_RELEASE);
}
