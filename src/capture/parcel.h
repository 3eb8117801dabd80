/* What the reader puts in the ring, and how perf's records lie inside it. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"
#include "bpf/records.h"

enum parcel_kind {
	PARCEL_RECORDS, /* all that one buffer held */
	PARCEL_GAP,	/* side-band records may have been lost since `time` */
	PARCEL_PASS,	/* every buffer has been drained since `time` */
};

/* The records follow it. */
struct parcel {
	u64 time;
	u16 kind;   /* enum parcel_kind */
	u16 buffer; /* enum buffer */
	u32 cpu;
};

struct mmap_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, size, offset;
	u32 major, minor;
	u64 inode, generation;
	u32 protection, flags;
	char path[];
};

struct ksymbol_record {
	struct perf_event_header header;
	u64 start;
	u32 size;
	u16 type, flags;
	char name[];
};

struct lost_record {
	struct perf_event_header header;
	u64 id, count;
};

/* Side-band records from perf itself end with their time. */
static inline u64 sideband_time(const struct perf_event_header *header)
{
	return ((const u64 *)((const u8 *)header + header->size))[-1];
}

/* What BPF sent, in a PERF_RECORD_SAMPLE. In the side-band buffer a time comes first. */
static inline const struct record *bpf_record(const struct perf_event_header *header,
					      enum buffer buffer)
{
	return (const struct record *)((const u64 *)(header + 1) + (buffer == BUFFER_SIDEBAND));
}
