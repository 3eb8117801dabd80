/* What this machine and user allow. Each refusal names its remedy. */
#pragma once

#include "capture/options.h"

/* Whether profiling can work at all, and at this rate. */
int host_check(u32 frequency, struct error *error);

/* Whether reading user memory from BPF can freeze a kernel with these `uname -r` and `-v`. */
bool kernel_can_freeze(const char *release, const char *version);

/* Explains a refusal by the kernel while doing `what`. */
int host_refused(int code, const char *what, struct error *error);

int host_online_cpus(number_list *out, struct error *error);

/* How far this process's CLOCK_MONOTONIC is ahead of the kernel's, in a time namespace. */
s64 host_clock_offset(void);
