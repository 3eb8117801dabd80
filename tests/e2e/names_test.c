#include <criterion/criterion.h>

#include "symbols/naming.h"

#define PROGRAM PROGRAMS "/layers"
#define WITH_INLINES ";main;outer;middle_[i];innermost_[i]"

static void ignore_servers(void)
{
	unsetenv("DEBUGINFOD_URLS");
}

TestSuite(names, .init = ignore_servers);

/* Fails unless most of the time is in stacks whose user frames end in `ending`. */
static void expect_most_of(const char *command, const char *ending, const char *arguments)
{
	const char *folded = shell_ok("$BPROF %s -U --folded %s", command, arguments);
	auto_free char *copy = xstrdup(folded);
	double matching = 0, total = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && *line;) {
		char *weight = strrchr(line, ' ');
		const char *tail = weight - MIN(strlen(ending), (size_t)(weight - line));

		total += atof(weight);
		if (!strncmp(tail, ending, strlen(ending)))
			matching += atof(weight);
	}
	cr_expect_gt(matching, total / 2, "not %s:\n%s", ending, folded);
}

static void expect_most_in(const char *ending, const char *arguments)
{
	expect_most_of("oncpu", ending, arguments);
}

Test(names, inlined_functions_are_frames_unless_turned_off)
{
	expect_most_in(WITH_INLINES, "-- " PROGRAM " 200");
	expect_most_in(";main;outer", "--no-inline -- " PROGRAM " 200");
}

Test(names, self_time_goes_to_the_inlined_function_and_its_line)
{
	cr_expect_str_eq(
		shell_ok(
			"$BPROF oncpu --json -- %s 200 | jq -j '.entries | max_by(.self_ns).symbol'",
			PROGRAM),
		"innermost");

	const char *table =
		shell_ok("$BPROF oncpu --sort line --call-graph none -- %s 200", PROGRAM);
	auto_free char *line =
		xasprintf("layers.c:%d", atoi(shell_ok("grep -n 6364136223846793005 %s", SOURCE_DIR
						       "/tests/symbols/programs/layers.c")));

	cr_expect(strstr(table, line), "no %s in:\n%s", line, table);
}

Test(names, stripped_go_is_named)
{
	shell_ok("strip -o gopher %s", PROGRAMS "/gopher");
	expect_most_in(";runtime.main;main.main;main.part", "-- ./gopher");
}

Test(names, a_debug_link_is_followed_unless_it_is_stale)
{
	auto_free char *unnamed = xasprintf(
		";app+%#lx", offset_of_address(PROGRAM, symbol_address(PROGRAM, "outer")));

	split_program(PROGRAM, "app");
	shell_ok("objcopy --add-gnu-debuglink=app.debug app");
	expect_most_in(WITH_INLINES, "-- ./app 200");
	shell_ok("objcopy --only-keep-debug %s app.debug", PROGRAM "-rebuilt");
	expect_most_in(unnamed, "-- ./app 200");
}

Test(names, mini_debug_info_is_read)
{
	split_program(PROGRAM, "app");
	shell_ok("objcopy -S -K outer -K main app.debug mini && xz mini && "
		 "objcopy --add-section .gnu_debugdata=mini.xz app");
	expect_most_in(";main;outer", "-- ./app 200");
}

Test(names, a_debuginfod_server_is_asked)
{
	split_program(PROGRAM, "app");
	shell_ok("mkdir served && mv app.debug served");
	start_debuginfod();
	expect_most_in(WITH_INLINES, "-- ./app 200");
}

Test(names, a_chroots_own_debug_file_is_used)
{
	shell_ok("gcc -O2 -g -static -o whole %s", SOURCE_DIR "/tests/symbols/programs/layers.c");
	split_program("whole", "root/app");
	shell_ok("cd root && objcopy --add-gnu-debuglink=app.debug app && "
		 "install -D app.debug usr/lib/debug/app.debug && rm app.debug");
	expect_most_in(WITH_INLINES, "-- chroot root /app 500");
}

Test(names, a_hostile_symbol_stays_one_frame_of_text)
{
	expect_most_in(";main;semi:colon ?[31m\xef\xbf\xbd", "-- " PROGRAM "-hostile 200");
}

Test(names, a_recording_is_named_afterwards_from_a_debug_file)
{
	split_program(PROGRAM, "app");
	shell_ok(
		"$BPROF oncpu -o profile.bprof -- ./app 200 && rm app && mkdir symfs && mv app.debug symfs");
	cr_expect_not(strstr(shell_ok("$BPROF report --folded"), "outer"));
	expect_most_of("report", WITH_INLINES, "--symfs symfs");
}

Test(names, a_recording_accepts_the_kallsyms_of_its_own_boot_alone)
{
	shell_ok(
		"$BPROF oncpu -o profile.bprof -- dd if=/dev/zero of=/dev/null bs=1M count=2000 && "
		"cat /proc/kallsyms > same && sed 's/$/_other/' same > other");
	cr_expect_eq(shell("$BPROF report --kallsyms same").status, 0);

	struct outcome refused = shell("$BPROF report --kallsyms other");

	cr_expect_eq(refused.status, 1);
	cr_expect(strstr(refused.err, "another kernel or boot"), "%s", refused.err);
}
