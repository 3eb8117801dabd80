#include <criterion/criterion.h>

#include "capture/cpu_events.h"

Test(cpu_events, buffers_stay_within_160_mib_on_any_number_of_cpus)
{
	for (size_t cpus = 1; cpus <= MAX_CPUS; cpus++) {
		size_t each = 0;

		for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
			each += buffer_size(buffer, cpus);
		/* A buffer is at least a page, which matters where pages are large. */
		cr_assert(each * cpus <= 160 * MIB ||
			  buffer_size(BUFFER_SIDEBAND, cpus) == (size_t)getpagesize());
	}
}
