#include "cli/commands.h"
#include "support/recorded.h"

static char *annotated(const char *arguments)
{
	struct outcome outcome = run_main(annotate_main, arguments);

	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return outcome.out;
}

/* Copies, so that the test does not depend on who owns the checkout. */
static void record_halves(void)
{
	unsetenv("SUDO_UID");
	shell_ok("cp $W/halves app; mkdir src; install -m 644 " SOURCE_DIR
		 "/tests/workloads/{halves.c,workload.h} src;"
		 "$BPROF record -F 10000 -- ./app 300");
}

Test(annotate, instructions_are_objdumps_and_a_wait_stands_at_its_call)
{
	record_halves();
	annotated("spin --full --source src");
	shell_ok(
		"grep -E '^ +[0-9.]+%% .* for \\(volatile' stdout >&2 &&"
		"diff <(sed '1,/ADDRESS/d' stdout | grep -oE ' [0-9a-f]{4,}  [a-z]' | awk '{ print $1 }')"
		" <(objdump --no-show-raw-insn --disassemble=spin app | sed -n 's/^ *\\([0-9a-f]*\\):.*/\\1/p') >&2");
	annotated("nap --source src --state sleeping");
	shell_ok("grep -E ' m?s +[0-9]+ +while \\(nanosleep' stdout &&"
		 "grep -E ' m?s +[0-9a-f]+ +call .*<nanosleep@plt>' stdout");
	annotated("clock_nanosleep --state sleeping");
	shell_ok("grep -E ' m?s +[0-9a-f]+ +syscall' stdout");
	assert_contains(annotated("now_ms --source src"), "Inlined in spin");
}

Test(annotate, another_build_is_not_disassembled_and_the_right_one_is_found_in_symfs)
{
	record_halves();
	shell_ok("mkdir kept; mv app kept; cp $W/deadlock app");

	const char *out = annotated("spin --source src");

	assert_contains(out, "No instructions: cannot find");
	assert_contains(out, "for (volatile");
	cr_assert_null(strstr(out, "INSTRUCTION"));
	assert_contains(annotated("spin --symfs kept"), "<clock_gettime@plt>");
}
