#include "process/code_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/clock.h"

#define IDLE_ROUNDS 8
#define DELETED " (deleted)"

/* ext4 reuses an inode at once, and cp keeps it. */
struct identity {
	u64 device, inode, generation, size, changed_at;
};

struct open_job {
	struct mapping_report mapping;
	struct mapper mapper;
	struct stat status;
	u64 generation;
	int fd;
	char path[];
};

static u64 inode_key(dev_t device, u64 inode)
{
	return inode ^ device << 40;
}

static struct code_file *file_at(const struct code_files *files, u32 index)
{
	return column_at(&files->files, index, struct code_file);
}

void code_files_free(struct code_files *files)
{
	for (u32 i = 0; i < files->identities.count; i++) {
		close_at(&file_at(files, i)->fd);
		free(file_at(files, i)->path);
	}
	intern_free(&files->identities);
	column_free(&files->files);
	table_free(&files->open_by_inode);
	array_free(&files->open);
}

static struct code_file *find_or_add(struct code_files *files, const void *identity, size_t size,
				     const char *path)
{
	u32 index = intern_add(&files->identities, identity, size);
	struct code_file *file = file_at(files, index);

	if (file->number)
		return file;
	*file = (struct code_file){ .number = index + 1, .fd = -1, .path = xstrdup(path) };

	char *suffix = strstr(file->path, DELETED);

	if (suffix && !suffix[strlen(DELETED)])
		*suffix = '\0';
	return file;
}

/* All that is known of such a file is its name. */
static struct code_file *unreadable(struct code_files *files, const char *path)
{
	auto_free char *identity = xasprintf("unreadable %s", path);

	return find_or_add(files, identity, strlen(identity), path);
}

/* Every 64-bit process has the same vDSO as we do. Its section headers come last. */
static struct code_file *vdso(struct code_files *files)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (files->vdso)
		return files->vdso;
	files->vdso = find_or_add(files, "vdso", 4, "[vdso]");

	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (image && write(fd, image, image->e_shoff + image->e_shnum * image->e_shentsize) > 0 &&
	    !fstat(fd, &files->vdso->status))
		files->vdso->fd = take_fd(&fd);
	return files->vdso;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV",
	};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return !*path;
}

/* From what the kernel has cached, so that a hung file server cannot hold us up. */
static bool cached_status(const struct code_file *file, struct statx *status)
{
	return !statx(file->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, status);
}

static bool same_time(struct statx_timestamp a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* Not by the change time, which deleting the file also moves. */
bool code_file_intact(const struct code_file *file)
{
	struct statx now;

	return cached_status(file, &now) && now.stx_size == (u64)file->status.st_size &&
	       same_time(now.stx_mtime, file->status.st_mtim);
}

/* An inode that we hold open cannot be reused, so its number is enough while it is unchanged. */
static struct code_file *already_open(struct code_files *files,
				      const struct mapping_report *mapping)
{
	struct code_file *file =
		table_get(&files->open_by_inode, inode_key(mapping->device, mapping->inode));
	struct statx now;

	if (!file || file->status.st_dev != mapping->device ||
	    file->status.st_ino != mapping->inode || !cached_status(file, &now))
		return NULL;
	return same_time(now.stx_ctime, file->status.st_ctim) ||
			       (!now.stx_nlink && code_file_intact(file)) ?
		       file :
		       NULL;
}

static void run_open(void *argument)
{
	struct open_job *job = argument;

	job->fd = mapped_file_open(&job->mapping, job->mapper, &job->status, &job->generation);
}

static void discard_open(void *argument)
{
	struct open_job *job = argument;

	close_at(&job->fd);
	free(job);
}

static struct code_file *adopt(struct code_files *files, struct open_job *job,
			       const struct code_user *user)
{
	const struct stat *status = &job->status;
	struct identity identity = { status->st_dev, status->st_ino, job->generation,
				     status->st_size, from_timespec(status->st_ctim) };
	struct code_file *file = find_or_add(files, &identity, sizeof(identity), job->path);

	if (file->fd < 0) {
		file->fd = take_fd(&job->fd);
		file->status = *status;
		file->pid = user->mapper.tid;
		file->uid = user->uid;
		file->gid = user->gid;
		array_push(&files->open, file);
	}
	table_put(&files->open_by_inode, inode_key(status->st_dev, status->st_ino), file);
	return file;
}

static struct code_file *open_file(struct code_files *files, struct errands *errands,
				   const struct mapping_report *mapping, struct code_user *user)
{
	size_t path_size = strlen(mapping->path) + 1;
	struct open_job *job = xcalloc(1, sizeof(*job) + path_size);

	*job = (struct open_job){ .mapping = *mapping, .mapper = user->mapper, .fd = -1 };
	job->mapping.path = memcpy(job->path, mapping->path, path_size);
	if (!errand_run(errands, run_open, discard_open, job)) {
		user->stuck = true;
		return NULL;
	}

	struct code_file *file = job->fd < 0 ? NULL : adopt(files, job, user);

	discard_open(job);
	return file;
}

/* A file may bear any modification time, but only a write makes it equal the change time. */
static bool written_after(const struct stat *status, u64 time)
{
	u64 modified = from_timespec(status->st_mtim);

	return modified > time && modified == from_timespec(status->st_ctim) &&
	       modified <= clock_read(CLOCK_REALTIME);
}

struct code_file *code_files_get(struct code_files *files, struct errands *errands,
				 const struct mapping_report *mapping, struct code_user *user,
				 u64 mapped_at)
{
	struct code_file *file = NULL;

	if (is_anonymous(mapping->path))
		return NULL;
	if (!strcmp(mapping->path, "[vdso]") && mapping->start > UINT32_MAX)
		file = vdso(files);
	else if (mapping->inode)
		file = already_open(files, mapping);
	if (!file && mapping->inode && !user->stuck)
		file = open_file(files, errands, mapping, user);
	if (!file || (mapping->inode && written_after(&file->status, mapped_at)))
		file = unreadable(files, mapping->path);
	file->idle_rounds = 0;
	return code_file_hold(file);
}

void code_files_close_idle(struct code_files *files,
			   void (*closing)(void *context, struct code_file *file), void *context)
{
	for (size_t i = files->open.count; i--;) {
		struct code_file *file = files->open.items[i];
		u64 key = inode_key(file->status.st_dev, file->status.st_ino);

		if (file->mappings || ++file->idle_rounds < IDLE_ROUNDS)
			continue;
		closing(context, file);
		close_at(&file->fd);
		if (table_get(&files->open_by_inode, key) == file)
			table_remove(&files->open_by_inode, key);
		files->open.items[i] = files->open.items[--files->open.count];
	}
}
