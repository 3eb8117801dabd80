/* bprof check: the live commands' own refusals, all at once, and then a trial of the real thing. */
#include <argp.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/late_library.h"
#include "base/worker.h"
#include "capture/capture.h"
#include "capture/host.h"
#include "cli/commands.h"
#include "symbols/kallsyms.h"

#define TRIAL_FREQUENCY 997
#define KALLSYMS_SAMPLE (256 * KIB)    /* well past the per-CPU variables, and quick to read */
#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode number */

/* Prints a row, and returns whether it passed. */
static bool show(const char *topic, int status, const struct error *error)
{
	if (status)
		printf("  no   %-24s%s\n", topic, error->message);
	else
		printf("  yes  %s\n", topic);
	return !status;
}

/* Loads and attaches as a profile does. With no census, it follows nobody. */
static int try_capture(struct capture_options options, bool *has_resume_hook, struct error *error)
{
	struct capture *capture = NULL;
	int status = capture_create(&options, &capture, error) ?: capture_start(capture, error);

	if (!status)
		*has_resume_hook = capture_programs(capture)->settings.has_resume_hook;
	capture_destroy(capture);
	return status;
}

static int try_worker(struct error *error)
{
	struct nursery *nursery = NULL;
	int status = nursery_create(&nursery, error);

	nursery_destroy(nursery);
	return status;
}

static bool show_needs(bool verbose, bool *has_resume_hook)
{
	struct capture_options options = { .verbose = verbose, .frequency = TRIAL_FREQUENCY };
	struct error error;
	bool works = true;

	for (const struct host_requirement *need = host_requirements; need->name; need++)
		works &= show(need->name, need->check(options.frequency, &error), &error);
	works &= show("unprivileged workers", try_worker(&error), &error);
	if (!works) {
		puts("  ?    sampling and following waits, which are tried once the above is mended");
		return false;
	}
	options.on_cpu = options.off_cpu = true;

	/* Loading takes most of our time, so the two are tried apart only to tell which fails. */
	bool failed = try_capture(options, has_resume_hook, &error);

	options.off_cpu = false;
	works &= show("sampling", failed && try_capture(options, has_resume_hook, &error), &error);
	options.on_cpu = false;
	options.off_cpu = true;
	return show("following waits", failed && try_capture(options, has_resume_hook, &error),
		    &error) &&
	       works;
}

static int check_kernel_names(struct error *error)
{
	auto_array text_buffer text = { 0 };
	struct kallsyms *symbols;
	int status = file_read("/proc/kallsyms", KALLSYMS_SAMPLE, &text);

	if (!status || status == -EFBIG)
		status = kallsyms_parse(text.items, text.count, &symbols);
	if (status)
		return fail(error, -status, "cannot read /proc/kallsyms: %m");
	if (kallsyms_hidden(symbols))
		status = fail(error, EPERM, "/proc/kallsyms hides its addresses; %s",
			      host_remedy_for_kernel_names());
	kallsyms_destroy(symbols);
	return status;
}

static int check_whole_machine(struct error *error)
{
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino == FIRST_PID_NAMESPACE)
		return 0;
	return fail(error, ESRCH,
		    "only this pid namespace is seen; run it on the host, or with the host's pids "
		    "(docker run --pid=host)");
}

static int check_cgroups(struct error *error)
{
	auto_fclose FILE *mounts = setmntent("/proc/self/mounts", "re");

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2"))
			return 0;
	return fail(error, ENOENT, "cgroup v2 is not mounted; run `mount -t cgroup2 none FOLDER`");
}

static bool show_extras(bool works, bool has_resume_hook)
{
	struct error error = { "they have exact times only; use Linux 6.15 or later, or a kernel "
			       "built with CONFIG_KPROBE_EVENTS" };
	bool all = !works || show("stacks of ended waits", !has_resume_hook, &error);

	all &= show("kernel function names", check_kernel_names(&error), &error);
	all &= show("other users' processes", host_check_other_users(&error), &error);
	all &= show("the whole machine", check_whole_machine(&error), &error);
	all &= show("--cgroup", check_cgroups(&error), &error);
	for (enum late_library which = 0; which < LATE_LIBRARY_COUNT; which++)
		all &= show(late_library_purpose(which),
			    late_library_load(which, &(void *){ NULL }, &error), &error);
	return all;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	if (key != 'v')
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp check_argp = {
	(const struct argp_option[]){ { "verbose", 'v', NULL, 0, "Show libbpf's messages" },
				      { 0 } },
	parse_option,
	.doc = "Says what works on this machine for this user, and how to get the rest. "
	       "The status is 1 if profiling does not work.",
};

int check_main(int argc, char **argv)
{
	bool verbose = false, has_resume_hook = false;
	struct utsname host;

	argp_parse(&check_argp, argc, argv, 0, NULL, &verbose);
	uname(&host);
	printf("Linux %s on %s, as user %u\n\nNeeded to profile:\n", host.release, host.machine,
	       geteuid());

	bool works = show_needs(verbose, &has_resume_hook);

	puts("\nGood to have:");

	bool all = show_extras(works, has_resume_hook);

	printf("\n%s\n",
	       !works ? "Profiling needs what is marked above. Reading recordings does not." :
	       all    ? "Everything works." :
			"Profiling works, within the limits above.");
	return works ? EXIT_SUCCESS : EXIT_FAILURE;
}
