/* Tests that alter the machine, or profile all of it, and so run only in a guest. */
#include "support/measure.h"

TestSuite(machine, .timeout = 300);

#define WHOLE_HALF "^halves;_start;.*;main;(running|sleeping)_half;(spin|nap)"
#define SYSCTL(name, value) "echo " value " >/proc/sys/kernel/" name ";"
#define CPUS "/sys/devices/system/cpu"
#define AS_USER(capabilities)                                                       \
	"setpriv --reuid 1000 --regid 1000 --clear-groups --inh-caps " capabilities \
	" --ambient-caps " capabilities " "

static void reset_settings(void)
{
	shell_ok(SYSCTL("kptr_restrict", "0") SYSCTL("perf_event_paranoid", "3"));
}

/* A guest starts with two of its CPUs, since more than the host has make everything slow. */
#define SET_OTHER_CPUS(online) \
	"for cpu in " CPUS "/cpu[2-9]/online; do echo " online " >$cpu; done 2>&-;"

Test(machine, every_cpu_is_sampled_and_kernel_threads_have_kernel_stacks)
{
	char *folded = shell_ok(SET_OTHER_CPUS(
		"1") "grep -c ^processor /proc/cpuinfo >cpus; for ((cpu = 0; cpu < $(<cpus); cpu++)); do "
		     "taskset -c $cpu $W/halves 900000 20 2>&- & done; sleep 1;"
		     "$BPROF mixed -d 2 -F 200 -o out.bprof -o out.folded; kill $(jobs -p);" SET_OTHER_CPUS(
			     "0") "cat out.folded; $BPROF report out.bprof --mode on-cpu --sort cpu -o out.csv");
	int cpus = atoi(slurp("cpus"));

	assert_near(folded_ms(folded, WHOLE_HALF), 2000.0 * cpus, 0.05);
	cr_assert(atoi(shell_ok("wc -l <out.csv")) == 1 + cpus, "%s", slurp("out.csv"));
	assert_near(folded_ms(folded, "^kthreadd;.*kthreadd_\\[k\\];.*\\[sleeping\\]"), 2000, 0.02);
	assert_absent(
		folded,
		"^(kthreadd|kworker|ksoftirqd)[^;]*;\\[truncated\\]|^swapper|bprof_[a-z]*_\\[k");
}

Test(machine, a_cpu_that_goes_offline_and_comes_back_is_profiled_again)
{
	struct outcome run =
		shell("$BPROF mixed -F 200 -f -- sh -c 'echo 0 >" CPUS "/cpu1/online; sleep 0.5;"
		      "echo 1 >" CPUS "/cpu1/online; sleep 1; taskset -c 1 $W/halves 2000 50'");

	assert_near(folded_ms(run.out, WHOLE_HALF), reported(run.err, "(running|sleeping)"), 0.05);
}

Test(machine, a_recording_is_left_for_the_host)
{
	shell_ok("$BPROF mixed -F 200 -o /out/guest.bprof -o /out/guest.folded -- $W/halves 500");
	cr_assert(folded_ms(slurp("/out/guest.folded"), WHOLE_HALF) > 0);
	assert_at_least(folded_share(slurp("/out/guest.folded"), "", "^halves;[^[]"), 0.9);
}

Test(machine, hidden_kernel_addresses_give_one_frame_and_one_warning, .fini = reset_settings)
{
	struct outcome run =
		shell(SYSCTL("kptr_restrict", "2") "$BPROF offcpu -f -- $W/halves 300 100");
	const char *warning = strstr(run.err, "kptr_restrict");

	cr_assert(folded_share(run.out, WHOLE_HALF ".*\\[sleeping",
			       "nanosleep;\\[kernel\\]_\\[k\\];\\[sleeping") == 1);
	cr_assert(warning && !strstr(warning + 1, "kptr_restrict"), "%s", run.err);
}

Test(machine, capabilities_serve_instead_of_root_where_paranoia_allows, .fini = reset_settings)
{
	const char *command = AS_USER(
		"+bpf,+perfmon,+syslog,+ipc_lock") "$BPROF mixed -F 200 -f -- $W/halves 500 50";
	struct outcome refused = shell(SYSCTL("perf_event_paranoid", "3") "%s", command);
	struct outcome checked = shell(AS_USER("+bpf,+perfmon") "$BPROF check");
	struct outcome allowed = shell(SYSCTL("perf_event_paranoid", "2") "%s", command);

	cr_assert(refused.status == 1 && strstr(refused.err, "perf_event_paranoid"), "%s",
		  refused.err);
	cr_assert(checked.status == 1 && strstr(checked.out, "perf_event_paranoid"), "%s",
		  checked.out);
	assert_near(folded_ms(allowed.out, WHOLE_HALF), reported(allowed.err, "(running|sleeping)"),
		    0.05);
	cr_assert(folded_ms(allowed.out, "nanosleep_\\[k\\]") > 0);
}

Test(machine, a_cpu_quota_is_the_reason_for_its_waits)
{
	char *table = shell_ok(
		"cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir capped;"
		"echo 20000 100000 >capped/cpu.max; $BPROF offcpu --sort reason --format csv -- "
		"sh -c 'echo 0 >capped/cgroup.procs; exec $W/timed split' | sed -n 2p");

	cr_assert(strstr(table, "CPU quota"), "%s", table);
}

/* Lockdown cannot be lifted, so this suite comes last. */
Test(zz_lockdown, integrity_allows_profiling_and_confidentiality_is_explained, .timeout = 300)
{
	char *folded = shell_ok("echo integrity >/sys/kernel/security/lockdown;"
				"$BPROF offcpu -f -- $W/halves 100 50");
	struct outcome refused = shell("echo confidentiality >/sys/kernel/security/lockdown;"
				       "$BPROF offcpu -f -- true");

	cr_assert(folded_ms(folded, WHOLE_HALF) > 0);
	cr_assert(refused.status == 1 && strstr(refused.err, "locked down"), "%s", refused.err);
}
