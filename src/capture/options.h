/* What to capture, and from whom. */
#pragma once

#include "base/parse.h"

typedef ARRAY(const char *) word_list;

/* With none of these, everything visible. CPUs narrow; the others add up. */
struct targets {
	number_list pids, tids;
	word_list names, cgroups;
	number_list cpus;
	u32 command_pid; /* from its next exec on */
	bool no_inherit;
};

struct capture_options {
	struct targets targets;
	bool on_cpu, off_cpu;
	bool every_wait, wakers;
	bool verbose;	/* let libbpf write to standard error */
	bool unhurried; /* records may wait longer while targets map nothing, which saves CPU */
	u32 frequency;
};

static inline bool targets_by_id(const struct targets *targets)
{
	return targets->pids.count || targets->tids.count;
}

static inline bool targets_by_trait(const struct targets *targets)
{
	return targets->names.count || targets->cgroups.count;
}
