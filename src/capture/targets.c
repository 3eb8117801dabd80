#include "capture/targets.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "capture/host.h"

/* The process that a thread belongs to, or 0. */
static u32 process_of(u32 tid)
{
	auto_free char *path = xasprintf("/proc/%u/status", tid);
	auto_fclose FILE *status = fopen(path, "re");
	char line[256];
	u32 pid = 0;

	while (status && !pid && fgets(line, sizeof(line), status))
		sscanf(line, "Tgid: %u", &pid);
	return pid;
}

/* A cgroup's id is its folder's inode number. */
static bool cgroup_at(const char *mount, const char *path, u64 *id)
{
	auto_free char *full = xasprintf("%s%s%s", mount, *mount ? "/" : "", path);
	struct statfs filesystem;
	struct stat folder;

	if (statfs(full, &filesystem) || filesystem.f_type != CGROUP2_SUPER_MAGIC ||
	    stat(full, &folder) || !S_ISDIR(folder.st_mode))
		return false;
	*id = folder.st_ino;
	return true;
}

/* Takes a folder, or a path as /proc/PID/cgroup gives it. */
static bool find_cgroup(const char *path, u64 *id)
{
	auto_fclose FILE *mounts = setmntent("/proc/self/mounts", "re");

	if (cgroup_at("", path, id))
		return true;
	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2") && cgroup_at(mount->mnt_dir, path, id))
			return true;
	return false;
}

static int check_cpus(const number_list *cpus, struct error *error)
{
	auto_array number_list online = { 0 };
	bool is_online[MAX_CPUS] = { 0 };
	int status = host_online_cpus(&online, error);

	if (status)
		return status;
	array_for_each(cpu, &online)
		is_online[*cpu] = true;
	array_for_each(cpu, cpus)
		if (!is_online[*cpu])
			return fail(error, ENODEV,
				    "CPU %u is not online; `lscpu` lists those that are", *cpu);
	return 0;
}

static struct target_key *add_key(target_keys *keys, enum target_kind kind, u64 id)
{
	struct target_key *key = memset(array_extend(keys, 1), 0, sizeof(*key));

	key->kind = kind;
	key->id = id;
	return key;
}

int targets_resolve(const struct targets *targets, target_keys *out, struct error *error)
{
	array_for_each(pid, &targets->pids) {
		u32 process = process_of(*pid);

		if (!process)
			return fail(error, ESRCH, "no such process: %u; check the pid with `ps`",
				    *pid);
		if (process != *pid)
			return fail(error, ESRCH,
				    "%u is a thread of process %u; use -t %u or -p %u", *pid,
				    process, *pid, process);
		add_key(out, TARGET_PROCESS, *pid);
	}
	array_for_each(tid, &targets->tids) {
		if (!process_of(*tid))
			return fail(error, ESRCH, "no such thread: %u; check the id with `ps -eL`",
				    *tid);
		add_key(out, TARGET_THREAD, *tid);
	}
	array_for_each(path, &targets->cgroups) {
		u64 id;

		if (!find_cgroup(*path, &id))
			return fail(error, ENOENT,
				    "no such cgroup v2: %s; give its folder, or its path from "
				    "/proc/PID/cgroup",
				    *path);
		add_key(out, TARGET_CGROUP, id);
	}
	/* The kernel keeps only the start of a name. */
	array_for_each(name, &targets->names)
		memcpy(add_key(out, TARGET_NAME, 0)->name, *name, strnlen(*name, NAME_SIZE - 1));
	return check_cpus(&targets->cpus, error);
}
