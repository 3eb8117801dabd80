/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What BPF tells user space, and the settings and counters that the two share. */
#pragma once

#include <stdbool.h>

#include "rule.h"

#define MAX_CPUS 4096
#define MAX_KERNEL_DEPTH 127
#define MAX_WALKED_DEPTH 2048 /* by BPF; user space goes on from a copy */
#define MAX_USER_DEPTH 8192
#define MAX_NOTES 1280
#define NAME_SIZE 16
#define COPIED_PAGE 4096
#define SWITCH_BATCH 128

/* Each CPU has one buffer of each, so that no kind of record crowds out a more precious one. */
enum buffer {
	BUFFER_SIDEBAND, /* threads and mappings */
	BUFFER_EVENTS,	 /* switches and stacks */
	BUFFER_PAGES,
	BUFFER_COUNT,
};

/* At equal times, records are taken in this order: each may explain those after it. */
enum record_kind {
	RECORD_THREAD,
	RECORD_MAPPING,	      /* perf's */
	RECORD_KERNEL_SYMBOL, /* perf's */
	RECORD_SWITCHES,
	RECORD_TOTALS,
	RECORD_PAGE,
	RECORD_NOTES,
	RECORD_WAKER,
	RECORD_WAIT,
	RECORD_OPEN_WAIT,
	RECORD_SAMPLE,
	RECORD_CENSUS_END, /* user space's */
};

struct record {
	__u32 size; /* of the rest; perf puts it there, which also aligns what follows */
	__u32 kind;
	__u64 time;
};

/* The first five equal the profile's enum thread_state. */
enum kernel_state {
	KERNEL_RUNNING,
	KERNEL_RUNNABLE,
	KERNEL_SLEEPING,
	KERNEL_UNINTERRUPTIBLE,
	KERNEL_STOPPED,
	KERNEL_DEAD,
};

/* A thread's wait, as far as it has got. */
struct wait {
	__u64 left_at;
	__u64 woken_at; /* from left_at to the record's time */
	__u32 number;	/* how many waits of this thread ended before it */
	__u16 cpu;	/* that it left */
	__u8 state;	/* enum kernel_state */
	__u8 throttled; /* its cgroup had used up its CPU quota */
};

#define WAIT_STATES (KERNEL_DEAD - KERNEL_RUNNABLE)

/* All of a thread's waits that were summed instead of sent, over its life. */
struct wait_totals {
	__u64 time[WAIT_STATES]; /* from KERNEL_RUNNABLE on */
	__u64 longest;		 /* since the last RECORD_TOTALS */
	__u64 until;		 /* the end of the latest */
	__u32 waits;
	__u32 switches;	 /* the waits that took time within the profile */
	__u32 next_wait; /* the number after the latest's */
	__u32 seal;
};

/* A census may copy totals while another CPU adds to them. Their seal then differs from this. */
static inline __u32 totals_seal(const struct wait_totals *totals)
{
	return totals->time[0] + totals->time[1] + totals->time[2] + totals->time[3] +
	       3 * totals->until + totals->waits + totals->switches + totals->next_wait;
}

/* Running totals of a thread's time whose stack records were dropped. */
struct lost_time {
	__u64 on_cpu, off_cpu;
};

enum thread_news {
	THREAD_FOUND, /* by the census */
	THREAD_JOINED,
	THREAD_BORN,
	THREAD_EXECUTED, /* its new address space is still empty */
	THREAD_RENAMED,
	THREAD_EXITING,
	THREAD_LEFT,	  /* it is no longer a target */
	THREAD_BYSTANDER, /* it is no target, but woke one */
};

/* Bystanders have no state in the kernel, so their serial is this and their thread id. */
#define BYSTANDER_SERIAL 0x80000000U

struct thread_record {
	struct record header;
	/* One address space: a process from its fork or exec up to its next exec. */
	__u64 image;
	__u64 parent_image; /* for THREAD_BORN */
	__u64 cgroup;	    /* its id, in version 2 */
	struct wait wait;   /* KERNEL_RUNNING if it is on a CPU */
	struct wait_totals totals;
	struct lost_time lost;
	__u32 serial;
	__u32 pid, tid, parent_pid; /* in bprof's pid namespace */
	__u32 inner_tid;	    /* in its own */
	__u32 uid, gid;
	__u8 news; /* enum thread_news */
	__u8 own;  /* part of bprof */
	__u8 has_user_space;
	char name[NAME_SIZE], process_name[NAME_SIZE];
};

/* A whole wait, sent when the thread gets a CPU again; or its last switch, as KERNEL_DEAD. */
struct switch_event {
	__u64 time;
	struct wait wait;
	__u32 serial;
};

struct switches_record {
	struct record header;
	__u64 count;
	struct switch_event events[SWITCH_BATCH];
};

/* A wait that is sent by itself, after those that were summed before it. */
struct totals_record {
	struct record header;
	struct switch_event event;
	struct wait_totals totals;
};

#define ALL_REGISTERS ((__u32)((1ULL << REG_COUNT) - 1))

struct registers {
	__u64 pc;
	__u64 values[REG_COUNT];
	__u32 known;	   /* a bit for each value */
	__u32 interrupted; /* pc is the next instruction to run, not a return address */
};

enum walk_end {
	WALK_UNFINISHED, /* the registers of the next frame follow the frames */
	WALK_WHOLE,
	WALK_CUT,
	WALK_NOTHING, /* there is no user stack: a kernel thread, or one in exec or exit */
};

/* A sample, a wait, a wait that is still open, or the thread that ended a wait. */
struct stack_record {
	struct record header;
	__u64 image;
	__u64 version; /* of the address space that the frames were found with */
	__u64 weight;
	__u64 tail_weight; /* of the runnable part, if that was drawn apart */
	__u64 futex;	   /* the address waited on, or 0 */
	struct wait wait;  /* for a sample, only the CPU */
	struct lost_time lost;
	__u32 serial;
	__u32 woken_serial; /* for RECORD_WAKER */
	__u16 kernel_depth, user_depth;
	__u16 note_count;
	__u8 runtime; /* enum runtime_kind, as far as BPF had been told */
	__u8 end;     /* enum walk_end */
	__u8 drawn_apart;
	__u8 futex_is_mutex; /* the call has the form that a contended glibc mutex gives it */
	__u64 frames[];	     /* kernel, then user, each innermost first */
};

/* These two belong to the stack record with the same time and serial, and start alike. */
struct page_record {
	struct record header;
	__u64 serial;
	__u64 address;
	__u8 bytes[COPIED_PAGE];
};

/* One of a runtime's frames. The runtime says what the words mean. */
struct note {
	__u64 words[3];
};

struct notes_record {
	struct record header;
	__u64 serial;
	struct note notes[MAX_NOTES];
};

enum target_kind {
	TARGET_PROCESS,
	TARGET_THREAD,
	TARGET_CGROUP,
	TARGET_NAME,
};

struct target_key {
	__u64 kind; /* enum target_kind */
	union {
		__u64 id;
		char name[NAME_SIZE];
	};
};

/* Fixed at load, so that the verifier drops what is not used. */
struct settings {
	__u64 period;
	__u64 started_at;
	__u32 command_pid; /* a target from its next exec on */
	__u8 target_kinds; /* a bit for each enum target_kind */
	bool everything, inherit;
	bool follows_switches, every_wait, wakers;
	bool has_resume_hook; /* without one, a wait that ends has no stack */
	bool skips_cpus;
	bool skipped_cpus[MAX_CPUS];
};

/* Each CPU writes only its own. User space maps them all. */
struct cpu_state {
	__u64 exact_round_started_at, exact_stacks;
	__u64 tick_due_at;
	__u64 lost_records;
	__u64 unreachable; /* records that found no live buffer: this CPU has been offline */

	/* Every switch touches these, and the batch's count. */
	__u64 round_started_at __attribute__((aligned(64)));
	__u32 round_stacks;
	__u32 threshold_shift; /* the threshold is the period, doubled this often */
	__u32 credit;	       /* full batches that may be sent before user space allows more */
	__u64 settled_task;    /* was switched in, and has left the resume hook nothing to do */
	struct switches_record batch;
} __attribute__((aligned(64)));
