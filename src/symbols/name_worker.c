#include "symbols/name_worker.h"

#include <malloc.h>
#include <poll.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/worker.h"
#include "symbols/dwarf_file.h"
#include "symbols/name_table.h"

/* What has been read is kept for later questions, within these limits. */
#define MAX_KEPT_FILES 64
#define MAX_KEPT_BYTES (512 * MIB)
#define MAX_IDLE_TIME (60 * SECOND) /* since a kept file keeps its file system busy */

struct kept_file {
	file_id file;
	u32 version;
	u64 last_use;
	struct name_table *table;
};

/* The most recently used comes last. */
typedef ARRAY(struct kept_file) kept_list;

static struct kept_file take_at(kept_list *kept, size_t i)
{
	struct kept_file taken = kept->items[i];

	memmove(&kept->items[i], &kept->items[i + 1], (--kept->count - i) * sizeof(taken));
	return taken;
}

static size_t bytes_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* The two latest stay, however large: a program and its library must not drive each other out. */
static void make_room(kept_list *kept)
{
	while (kept->count >= MAX_KEPT_FILES ||
	       (kept->count > 2 && bytes_in_use() > MAX_KEPT_BYTES))
		name_table_close(take_at(kept, 0).table);
}

static void wait_for_question(int channel, kept_list *kept)
{
	struct pollfd ready = { .fd = channel, .events = POLLIN };

	while (kept->count &&
	       !poll(&ready, 1, milliseconds_until(kept->items[0].last_use + MAX_IDLE_TIME)))
		name_table_close(take_at(kept, 0).table);
}

static struct name_table *take_kept(kept_list *kept, const struct question *question)
{
	for (size_t i = 0; i < kept->count; i++) {
		if (kept->items[i].file != question->file)
			continue;

		struct kept_file found = take_at(kept, i);

		if (found.version == question->version && !name_table_is_stale(found.table))
			return found.table;
		name_table_close(found.table);
		break;
	}
	return NULL;
}

static int answer_question(int channel, struct cursor message, kept_list *kept, enum effort most)
{
	struct question question = cursor_get(&message, struct question);
	const struct frame *frames = cursor_take(&message, question.frame_count * sizeof(*frames));
	struct search search = { channel, question.sources, cursor_string(&message) };
	struct name_table *table = take_kept(kept, &question);
	struct answer_writer answer = { 0 };

	if (!table) {
		make_room(kept);
		if (question.symbols_only)
			most = EFFORT_SYMBOLS;
		table = name_table_open(&search, MAX(question.effort, most),
					cursor_string(&message), question.needs_code);
	}
	name_table_answer(table, &search, frames, question.frame_count, &answer);
	array_push(kept, { question.file, question.version, clock_now(), table });

	int status = channel_send(channel, answer.bytes.items, answer.bytes.count, -1, NEVER);

	answer_writer_free(&answer);
	return status;
}

void name_worker_run(int channel)
{
	enum effort most = forbid_opening_files() ? EFFORT_SYMBOLS : EFFORT_DEBUG_INFO;
	auto_array byte_array message = { 0 };
	auto_array kept_list kept = { 0 };

	worker_slow_down();
	while (!channel_receive(channel, &message, NULL, NEVER) &&
	       !answer_question(channel, cursor_over(message.items, message.count), &kept, most))
		wait_for_question(channel, &kept);
}
