/* Careful handling of files that others own: finding them, opening them, and seeing them change. */
#pragma once

#include <sys/stat.h>

#include "base/base.h"

/*
 * An O_PATH descriptor for `path` as a process whose root is `root` would find it, or -1 with
 * errno. `resolve` has further RESOLVE_ flags of openat2. Nothing is opened, so a device has no
 * effect.
 */
int file_find(int root, const char *path, u64 resolve);

/* Opens for reading what a descriptor stands for, such as an O_PATH one. -1 with errno. */
int file_reopen(int fd);

/* A path, to be freed, that leads this process to what the descriptor stands for. */
char *file_descriptor_path(int fd);

/* What changes when a file is overwritten in place, and not when it is renamed or deleted. */
struct file_stamp {
	u64 size, modified;
};

/* From what the kernel has cached, so that a hung file server cannot hold us up. 0s if it fails. */
struct file_stamp file_stamp(int fd);
struct file_stamp file_stamp_of(const struct stat *status);

bool file_has_changed(int fd, struct file_stamp then);
