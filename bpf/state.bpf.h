/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every program uses: settings, per-CPU state, and the way out. */
#pragma once

#include "vmlinux/vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <linux/errno.h>

#include "lessons.h"
#include "records.h"

#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

/* A thread's position among the points that draw a stack is in these units; see draw.bpf.h. */
#define UNIT_BITS 30
#define UNIT (1U << UNIT_BITS)

const volatile struct settings settings;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1); /* the number of possible CPUs */
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1); /* BUFFER_COUNT for each possible CPU */
	__type(key, __u32);
	__type(value, __u32);
} buffers SEC(".maps");

/* The verifier lets a pointer become a number only by way of memory. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline void count_loss(long why, __u64 records)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return;
	__sync_fetch_and_add(&cpu->lost_records, records);
	if (why == -EOPNOTSUPP || why == -ENOENT)
		cpu->unreachable++;
}

/* `records` is how many to count if it is dropped. perf counts the side-band's losses. */
static __always_inline bool send(void *ctx, enum buffer buffer, struct record *record, __u64 size,
				 __u64 records)
{
	long status = bpf_perf_event_output(ctx, &buffers,
					    bpf_get_smp_processor_id() * BUFFER_COUNT + buffer,
					    &record->kind, size - sizeof(record->size));

	if (status)
		count_loss(status, records);
	return !status;
}

static __always_inline enum kernel_state state_from_bits(unsigned int bits)
{
	if (bits & (TASK_INTERRUPTIBLE | TASK_NOLOAD))
		return KERNEL_SLEEPING;
	if (!bits || bits & TASK_WAKING)
		return KERNEL_RUNNABLE;
	if (bits & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT))
		return KERNEL_UNINTERRUPTIBLE;
	return bits & TASK_DEAD ? KERNEL_DEAD : KERNEL_STOPPED;
}

/* A wake from before the switch-out makes the whole wait runnable. */
static __always_inline void settle_wake_time(struct wait *wait, __u64 now)
{
	if (!wait->woken_at || wait->woken_at > now)
		wait->woken_at = now;
	if (wait->state == KERNEL_RUNNABLE || wait->woken_at < wait->left_at)
		wait->woken_at = wait->left_at;
}
