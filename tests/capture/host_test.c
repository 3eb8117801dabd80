#include <criterion/criterion.h>

#include "capture/host.h"

Test(host, kernels_that_can_freeze_are_told_by_their_real_patch_level)
{
	const char *unsafe[] = {
		"5.19.0", "6.0.19", "6.1.35", "6.2.0-39-generic", "6.2.16", "6.3.9"
	};
	const char *safe[] = { "5.18.19",   "6.1.36", "6.1.196", "6.3.10",
			       "6.4.0-rc7", "6.12.1", "7.3" };

	for (size_t i = 0; i < COUNT_OF(unsafe); i++)
		cr_assert(kernel_can_freeze(unsafe[i], "#1 SMP"), "%s", unsafe[i]);
	for (size_t i = 0; i < COUNT_OF(safe); i++)
		cr_assert(!kernel_can_freeze(safe[i], "#1 SMP"), "%s", safe[i]);
	cr_assert(kernel_can_freeze("6.1.0-9-amd64",
				    "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"));
	cr_assert(!kernel_can_freeze("6.1.0-10-amd64", "#1 SMP Debian 6.1.37-1 (2023-07-03)"));
}
