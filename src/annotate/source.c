#include "annotate/source.h"

#include <fcntl.h>
#include <pwd.h>

#include "base/clock.h"
#include "base/errand.h"
#include "base/file.h"

#define LARGEST_SOURCE (64 * MIB)
#define READ_TIMEOUT (5 * SECOND)
#define LONGEST_LINE 400
#define TAB_WIDTH 8

/* One reading of the file, as one user, on a thread that is given up on if it hangs. */
struct reading {
	struct identity user;
	char *path;
	int status;
	struct stat found;
	text_buffer text;
};

static int read_file(struct reading *reading)
{
	auto_close int place = open(reading->path, O_PATH | O_CLOEXEC);

	if (place < 0 || fstat(place, &reading->found))
		return -errno;
	/* What /proc and /sys hold is not source, and opening a device has effects. */
	if (!S_ISREG(reading->found.st_mode) || !reading->found.st_size)
		return -ENODATA;
	if (reading->found.st_size > (off_t)LARGEST_SOURCE)
		return -EFBIG;

	auto_close int fd = file_reopen(place);

	array_reserve(&reading->text, reading->found.st_size + 1);

	ssize_t size = fd < 0 ? -1 : read(fd, reading->text.items, reading->found.st_size);

	if (size < 0)
		return -errno;
	reading->text.items[reading->text.count = size] = '\0';
	return memchr(reading->text.items, '\0', size) ? -ENODATA : 0;
}

static void run_reading(void *job)
{
	struct reading *reading = job;

	reading->status = thread_become(reading->user) ?: read_file(reading);
}

static void discard_reading(void *job)
{
	struct reading *reading = job;

	free(reading->path);
	array_free(&reading->text);
	free(reading);
}

static struct identity identity_of(uid_t uid)
{
	struct passwd entry, *found = NULL;
	char strings[4096];

	getpwuid_r(uid, &entry, strings, sizeof(strings), &found);
	return (struct identity){ uid, found ? found->pw_gid : IDENTITY_NOBODY.gid };
}

/* Takes the text if `out` has none yet, and otherwise checks that it is the same. */
static int read_as(struct identity user, const char *path, bool must_be_public, struct source *out)
{
	struct reading *reading = xcalloc(1, sizeof(*reading));

	*reading = (struct reading){ user, xstrdup(path) };
	if (!errand_run_alone(run_reading, discard_reading, reading, clock_now() + READ_TIMEOUT))
		return -ETIMEDOUT;

	int status = reading->status;

	if (!status && must_be_public && !(reading->found.st_mode & S_IROTH))
		status = -EACCES;
	if (!status && out->text.items && strcmp(out->text.items, reading->text.items) != 0)
		status = -EACCES;
	if (!status && !out->text.items) {
		text_add(&out->text, reading->text.items);
		out->modified = from_timespec(reading->found.st_mtim);
	}
	discard_reading(reading);
	return status;
}

static int read_as_all(const char *path, const user_list *users, struct source *out)
{
	bool was_read = false;
	int status = 0;

	array_for_each(user, users) {
		if (!status && *user && !geteuid()) {
			status = read_as(identity_of(*user), path, false, out);
			was_read = true;
		}
	}
	if (!was_read)
		status = read_as(our_identity(), path, !geteuid(), out);
	if (status)
		array_free(&out->text);
	else
		out->path = xstrdup(path);
	return status;
}

static void find_lines(struct source *source)
{
	const char *text = source->text.items;
	const char *at = text + byte_order_mark_size(text);

	for (; *at; at += !!*at) {
		array_push(&source->line_starts, at - text);
		at = strchrnul(at, '\n');
	}
}

static const char *explain(int status)
{
	switch (status) {
	case -ENOENT:
		return "is not here; give the folder that has it with --source DIR";
	case -EACCES:
		return geteuid() ?
			       "may not be read by this user" :
			       "is not shown, since whoever made the recording or the binary may not be allowed to read it; run this without root";
	case -ENODATA:
		return "is not a text file";
	case -EFBIG:
		return "is larger than 64 MiB";
	default:
		return "could not be read";
	}
}

int source_read(const char *path, const char *folder, const user_list *users, struct source *out,
		struct error *error)
{
	int status = -ENOENT;

	for (const char *end = path; folder && end && status == -ENOENT;
	     end = strchr(end + 1, '/')) {
		auto_free char *moved = xasprintf("%s/%s", folder, end + (*end == '/'));

		status = read_as_all(moved, users, out);
	}
	if (status == -ENOENT)
		status = read_as_all(path, users, out);
	if (status)
		return fail(error, -status, "%.800s %s", path, explain(status));
	find_lines(out);
	return 0;
}

void source_free(struct source *source)
{
	array_free(&source->text);
	array_free(&source->line_starts);
	free(source->path);
}

void source_add_line(const struct source *source, u32 line, text_buffer *out)
{
	auto_array text_buffer spaced = { 0 };

	text_add(&spaced, "");
	if (line && line <= source->line_starts.count) {
		const char *at = source->text.items + source->line_starts.items[line - 1];

		for (; !strchr("\r\n", *at) && spaced.count < LONGEST_LINE; at++) {
			if (*at == '\t')
				text_format(&spaced, "%*s",
					    (int)(TAB_WIDTH - spaced.count % TAB_WIDTH), "");
			else
				text_add_bytes(&spaced, at, 1);
		}
	}
	text_add_printable(out, spaced.items);
}
