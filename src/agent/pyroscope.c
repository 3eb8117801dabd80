#include "agent/pyroscope.h"

#include "agent/cgroups.h"
#include "base/clock.h"
#include "base/table.h"
#include "histogram/histogram.h"
#include "recording/reader.h"
#include "report/protobuf.h"

// clang-format off
enum { REQUEST_SERIES = 1 };
enum { SERIES_LABEL = 1, SERIES_SAMPLE };
enum { PAIR_NAME = 1, PAIR_VALUE };
enum { RAW_PROFILE = 1 };
// clang-format on

/* By default the server takes 16,000 samples or 4 MiB in a profile, and 2 MB in a burst. */
#define ENTRIES_PER_PROFILE 4000
#define FULL_REQUEST (512 * KIB)

struct series_key {
	struct cgroup_owner owner;
	bool running;
};

/* The entries of a series, in which threads differ only by their process's name. */
struct series {
	struct intern keys;
	entry_list entries;
	struct table thread_of_name;
};

struct encoder {
	const struct agent_options *options;
	const struct profile *profile;
	struct labeler *labeler;
	char *cgroups;
	struct table path_of_process; /* into `cgroups` */
	struct intern series_keys;
	ARRAY(struct series) series;
	byte_array request;
	request_list *requests;
};

void request_list_free(request_list *requests)
{
	array_for_each(request, requests)
		array_free(request);
	array_free(requests);
}

static void read_cgroups(struct encoder *encoder)
{
	char *rest = encoder->cgroups =
		xstrdup(profile_metadata(encoder->profile, METADATA_CGROUPS) ?: "");

	for (char *line; (line = strtok_r(rest, "\n", &rest));) {
		auto_array number_list serials = { 0 };
		const char *list = strsep(&line, " ");

		if (line && !parse_numbers(list, UINT32_MAX, &serials, &(struct error){ 0 }))
			array_for_each(serial, &serials)
				table_put(&encoder->path_of_process, *serial, line);
	}
}

static struct series *series_of(struct encoder *encoder, const struct entry_key *entry)
{
	const struct profile_thread *thread = profile_thread(encoder->profile, entry->thread);
	const char *path = table_get(&encoder->path_of_process, thread->process_serial);
	struct series_key key = { cgroup_owner(path ?: ""), entry->state == STATE_RUNNING };

	if (!*key.owner.service)
		strncpy(key.owner.service, profile_string(encoder->profile, thread->process_name),
			sizeof(key.owner.service) - 1);
	array_for_each(label, &encoder->options->labels) {
		if (!strcmp(label->key, "service_name"))
			memset(key.owner.service, 0, sizeof(key.owner.service));
		if (!strcmp(label->key, "container"))
			memset(key.owner.container, 0, sizeof(key.owner.container));
	}

	u32 id = intern_add(&encoder->series_keys, &key, sizeof(key));

	if (id == encoder->series.count)
		array_push(&encoder->series, (struct series){ 0 });
	return &encoder->series.items[id];
}

static void add_entry(struct encoder *encoder, const struct entry *entry)
{
	struct series *series = series_of(encoder, &entry->key);
	string_id name = profile_thread(encoder->profile, entry->key.thread)->process_name;
	const struct entry *first = table_get(&series->thread_of_name, name);
	struct entry_key key = entry->key;

	if (first)
		key.thread = first->key.thread;
	else
		table_put(&series->thread_of_name, name, (void *)entry);
	key.length_class = key.lock_owner = 0;

	u32 id = intern_add(&series->keys, &key, sizeof(key));

	if (id == series->entries.count)
		array_push(&series->entries, { key, entry->tally });
	else
		tally_add(&series->entries.items[id].tally, &entry->tally);
}

static void add_pair(byte_array *message, const char *name, const char *raw)
{
	auto_array text_buffer value = { 0 };
	auto_array byte_array pair = { 0 };

	text_add_printable(&value, raw);
	if (!value.count)
		return;
	protobuf_bytes(&pair, PAIR_NAME, name, strlen(name));
	protobuf_bytes(&pair, PAIR_VALUE, value.items, value.count);
	protobuf_nest(message, SERIES_LABEL, &pair);
}

static void add_labels(const struct encoder *encoder, const struct series_key *key,
		       byte_array *message)
{
	struct pprof_label own[] = {
		{ "__name__", key->running ? "process_cpu" : "off_cpu" },
		{ "service_name", *key->owner.service ? key->owner.service : "unknown" },
		{ "container", key->owner.container },
		{ "host", profile_metadata(encoder->profile, "host") ?: "" },
	};

	array_for_each(label, &encoder->options->labels) {
		add_pair(message, label->key, label->value);
		for (size_t i = 0; i < COUNT_OF(own); i++)
			if (!strcmp(own[i].key, label->key))
				own[i].value = "";
	}
	for (size_t i = 0; i < COUNT_OF(own); i++)
		add_pair(message, own[i].key, own[i].value);
}

static void end_request(struct encoder *encoder)
{
	byte_array *request = &encoder->request;

	if (!request->count)
		return;
	request->capacity = request->count;
	request->items = xreallocarray(request->items, request->count, 1);
	array_push(encoder->requests, *request);
	*request = (byte_array){ 0 };
}

static void add_series(struct encoder *encoder, const struct series_key *key,
		       const entry_list *entries)
{
	const struct profile_run *run = &encoder->profile->run;
	struct pprof_options options = { run->start };
	struct snapshot part = { 0 };
	struct report report = { encoder->profile,	   encoder->labeler,
				 .snapshot = &part,	   .on_cpu = key->running,
				 .off_cpu = !key->running, .duration = run->end - run->start };

	/* Profiles of one series and time would be taken for copies of each other. */
	for (size_t done = 0; done < entries->count; options.start += MILLISECOND) {
		auto_array byte_array series = { 0 };
		auto_array byte_array sample = { 0 };

		part.entries.items = entries->items + done;
		part.entries.count = MIN(entries->count - done, ENTRIES_PER_PROFILE);
		done += part.entries.count;

		auto_array byte_array pprof = pprof_encode(&report, &options);

		add_labels(encoder, key, &series);
		protobuf_nest(&sample, RAW_PROFILE, &pprof);
		protobuf_nest(&series, SERIES_SAMPLE, &sample);
		protobuf_nest(&encoder->request, REQUEST_SERIES, &series);
		if (encoder->request.count >= FULL_REQUEST)
			end_request(encoder);
	}
}

static void encode(struct encoder *encoder, const struct snapshot *snapshot)
{
	encoder->labeler = labeler_create(encoder->profile, (struct label_options){ 0 });
	encoder->labeler->names_are_final = true;
	read_cgroups(encoder);
	array_for_each(entry, &snapshot->entries)
		add_entry(encoder, entry);
	for (u32 id = 0; id < encoder->series.count; id++) {
		struct series *series = &encoder->series.items[id];

		add_series(encoder, intern_get(&encoder->series_keys, id).bytes, &series->entries);
		intern_free(&series->keys);
		array_free(&series->entries);
		table_free(&series->thread_of_name);
	}
	end_request(encoder);
	array_free(&encoder->series);
	intern_free(&encoder->series_keys);
	table_free(&encoder->path_of_process);
	free(encoder->cgroups);
	labeler_destroy(encoder->labeler);
}

int pyroscope_encode(const char *path, const struct agent_options *options, request_list *requests,
		     struct error *error)
{
	struct histogram *histogram = NULL;
	struct recording *recording;
	int status = recording_open(path, &recording, error);

	if (status)
		return status;

	struct encoder encoder = { options, recording_profile(recording), .requests = requests };

	status = histogram_create(encoder.profile, (struct histogram_keys){ .threads = true },
				  &histogram, error);
	status = status ?: recording_play(recording, histogram_sink(histogram), error);
	if (!status) {
		cleanup(snapshot_free) struct snapshot snapshot = histogram_snapshot(histogram, 1);

		encode(&encoder, &snapshot);
	}
	histogram_destroy(histogram);
	recording_close(recording);
	return status;
}
