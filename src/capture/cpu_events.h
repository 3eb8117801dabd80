/* One CPU's perf events: its buffers, and its sampling timer. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"
#include "bpf/records.h"

struct perf_buffer {
	int fd;
	struct perf_event_mmap_page *control; /* NULL while closed */
};

struct cpu_events {
	struct perf_buffer buffers[BUFFER_COUNT];
	int timer;
	bool has_timer;
};

/* Each buffer's size on a machine with this many CPUs. */
size_t buffer_size(enum buffer buffer, size_t cpus);

/* From then on the kernel reports mappings and BPF programs to the side-band buffer. */
int cpu_events_open(struct cpu_events *events, u32 cpu, size_t cpus);
/* Lets BPF write to the buffers. */
int cpu_events_connect(struct cpu_events *events, u32 cpu, int buffers_map);
int cpu_events_start_timer(struct cpu_events *events, u32 cpu, u64 period, int program);
void cpu_events_close(struct cpu_events *events);

/* The bytes of whole records that are waiting. */
size_t buffer_pending(const struct perf_buffer *buffer);
/* Moves that many of them out. */
void buffer_take(struct perf_buffer *buffer, void *out, size_t size);
