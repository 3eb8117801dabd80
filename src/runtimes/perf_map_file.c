#include "runtimes/perf_map_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/host.h"
#include "runtimes/perf_map_text.h"

#define READ_AT_ONCE (4 * MIB)
#define LARGEST_FILE (8192 * MIB)
#define BUFFER_UNIT 4096
#define MARK_SIZE 64
/* A file's times, and a process's start, are only as fine as the kernel's tick. */
#define TICK (10 * MILLISECOND)

/* An errand. It owns all that it touches. */
struct log_reader {
	u32 pid, uid;
	int root, fd;
	char *path;
	u64 born_at; /* on CLOCK_REALTIME */
	enum jit_log_state state;

	u64 offset, size; /* what lies between is still to be read */
	byte_array bytes;
	/* The last bytes read. If they change, the file has been written anew. */
	u64 mark_at, mark_size;
	u8 mark[MARK_SIZE];
	bool is_behind, is_rewritten, has_grown;
	s64 clock_offset;
	/*
	 * On the records' clock: when the size was last taken, the time before, and the
	 * last write.
	 */
	u64 sized_at, sized_before, written_by;
};

static void discard(void *argument)
{
	struct log_reader *reader = argument;

	if (!reader)
		return;
	close_at(&reader->root);
	close_at(&reader->fd);
	array_free(&reader->bytes);
	free(reader->path);
	free(reader);
}

static char *read_all(int folder, const char *name)
{
	auto_free char *place = file_descriptor_path(folder);
	auto_free char *path = xasprintf("%s/%s", place, name);
	auto_array text_buffer text = { 0 };

	return file_read(path, MIB, &text) ? NULL : xstrdup(text.items);
}

/* The last of its ids is the one that it knows. */
static u32 inner_pid(const char *status)
{
	const char *line = strstr(status, "\nNSpid:");
	const char *end = line ? strchr(line + 1, '\n') : NULL;
	const char *last = end ? memrchr(line, '\t', end - line) : NULL;

	return last ? strtoul(last, NULL, 10) : 0;
}

static u64 start_time(const char *stat)
{
	const char *field = strrchr(stat, ')');

	for (int number = 2; field && number < 22; number++)
		field = strchr(field + 1, ' ');

	u64 since_boot = field ? strtoull(field, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK)) : 0;

	return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + since_boot;
}

/* Its root is kept, so that the file can be found even once the process has gone. */
static void meet_process(struct log_reader *reader)
{
	auto_free char *path = xasprintf("/proc/%u", reader->pid);
	auto_close int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_free char *status = read_all(folder, "status");
	auto_free char *stat = read_all(folder, "stat");

	if (!status || !stat)
		return;
	reader->root = openat(folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	reader->born_at = start_time(stat);
	if (!reader->path)
		reader->path = xasprintf("/tmp/perf-%u.map", inner_pid(status) ?: reader->pid);
}

/* With O_PATH first, so that nothing but a regular file is ever really opened. */
static enum jit_log_state open_file(struct log_reader *reader)
{
	auto_close int place = file_find(reader->root, reader->path, RESOLVE_NO_SYMLINKS);
	struct stat status;

	if (place < 0)
		return errno == ELOOP ? LOG_FOREIGN : LOG_ABSENT;
	if (fstat(place, &status) || !S_ISREG(status.st_mode) || status.st_uid != reader->uid ||
	    status.st_nlink > 1)
		return LOG_FOREIGN;
	close_at(&reader->fd);
	reader->fd = file_reopen(place);
	if (reader->fd < 0)
		return LOG_ABSENT;
	if (from_timespec(status.st_mtim) + TICK >= reader->born_at)
		return LOG_OPEN;
	reader->offset = reader->size = status.st_size;
	return LOG_STALE;
}

static void set_mark(struct log_reader *reader, u64 end)
{
	reader->mark_at = end - MIN(end, MARK_SIZE);

	ssize_t size = pread(reader->fd, reader->mark, end - reader->mark_at, reader->mark_at);

	reader->mark_size = MAX(size, 0);
}

static bool has_mark(const struct log_reader *reader)
{
	u8 found[MARK_SIZE];

	return pread(reader->fd, found, reader->mark_size, reader->mark_at) ==
		       (ssize_t)reader->mark_size &&
	       !memcmp(found, reader->mark, reader->mark_size);
}

static void take_size(struct log_reader *reader)
{
	u64 began = clock_now() - reader->clock_offset;
	struct stat status;

	if (fstat(reader->fd, &status))
		return;

	u64 today = clock_read(CLOCK_REALTIME), now = clock_now() - reader->clock_offset;
	u64 quiet_for = today - MIN(today, from_timespec(status.st_mtim) + TICK);

	reader->has_grown = (u64)status.st_size != reader->size;
	reader->size = status.st_size;
	reader->sized_before = reader->sized_at;
	reader->sized_at = began;
	reader->written_by = MAX(now - MIN(now, quiet_for), reader->sized_before);
}

static void read_more(struct log_reader *reader)
{
	reader->is_rewritten = !has_mark(reader);
	if (reader->is_rewritten)
		reader->offset = reader->size = reader->mark_size = 0;
	if (!reader->is_behind || reader->is_rewritten)
		take_size(reader);

	size_t wanted = MIN(reader->size - MIN(reader->offset, reader->size), READ_AT_ONCE);
	ssize_t got =
		pread(reader->fd, array_extend(&reader->bytes, wanted), wanted, reader->offset);

	reader->bytes.count = MAX(got, 0);
	if (got > 0)
		set_mark(reader, reader->offset + got);
}

static void poll_file(void *argument)
{
	struct log_reader *reader = argument;

	if (reader->root < 0)
		meet_process(reader);
	if (reader->root >= 0 && reader->state != LOG_OPEN)
		reader->state = open_file(reader);
	/* What an earlier process left is skipped, unless this one writes the file anew. */
	if (reader->state == LOG_STALE)
		set_mark(reader, reader->size);
	if (reader->state == LOG_OPEN)
		read_more(reader);
}

/* A JIT maps its jitdump file as code, just so that profilers hear of it. */
static const char *jitdump_path(const struct process *process)
{
	array_for_each(mapping, &process->space.mappings)
		if (mapping->file && !fnmatch("jit-*.dump", basename(mapping->file->path), 0))
			return mapping->file->path;
	return NULL;
}

static void choose_file(struct jit_log *log, const struct process *process)
{
	const char *path = log->is_jitdump ? NULL : jitdump_path(process);

	if (!log->reader || path) {
		discard(log->reader);
		log->reader = xcalloc(1, sizeof(*log->reader));
		*log->reader = (struct log_reader){ .pid = process->pid,
						    .root = -1,
						    .fd = -1,
						    .path = path ? xstrdup(path) : NULL,
						    .clock_offset = host_clock_offset() };
		log->is_jitdump = path;
	}
	log->reader->uid = process->user.uid;
}

/*
 * A file that ends with a whole record has all that its writer had to say. One that ends within a
 * record, or at a round size, has been written from a full buffer, which held all that came
 * before the write.
 */
static void note_progress(struct jit_log *log)
{
	const struct log_reader *reader = log->reader;

	if (reader->size % BUFFER_UNIT && reader->offset == reader->size)
		log->complete_until = reader->sized_at;
	else if (reader->has_grown)
		log->complete_until = MAX(log->complete_until, reader->sized_before);
}

static int parse(struct jit_log *log)
{
	struct log_reader *reader = log->reader;
	struct cursor bytes = cursor_over(reader->bytes.items, reader->bytes.count);
	struct time_span made = { log->complete_until, reader->written_by };

	if (reader->is_rewritten)
		log->dump = (struct jitdump){ 0 };

	s64 used = log->is_jitdump ? jitdump_parse(&log->dump, &log->index, bytes, made) :
				     (s64)perf_map_parse(&log->index, bytes, made);

	array_free(&reader->bytes);
	if (used < 0 || reader->size > LARGEST_FILE || (!used && bytes.left == READ_AT_ONCE))
		return -EBADMSG;
	log->is_behind = reader->is_behind = bytes.left == READ_AT_ONCE;
	reader->offset += used;
	if (!log->is_behind)
		note_progress(log);
	return 0;
}

void jit_log_poll(struct jit_log *log, struct errands *errands, const struct process *process)
{
	if (log->state == LOG_FAILED)
		return;
	if (log->state != LOG_OPEN)
		choose_file(log, process);
	if (!errand_run(errands, poll_file, discard, log->reader)) {
		log->reader = NULL;
		return jit_log_close(log);
	}
	log->state = log->reader->state;
	if (log->state == LOG_OPEN && parse(log))
		jit_log_close(log);
}

void jit_log_close(struct jit_log *log)
{
	discard(log->reader);
	jit_index_free(&log->index);
	*log = (struct jit_log){ LOG_FAILED, .is_jitdump = log->is_jitdump };
}
