/* Reads figures out of what bprof and the self-timing workloads print. */
#pragma once

#include <criterion/criterion.h>
#include <jansson.h>
#include <math.h>

#include "support/shell.h"

/* A thread's first two frames, which have names only where libc's debug file is installed. */
#define THREAD "[^[;]+;[^;]+;"
#define THREAD_LAST "[^;]+;[^[;]+$"

/* The milliseconds in the folded lines that match an extended regular expression. */
double folded_ms(const char *folded, const char *format, ...) printf_like(2);

/* Of the time in the lines that match `among`, the share in those that also match `pattern`. */
double folded_share(const char *folded, const char *among, const char *pattern);

/* The sum of the values on a workload's lines "NAME VALUE". Fails the test if there is none. */
double reported(const char *text, const char *format, ...) printf_like(2);

/* A JSON file in the scratch folder. */
json_t *load_json(const char *path);
/* The sum of a member over the threads whose names match a pattern. */
double threads_sum(json_t *report, const char *name_pattern, const char *member);
/* Their time in every state, and their lost time. */
double threads_wall_ns(json_t *report, const char *name_pattern);
double duration_of(json_t *report);
double quality_of(json_t *report, const char *member);

/* Under emulation everything is slow and timers are late, so SLACK widens each tolerance. */
double slack(void);

#define assert_near(actual, expected, tolerance)                                        \
	do {                                                                            \
		double actual_ = (actual), expected_ = (expected);                      \
		cr_assert(fabs(actual_ - expected_) <= (tolerance)*slack() * expected_, \
			  "%s is %.3f, not within %g%% of %.3f", #actual, actual_,      \
			  100.0 * (tolerance), expected_);                              \
	} while (0)

#define assert_at_least(actual, least)                                                          \
	do {                                                                                    \
		double actual_ = (actual), least_ = (least);                                    \
		cr_assert(actual_ >= least_, "%s is %.4f, under %g", #actual, actual_, least_); \
	} while (0)

#define assert_absent(folded, ...) \
	cr_assert(folded_ms(folded, __VA_ARGS__) == 0, "%s is in:\n%.3000s", #__VA_ARGS__, folded)

/*
 * Shell text: starts a workload, waits for its "ready", and leaves its pid in $P and what it prints
 * in the file `said`. It is killed when the shell ends.
 */
#define START(command)                                                                    \
	"rm -f said; " command " >said 2>&1 & P=$!; trap 'kill -9 $(jobs -p) 2>&-' EXIT;" \
	"until grep -qs ready said; do kill -0 $P || exit 99; sleep 0.01; done; "

/* Shell text: starts bprof as $B with these arguments, and goes on once it is capturing. */
#define CAPTURING(arguments)                                                           \
	"rm -f begun; $BPROF " arguments " -- sh -c ': >begun; exec sleep 60' & B=$!;" \
	"until [ -e begun ]; do kill -0 $B || exit; sleep 0.01; done;"

/* Shell text that goes before a script in single quotes, to run it with a pid namespace of its own.
 */
#define ALONE "unshare -pf --mount-proc --kill-child bash -c "
