#include "unwind/rule_source.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/table.h"
#include "unwind/file_rules.h"

#define PATIENCE (2 * SECOND)
#define MAX_OPEN_FILES 1024

/* With a descriptor it asks for a block's rows. Without one it closes the file, unanswered. */
struct request {
	u32 file, block;
};

struct rule_source {
	struct nursery *nursery;
	struct worker worker;
	struct table guilty; /* a set of files */
	byte_array answer;
};

struct open_file {
	struct binary *binary;
	struct file_rules *rules; /* NULL if it has none */
};

static struct open_file *open_file(int fd)
{
	struct open_file *file = xcalloc(1, sizeof(*file));

	if (!binary_open(fd, &file->binary) && binary_is_native(file->binary))
		file->rules = file_rules_create(file->binary);
	return file;
}

static void close_file(struct open_file *file)
{
	if (!file)
		return;
	file_rules_destroy(file->rules);
	binary_close(file->binary);
	free(file);
}

static void close_all(struct table *files)
{
	table_for_each(slot, files)
		close_file(slot->value);
	table_free(files);
}

/* What it holds goes when the worker exits. */
static void serve(int channel)
{
	struct canvas *canvas = xcalloc(1, sizeof(*canvas));
	struct table files = { 0 };
	byte_array message = { 0 };
	row_array rows = { 0 };

	for (int fd; !channel_receive(channel, &message, &fd, NEVER); close_at(&fd)) {
		struct request request = *(struct request *)message.items;

		if (fd < 0) {
			close_file(table_remove(&files, request.file));
			continue;
		}

		struct open_file *file = table_get(&files, request.file);

		if (!file) {
			if (files.count == MAX_OPEN_FILES)
				close_all(&files);
			file = open_file(fd);
			table_put(&files, request.file, file);
		}
		if (file->rules)
			file_rules_paint(file->rules, request.block, canvas);
		canvas_take_rows(canvas, &rows);
		channel_send(channel, rows.items, rows.count * sizeof(*rows.items), -1, NEVER);
	}
}

struct rule_source *rule_source_create(struct nursery *nursery)
{
	struct rule_source *source = xcalloc(1, sizeof(*source));

	source->nursery = nursery;
	source->worker = WORKER_STOPPED;
	return source;
}

void rule_source_destroy(struct rule_source *source)
{
	if (!source)
		return;
	worker_stop(&source->worker);
	table_free(&source->guilty);
	array_free(&source->answer);
	free(source);
}

static bool is_valid_place(struct place place)
{
	return place.kind < PLACE_IN_REGISTER ||
	       (place.kind == PLACE_IN_REGISTER && (u16)place.offset < REG_COUNT);
}

static bool is_valid_rule(const struct rule *rule)
{
	return rule->kind <= RULE_CLONE &&
	       !(rule->flags & ~(RULE_INDEXED | RULE_INDIRECT | RULE_GOROUTINE | RULE_INJECTED)) &&
	       rule->cfa_register < REG_COUNT && rule->index_register < REG_COUNT &&
	       is_valid_place(rule->return_address) && is_valid_place(rule->fp) &&
	       is_valid_place(rule->base);
}

bool rule_rows_are_valid(const struct rule_row *rows, size_t size)
{
	if (!size || size % sizeof(*rows) || rows[0].start)
		return false;
	for (size_t i = 0; i < size / sizeof(*rows); i++)
		if (rows[i].start >= RULE_BLOCK_SIZE || (i && rows[i].start <= rows[i - 1].start) ||
		    !is_valid_rule(&rows[i].rule))
			return false;
	return true;
}

static int ask(struct rule_source *source, struct request request, int fd)
{
	u64 deadline = clock_now() + PATIENCE;
	int channel = source->worker.channel;
	int status = channel_send(channel, &request, sizeof(request), fd, deadline) ?:
			     channel_receive(channel, &source->answer, NULL, deadline);

	if (!status && !rule_rows_are_valid((void *)source->answer.items, source->answer.count))
		status = -EBADMSG;
	if (status)
		worker_stop(&source->worker);
	return status;
}

static bool fetch(struct rule_source *source, struct request request, int fd)
{
	int status = source->worker.channel < 0 ? -EPIPE : ask(source, request, fd);

	/* An earlier file may have done the harm, so only a new worker's death counts. */
	if (status && status != -ETIMEDOUT) {
		if (worker_start(source->nursery, serve, &source->worker))
			return false;
		status = ask(source, request, fd);
	}
	if (status)
		table_put(&source->guilty, request.file, source);
	return !status;
}

size_t rule_source_read(struct rule_source *source, u32 file, int fd, u32 block,
			const struct rule_row **rows)
{
	static const struct rule_row none;

	*rows = &none;
	if (fd < 0 || table_get(&source->guilty, file) ||
	    !fetch(source, (struct request){ file, block }, fd))
		return 1;
	*rows = (void *)source->answer.items;
	return source->answer.count / sizeof(**rows);
}

void rule_source_close(struct rule_source *source, u32 file)
{
	struct request request = { file };

	if (source->worker.channel >= 0 &&
	    channel_send(source->worker.channel, &request, sizeof(request), -1,
			 clock_now() + PATIENCE))
		worker_stop(&source->worker);
}
