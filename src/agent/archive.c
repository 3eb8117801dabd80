#include "agent/archive.h"

#include <dirent.h>

#include "agent/cgroups.h"
#include "agent/options.h"
#include "agent/splicer.h"
#include "agent/window_name.h"
#include "base/clock.h"
#include "base/table.h"
#include "recording/reader.h"
#include "report/figures.h"

/* Offsets of the wall clock that differ by less are one clock, read twice. */
#define CLOCK_TOLERANCE ((s64)(5 * MILLISECOND))

struct member {
	char *path;
	bool in_folder, is_read, is_unreadable;
	struct range span;	/* until it is read, what its name and the next one's allow */
	u64 fence;		/* what came late for earlier windows is no older than this */
	struct profile_run run; /* without its lists */
	string_id host, stretch;
	bool is_played;
	s64 shift; /* from its clock to the profile's */
};

struct archive {
	ARRAY(struct member) members;
	struct profile *profile;
	struct range span;
};

static int by_start(const void *a, const void *b)
{
	const struct member *first = a, *second = b;

	return COMPARE(first->span.from, second->span.from) ?: strcmp(first->path, second->path);
}

static void describe(struct archive *archive, const struct profile *first)
{
	array_for_each(entry, &first->run.metadata) {
		const char *key = profile_string(first, entry->key);

		/* These two speak of serials, which change. */
		if (strcmp(key, METADATA_STRETCH) != 0 && strcmp(key, METADATA_CGROUPS) != 0)
			profile_set_metadata(archive->profile, key,
					     profile_string(first, entry->value));
	}
}

/* A window that has gone was rotated away meanwhile. */
static int open_member(struct archive *archive, struct member *member, struct recording **out,
		       struct error *error)
{
	int status = recording_open(member->path, out, error);

	member->is_unreadable = status;
	if (status && member->in_folder && status != -ENOENT)
		profile_warn(archive->profile, "Left out: %s.", error->message);
	return status;
}

static int read_member(struct archive *archive, struct member *member, struct error *error)
{
	struct recording *recording;

	if (member->is_read)
		return 0;
	member->is_read = true;

	int status = open_member(archive, member, &recording, error);

	if (status)
		return status;

	const struct profile *profile = recording_profile(recording);
	auto_free char *alone =
		xasprintf("%s %s", profile_metadata(profile, "host") ?: "", member->path);

	member->run = profile->run;
	member->span = (struct range){ profile->run.start + profile->run.realtime_offset,
				       profile->run.end + profile->run.realtime_offset };
	member->host =
		profile_add_string(archive->profile, profile_metadata(profile, "host") ?: "");
	member->stretch = profile_add_string(archive->profile,
					     profile_metadata(profile, METADATA_STRETCH) ?: alone);
	recording_close(recording);
	return 0;
}

static int is_recording(const struct dirent *entry)
{
	return *entry->d_name != '.' && has_ending(entry->d_name, ".bprof");
}

/* A week's windows are too many to open, so they are placed by their names. */
static void add_folder(struct archive *archive, const char *path, struct dirent **entries,
		       int count)
{
	size_t previous = SIZE_MAX;

	for (int i = 0; i < count; i++) {
		u64 start = window_name_start(entries[i]->d_name);
		struct member *member = array_extend(&archive->members, 1);

		*member = (struct member){ xasprintf("%s/%s", path, entries[i]->d_name), true,
					   .span = { start, NEVER }, .fence = start };
		free(entries[i]);
		if (start && previous != SIZE_MAX) {
			archive->members.items[previous].span.to = start + MILLISECOND;
			member->fence = archive->members.items[previous].span.from;
		}
		previous = start ? archive->members.count - 1 : previous;
	}
	free(entries);
}

static int add_path(struct archive *archive, const char *path, struct error *error)
{
	struct dirent **entries;
	int count = scandir(path, &entries, is_recording, alphasort);

	if (count < 0 && (errno == ENOTDIR || errno == ENOENT)) {
		array_push(&archive->members, { xstrdup(path) });
		return read_member(archive, &archive->members.items[archive->members.count - 1],
				   error);
	}
	if (count < 0)
		return fail(error, errno, "cannot read %s: %m", path);
	add_folder(archive, path, entries, count);
	return count ? 0 :
		       fail(error, ENOENT,
			    "the folder %s holds no recording; name one that does, or fill it "
			    "with bprof agent --dir",
			    path);
}

int archive_open(const word_list *paths, struct archive **out, struct error *error)
{
	struct archive *archive = xcalloc(1, sizeof(*archive));
	int status = 0;

	archive->profile = profile_create();
	archive->span.from = NEVER;
	array_for_each(path, paths)
		status = status ?: add_path(archive, *path, error);
	for (size_t i = 0; !status && i < archive->members.count; i++) {
		struct member *member = &archive->members.items[i];

		if (member->span.to == NEVER)
			read_member(archive, member, error);
		if (member->is_unreadable)
			continue;
		archive->span.from = MIN(archive->span.from, member->span.from);
		archive->span.to = MAX(archive->span.to, member->span.to);
	}
	status = status ?: archive->span.from == NEVER ? -EBADMSG : 0;
	if (status)
		archive_close(archive);
	else
		*out = archive;
	return status;
}

void archive_close(struct archive *archive)
{
	if (!archive)
		return;
	array_for_each(member, &archive->members)
		free(member->path);
	array_free(&archive->members);
	profile_destroy(archive->profile);
	free(archive);
}

struct range archive_span(const struct archive *archive)
{
	return archive->span;
}

struct profile *archive_profile(const struct archive *archive)
{
	return archive->profile;
}

static bool overlaps(struct range a, struct range b)
{
	return a.from < b.to && b.from < a.to;
}

/* Lines it up with the one before it from its host. False if it only repeats that one. */
static bool follow(struct archive *archive, struct member *member, const struct member *before)
{
	member->shift = member->run.realtime_offset - archive->profile->run.realtime_offset;
	if (!before)
		return true;
	if (llabs(member->shift - before->shift) < CLOCK_TOLERANCE)
		member->shift = before->shift;
	if (member->shift == before->shift && member->run.start == before->run.start &&
	    member->run.end == before->run.end)
		return false;
	if (member->run.start + member->shift < before->run.end + before->shift)
		profile_warn(archive->profile,
			     "Some recordings of one host overlap, so that time may count twice.");
	return true;
}

static void add_run(struct profile *profile, const struct member *member, struct range *covered,
		    u64 *missing)
{
	struct profile_run *run = &profile->run;
	u64 start = member->run.start + member->shift, end = member->run.end + member->shift;

	if (covered->to &&
	    (run->on_cpu != member->run.on_cpu || run->off_cpu != member->run.off_cpu))
		profile_warn(profile, "Only some of the recordings have both samples and waits.");
	run->on_cpu |= member->run.on_cpu;
	run->off_cpu |= member->run.off_cpu;
	run->wakers |= member->run.wakers;
	run->every_wait = member->run.every_wait && (run->every_wait || !covered->to);
	run->period = MAX(run->period, member->run.period);
	quality_add(&run->quality, &member->run.quality, &(struct quality){ 0 });
	*missing += covered->to && start > covered->to ? start - covered->to : 0;
	*covered = (struct range){ MIN(covered->from, start), MAX(covered->to, end) };
}

size_t archive_select(struct archive *archive, struct range wanted)
{
	struct profile_run *run = &archive->profile->run;
	struct range covered = { NEVER, 0 };
	struct table latest_of_host = { 0 };
	size_t count = 0;
	u64 missing = 0;

	array_for_each(member, &archive->members) {
		member->is_played = overlaps(
			(struct range){ member->fence ?: member->span.from, member->span.to },
			wanted);
		if (member->is_played)
			read_member(archive, member, &(struct error){ 0 });
	}
	array_sort(&archive->members, by_start);
	array_for_each(member, &archive->members) {
		bool is_wanted = overlaps(member->span, wanted);

		member->is_played &= !member->is_unreadable &&
				     (is_wanted || (count && member->run.quality.late_records));
		if (member->is_played && !count)
			run->realtime_offset = member->run.realtime_offset;
		member->is_played =
			member->is_played &&
			follow(archive, member, table_get(&latest_of_host, member->host));
		if (!member->is_played || !is_wanted)
			continue;
		table_put(&latest_of_host, member->host, member);
		add_run(archive->profile, member, &covered, &missing);
		count++;
	}
	if (missing)
		profile_warn(archive->profile, "Between the recordings, %s is missing.",
			     figure_time(missing).text);
	if (latest_of_host.count > 1)
		profile_warn(archive->profile, "The recordings come from %zu hosts.",
			     latest_of_host.count);
	table_free(&latest_of_host);
	run->start = MAX(covered.from + run->realtime_offset, wanted.from) - run->realtime_offset;
	run->end = MIN(covered.to + run->realtime_offset, wanted.to) - run->realtime_offset;
	return count;
}

int archive_play(struct archive *archive, struct sink *sink, struct error *error)
{
	struct splicer *splicer = splicer_create(archive->profile, sink);
	int status = 0;

	array_for_each(member, &archive->members) {
		struct splice splice = { member->shift, member->host, member->stretch };
		struct recording *recording;

		if (status || !member->is_played)
			continue;
		status = open_member(archive, member, &recording, error);
		if (status == -ENOENT && member->in_folder)
			profile_warn(archive->profile,
				     "Some recordings were removed before they could be read.");
		if (!status) {
			const struct profile *profile = recording_profile(recording);

			if (!archive->profile->run.metadata.count)
				describe(archive, profile);
			status = recording_play(recording, splicer_begin(splicer, profile, splice),
						error);
			recording_close(recording);
			if (status && member->in_folder)
				profile_warn(archive->profile, "Left out in part: %s.",
					     error->message);
		}
		status = member->in_folder ? 0 : status;
	}
	splicer_destroy(splicer);
	return status;
}
