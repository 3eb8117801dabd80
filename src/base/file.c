#include "base/file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/clock.h"

#define PIECE (64 * KIB)

int file_find(int root, const char *path, u64 resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | resolve };
	int found, tries = 16;

	/* A rename anywhere on the machine makes a walk through ".." fail. */
	do
		found = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (found < 0 && errno == EAGAIN && --tries);
	return found;
}

int file_reopen(int fd)
{
	auto_free char *path = file_descriptor_path(fd);

	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

char *file_descriptor_path(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}

int file_read(const char *path, size_t most, text_buffer *text)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	int status = fd < 0 ? -errno : 0;
	size_t start = text->count;

	array_reserve(text, 1);
	for (ssize_t got = 1; !status && got;) {
		array_reserve(text, PIECE + 1);
		got = TEMP_FAILURE_RETRY(read(fd, text->items + text->count, PIECE));
		text->count += MAX(got, 0);
		status = got < 0 ? -errno : text->count - start > most ? -EFBIG : 0;
	}
	text->items[text->count] = '\0';
	return status;
}

struct file_stamp file_stamp(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_MTIME, &status))
		return (struct file_stamp){ 0 };
	return (struct file_stamp){ status.stx_size,
				    status.stx_mtime.tv_sec * SECOND + status.stx_mtime.tv_nsec };
}

struct file_stamp file_stamp_of(const struct stat *status)
{
	return (struct file_stamp){ status->st_size, from_timespec(status->st_mtim) };
}

bool file_has_changed(int fd, struct file_stamp then)
{
	struct file_stamp now = file_stamp(fd);

	return now.size != then.size || now.modified != then.modified;
}
