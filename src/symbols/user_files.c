#include "symbols/user_files.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>

#include "base/errand.h"
#include "base/file.h"

struct opening {
	struct identity user;
	int root, fd;
	char *path;
};

static int open_elf(int root, const char *path)
{
	auto_close int found = file_find(root, path, RESOLVE_NO_MAGICLINKS), fd = -1;
	struct stat status;
	Elf64_Ehdr header;

	if (found < 0 || fstat(found, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size < (off_t)sizeof(header))
		return -1;
	fd = file_reopen(found);
	/* A worker that has been taken over still gets nothing but programs. */
	if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type == ET_CORE)
		return -1;
	return take_fd(&fd);
}

static void run_opening(void *job)
{
	struct opening *opening = job;

	if (!thread_become(opening->user))
		opening->fd = open_elf(opening->root, opening->path);
}

static void discard_opening(void *job)
{
	struct opening *opening = job;

	close_at(&opening->root);
	close_at(&opening->fd);
	free(opening->path);
	free(opening);
}

int open_elf_as(struct identity user, int root, const char *path, u64 deadline)
{
	struct opening *opening = xcalloc(1, sizeof(*opening));

	*opening = (struct opening){ user, fcntl(root, F_DUPFD_CLOEXEC, 0), -1, xstrdup(path) };
	if (!errand_run_alone(run_opening, discard_opening, opening, deadline))
		return -ETIMEDOUT;

	int fd = take_fd(&opening->fd);

	discard_opening(opening);
	return fd < 0 ? -ENOENT : fd;
}
