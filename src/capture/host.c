#include "capture/host.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/clock.h"

#define VERSION(major, minor, patch) ((major)*1000000 + (minor)*1000 + (patch))

/* A short file's text, or "". */
static const char *read_setting(const char *path, char *text, size_t size)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = read(fd, text, size - 1);

	text[MAX(length, 0)] = '\0';
	return text;
}

static long read_number(const char *path)
{
	char text[32];

	return strtol(read_setting(path, text, sizeof(text)), NULL, 10);
}

static int parse_version(const char *text)
{
	int major = 0, minor = 0, patch = 0;

	sscanf(text, "%3d.%3d.%3d", &major, &minor, &patch);
	return VERSION(major, minor, patch);
}

bool kernel_can_freeze(const char *release, const char *version)
{
	/* Debian's release always ends in .0, and the real one follows its name in the version. */
	const char *debian = strstr(version, "Debian ");
	int real =
		(debian ? parse_version(debian + strlen("Debian ")) : 0) ?: parse_version(release);

	return (real >= VERSION(5, 19, 0) && real < VERSION(6, 1, 36)) ||
	       (real >= VERSION(6, 2, 0) && real < VERSION(6, 3, 10));
}

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static int check_kernel(u32 frequency, struct error *error)
{
	struct utsname host;

	uname(&host);
	if (kernel_can_freeze(host.release, host.version))
		return fail(error, ENOTSUP,
			    "on Linux %s, reading user memory from BPF can freeze the machine; "
			    "upgrade to 6.1.36, 6.3.10, or 6.4 or later",
			    host.release);
	return 0;
}

static int check_privilege(u32 frequency, struct error *error)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return fail(error, EPERM,
			    "profiling needs root, or CAP_BPF and CAP_PERFMON; run it with sudo");
	return 0;
}

static int check_proc(u32 frequency, struct error *error)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) <= 0 || atoi(self) != getpid())
		return fail(error, ENOENT,
			    "/proc does not show this pid namespace; mount one that does, "
			    "as `unshare --mount-proc` would");
	return 0;
}

static int check_types(u32 frequency, struct error *error)
{
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return fail(error, errno,
			    "cannot read /sys/kernel/btf/vmlinux: %m; mount /sys, or use a kernel "
			    "built with CONFIG_DEBUG_INFO_BTF");
	return 0;
}

static int check_lockdown(u32 frequency, struct error *error)
{
	char lockdown[64];

	if (strstr(read_setting("/sys/kernel/security/lockdown", lockdown, sizeof(lockdown)),
		   "[confidentiality]"))
		return fail(error, EPERM,
			    "the kernel is locked down for confidentiality; "
			    "boot with lockdown=integrity");
	return 0;
}

/* Near the limit the kernel throttles the timer, which hangs some versions. */
static int check_rate(u32 frequency, struct error *error)
{
	long highest_rate = read_number("/proc/sys/kernel/perf_event_max_sample_rate");

	if (highest_rate && frequency > highest_rate / 2)
		return fail(error, ERANGE,
			    "-F %u is above half of kernel.perf_event_max_sample_rate (%ld); "
			    "use -F %ld or less, or raise that sysctl",
			    frequency, highest_rate, highest_rate / 2);
	return 0;
}

const struct host_requirement host_requirements[] = {
	{ "kernel version", check_kernel },
	{ "privilege", check_privilege },
	{ "/proc", check_proc },
	{ "kernel types (BTF)", check_types },
	{ "lockdown", check_lockdown },
	{ "sample rate", check_rate },
	{ 0 },
};

int host_check(u32 frequency, struct error *error)
{
	int status = 0;

	for (const struct host_requirement *need = host_requirements; need->name; need++)
		status = status ?: need->check(frequency, error);
	return status;
}

int host_check_other_users(struct error *error)
{
	bool traces = has_capability(CAP_SYS_PTRACE);
	bool reads = has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE);
	bool follows = has_capability(CAP_CHECKPOINT_RESTORE) || has_capability(CAP_SYS_ADMIN);

	if (traces && reads && follows)
		return 0;
	return fail(error, EPERM,
		    "their stacks may be cut or unnamed; run it with sudo, or add%s%s%s",
		    traces ? "" : " CAP_SYS_PTRACE", reads ? "" : " CAP_DAC_READ_SEARCH",
		    follows ? "" : " CAP_CHECKPOINT_RESTORE");
}

const char *host_remedy_for_kernel_names(void)
{
	if (read_number("/proc/sys/kernel/kptr_restrict") < 2)
		return "run it with sudo, or add CAP_SYSLOG";
	return has_capability(CAP_SYSLOG) ?
		       "run `sysctl kernel.kptr_restrict=1`" :
		       "run `sysctl kernel.kptr_restrict=1`, and use sudo or add CAP_SYSLOG";
}

int host_refused(int code, const char *what, struct error *error)
{
	const char *remedy = "bprof needs Linux 6.1 or later, and --verbose shows the details";

	if (code == EACCES && !has_capability(CAP_SYS_ADMIN) &&
	    read_number("/proc/sys/kernel/perf_event_paranoid") > 2)
		remedy = "run it with sudo, or set kernel.perf_event_paranoid to 2";
	else if (code == EPERM && !has_capability(CAP_IPC_LOCK))
		remedy = "run it with sudo, or add CAP_IPC_LOCK, or raise `ulimit -l`";
	else if (code == EPERM)
		remedy = "run it as the machine's own root; a container must be privileged";
	else if (code == EMFILE)
		remedy = "raise `ulimit -n`";
	else if (code == ENOMEM)
		remedy = "free some memory, or raise this cgroup's limit";
	return fail(error, code, "cannot %s: %m; %s", what, remedy);
}

int host_online_cpus(number_list *out, struct error *error)
{
	const char *path = "/sys/devices/system/cpu/online";
	char text[4096];

	if (parse_cpus(read_setting(path, text, sizeof(text)), out, error))
		return fail(error, ENOENT, "cannot read the list of CPUs in %s; mount /sys", path);
	return 0;
}

s64 host_clock_offset(void)
{
	char text[128];
	s64 seconds = 0, nanoseconds = 0;

	sscanf(read_setting("/proc/self/timens_offsets", text, sizeof(text)),
	       "monotonic %" SCNd64 " %" SCNd64, &seconds, &nanoseconds);
	return seconds * (s64)SECOND + nanoseconds;
}
