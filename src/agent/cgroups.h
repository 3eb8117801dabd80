/*
 * Which cgroup each process is in, and the service and container that this stands for.
 * A thread of its own reads /proc, since that can block. One other thread makes the calls.
 */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* In a recording's metadata: a line for each cgroup, "SERIAL,SERIAL PATH", by process serial. */
#define METADATA_CGROUPS "cgroups"
/* Stands for the path of a kernel thread. */
#define KERNEL_CGROUP "kernel"

struct cgroups;

int cgroups_create(struct cgroups **out);
void cgroups_destroy(struct cgroups *cgroups);

/* Has the process looked up soon. If it has gone by then, its cgroup is found by that id. */
void cgroups_ask(struct cgroups *cgroups, u32 process_serial, u32 pid, u64 cgroup_id);

/* Notes in the profile's metadata the answers so far for its processes. */
void cgroups_describe(struct cgroups *cgroups, struct profile *profile);

/* Adds the path that says most about a process, given the text of /proc/PID/cgroup. */
void cgroup_choose_path(text_buffer *path, const char *text);

/* Each is "" if the path names none. There is no padding. */
struct cgroup_owner {
	char service[256], container[256];
};

struct cgroup_owner cgroup_owner(const char *path);
