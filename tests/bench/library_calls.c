/*
 * Times each call of libbprof on a recording, and prints a line for each.
 *   library-calls FILE.bprof FOLDER KALLSYMS MAPPING
 */
#include <bprof/report.h>
#include <err.h>
#include <inttypes.h>

#include "base/clock.h"

#define REPEATS 10000

/* The mean of so many calls. */
#define TIME(name, repeats, ...)                         \
	do {                                             \
		u64 start = clock_now();                 \
		for (unsigned i = 0; i < (repeats); i++) \
			__VA_ARGS__;                     \
		print(name, start, repeats);             \
	} while (0)

static void print(const char *name, u64 start, u64 calls)
{
	double each = (double)(clock_now() - start) / calls;

	printf(each < 1e5 ? "%s %.0f ns\n" : "%s %.1f ms\n", name, each < 1e5 ? each : each / 1e6);
}

static int check(struct bprof_report *report, int result)
{
	if (result < 0)
		errx(1, "%s", bprof_report_error(report));
	return result;
}

/* Touches the leaf and the root of each sample, as a report would. */
static void pull_samples(struct bprof_report *report, const char *name)
{
	const struct bprof_sample *sample;
	u64 start = clock_now(), count = 0;

	while (check(report, bprof_report_next_sample(report, &sample)))
		count += *sample->leaf->symbol && *sample->chain[sample->depth - 1]->symbol;
	print(name, start, count);
}

static void pull_intervals(struct bprof_report *report)
{
	const struct bprof_interval *interval;
	u64 start = clock_now(), count = 0;

	while (check(report, bprof_report_next_interval(report, &interval)))
		count += !!*interval->thread->name;
	print("next_interval", start, count);
}

static void ask(struct bprof_report *report)
{
	const char *text;

	TIME("version", REPEATS, bprof_version());
	TIME("state_name", REPEATS, bprof_state_name(BPROF_SLEEPING));
	TIME("error", REPEATS, bprof_report_error(report));
	TIME("info", REPEATS, bprof_report_info(report));
	TIME("modes", REPEATS, bprof_report_modes(report));
	TIME("metadata_names", REPEATS, bprof_report_metadata_names(report));
	TIME("metadata", REPEATS, check(report, bprof_report_metadata(report, "rate", &text)));
	TIME("build_id", REPEATS, check(report, bprof_report_build_id(report, "server", &text)));
}

static void choose(struct bprof_report *report, char **paths)
{
	TIME("set_log_level", REPEATS, bprof_report_set_log_level(report, BPROF_LOG_NONE));
	TIME("set_logger", REPEATS, bprof_report_set_logger(report, NULL, NULL));
	TIME("set_mode", REPEATS, check(report, bprof_report_set_mode(report, "on-off-cpu")));
	TIME("set_naming", REPEATS, check(report, bprof_report_set_naming(report, 0)));
	TIME("add_filter", 1,
	     check(report, bprof_report_add_filter(report, "exclude-function", "item99$")));
	TIME("set_symfs", 1, check(report, bprof_report_set_symfs(report, paths[0])));
	TIME("set_kallsyms", 1, check(report, bprof_report_set_kallsyms(report, paths[1])));
	TIME("add_proguard_mapping", 1,
	     check(report, bprof_report_add_proguard_mapping(report, paths[2])));
}

int main(int argc, char **argv)
{
	struct bprof_report *report;

	if (argc != 5)
		errx(2, "usage: library-calls FILE.bprof FOLDER KALLSYMS MAPPING");
	TIME("create", 1, report = bprof_report_create());
	TIME("open", 1, check(report, bprof_report_open(report, argv[1])));
	ask(report);
	pull_samples(report, "next_sample");
	pull_intervals(report);
	TIME("rewind", 1, bprof_report_rewind(report));
	choose(report, argv + 2);
	pull_samples(report, "next_sample,filtered");
	TIME("destroy", 1, bprof_report_destroy(report));
}
