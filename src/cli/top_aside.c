#include "cli/top_aside.h"

#include <fcntl.h>

#include "base/signals.h"

#define KEPT (64 * KIB)

int aside_divert(struct aside *aside, struct error *error)
{
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int ends[2];

	if (nothing < 0 || pipe2(ends, O_CLOEXEC))
		return fail(error, errno, "cannot keep the command off the terminal: %m");
	aside->pipe = ends[0];
	for (int fd = 0; fd < (int)COUNT_OF(aside->saved); fd++)
		if (isatty(fd) && (aside->saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3)) >= 0)
			dup2(fd == STDIN_FILENO ? nothing : ends[1], fd);
	close(ends[1]);
	return 0;
}

static bool read_more(struct aside *aside)
{
	byte_array *kept = &aside->kept;

	if (kept->count > 2 * KEPT) {
		memmove(kept->items, kept->items + kept->count - KEPT, KEPT);
		kept->count = KEPT;
		aside->has_dropped = true;
	}
	array_reserve(kept, KEPT);

	ssize_t got = TEMP_FAILURE_RETRY(read(aside->pipe, kept->items + kept->count, KEPT));

	kept->count += MAX(got, 0);
	return got > 0;
}

static void *keep_reading(void *aside)
{
	while (read_more(aside))
		;
	return NULL;
}

void aside_restore(struct aside *aside)
{
	for (int fd = 0; fd < (int)COUNT_OF(aside->saved); fd++) {
		if (aside->saved[fd] >= 0)
			dup2(aside->saved[fd], fd);
		close_at(&aside->saved[fd]);
	}
	aside->is_reading = aside->pipe >= 0 &&
			    !thread_start(&aside->reader, "bprof-aside", keep_reading, aside);
}

/* The command's children may hold the pipe open for ever. */
void aside_end(struct aside *aside)
{
	if (aside->is_reading) {
		pthread_cancel(aside->reader);
		pthread_join(aside->reader, NULL);
		fcntl(aside->pipe, F_SETFL, O_NONBLOCK);
		read_more(aside);
	}
	if (aside->has_dropped)
		fputs("bprof: only the end of the command's output was kept:\n", stderr);
	if (aside->kept.count)
		fwrite(aside->kept.items, 1, aside->kept.count, stdout);
	fflush(stdout);
	array_free(&aside->kept);
	close_at(&aside->pipe);
	*aside = NO_ASIDE;
}
