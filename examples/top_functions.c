/*
 * Lists the functions in which a recording's samples or waits ended, by time.
 *
 *   cc top_functions.c $(pkg-config --cflags --libs bprof) -o top_functions
 *   ./top_functions profile.bprof [--mode on-cpu] [--include-thread-name worker] ...
 */
#include <bprof/report.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FUNCTIONS 65536

struct function {
	const char *symbol;
	uint64_t time_ns;
};

/* An open hash table. The library's strings outlive it, so it need not copy them. */
static struct function *find(struct function *table, const char *symbol)
{
	size_t hash = 0;

	for (const char *at = symbol; *at; at++)
		hash = hash * 31 + (unsigned char)*at;
	for (size_t i = 0; i < MOST_FUNCTIONS; i++) {
		struct function *slot = &table[(hash + i) % MOST_FUNCTIONS];

		if (!slot->symbol)
			slot->symbol = symbol;
		if (!strcmp(slot->symbol, symbol))
			return slot;
	}
	fputs("too many functions\n", stderr);
	exit(1);
}

static int longest_first(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns);
}

static int add_up(struct bprof_report *report, char **arguments, struct function *table)
{
	const struct bprof_sample *sample;
	int result = bprof_report_open(report, *arguments++);

	for (; !result && *arguments; arguments += 2)
		result = bprof_report_add_filter(report, arguments[0], arguments[1]);
	if (result)
		return result;
	while ((result = bprof_report_next_sample(report, &sample)) > 0)
		find(table, sample->leaf->symbol)->time_ns += sample->weight_ns;
	return result;
}

int main(int argc, char **argv)
{
	static struct function table[MOST_FUNCTIONS];

	if (argc < 2 || argc % 2) {
		fputs("usage: top_functions FILE [--FILTER VALUE]...\n", stderr);
		return 2;
	}

	struct bprof_report *report = bprof_report_create();

	/* Errors and warnings go to standard error. */
	bprof_report_set_log_level(report, BPROF_LOG_WARNING);

	int result = add_up(report, argv + 1, table);

	qsort(table, MOST_FUNCTIONS, sizeof(*table), longest_first);
	for (size_t i = 0; !result && i < MOST_FUNCTIONS && table[i].time_ns; i++)
		printf("%14" PRIu64 " ns  %s\n", table[i].time_ns, table[i].symbol);
	bprof_report_destroy(report);
	return result ? 1 : 0;
}
