#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "support/made_up.h"
#include "support/shell.h"

#define FOLDED "app;main 1000\n"

static struct made_up *made;
static struct error error;

static void set_up(void)
{
	made = made_up_profile(true, false);
	made_up_run(made, made_up_thread(made, "app", 10, "app", 10), "main", MILLISECOND);
	unsetenv("SUDO_UID");
}

TestSuite(output, .init = set_up);

static void assert_fails(const char *arguments, const char *words)
{
	error.message[0] = '\0';
	cr_assert_lt(made_up_try(made, arguments, &error), 0, "%s", arguments);
	cr_assert(strstr(error.message, words) || strstr(slurp("stderr"), words), "%s: %s%s",
		  arguments, error.message, slurp("stderr"));
	shell_ok("! ls -A | grep bprof-");
}

Test(output, each_file_has_the_format_of_its_ending_and_nothing_is_printed)
{
	cr_assert_str_empty(made_up_show(made, "-o a.json.FOLDED -o b.json -o c.txt -o ./b.json"));
	cr_assert_str_eq(slurp("a.json.FOLDED"), FOLDED);
	shell_ok("jq -e .entries b.json && grep 'CALL TREE' c.txt");
	cr_assert_str_eq(slurp("stderr"),
			 "bprof: 1.00 s, 1 sample, 100% whole stacks, nothing lost; "
			 "wrote a.json.FOLDED, b.json, c.txt\n");
}

Test(output, a_format_goes_to_a_file_with_no_ending_or_else_is_printed)
{
	cr_assert_str_empty(made_up_show(made, "--format folded -o stacks"));
	cr_assert_str_eq(slurp("stacks"), FOLDED);
	cr_assert_str_eq(made_up_show(made, "-f -o b.json"), FOLDED);
	cr_assert_str_eq(made_up_show(made, "-f -o /dev/stdout"), FOLDED);
}

Test(output, a_mistake_names_its_cause)
{
	shell_ok("mkdir folder.txt; ln -s loop loop; touch plain");
	assert_fails("-o out.xyz", "end it in .txt, .folded");
	assert_fails("--format xml", "'xml' is not a format");
	assert_fails("--json -f", "one format");
	assert_fails("--sort comm,size", "'size' is not a sort key");
	assert_fails("--percent-limit nan", "0 to 100");
	assert_fails("--call-graph dwarf", "caller, callee or none");
	assert_fails("-U -K", "leave no frames");
	assert_fails("-o missing/out.txt", "missing/out.txt: No such file");
	assert_fails("-o plain/out.txt", "Not a directory");
	assert_fails("-o folder.txt", "Is a directory");
	assert_fails("-o folder.txt/", "Is a directory");
	assert_fails("-o loop/out.txt", "levels of symbolic links");
	assert_fails("-o /dev/fd/99", "Bad file descriptor");
}

Test(output, a_mistake_in_one_output_alters_no_older_file)
{
	shell_ok("echo old | tee a.folded >b.bprof");
	assert_fails("-o a.folded -o b.bprof -o missing/c.txt", "missing/c.txt");
	cr_assert_str_eq(shell_ok("cat a.folded b.bprof*"), "old\nold\n");
}

Test(output, a_file_that_cannot_be_completed_leaves_the_older_one_and_the_other_outputs)
{
	shell_ok("echo old >big.txt");
	signal(SIGXFSZ, SIG_IGN);
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 150, RLIM_INFINITY }), 0);
	assert_fails("-o big.txt -o small.folded", "cannot write big.txt: File too large");
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	cr_assert_str_eq(slurp("big.txt"), "old\n");
	cr_assert_str_eq(slurp("small.folded"), FOLDED);
}

Test(output, a_recording_that_fails_does_not_cost_the_report)
{
	assert_fails("--format recording -o /dev/full -o out.folded", "No space left");
	cr_assert_str_eq(slurp("out.folded"), FOLDED);
}

Test(output, a_recording_is_private_and_keeps_the_one_before)
{
	shell_ok("echo old >out.bprof");
	made_up_show(made, "-o out.bprof");
	cr_assert_str_eq(shell_ok("stat -c %%a out.bprof; cat out.bprof.old"), "600\nold\n");
}

Test(output, a_private_file_stays_private_when_replaced)
{
	shell_ok("touch out.folded; chmod 600 out.folded");
	made_up_show(made, "-o out.folded");
	cr_assert_str_eq(shell_ok("stat -c %%a out.folded"), "600\n");
}

Test(output, files_belong_to_the_user_who_ran_sudo)
{
	setenv("SUDO_UID", "1234", 1);
	setenv("SUDO_GID", "5678", 1);
	made_up_show(made, "-o out.folded -o out.bprof");
	cr_assert_str_eq(shell_ok("stat -c %%u:%%g out.*"), "1234:5678\n1234:5678\n");
}

Test(output, a_link_is_replaced_and_what_it_led_to_is_untouched)
{
	shell_ok("echo kept >other; ln -s other soft.folded; ln other hard.folded;"
		 "ln -s absent dangling.folded; ln -s other out.bprof; ln -s other out.bprof.old;"
		 "mkfifo fifo; ln -s fifo fifo.folded; chown -h 1234 fifo.folded");
	made_up_show(
		made,
		"-o soft.folded -o hard.folded -o dangling.folded -o fifo.folded -o out.bprof");
	cr_assert_str_eq(shell_ok("test ! -e absent && cat other *.folded"),
			 "kept\n" FOLDED FOLDED FOLDED FOLDED);
}

Test(output, root_follows_its_own_links_to_folders_and_not_a_users)
{
	shell_ok(
		"mkdir real; ln -s real ours; ln -s real theirs; ln -s theirs both; chown -h 1234 theirs");
	assert_fails("-o theirs/out.folded", "real path");
	assert_fails("-o both/out.folded", "real path");
	made_up_show(made, "-o ours/../ours/out.folded");
	cr_assert_str_eq(slurp("real/out.folded"), FOLDED);
}

Test(output, a_fifo_is_written_in_place)
{
	auto_free char *path = xasprintf("%s/fifo.folded", scratch_folder());
	char got[64] = "";

	shell_ok("mkfifo fifo.folded");

	auto_close int reader = open(path, O_RDONLY | O_NONBLOCK);

	made_up_show(made, "-o fifo.folded");
	cr_assert_gt(read(reader, got, sizeof(got) - 1), 0);
	cr_assert_str_eq(got, FOLDED);
}

Test(output, a_reader_that_has_left_is_no_failure)
{
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	cr_assert_eq(pipe(ends), 0);
	close(ends[0]);

	auto_free char *arguments = xasprintf("-o /dev/fd/%d", ends[1]);

	made_up_show(made, arguments);
	cr_assert_null(strstr(slurp("stderr"), "pipe"));
}
