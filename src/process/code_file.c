#include "process/code_file.h"

#include <elf.h>
#include <fcntl.h>
#include <search.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"

#define IDLE_ROUNDS 8
#define MAX_CLOSED 4096
#define DELETED " (deleted)"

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

static int compare_files(const void *left, const void *right)
{
	const struct code_file *a = left, *b = right;

	return memcmp(&a->version, &b->version, sizeof(a->version)) ?:
		       a->version.inode				    ? 0 :
								      strcmp(a->path, b->path);
}

static void destroy(void *opaque)
{
	struct code_file *file = opaque;

	close_at(&file->fd);
	free(file->path);
	free(file);
}

void code_files_free(struct code_files *files)
{
	tdestroy(files->by_version, destroy);
	if (files->vdso)
		destroy(files->vdso);
	table_free(&files->open_by_inode);
	array_free(&files->in_use);
}

static struct code_file *create(struct file_version version, const char *path)
{
	struct code_file *file = xcalloc(1, sizeof(*file));

	*file = (struct code_file){ .version = version, .fd = -1, .path = xstrdup(path) };

	char *suffix = strstr(file->path, DELETED);

	if (suffix && !suffix[strlen(DELETED)])
		*suffix = '\0';
	return file;
}

static void leave_closed(struct code_files *files, struct code_file *file)
{
	TAILQ_REMOVE(&files->closed, file, link);
	files->closed_count--;
	file->closed = false;
}

static struct code_file *find_or_add(struct code_files *files, struct file_version version,
				     const char *path)
{
	struct code_file *new = create(version, path);
	struct code_file *file =
		*(struct code_file **)tsearch(new, &files->by_version, compare_files);

	if (file == new || file->closed)
		array_push(&files->in_use, file);
	if (file->closed)
		leave_closed(files, file);
	if (file == new)
		file->number = ++files->last_number;
	else
		destroy(new);
	return file;
}

/* Every 64-bit process has the same vDSO as we do. Its section headers come last. */
static struct code_file *vdso(struct code_files *files)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (files->vdso)
		return files->vdso;
	files->vdso = create((struct file_version){ 0 }, "[vdso]");
	files->vdso->number = ++files->last_number;

	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (image && write(fd, image, image->e_shoff + image->e_shnum * image->e_shentsize) > 0) {
		files->vdso->stamp = file_stamp(fd);
		files->vdso->fd = take_fd(&fd);
	}
	return files->vdso;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV", NULL,
	};

	return !*path || starts_with_any(path, prefixes);
}

/* From what the kernel has cached, so that a hung file server cannot hold us up. */
static bool cached_status(const struct code_file *file, struct statx *status)
{
	return !statx(file->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, status);
}

bool code_file_intact(const struct code_file *file)
{
	return !file_has_changed(file->fd, file->stamp);
}

/* Deleting a file also moves its change time. */
static bool is_unchanged(const struct code_file *file)
{
	struct statx now;

	return cached_status(file, &now) &&
	       (now.stx_ctime.tv_sec * SECOND + now.stx_ctime.tv_nsec == file->version.changed_at ||
		(!now.stx_nlink && code_file_intact(file)));
}

/* An inode that we hold open cannot be reused, so its number is enough while it is unchanged. */
static struct code_file *already_open(struct code_files *files,
				      const struct mapping_report *mapping, u64 mapped_at)
{
	struct code_file *file =
		table_get(&files->open_by_inode, inode_key(mapping->device, mapping->inode));

	if (!file || file->version.device != mapping->device ||
	    file->version.inode != mapping->inode)
		return NULL;
	/* Mappings are heard of in batches, so one look at a library serves many processes. */
	if (mapped_at < file->seen_unchanged_at)
		return file;

	u64 now = clock_now();

	if (!is_unchanged(file))
		return NULL;
	file->seen_unchanged_at = now;
	return file;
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
	struct file_version version = { status->st_dev, status->st_ino, job->generation,
					status->st_size, from_timespec(status->st_ctim) };
	struct code_file *file = find_or_add(files, version, job->path);

	if (file->fd < 0) {
		file->fd = take_fd(&job->fd);
		file->stamp = file_stamp_of(status);
		file->pid = user->mapper.tid;
		file->uid = user->uid;
		file->gid = user->gid;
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
static bool written_after(const struct code_file *file, u64 time)
{
	u64 modified = file->stamp.modified, now = clock_read(CLOCK_REALTIME);

	return time != NEVER && modified == file->version.changed_at && modified <= now &&
	       now - modified < clock_now() - time;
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
		file = already_open(files, mapping, mapped_at);
	if (!file && mapping->inode && !user->stuck)
		file = open_file(files, errands, mapping, user);
	if (!file || (mapping->inode && written_after(file, mapped_at)))
		file = find_or_add(files, (struct file_version){ 0 }, mapping->path);
	file->idle_rounds = 0;
	return code_file_hold(file);
}

static void forget(struct code_files *files, struct code_file *file)
{
	tdelete(file, &files->by_version, compare_files);
	destroy(file);
}

static void close_file(struct code_files *files, struct code_file *file)
{
	u64 key = inode_key(file->version.device, file->version.inode);
	struct statx now;

	if (table_get(&files->open_by_inode, key) == file)
		table_remove(&files->open_by_inode, key);
	if (cached_status(file, &now) && (!now.stx_nlink || !code_file_intact(file))) {
		forget(files, file);
		return;
	}
	close_at(&file->fd);
	file->closed = true;
	if (!files->closed_count++)
		TAILQ_INIT(&files->closed);
	TAILQ_INSERT_TAIL(&files->closed, file, link);
	if (files->closed_count > MAX_CLOSED) {
		struct code_file *oldest = TAILQ_FIRST(&files->closed);

		leave_closed(files, oldest);
		forget(files, oldest);
	}
}

void code_files_close_idle(struct code_files *files,
			   void (*closing)(void *context, struct code_file *file), void *context)
{
	for (size_t i = files->in_use.count; i--;) {
		struct code_file *file = files->in_use.items[i];

		if (file->mappings || ++file->idle_rounds < IDLE_ROUNDS)
			continue;
		if (file->fd >= 0)
			closing(context, file);
		close_file(files, file);
		files->in_use.items[i] = files->in_use.items[--files->in_use.count];
	}
}
