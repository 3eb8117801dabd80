#include <bprof/report.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/cursor.h"
#include "diff/diff.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Mends the checksums, so that mutations reach what lies behind them. */
static void reseal(u8 *file, size_t size)
{
	struct cursor rest = cursor_at(cursor_over(file, size), FORMAT_HEADER_SIZE);

	for (;;) {
		u8 *block = (u8 *)cursor_take(&rest, BLOCK_HEADER_SIZE - sizeof(u32));
		u32 stored = cursor_get(&rest, u32);

		if (!cursor_take(&rest, stored) || !block)
			return;

		u32 checksum = crc32(0, block + sizeof(u32), rest.at - block - sizeof(u32));

		memcpy(block, &checksum, sizeof(checksum));
	}
}

static void read_by_library(const char *path, bool filtered)
{
	struct bprof_report *report = bprof_report_create();
	const struct bprof_interval *interval;
	const struct bprof_sample *sample;
	const char *build_id;

	bprof_report_open(report, path);
	bprof_report_build_id(report, "app", &build_id);
	if (filtered) {
		bprof_report_add_filter(report, "time", "1us,1h");
		bprof_report_add_filter(report, "max-wait", "1");
		bprof_report_add_filter(report, "exclude-function", "^m");
		bprof_report_set_naming(report, BPROF_SHOW_IP);
	}
	while (bprof_report_next_sample(report, &sample) > 0)
		if (sample->leaf != sample->chain[0] || sample->woken_ns < sample->time_ns ||
		    (sample->state != BPROF_RUNNING && !sample->length_ns))
			abort();
	while (bprof_report_next_interval(report, &interval) > 0)
		if (interval->start_ns >= interval->end_ns)
			abort();
	bprof_report_destroy(report);
}

/* This takes the stream through the histogram engine and the labels too. */
static void compare_with_itself(const char *path)
{
	struct diff_side sides[2] = { 0 };
	struct recording *recording;
	struct error error;
	struct diff diff;

	if (recording_open(path, &recording, &error))
		return;

	struct view *view = view_create();

	if (!side_load(&sides[OLD], recording, view, &(struct side_options){ 0 }, &error)) {
		sides[NEW] = sides[OLD];
		diff_init(&diff, sides, false, true);
		if (diff.functions.count && diff.functions.items[0].significant)
			abort();
		diff_deinit(&diff);
	}
	side_free(&sides[OLD]);
	view_destroy(view);
	recording_close(recording);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	auto_free u8 *file = memcpy(xcalloc(size, 1), data, size);
	auto_close int fd = memfd_create("recording", MFD_CLOEXEC);
	auto_free char *path = xasprintf("/proc/self/fd/%d", fd);

	reseal(file, size);
	if (write(fd, file, size) != (ssize_t)size)
		abort();
	read_by_library(path, size % 2);
	compare_with_itself(path);
	return 0;
}
