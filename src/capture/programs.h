/* The BPF programs and their maps. Nothing is pinned, so all of it goes when bprof does. */
#pragma once

#include "bpf/lessons.h"
#include "capture/targets.h"

/* Where user space puts what it teaches BPF. */
struct lesson_maps {
	int spaces, blocks;
	struct rule_store *rules;
};

struct programs {
	struct bprof_bpf *skeleton;
	struct bpf_object *object;
	u32 cpu_count; /* possible, not online */
	const volatile struct cpu_state *cpus;
	struct lesson_maps lessons;
	int buffers_map, sample_program, flush_program;
	struct settings settings;
};

/* Loads and attaches all but the sampler. They do nothing until the first census. */
int programs_load(struct programs *programs, const struct capture_options *options,
		  const target_keys *keys, u64 period, u64 now, struct error *error);
/* So that no totals reach across the profile's start or end. The end may be NEVER. */
void programs_set_span(struct programs *programs, u64 start, u64 end);
void programs_detach(struct programs *programs);
void programs_unload(struct programs *programs);

/*
 * Appends a thread record for every target, and after it a RECORD_OPEN_WAIT if it has been waiting
 * since before `waits_before`.
 */
int programs_take_census(struct programs *programs, u64 waits_before, byte_array *out);
