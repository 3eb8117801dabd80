#include "agent/cgroups.h"

#include <fcntl.h>
#include <mntent.h>
#include <pthread.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/signals.h"
#include "base/sorted.h"
#include "base/text.h"
#include "recording/format.h"

#define CONTAINER_ID_LENGTH 64
#define PF_KTHREAD 0x200000
#define FILEID_KERNFS 0xfe
#define MAX_QUESTIONS (1 << 16)

struct question {
	u32 serial, pid;
	u64 cgroup_id;
};

struct cgroups {
	int mount; /* of version 2, or -1 */
	pthread_t thread;
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t asked;
	ARRAY(struct question) questions;
	bool stopping;
	struct intern paths; /* the first is "", for not known */
	struct column path_of_process;
};

void cgroup_choose_path(text_buffer *path, const char *text)
{
	/* Beside version 1, the unified hierarchy may be unused. */
	static const char *const hierarchies[] = { "\n0::", ":name=systemd:", ":pids:" };
	auto_free char *lines = xasprintf("\n%s", text);

	for (size_t i = 0; i < COUNT_OF(hierarchies); i++) {
		const char *found = strstr(lines, hierarchies[i]);
		size_t length = found ? strcspn(found += strlen(hierarchies[i]), "\n") : 0;

		if (length > 1) {
			text_add_bytes(path, found, length);
			return;
		}
	}
	text_add(path, "");
}

/* The file's text, or "". */
static char *read_process_file(u32 pid, const char *name)
{
	auto_free char *path = xasprintf("/proc/%u/%s", pid, name);
	text_buffer text = { 0 };

	file_read(path, MIB, &text);
	return text.items;
}

static bool is_kernel_thread(u32 pid)
{
	auto_free char *status = read_process_file(pid, "stat");
	unsigned flags = 0;

	sscanf(strrchr(status, ')') ?: "", ") %*c %*d %*d %*d %*d %*d %u", &flags);
	return flags & PF_KTHREAD;
}

static int open_mount(void)
{
	auto_fclose FILE *mounts = setmntent("/proc/self/mounts", "re");

	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2"))
			return open(mount->mnt_dir, O_RDONLY | O_CLOEXEC);
	return -1;
}

static ssize_t read_path_of(int fd, char out[PATH_MAX])
{
	auto_free char *link = xasprintf("/proc/self/fd/%d", fd);

	return readlink(link, out, PATH_MAX);
}

/* A cgroup's id is its folder's file handle. */
static void add_path_by_id(int mount, u64 id, text_buffer *path)
{
	auto_free struct file_handle *handle = xcalloc(1, sizeof(*handle) + sizeof(id));
	char whole[PATH_MAX];

	*handle = (struct file_handle){ sizeof(id), FILEID_KERNFS };
	memcpy(handle->f_handle, &id, sizeof(id));

	auto_close int folder = open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
	ssize_t start = read_path_of(mount, whole), end = read_path_of(folder, whole);

	if (start > 0 && end > start)
		text_add_bytes(path, whole + start, end - start);
}

static void look_up(const struct cgroups *cgroups, struct question question, text_buffer *path)
{
	u32 pid = question.pid;
	auto_free char *text = read_process_file(pid, "cgroup");

	path->count = 0;
	if (!*text)
		return add_path_by_id(cgroups->mount, question.cgroup_id, path);
	cgroup_choose_path(path, text);
	if (!path->count && is_kernel_thread(pid))
		text_add(path, KERNEL_CGROUP);
}

/* The latest question first: that process is the likeliest to be about to go. */
static void *answer_questions(void *argument)
{
	struct cgroups *cgroups = argument;
	auto_array text_buffer path = { 0 };

	pthread_mutex_lock(&cgroups->lock);
	while (!cgroups->stopping) {
		if (!cgroups->questions.count) {
			pthread_cond_wait(&cgroups->asked, &cgroups->lock);
			continue;
		}

		struct question question = cgroups->questions.items[--cgroups->questions.count];

		pthread_mutex_unlock(&cgroups->lock);
		look_up(cgroups, question, &path);
		pthread_mutex_lock(&cgroups->lock);
		if (path.count)
			*column_at(&cgroups->path_of_process, question.serial, u32) =
				intern_add(&cgroups->paths, path.items, path.count);
	}
	pthread_mutex_unlock(&cgroups->lock);
	return NULL;
}

int cgroups_create(struct cgroups **out)
{
	struct cgroups *cgroups = xcalloc(1, sizeof(*cgroups));

	pthread_mutex_init(&cgroups->lock, NULL);
	pthread_cond_init(&cgroups->asked, NULL);

	int status = thread_start(&cgroups->thread, "bprof-cgroups", answer_questions, cgroups);

	if (status) {
		free(cgroups);
		return status;
	}
	cgroups->mount = open_mount();
	intern_add(&cgroups->paths, "", 0);
	*out = cgroups;
	return 0;
}

void cgroups_destroy(struct cgroups *cgroups)
{
	if (!cgroups)
		return;
	pthread_mutex_lock(&cgroups->lock);
	cgroups->stopping = true;
	pthread_cond_signal(&cgroups->asked);
	pthread_mutex_unlock(&cgroups->lock);
	pthread_join(cgroups->thread, NULL);
	close_at(&cgroups->mount);
	array_free(&cgroups->questions);
	intern_free(&cgroups->paths);
	column_free(&cgroups->path_of_process);
	free(cgroups);
}

void cgroups_ask(struct cgroups *cgroups, u32 process_serial, u32 pid, u64 cgroup_id)
{
	pthread_mutex_lock(&cgroups->lock);
	if (cgroups->questions.count < MAX_QUESTIONS)
		array_push(&cgroups->questions, { process_serial, pid, cgroup_id });
	pthread_mutex_unlock(&cgroups->lock);
	pthread_cond_signal(&cgroups->asked);
}

void cgroups_describe(struct cgroups *cgroups, struct profile *profile)
{
	auto_array ARRAY(u64) members = { 0 }; /* a path's id above a process's serial */
	auto_array text_buffer lines = { 0 };

	pthread_mutex_lock(&cgroups->lock);
	for (thread_id id = 1; id < profile->threads.count; id++) {
		u32 serial = profile_thread(profile, id)->process_serial;
		u64 path = *column_at(&cgroups->path_of_process, serial, u32);

		if (path)
			array_push(&members, path << 32 | serial);
	}
	pthread_mutex_unlock(&cgroups->lock);
	array_sort(&members, compare_starts);
	array_for_each(member, &members) {
		u64 next = member + 1 < members.items + members.count ? member[1] : 0;
		const char *path = intern_get(&cgroups->paths, *member >> 32).bytes;

		if (lines.count + strlen(path) + 16 > MAX_STRING_SIZE)
			break;
		if (next >> 32 != *member >> 32)
			text_format(&lines, "%u %s\n", (u32)*member, path);
		else if (next != *member)
			text_format(&lines, "%u,", (u32)*member);
	}
	if (lines.count)
		profile_set_metadata(profile, METADATA_CGROUPS, lines.items);
}

/* If the name has both ends, puts what lies between them in `out`. */
static bool take_between(const char *name, const char *prefix, const char *suffix, char out[256])
{
	size_t length = strlen(name), ends = strlen(prefix) + strlen(suffix);

	if (length <= ends || !starts_with(name, prefix) ||
	    strcmp(name + length - strlen(suffix), suffix) != 0)
		return false;
	memset(out, 0, 256);
	memcpy(out, name + strlen(prefix), MIN(length - ends, 255));
	return true;
}

/* Docker, containerd, CRI-O and Podman each put their own words round the id. */
static bool take_container(const char *name, char out[256])
{
	size_t digits;

	for (const char *at = name; *at && !strstr(name, "conmon"); at += MAX(digits, 1)) {
		digits = strspn(at, "0123456789abcdef");
		if (digits == CONTAINER_ID_LENGTH) {
			memset(out, 0, 256);
			memcpy(out, at, digits);
			return true;
		}
	}
	return take_between(name, "lxc.payload.", "", out) ||
	       take_between(name, "machine-", ".scope", out) ||
	       take_between(name, "systemd-nspawn@", ".service", out);
}

struct cgroup_owner cgroup_owner(const char *path)
{
	struct cgroup_owner owner = { 0 };
	auto_free char *copy = xstrdup(path);
	char *rest = copy;

	if (!strcmp(path, KERNEL_CGROUP))
		return (struct cgroup_owner){ .service = KERNEL_CGROUP };
	for (char *name; (name = strtok_r(rest, "/", &rest));) {
		/* What runs under a container engine or a user's manager is not that service. */
		if (take_container(name, owner.container) || starts_with(name, "user@"))
			memset(owner.service, 0, sizeof(owner.service));
		else
			take_between(name, "", ".service", owner.service);
	}
	return owner;
}
