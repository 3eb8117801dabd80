/* What becomes of switches that come faster than bprof reads them. */
#include "support/measure.h"

TestSuite(shedding, .timeout = 120);

/* Shell text: `switches` prints how often relay's threads have left a CPU, by the kernel's count.
 */
#define RELAY                                                                                       \
	"switches() { awk '/ctxt_switches/ { n += $2 } END { print n }' /proc/$P/task/*/status; };" \
	"relay_until() { while (($(switches) < $1)); do sleep 0.05; done; };"                       \
	"mkfifo go; exec 3<>go;" START("$W/relay 2 100000000000 0 <&3")

/* A buffer's share for events holds 26,000, and all of it 52,000. */
#define OVERFLOW "kill -STOP $B; relay_until $(($(switches) + 80000));"

static void assert_nearly_nothing_lost(json_t *report)
{
	/* Only the single waits for which the kernel skips a hook. */
	cr_assert(threads_sum(report, "", "lost_ns") < 0.05 * threads_wall_ns(report, ""));
}

Test(shedding, totals_stay_exact_live_and_in_a_recording)
{
	struct outcome run =
		shell("%s%s echo before $(switches) >&2; echo >go; relay_until 5000; sleep 0.5; %s"
		      "kill -CONT $B; sleep 0.3; relay_until $(($(switches) + 5000));"
		      "kill -STOP $P; sleep 0.3; echo after $(switches) >&2; kill -INT $B; wait $B;"
		      "$BPROF report r.bprof -o read.json &&"
		      "$BPROF report r.bprof --time 0,750ms -o early.json &&"
		      "$BPROF report r.bprof --time 750ms, -o late.json &&"
		      "$BPROF report r.bprof --cpu 0 -o cpu.json &&"
		      "$BPROF dump r.bprof | grep ' interval ' >intervals",
		      RELAY, CAPTURING("offcpu -p $P -o live.json -o r.bprof"), OVERFLOW);

	cr_assert(!run.status && strstr(run.err, " switches summed"), "%s", run.err);

	json_t *live = load_json("live.json"), *cpu = load_json("cpu.json");
	double switches = reported(run.err, "after") - reported(run.err, "before");
	double summed = quality_of(live, "summed_switches");

	cr_assert(fabs(threads_sum(live, "^relay", "switches") - switches) < 50, "%s", run.err);
	cr_assert(summed > 40000 && summed < switches - 5000);
	shell_ok("grep -q ' summed ' intervals && ! tail -100 intervals | grep summed");
	assert_near(threads_wall_ns(live, "^relay"), 2 * duration_of(live), 1e-9);
	assert_nearly_nothing_lost(live);
	cr_assert(json_equal(json_object_get(live, "threads"),
			     json_object_get(load_json("read.json"), "threads")));

	/* Round times divide no sum. A choice of CPUs divides them all. */
	assert_near(threads_sum(load_json("early.json"), "", "switches") +
			    threads_sum(load_json("late.json"), "", "switches"),
		    threads_sum(live, "", "switches"), 1e-9);
	cr_assert(threads_sum(cpu, "^relay", "switches") < switches - 40000);
	assert_near(threads_wall_ns(cpu, "^relay"), 2 * duration_of(live), 1e-9);
}

/* halves shares relay's CPU, so its waits are summed too, and it times them itself. */
Test(shedding, a_process_that_lives_and_ends_meanwhile_has_its_own_times)
{
	struct outcome run =
		shell("%s mkfifo on; (read -r <on; taskset -c 0 $W/halves 300 2; :) & H=$!; %s"
		      "echo >go; %s echo >on; wait $H; kill -CONT $B; kill -INT $B; wait $B",
		      RELAY, CAPTURING("offcpu -p $P,$H -o out.json"), OVERFLOW);
	json_t *report = load_json("out.json");
	double sleeping = threads_sum(report, "^halves", "sleeping_ns") / 1e6;
	double lost = threads_sum(report, "^halves", "lost_ns") / 1e6;
	double runnable = threads_sum(report, "^halves", "runnable_ns") / 1e6;

	/* It cannot tell a wait for the CPU from the half that this falls in. */
	cr_assert(sleeping > 0 && sleeping < reported(run.err, "sleeping") + 5, "%g ms: %s",
		  sleeping, run.err);
	assert_at_least(sleeping + runnable + lost, 0.9 * reported(run.err, "sleeping"));
	assert_at_least(threads_wall_ns(report, "^halves") / 1e6, 300);
	assert_nearly_nothing_lost(report);
}

Test(shedding, totals_stop_where_the_profile_does)
{
	shell_ok(RELAY "echo >go;" CAPTURING("offcpu -p $P -d 0.9 -o out.json") OVERFLOW
		 "sleep 1; kill -CONT $B; wait $B");

	json_t *report = load_json("out.json");

	assert_near(threads_wall_ns(report, "^relay"), 1.8e9, 1e-9);
	assert_nearly_nothing_lost(report);
}

/* A signal would stop every thread, but PTRACE_SEIZE and PTRACE_INTERRUPT stop only the first. */
#define HOLD_RESOLVER                                                                        \
	"/usr/bin/python3 -c \"import ctypes, time; ptrace = ctypes.CDLL(None).ptrace\n"     \
	"assert not ptrace(0x4206, $B, None, None) and not ptrace(0x4207, $B, None, None)\n" \
	"open('held', 'w'); time.sleep(100)\" & H=$!;"                                       \
	"until [ -e held ]; do kill -0 $H || exit; sleep 0.01; done;"

/* Half of the ring holds at most 105,000 events for each CPU, counting from 2 to 64 of them. */
Test(shedding, a_resolver_that_falls_behind_costs_no_stacks)
{
	shell_ok(
		"%s%s echo >go; sleep 0.3;" HOLD_RESOLVER
		"N=$(getconf _NPROCESSORS_ONLN); N=$((N <= 4 ? 3 : N > 64 ? 64 : N));"
		"relay_until $(($(switches) + 110000 * N)); kill $H; wait $H; kill -INT $B; wait $B",
		RELAY, CAPTURING("offcpu -p $P -o out.json -o out.folded"));

	json_t *report = load_json("out.json");

	cr_assert(quality_of(report, "summed_switches") > 0);
	assert_near(threads_wall_ns(report, "^relay"), 2 * duration_of(report), 1e-9);
	assert_nearly_nothing_lost(report);
	assert_near(folded_ms(slurp("out.folded"), "^relay;.*;run_laps;") * 1e6,
		    2 * duration_of(report) - threads_sum(report, "^relay", "running_ns"), 0.2);
}
