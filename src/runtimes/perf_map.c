/*
 * Any JIT that names its code in a perf map or a jitdump file. Its frames have been walked by frame
 * pointers, and only need names.
 */
#include <fnmatch.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/host.h"
#include "runtimes/perf_map_file.h"
#include "runtimes/perf_map_text.h"
#include "runtimes/runtime.h"

#define POLL_INTERVAL (250 * MILLISECOND) /* when no stack asks for it sooner */
#define SHORTEST_POLL_INTERVAL (10 * MILLISECOND)
#define PATIENCE_AT_THE_END (5 * SECOND)
#define MAX_SIZE (1024 * MIB) /* of all that is kept of all files */
#define MAX_SIGHTINGS (1 << 18)
#define NODE_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

/* Code that ran when the file may not yet have told of it. Its frame is named again as it does. */
struct sighting {
	struct time_span when;
	frame_id frame;
	struct source_place place;
};

struct jit {
	struct process *process;
	bool is_node;
	struct jit_log log;
	u64 polled_at;
	bool has_run; /* since the last tick: frequent polls narrow down when code was made */
	size_t size;
	struct table sightings; /* by address */
	struct column places;	/* by the index's text */
};

struct perf_maps {
	const struct runtime_host *host;
	s64 clock_offset;
	struct table by_image; /* those that have had a stack */
	size_t size;
	file_id file;
	struct intern places; /* a frame's offset is one of these, or else SIGHTED and a number */
	u64 sighted;
};

#define SIGHTED (1ULL << 32)

static void *create(const struct runtime_host *host)
{
	struct perf_maps *maps = xcalloc(1, sizeof(*maps));

	*maps = (struct perf_maps){ host, host_clock_offset() };
	return maps;
}

static void free_jit(struct jit *jit)
{
	jit_log_close(&jit->log);
	table_for_each(slot, &jit->sightings)
		free(slot->value);
	table_free(&jit->sightings);
	column_free(&jit->places);
	free(jit);
}

static void destroy(void *state)
{
	struct perf_maps *maps = state;

	table_for_each(slot, &maps->by_image)
		free_jit(slot->value);
	table_free(&maps->by_image);
	intern_free(&maps->places);
	free(maps);
}

static bool recognise(void *state, struct process *process)
{
	array_for_each(mapping, &process->space.mappings)
		if (!mapping->file)
			return true;
	return false;
}

static u64 now(const struct perf_maps *maps)
{
	return clock_now() - maps->clock_offset;
}

static void warn(struct perf_maps *maps, const struct jit *jit, const char *sentence)
{
	auto_array text_buffer name = { 0 };

	text_add_printable(&name, jit->process->name);
	profile_warn(maps->host->profile, "The %s of %s %s",
		     jit->log.is_jitdump ? "jitdump file" : "perf map", name.items, sentence);
}

/* It has no function unless it is sure. */
static struct source_place place_at(struct perf_maps *maps, struct jit *jit, u64 address,
				    struct time_span when)
{
	const struct jit_index *index = &jit->log.index;
	struct profile *profile = maps->host->profile;
	bool in_doubt = false;
	const struct jit_piece *piece =
		jit->log.is_behind ? NULL : jit_index_find(index, address, when, &in_doubt);

	if (in_doubt)
		warn(maps, jit,
		     "gives some addresses two names at about the same time, so those have none.");
	if (!piece)
		return (struct source_place){ 0 };

	struct source_place *known = column_at(&jit->places, piece->name, struct source_place);

	if (!known->function)
		*known = perf_map_place(profile, jit_index_text(index, piece->name));

	const struct jit_line *line = jit_index_line(index, piece, address);
	struct source_place place = *known;

	if (line) {
		place.source = profile_add_string(profile, jit_index_text(index, line->source));
		place.line = line->line;
	}
	return place;
}

static frame_id add_frame(struct perf_maps *maps, u64 offset)
{
	struct profile *profile = maps->host->profile;

	if (!maps->file)
		maps->file = profile_add_file(
			profile, (struct profile_file){ profile_add_string(profile, "[jit]") });
	return profile_add_frame(profile, (struct frame){ offset, maps->file, FRAME_JIT });
}

static void name_frame(struct profile *profile, frame_id frame, struct source_place place)
{
	profile_name_frame(profile, frame, profile_frame(profile, frame)->offset, &place, 1);
}

static frame_id frame_of_place(struct perf_maps *maps, struct source_place place)
{
	u32 unseen = maps->places.count, id = intern_add(&maps->places, &place, sizeof(place));
	frame_id frame = add_frame(maps, id);

	if (id == unseen)
		name_frame(maps->host->profile, frame, place);
	return frame;
}

static void review(struct perf_maps *maps, struct jit *jit, u64 address, struct sighting *sighting)
{
	struct source_place place = place_at(maps, jit, address, sighting->when);

	if (memcmp(&place, &sighting->place, sizeof(place)) != 0)
		name_frame(maps->host->profile, sighting->frame, place);
	sighting->place = place;
}

static void review_all(struct perf_maps *maps, struct jit *jit)
{
	struct table open = { 0 };

	table_for_each(slot, &jit->sightings) {
		struct sighting *sighting = slot->value;

		review(maps, jit, slot->key, sighting);
		if (sighting->when.to > jit->log.complete_until)
			table_put(&open, slot->key, sighting);
		else
			free(sighting);
	}
	table_free(&jit->sightings);
	jit->sightings = open;
}

static void poll_log(struct perf_maps *maps, struct jit *jit)
{
	struct jit_log *log = &jit->log;
	const struct jit_log before = *log;

	jit->polled_at = now(maps);
	jit_log_poll(log, maps->host->errands, jit->process);
	if (maps->size - jit->size + jit_index_size(&log->index) > MAX_SIZE)
		jit_log_close(log);
	maps->size += jit_index_size(&log->index) - jit->size;
	jit->size = jit_index_size(&log->index);
	if (!log->is_behind && (before.is_behind || log->complete_until != before.complete_until ||
				log->index.pieces.count != before.index.pieces.count))
		review_all(maps, jit);
}

static frame_id sight(struct perf_maps *maps, struct jit *jit, u64 address, u64 time)
{
	struct sighting *sighting = table_get(&jit->sightings, address);

	if (sighting) {
		sighting->when.to = MAX(sighting->when.to, time);
	} else if (jit->sightings.count < MAX_SIGHTINGS) {
		sighting = xcalloc(1, sizeof(*sighting));
		*sighting = (struct sighting){ { time, time },
					       add_frame(maps, SIGHTED + maps->sighted++) };
		table_put(&jit->sightings, address, sighting);
	} else {
		return FRAME_NONE;
	}
	review(maps, jit, address, sighting);
	return sighting->frame;
}

/* FRAME_NONE if it will never have a name. */
static frame_id frame_at(struct perf_maps *maps, struct jit *jit, u64 address, u64 time)
{
	if (time > jit->log.complete_until)
		return sight(maps, jit, address, time);

	struct source_place place = place_at(maps, jit, address, (struct time_span){ time, time });

	return place.function ? frame_of_place(maps, place) : FRAME_NONE;
}

static bool is_node(const struct process *process)
{
	array_for_each(mapping, &process->space.mappings)
		if (mapping->file && !fnmatch("@(node|nodejs|libnode.so*)",
					      basename(mapping->file->path), FNM_EXTMATCH))
			return true;
	return false;
}

static struct jit *jit_of(struct perf_maps *maps, struct process *process)
{
	struct jit *jit = table_get(&maps->by_image, process->image);

	if (!jit) {
		jit = xcalloc(1, sizeof(*jit));
		*jit = (struct jit){ process, is_node(process) };
		table_put(&maps->by_image, process->image, jit);
		/* Look while the process is there, and again as soon as its code has run. */
		poll_log(maps, jit);
		jit->polled_at = 0;
	}
	return jit;
}

/* A waiting thread's code stays where it is, so the record's time serves for its whole wait. */
static void rewrite(void *state, struct process *process, struct runtime_stack *stack)
{
	struct perf_maps *maps = state;
	struct jit *jit = jit_of(maps, process);
	u64 time = stack->record->header.time;

	for (size_t i = 0; i < stack->walked->depth; i++) {
		const struct code_frame *code = &stack->walked->frames[i];

		if (code->file)
			continue;
		jit->has_run = jit->log.state == LOG_OPEN;
		if (time > jit->polled_at + (jit->log.state == LOG_OPEN ? 0 : POLL_INTERVAL))
			poll_log(maps, jit);
		if (jit->log.state == LOG_OPEN)
			stack->frames.items[i] =
				frame_at(maps, jit, code->offset, time) ?: stack->frames.items[i];
	}
}

static void explain(struct perf_maps *maps, const struct jit *jit)
{
	const struct jit_log *log = &jit->log;

	if (log->state == LOG_FOREIGN)
		warn(maps, jit, "was not read: it must be a regular file of the process's owner.");
	else if (log->state == LOG_FAILED || log->is_behind)
		warn(maps, jit, "is damaged, too large or too slow to read, so names are missing.");
	else if ((log->state == LOG_ABSENT || log->state == LOG_STALE) && jit->is_node)
		profile_warn(maps->host->profile,
			     "JavaScript functions have no names: start node with " NODE_FLAGS ".");
	else if (log->state == LOG_STALE)
		warn(maps, jit, "was not read: an earlier process with the same id left it.");
	else if (jit->sightings.count)
		warn(maps, jit,
		     "was not all written yet, so the newest code has no name, or that of the code "
		     "that it replaced.");
}

static void finish(struct perf_maps *maps, struct jit *jit)
{
	u64 deadline = clock_now() + PATIENCE_AT_THE_END;

	while (jit->sightings.count && clock_now() < deadline) {
		bool was_behind = jit->log.is_behind;

		poll_log(maps, jit);
		if (!was_behind && !jit->log.is_behind)
			break;
	}
	explain(maps, jit);
}

static void forget(void *state, struct process *process)
{
	struct perf_maps *maps = state;
	struct jit *jit = table_remove(&maps->by_image, process->image);

	if (!jit)
		return;
	finish(maps, jit);
	maps->size -= jit->size;
	free_jit(jit);
}

static void tick(void *state, bool last)
{
	struct perf_maps *maps = state;

	table_for_each(slot, &maps->by_image) {
		struct jit *jit = slot->value;
		u64 since = now(maps) - jit->polled_at;

		if (last)
			finish(maps, jit);
		else if (jit->log.is_behind || (jit->has_run && since > SHORTEST_POLL_INTERVAL) ||
			 (jit->sightings.count && since > POLL_INTERVAL))
			poll_log(maps, jit);
		jit->has_run = false;
	}
}

const struct runtime perf_map_runtime = {
	.create = create,
	.destroy = destroy,
	.recognise = recognise,
	.forget = forget,
	.rewrite = rewrite,
	.tick = tick,
};
