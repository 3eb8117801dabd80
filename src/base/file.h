/* Finding files that others own, reading them, and seeing them change. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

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

/*
 * Adds all of a file or pipe to `text`, which is a string afterwards, whatever happens. Fails with
 * -EFBIG if there is more than `most`; the text then has at least that much.
 */
int file_read(const char *path, size_t most, text_buffer *text);

/* What changes when a file is overwritten in place, and not when it is renamed or deleted. */
struct file_stamp {
	u64 size, modified;
};

/* From what the kernel has cached, so that a hung file server cannot hold us up. 0s if it fails. */
struct file_stamp file_stamp(int fd);
struct file_stamp file_stamp_of(const struct stat *status);

bool file_has_changed(int fd, struct file_stamp then);
