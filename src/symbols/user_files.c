#include "symbols/user_files.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/channel.h"
#include "base/clock.h"

/* Owned by the thread that runs it, which may outlive the call. */
struct errand {
	struct identity user;
	int root, channel;
	char *path;
};

/* These are the raw calls, since glibc's would change every thread. */
int thread_become(struct identity user)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (!user.uid && !geteuid())
		return 0;
	if (!geteuid()) {
		if (syscall(SYS_setgroups, 0, NULL))
			return -errno;
		setfsgid(user.gid);
		setfsuid(user.uid);
		if ((uid_t)setfsuid(-1) != user.uid || (gid_t)setfsgid(-1) != user.gid)
			return -EPERM;
	}
	return syscall(SYS_capset, &header, none) ? -errno : 0;
}

static int open_elf(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	auto_close int found = -1, fd = -1;
	struct stat status;
	Elf64_Ehdr header;

	/* A rename anywhere on the machine makes a walk through ".." fail. */
	for (int tries = 16; found < 0 && tries--;) {
		found = syscall(SYS_openat2, root, path, &how, sizeof(how));
		if (errno != EAGAIN)
			break;
	}
	if (found < 0 || fstat(found, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size < (off_t)sizeof(header))
		return -ENOENT;

	auto_free char *again = xasprintf("/proc/self/fd/%d", found);

	fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	/* A worker that has been taken over still gets nothing but programs. */
	if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type == ET_CORE)
		return -ENOENT;
	return take_fd(&fd);
}

static void errand_destroy(struct errand *errand)
{
	close_at(&errand->root);
	close_at(&errand->channel);
	free(errand->path);
	free(errand);
}

static void *run_errand(void *opaque)
{
	struct errand *errand = opaque;
	auto_close int channel = take_fd(&errand->channel);
	auto_close int fd = thread_become(errand->user) ?: open_elf(errand->root, errand->path);

	errand_destroy(errand);
	channel_send(channel, NULL, 0, MAX(fd, -1), NEVER);
	return NULL;
}

int open_elf_as(struct identity user, int root, const char *path, u64 deadline)
{
	auto_array byte_array nothing = { 0 };
	int ends[2], fd = -1;
	pthread_t thread;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;

	auto_close int channel = ends[0];
	struct errand *errand = xcalloc(1, sizeof(*errand));

	*errand = (struct errand){ user, fcntl(root, F_DUPFD_CLOEXEC, 0), ends[1], xstrdup(path) };
	if (pthread_create(&thread, NULL, run_errand, errand)) {
		errand_destroy(errand);
		return -EAGAIN;
	}

	int status = channel_receive(channel, &nothing, &fd, deadline);

	if (status) {
		pthread_detach(thread);
		return status;
	}
	pthread_join(thread, NULL);
	return fd < 0 ? -ENOENT : fd;
}

struct file_stamp file_stamp(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_MTIME, &status))
		return (struct file_stamp){ 0 };
	return (struct file_stamp){ status.stx_size,
				    status.stx_mtime.tv_sec * SECOND + status.stx_mtime.tv_nsec };
}
