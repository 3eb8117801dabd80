#include "cli/agent_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "agent/window_name.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/sorted.h"
#include "cli/output_file.h"

#define DISK_BLOCK (4 * KIB)

struct kept {
	u64 start, size;
};

struct agent_folder {
	const char *path;
	DIR *directory;
	struct folder_limits limits;
	ARRAY(struct kept) kept; /* oldest first */
	u64 size;
};

static void count_in(struct agent_folder *folder, u64 start, u64 size)
{
	array_push(&folder->kept, { start, roundup(size, DISK_BLOCK) });
	folder->size += roundup(size, DISK_BLOCK);
}

static void take_stock(struct agent_folder *folder)
{
	struct stat status;

	for (const struct dirent *entry; (entry = readdir(folder->directory));) {
		u64 start = window_name_start(entry->d_name);

		if (start &&
		    !fstatat(dirfd(folder->directory), entry->d_name, &status,
			     AT_SYMLINK_NOFOLLOW) &&
		    S_ISREG(status.st_mode))
			count_in(folder, start, status.st_size);
	}
	array_sort(&folder->kept, compare_starts);
}

/* Age is counted back from the window that is coming, so a short limit never removes that. */
static void make_room(struct agent_folder *folder, u64 now, u64 size)
{
	struct kept *oldest = folder->kept.items, *end = oldest + folder->kept.count;

	for (; oldest < end && (folder->size + roundup(size, DISK_BLOCK) > folder->limits.size ||
				oldest->start + folder->limits.age <= now);
	     oldest++) {
		auto_free char *name = window_name(oldest->start);

		unlinkat(dirfd(folder->directory), name, 0);
		folder->size -= oldest->size;
	}
	if (oldest == folder->kept.items)
		return;
	folder->kept.count = end - oldest;
	memmove(folder->kept.items, oldest, folder->kept.count * sizeof(*oldest));
}

static int open_window_file(const struct agent_folder *folder, u64 start, struct output_file **out,
			    struct error *error)
{
	auto_free char *name = window_name(start);
	auto_free char *path = xasprintf("%s/%s", folder->path, name);

	return output_file_open(path, out, error);
}

static void output_file_destroy_at(struct output_file **file)
{
	output_file_destroy(*file);
}

/* A trial file beside it shows that the way there is safe, and whose the folder should be. */
static int make_folder(const char *path, struct error *error)
{
	cleanup(output_file_destroy_at) struct output_file *trial = NULL;
	auto_free char *name = xstrdup(path);
	struct stat owner;

	for (size_t length = strlen(name); length > 1 && name[length - 1] == '/';)
		name[--length] = '\0';

	int fd = output_file_open(name, &trial, error) ?: output_file_begin(trial, true, error);

	if (fd < 0)
		return fd;
	if (fstat(fd, &owner) || mkdir(name, 0700))
		return fail(error, errno, "cannot make the folder %s: %m", name);

	auto_close int made = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	(void)!fchown(made, owner.st_uid, owner.st_gid);
	return 0;
}

static int enter(struct agent_folder *folder, struct error *error)
{
	cleanup(output_file_destroy_at) struct output_file *trial = NULL;
	const char *path = folder->path;
	int status = access(path, F_OK) && errno == ENOENT ? make_folder(path, error) : 0;

	if (status)
		return status;
	folder->directory = opendir(path);
	if (!folder->directory)
		return fail(error, errno, "cannot use %s as a folder: %m", path);
	if (flock(dirfd(folder->directory), LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(error, EBUSY, "another agent is writing to %s; give each its own",
			    path);
	return open_window_file(folder, clock_read(CLOCK_REALTIME), &trial, error);
}

int agent_folder_open(const char *path, struct folder_limits limits, struct agent_folder **out,
		      struct error *error)
{
	struct agent_folder *folder = xcalloc(1, sizeof(*folder));

	*folder = (struct agent_folder){ path, .limits = limits };

	int status = enter(folder, error);

	if (status) {
		agent_folder_close(folder);
		return status;
	}
	take_stock(folder);
	*out = folder;
	return 0;
}

void agent_folder_close(struct agent_folder *folder)
{
	if (!folder)
		return;
	if (folder->directory)
		closedir(folder->directory);
	array_free(&folder->kept);
	free(folder);
}

int agent_folder_add(struct agent_folder *folder, u64 start, int fd, struct error *error)
{
	cleanup(output_file_destroy_at) struct output_file *file = NULL;
	off_t size = lseek(fd, 0, SEEK_END);

	if (roundup((u64)size, DISK_BLOCK) > folder->limits.size)
		return fail(error, EFBIG, "a window of %lld KiB does not fit; raise --max-size",
			    (long long)howmany(size, KIB));
	make_room(folder, start, size);

	int to = open_window_file(folder, start, &file, error) ?:
								 output_file_begin(file, true, error);

	if (to < 0)
		return to;
	for (off_t done = 0; done < size;)
		if (sendfile(to, fd, &done, size - done) <= 0)
			return fail(error, errno, "cannot write in %s: %m", folder->path);

	int status = output_file_publish(file, false, error);

	if (!status)
		count_in(folder, start, size);
	return status;
}
