/* Times and durations are nanoseconds in a u64, on CLOCK_MONOTONIC unless they say otherwise. */
#pragma once

#include <time.h>

#include "base/base.h"

#define MICROSECOND ((u64)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER UINT64_MAX

static inline u64 from_timespec(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec to_timespec(u64 time)
{
	return (struct timespec){ .tv_sec = time / SECOND, .tv_nsec = time % SECOND };
}

static inline u64 clock_read(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return from_timespec(time);
}

static inline u64 clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* What is left until a deadline, as poll takes it. */
static inline int milliseconds_until(u64 deadline)
{
	u64 now = clock_now();

	return deadline <= now ? 0 : (int)MIN((deadline - now - 1) / MILLISECOND + 1, INT32_MAX);
}
