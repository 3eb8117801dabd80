#include "cli/output_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/identity.h"
#include "base/parse.h"
#include "base/signals.h"
#include "base/text.h"

#define MAX_LINKS 40
#define BUFFER_SIZE (64 * KIB)

struct output_file {
	char *path;
	const char *name; /* the path's last part */
	int folder;	  /* -1 for a file written in place */
	int fd;
	char draft[32]; /* its name until it is published, or "" */
	int write_error;
};

int output_path_descriptor(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };
	u64 fd;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (starts_with(path, folders[i]) &&
		    !parse_number(path + strlen(folders[i]), 0, INT32_MAX, &fd,
				  &(struct error){ 0 }))
			return fd;
	return -1;
}

static int cannot_write(const struct output_file *file, int code, struct error *error)
{
	return fail(error, code, "cannot write %s: %m",
		    strcmp(file->path, "-") ? file->path : "to standard output");
}

/* Root follows only the links that no one else can have made or changed. */
static bool may_follow(int folder, const struct stat *link)
{
	struct stat around;

	return geteuid() || (!link->st_uid && !fstat(folder, &around) && !around.st_uid);
}

/* Moves `folder` along a path, which it cuts up. Fails with -EMLINK at a link that is not safe. */
static int enter(int *folder, char *path, unsigned *links)
{
	bool absolute = *path == '/';
	char *rest, *name = strtok_r(path, "/", &rest);

	if (absolute) {
		close(*folder);
		*folder = open("/", O_PATH | O_CLOEXEC);
	}
	for (; name; name = strtok_r(NULL, "/", &rest)) {
		auto_close int next = openat(*folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		char target[PATH_MAX] = "";
		struct stat status;

		if (next < 0 || fstat(next, &status))
			return -errno;
		if (!S_ISLNK(status.st_mode)) {
			close(*folder);
			*folder = take_fd(&next);
			continue;
		}
		if (!may_follow(*folder, &status))
			return -EMLINK;
		if (++*links > MAX_LINKS)
			return -ELOOP;
		if (readlinkat(next, "", target, sizeof(target) - 1) < 0)
			return -errno;

		int result = enter(folder, target, links);

		if (result)
			return result;
	}
	return 0;
}

static int open_folder(struct output_file *file, struct error *error)
{
	auto_free char *folder = xasprintf("%.*s", (int)(file->name - file->path), file->path);

	file->folder = open(".", O_PATH | O_CLOEXEC);

	int result = enter(&file->folder, folder, &(unsigned){ 0 });

	if (result == -EMLINK)
		return fail(
			error, EPERM,
			"cannot write %s: root follows no user's symbolic link; give the folder's real path",
			file->path);
	return result ? cannot_write(file, -result, error) : 0;
}

/*
 * A FIFO without a reader is tried again, since a blocking open would not notice a blocked
 * Ctrl-C.
 */
static int open_when_read(const struct output_file *file, int flags, bool fifo)
{
	for (;; usleep(10000)) {
		int fd = openat(file->folder, file->name, flags | O_NONBLOCK);

		if (fd >= 0 || errno != ENXIO || !fifo)
			return fd;
		if (ending_signal_is_pending()) {
			errno = EINTR;
			return -1;
		}
	}
}

static int open_in_place(struct output_file *file, mode_t type, int flags, struct error *error)
{
	struct stat status;

	file->fd = open_when_read(file, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags, S_ISFIFO(type));
	if (file->fd < 0 || fstat(file->fd, &status) || fcntl(file->fd, F_SETFL, 0))
		return cannot_write(file, errno, error);
	if (S_ISREG(status.st_mode)) /* swapped since it was looked at */
		return cannot_write(file, EEXIST, error);
	close_at(&file->folder);
	return 0;
}

static void discard_draft(struct output_file *file)
{
	if (*file->draft)
		unlinkat(file->folder, file->draft, 0);
	*file->draft = '\0';
	close_at(&file->fd);
}

static int open_path(struct output_file *file, struct error *error)
{
	struct stat status, target;
	int result = open_folder(file, error);

	if (result)
		return result;
	if (fstatat(file->folder, file->name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) {
		if (errno != ENOENT)
			return cannot_write(file, errno, error);
	} else if (S_ISLNK(status.st_mode)) {
		/* Any other link is replaced. */
		if (may_follow(file->folder, &status) &&
		    !fstatat(file->folder, file->name, &target, 0) && !S_ISREG(target.st_mode))
			return open_in_place(file, target.st_mode, 0, error);
	} else if (!S_ISREG(status.st_mode)) {
		return *file->name ? open_in_place(file, status.st_mode, O_NOFOLLOW, error) :
				     cannot_write(file, EISDIR, error);
	} else if (faccessat(file->folder, file->name, W_OK, AT_EACCESS)) {
		return cannot_write(file, errno, error);
	}

	result = output_file_begin(file, true, error);
	discard_draft(file);
	return MIN(result, 0);
}

static int open_descriptor(struct output_file *file, int fd, struct error *error)
{
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	/* Nothing that was inherited is close-on-exec, so such a descriptor is one of our own. */
	if (file->fd < 0 || fcntl(fd, F_GETFD) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return cannot_write(file, EBADF, error);
	return 0;
}

int output_file_open(const char *path, struct output_file **out, struct error *error)
{
	struct output_file *file = xcalloc(1, sizeof(*file));
	int fd = output_path_descriptor(path);

	file->path = xstrdup(path);
	file->name = basename(file->path);
	file->folder = file->fd = -1;

	int result = fd >= 0 ? open_descriptor(file, fd, error) : open_path(file, error);

	if (result)
		output_file_destroy(file);
	else
		*out = file;
	return result;
}

void output_file_destroy(struct output_file *file)
{
	if (!file)
		return;
	discard_draft(file);
	close_at(&file->folder);
	free(file->path);
	free(file);
}

bool output_file_in_place(const struct output_file *file)
{
	return file->folder < 0;
}

bool output_file_same(const struct output_file *a, const struct output_file *b)
{
	struct stat first, second;

	return !strcmp(a->name, b->name) && !fstat(a->folder, &first) &&
	       !fstat(b->folder, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Some file systems have no owners, and the profile matters more than who owns it. */
static void give_to_sudo_user(int fd)
{
	struct identity user;

	if (!geteuid() && sudo_identity(&user))
		(void)!fchown(fd, user.uid, user.gid);
}

int output_file_begin(struct output_file *file, bool private, struct error *error)
{
	mode_t mode = private ? 0600 : 0666;
	struct stat old;
	u64 random = 0;

	if (output_file_in_place(file))
		return file->fd;
	/* No more readable than the file that it replaces. */
	if (!private && !fstatat(file->folder, file->name, &old, AT_SYMLINK_NOFOLLOW))
		mode &= old.st_mode;
	(void)!getrandom(&random, sizeof(random), GRND_INSECURE);
	snprintf(file->draft, sizeof(file->draft), ".bprof-%016" PRIx64, random);
	file->fd = openat(file->folder, file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (file->fd < 0) {
		*file->draft = '\0';
		return cannot_write(file, errno, error);
	}
	give_to_sudo_user(file->fd);
	return file->fd;
}

int output_file_publish(struct output_file *file, bool keep_old, struct error *error)
{
	auto_free char *old = xasprintf("%s.old", file->name);

	if (!*file->draft)
		return 0;
	if (keep_old && renameat(file->folder, file->name, file->folder, old) && errno != ENOENT)
		return fail(error, errno, "cannot keep the older %s as %s: %m", file->path, old);
	if (renameat(file->folder, file->draft, file->folder, file->name))
		return cannot_write(file, errno, error);
	*file->draft = '\0';
	return 0;
}

/* stdio keeps neither the cause of a failure nor patience with a descriptor that would block. */
static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct output_file *file = cookie;
	size_t done = 0;

	while (done < size && !file->write_error) {
		ssize_t written = write(file->fd, bytes + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ file->fd, POLLOUT }, 1, -1);
		else if (errno != EINTR)
			file->write_error = errno;
	}
	return done;
}

int output_file_write(struct output_file *file, void (*writer)(FILE *out, int fd, void *context),
		      void *context, struct error *error)
{
	auto_free char *buffer = xreallocarray(NULL, BUFFER_SIZE, 1);
	int fd = output_file_begin(file, false, error);

	if (fd < 0)
		return fd;

	FILE *stream = fopencookie(file, "w", (cookie_io_functions_t){ .write = write_all });

	if (!stream)
		return cannot_write(file, errno, error);
	setvbuf(stream, buffer, _IOFBF, BUFFER_SIZE);
	writer(stream, fd, context);
	fclose(stream);
	if (close(take_fd(&file->fd)) && !file->write_error)
		file->write_error = errno;
	if (!file->write_error || file->write_error == EPIPE)
		return output_file_publish(file, false, error);
	discard_draft(file); /* the next output may fit in its room */
	return cannot_write(file, file->write_error, error);
}
