/* What this machine and user allow. Each refusal names its remedy. */
#pragma once

#include "capture/options.h"

struct host_requirement {
	const char *name;
	int (*check)(u32 frequency, struct error *error);
};

/* What profiling needs that can be told without trying. The last has no name. */
extern const struct host_requirement host_requirements[];

/* Fails as the first of those does. */
int host_check(u32 frequency, struct error *error);

/* Whether other users' binaries and sleeping stacks can be read. */
int host_check_other_users(struct error *error);

/* For when /proc/kallsyms hides its addresses. */
const char *host_remedy_for_kernel_names(void);

/* Whether reading user memory from BPF can freeze a kernel with these `uname -r` and `-v`. */
bool kernel_can_freeze(const char *release, const char *version);

/* Explains a refusal by the kernel while doing `what`. */
int host_refused(int code, const char *what, struct error *error);

int host_online_cpus(number_list *out, struct error *error);

/* How far this process's CLOCK_MONOTONIC is ahead of the kernel's, in a time namespace. */
s64 host_clock_offset(void);
