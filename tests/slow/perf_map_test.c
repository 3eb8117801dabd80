#include "slow/program_stacks.h"

#define SHOP SOURCE_DIR "/tests/runtimes/workloads/shop.js"
#define INTERPRETED " --interpreted-frames-native-stack "
/* It has a /tmp of its own, and the pid 1. The scratch folder stays its working one. */
#define CONTAINED(script) \
	"unshare -mpf --mount-proc bash -c 'cp $W/tiny_jit .; mount -t tmpfs none /tmp; " script "'"
#define TINY_JIT(before, manner) CONTAINED(before "exec env ./tiny_jit " manner)

TestSuite(perf_map, .timeout = 600);

static const char *record(const char *command)
{
	shell_ok(
		"$BPROF record -o out.bprof -- %s; $BPROF report out.bprof -o out.folded -o out.json",
		command);
	return slurp("out.folded");
}

static const char *warnings(void)
{
	return json_dumps(json_object_get(load_json("out.json"), "warnings"), 0);
}

static void assert_never_wrong(const char *folded)
{
	assert_at_least(folded_ms(folded, ";main;[^;]*_\\[j\\];work_(first|second);"), 400);
	assert_absent(folded, "first_\\[j\\];work_second|second_\\[j\\];work_first");
}

static void assert_both_named(const char *folded, double share)
{
	assert_never_wrong(folded);
	assert_at_least(folded_share(folded, ";work_first", ";first_\\[j\\];"), share);
	assert_at_least(folded_share(folded, ";work_second", ";second_\\[j\\];"), share);
}

static void assert_refused(const char *folded, const char *why)
{
	assert_at_least(folded_share(folded, ";work_(first|second)", ";\\[jit\\]_\\[j\\];"), 1);
	assert_contains(warnings(), why);
}

Test(perf_map, a_map_is_found_in_a_container_and_read_as_it_grows)
{
	assert_both_named(record(TINY_JIT("", "map")), 0.5);
}

Test(perf_map, a_map_that_comes_late_gives_a_reused_address_no_name)
{
	assert_refused(record(TINY_JIT("", "buffered-map")), "two names");
}

Test(perf_map, a_jitdump_names_a_reused_address_by_time_and_has_lines)
{
	assert_both_named(record("$W/tiny_jit dump"), 1);
	assert_at_least(folded_ms(program_stacks("out.bprof"), "^second@tiny.src:2;"), 200);
	cr_assert_str_eq(warnings(), "[]");
}

Test(perf_map, a_jitdump_that_comes_late_gives_no_wrong_name)
{
	assert_never_wrong(record("$W/tiny_jit buffered-dump"));
}

Test(perf_map, a_map_of_another_owner_is_refused)
{
	assert_refused(record(TINY_JIT("install -o nobody -m 666 /dev/null /tmp/perf-1.map;"
				       "chmod 755 /tmp;",
				       "map")),
		       "owner");
}

Test(perf_map, a_link_is_not_followed)
{
	assert_refused(record(TINY_JIT("touch /tmp/real; ln -s real /tmp/perf-1.map;", "map")),
		       "regular file");
}

Test(perf_map, a_fifo_holds_nothing_up)
{
	assert_refused(record(TINY_JIT("mkfifo /tmp/perf-1.map;", "silent")), "regular file");
}

/* Without randomisation, the earlier process had its code at the same address. */
Test(perf_map, a_map_left_by_an_earlier_process_is_refused)
{
	shell_ok("setarch -R $W/tiny_jit silent | sed '1s/$/ stale/' >old");
	assert_refused(record("setarch -R " TINY_JIT("cp old /tmp/perf-1.map;"
						     "touch -d -1min /tmp/perf-1.map;",
						     "silent")),
		       "earlier process");
}

static void use_node(void)
{
	char *prefix = shell_ok(SOURCE_DIR "/scripts/conda-env node nodejs=22");

	setenv("PATH", xasprintf("%s/bin:%s", strsep(&prefix, "\n"), getenv("PATH")), true);
}

TestSuite(node, .init = use_node, .timeout = 600);

/* It leaves no map behind. */
#define NODE(arguments) "bash -c 'node " arguments " & wait $!; rm -f /tmp/perf-$!.map'"

static void assert_shop(const char *burn_line)
{
	const char *stacks = program_stacks("out.bprof");

	assert_at_least(folded_ms(stacks,
				  "^[^[]*;größe@[^;]*shop.js:1[01];[^[]*"
				  "\\(anonymous shop.js:11\\)@[^;]*;"
				  "burn@[^;]*shop.js:%s;",
				  burn_line),
			200);
	assert_at_least(folded_ms(stacks, "^[^[]*;wait@[^;]*shop.js:1[45];.*lock$"), 190);
	assert_at_least(folded_share(slurp("out.folded"), ";wait_\\[j\\];.*futex",
				     ";_start;.*;node::Start;.*;wait_\\[j\\];.*AtomicsWait"),
			1);
}

Test(node, a_perf_map_names_functions_on_and_off_the_cpu)
{
	record(NODE("--perf-basic-prof" INTERPRETED SHOP));
	assert_shop("2");
}

Test(node, a_jitdump_also_tells_the_line)
{
	record("node --perf-prof" INTERPRETED SHOP);
	assert_shop("5");
}

Test(node, a_waiting_process_is_named)
{
	shell_ok(START("node --perf-basic-prof" INTERPRETED SHOP " 100000") //
		 "sleep 0.1; $BPROF record -o out.bprof -p $P -d 0.2; rm /tmp/perf-$P.map");
	assert_near(folded_ms(program_stacks("out.bprof"), "^[^[]*;wait@"), 200, 0.05);
}

Test(node, without_a_map_the_flags_are_named)
{
	record("node " SHOP);
	assert_contains(warnings(), "--perf-basic-prof --interpreted-frames-native-stack");
}

Test(node, tsc_is_whole_and_named)
{
	shell_ok("npm install --silent --no-package-lock --prefix . typescript@5.6 &&"
		 "echo 'export const x: number = 1' >x.ts && $BPROF oncpu -o out.bprof -- " //
		 NODE("--perf-basic-prof" INTERPRETED
		      "node_modules/typescript/lib/tsc.js --noEmit --lib es2022 x.ts"));

	const char *stacks = program_stacks("out.bprof");

	assert_at_least(folded_share(stacks, "@", ";executeCommandLine@[^;]*tsc.js:"), 0.5);
	assert_at_least(1 - folded_share(stacks, "@", "\\[jit\\]"), 0.95);
	assert_at_least(1 - folded_share(stacks, ";", "\\[truncated\\]"), 0.98);
}
