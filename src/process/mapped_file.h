/*
 * Opens the very file that a process has mapped, though it may have been deleted or replaced, or
 * lie in another root, and though whoever owns it may be trying to have us open something else.
 */
#pragma once

#include <sys/stat.h>

#include "process/maps.h"

/* Whose view of the filesystem to try. Either may be gone. */
struct mapper {
	u32 tid, parent_pid;
};

/* A descriptor and its status, or -1. May block. */
int mapped_file_open(const struct mapping_report *mapping, struct mapper mapper,
		     struct stat *status, u64 *generation);
