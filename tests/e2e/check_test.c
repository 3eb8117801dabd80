#include "support/measure.h"
#include "support/recorded.h"

TestSuite(check, .timeout = 120);

#define AS_USER "cp $BPROF .; setpriv --reuid 1000 --regid 1000 --clear-groups "

Test(check, root_is_told_that_profiling_works)
{
	const char *said = shell_ok("$BPROF check");

	assert_contains(said, "yes  sampling\n  yes  following waits\n");
	assert_contains(said, "yes  other users' processes\n");
}

Test(check, a_user_is_given_the_remedy_that_a_profile_would_give)
{
	struct outcome check = shell(AS_USER "./bprof check");
	struct outcome profile = shell(AS_USER "./bprof oncpu -- true");

	cr_assert(check.status == 1 && profile.status == 1);
	assert_contains(profile.err, "sudo");
	assert_contains(check.out, profile.err + strlen("bprof oncpu: "));
	assert_contains(check.out, "CAP_SYS_PTRACE CAP_DAC_READ_SEARCH CAP_CHECKPOINT_RESTORE");
	cr_assert(!strstr(check.out, "yes  sampling"));
}

Test(check, each_thing_that_is_missing_is_listed_at_once)
{
	struct outcome check = shell(
		"unshare -pfm sh -c 'mount -t tmpfs none /sys/kernel; mkdir /sys/kernel/security;"
		"echo none integrity [confidentiality] >/sys/kernel/security/lockdown; $BPROF check'");

	cr_assert_eq(check.status, 1);
	assert_contains(check.out, "--mount-proc");
	assert_contains(check.out, "CONFIG_DEBUG_INFO_BTF");
	assert_contains(check.out, "lockdown=integrity");
	assert_contains(check.out, "only this pid namespace");
}

Test(check, what_only_a_trial_shows_is_found_too)
{
	struct outcome check = shell("ulimit -n 9; $BPROF check");

	cr_assert_eq(check.status, 1);
	assert_contains(check.out, "no   sampling");
	assert_contains(check.out, "ulimit -n");
}
