#include "process/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/file.h"

/* On overlayfs and btrfs, stat and the memory map name a file differently. So map it and look. */
static bool maps_alike(int fd, const struct mapping_report *wanted)
{
	void *page = mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;

	auto_free char *text = maps_read(getpid());
	auto_array mapping_reports ours = { 0 };

	munmap(page, 1);
	maps_parse(text, &ours);
	array_for_each(mapping, &ours)
		if (mapping->start == (uintptr_t)page)
			return mapping->device == wanted->device && mapping->inode == wanted->inode;
	return false;
}

/* `place` is an O_PATH descriptor, so that nothing but a regular file is ever really opened. */
static int open_if_mapped(int found, const struct mapping_report *mapping, struct stat *status,
			  u64 *generation)
{
	auto_close int place = found;

	if (place < 0 || fstat(place, status) || !S_ISREG(status->st_mode))
		return -1;

	bool same_ids = status->st_dev == mapping->device && status->st_ino == mapping->inode;

	if (!same_ids && status->st_dev == mapping->device)
		return -1;

	auto_close int fd = file_reopen(place);
	long version = 0;

	if (fd < 0 || (!same_ids && !maps_alike(fd, mapping)))
		return -1;
	/* A deleted file's inode number is reused at once. */
	if (!ioctl(fd, FS_IOC_GETVERSION, &version) && mapping->generation &&
	    (u32)version != (u32)mapping->generation)
		return -1;
	*generation = (u32)version;
	return take_fd(&fd);
}

static int find_in_root(u32 pid, const char *path)
{
	auto_free char *root_path = xasprintf("/proc/%u/root", pid);
	auto_close int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	/* The kernel's paths have no links in them. */
	return root < 0 ? -1 : file_find(root, path, RESOLVE_NO_SYMLINKS);
}

int mapped_file_open(const struct mapping_report *mapping, struct mapper mapper,
		     struct stat *status, u64 *generation)
{
	auto_free char *link = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapper.tid,
					 mapping->start, mapping->end);
	const u32 roots[] = { mapper.tid, mapper.parent_pid, getpid() };
	int fd = open_if_mapped(open(link, O_PATH | O_CLOEXEC), mapping, status, generation);

	for (size_t i = 0; fd < 0 && i < COUNT_OF(roots); i++)
		fd = open_if_mapped(find_in_root(roots[i], mapping->path), mapping, status,
				    generation);
	return fd;
}
