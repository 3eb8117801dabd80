/* Opens paths that a hostile binary chose, with no more right than its user has. Any thread. */
#pragma once

#include "base/identity.h"

/*
 * Returns a descriptor for a regular ELF file, or a negative errno. Links do not leave `root`, a
 * FIFO or device is never opened, and a file system that hangs is given up on at the deadline.
 */
int open_elf_as(struct identity user, int root, const char *path, u64 deadline);
