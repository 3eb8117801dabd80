#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "process/code_file.h"
#include "support/shell.h"

/* Maps a new file, notes what the kernel says of it, and unmaps it, as a process that has exited.
 */
static struct mapping_report map_and_leave(void)
{
	static char *volatile maps; /* the report points into it */
	auto_free char *path = xasprintf("%s/program", scratch_folder());
	auto_array mapping_reports reports = { 0 };

	shell_ok("echo the real one >program; echo a secret >secret");

	auto_close int fd = open(path, O_RDONLY);
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	maps_parse(maps = maps_read(getpid()), &reports);
	munmap(page, 1);
	array_for_each(report, &reports)
		if (report->start == (uintptr_t)page)
			return *report;
	abort();
}

static bool opens(const struct mapping_report *report)
{
	struct stat status;
	auto_close int fd =
		mapped_file_open(report, (struct mapper){ getpid() }, &status, &(u64){ 0 });

	return fd >= 0;
}

Test(mapped_file, only_the_file_that_was_mapped_is_opened, .timeout = 60)
{
	const char *swaps[] = { "mkfifo program", "ln -s secret program", "ln secret program",
				"ln -s /dev/zero program", "mkdir program" };
	struct mapping_report report = map_and_leave();

	cr_assert(opens(&report));
	shell_ok("mv program aside");
	for (size_t i = 0; i < COUNT_OF(swaps); i++) {
		shell_ok("rm -rf program; %s", swaps[i]);
		cr_assert(!opens(&report), "%s", swaps[i]);
	}
}

Test(mapped_file, a_file_overwritten_in_place_is_another_file)
{
	struct mapping_report report = map_and_leave();
	struct code_user user = { .mapper.tid = getpid() };
	struct code_files files = { 0 };
	struct errands errands = { 0 };
	u64 mapped_at = clock_now();
	struct code_file *old = code_files_get(&files, &errands, &report, &user, mapped_at);

	cr_assert(old->fd >= 0 && code_file_intact(old));
	cr_assert(code_files_get(&files, &errands, &report, &user, mapped_at) == old);
	mapped_at = clock_now();
	shell_ok("sleep 0.02; echo the next one >program");
	cr_assert(!code_file_intact(old));
	cr_assert(code_files_get(&files, &errands, &report, &user, mapped_at)->fd < 0);

	struct code_file *new = code_files_get(&files, &errands, &report, &user, NEVER);

	cr_assert(new != old &&code_file_intact(new));
	code_files_free(&files);
	errands_free(&errands);
}

static void count_closing(void *count, struct code_file *file)
{
	++*(int *)count;
}

static int close_all_idle(struct code_files *files)
{
	int count = 0;

	while (files->in_use.count)
		code_files_close_idle(files, count_closing, &count);
	return count;
}

Test(mapped_file, a_closed_file_is_known_again_and_a_deleted_one_is_forgotten)
{
	struct mapping_report report = map_and_leave();
	struct code_user user = { .mapper.tid = getpid() };
	cleanup(code_files_free) struct code_files files = { 0 };
	cleanup(errands_free) struct errands errands = { 0 };

	for (int round = 0; round < 3; round++) {
		struct code_file *file = code_files_get(&files, &errands, &report, &user, NEVER);

		cr_assert(file->number == 1 && file->fd >= 0);
		if (round == 2)
			unlink(report.path);
		code_file_release(file);
		cr_assert_eq(close_all_idle(&files), 1);
	}
	cr_assert_null(files.by_version);
}

Test(mapped_file, files_that_come_and_go_are_remembered_only_so_far)
{
	cleanup(code_files_free) struct code_files files = { 0 };
	struct code_user user = { 0 };
	size_t remembered = 0;

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 5000; i++) {
			auto_free char *path = xasprintf("/gone/%d/%d", round, i);

			code_file_release(code_files_get(&files, NULL,
							 &(struct mapping_report){ .path = path },
							 &user, NEVER));
		}
		close_all_idle(&files);
		remembered = remembered ?: files.closed_count;
		cr_assert(remembered < 5000 && files.closed_count == remembered);
	}
}
