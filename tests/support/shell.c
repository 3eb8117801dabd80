#include "support/shell.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/array.h"

static char folder[] = "/tmp/bprof-test-XXXXXX";
static bool folder_exists;
static ARRAY(char *) kept;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

static void remove_folder(void)
{
	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *scratch_folder(void)
{
	if (!folder_exists) {
		cr_assert(mkdtemp(folder) && !chmod(folder, 0755));
		folder_exists = true;
		atexit(remove_folder);
	}
	return folder;
}

char *slurp(const char *path)
{
	auto_free char *full = xasprintf("%s/%s", *path == '/' ? "" : scratch_folder(), path);
	auto_close int fd = open(full, O_RDONLY | O_CLOEXEC);
	ARRAY(char) text = { 0 };
	ssize_t got;

	cr_assert(fd >= 0, "cannot open %s", full);
	do {
		array_reserve(&text, 64 * KIB);
		got = read(fd, text.items + text.count, 64 * KIB);
		cr_assert(got >= 0, "cannot read %s", full);
		text.count += got;
	} while (got);
	array_push(&text, '\0');
	array_push(&kept, text.items);
	return text.items;
}

static struct outcome run(bool must_succeed, const char *format, va_list arguments)
{
	auto_free char *command = NULL;
	const char *where = scratch_folder();
	int status;

	cr_assert(vasprintf(&command, format, arguments) >= 0);

	auto_free char *script =
		xasprintf("cd %s; exec </dev/null >.out 2>.err; export BPROF='%s' W='%s'\n%s",
			  where, BPROF, WORKLOADS, command);
	pid_t pid = fork();

	if (!pid) {
		closefrom(3);
		for (int number = 1; number < NSIG; number++)
			signal(number,
			       SIG_DFL); /* a run in the background or under nohup ignores some */
		unsetenv("BXFI_MAP"); /* or a nested Criterion program takes itself for this test */
		execlp("bash", "bash", "-c", script, NULL);
		_exit(127);
	}
	cr_assert(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid);

	struct outcome outcome = {
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
		.out = slurp(".out"),
		.err = slurp(".err"),
	};

	cr_assert(!must_succeed || !outcome.status, "status %d from: %s\n%.4000s", outcome.status,
		  command, outcome.err);
	return outcome;
}

struct outcome shell(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	struct outcome outcome = run(false, format, arguments);

	va_end(arguments);
	return outcome;
}

char *shell_ok(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	struct outcome outcome = run(true, format, arguments);

	va_end(arguments);
	return outcome.out;
}
