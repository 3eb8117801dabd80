/*
 * Pulls every sample of a recording through the library, with its leaf and root, as a report would.
 * Prints the samples, the sum of their weights, and how many waits differ in length and weight.
 * It is plain C99, and also C++.
 */
#include <bprof/report.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct bprof_report *report = bprof_report_create();
	uint64_t samples = 0, weight = 0, estimated = 0;
	const struct bprof_sample *sample;
	int result = bprof_report_open(report, argc > 1 ? argv[1] : "");

	if (!result && argc > 2)
		result = bprof_report_set_mode(report, argv[2]);
	while (result >= 0 && (result = bprof_report_next_sample(report, &sample)) > 0) {
		samples += *sample->event && sample->leaf->mapping->path &&
			   *sample->chain[sample->depth - 1]->symbol;
		weight += sample->weight_ns;
		estimated +=
			sample->state != BPROF_RUNNING && sample->length_ns != sample->weight_ns;
	}
	if (result)
		fprintf(stderr, "%s\n", bprof_report_error(report));
	else
		printf("samples %" PRIu64 "\nweight %" PRIu64 "\nestimated %" PRIu64 "\n", samples,
		       weight, estimated);
	bprof_report_destroy(report);
	return result != 0;
}
