/* Opens paths that a hostile binary chose, with no more right than its user has. Any thread. */
#pragma once

#include <sys/stat.h>

#include "base/base.h"

struct identity {
	uid_t uid;
	gid_t gid;
};

#define IDENTITY_NOBODY ((struct identity){ 65534, 65534 })

static inline struct identity our_identity(void)
{
	return (struct identity){ geteuid(), getegid() };
}

/*
 * Leaves the calling thread, for good, only that user's access to files. Without the right to be
 * another user, it keeps our own, less any capability.
 */
int thread_become(struct identity user);

/*
 * Returns a descriptor for a regular ELF file, or a negative errno. Links do not leave `root`, a
 * FIFO or device is never opened, and a file system that hangs is given up on at the deadline.
 */
int open_elf_as(struct identity user, int root, const char *path, u64 deadline);

/* What changes when a file is overwritten in place, and not when it is renamed or deleted. */
struct file_stamp {
	u64 size, modified;
};

/* Waits for no network file system. Zeroed if it fails. */
struct file_stamp file_stamp(int fd);

static inline bool file_has_changed(int fd, struct file_stamp then)
{
	struct file_stamp now = file_stamp(fd);

	return now.size != then.size || now.modified != then.modified;
}
