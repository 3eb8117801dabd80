/* The message perftools.profiles.Profile. Ids count from 1 in order, as some readers assume. */
#include "report/pprof.h"

#include "report/gzip.h"
#include "report/protobuf.h"
#include "report/quality.h"
#include "report/stacks.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT, PROFILE_DEFAULT_SAMPLE_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS,
       MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SOURCE = 4 };
// clang-format on

/* Addresses are offsets in files, so every mapping starts at 0 and has room for any of them. */
#define MAPPING_SIZE (1ULL << 40)

#define INLINED UINT32_MAX /* in place of a location */

struct encoder {
	const struct report *report;
	const struct pprof_options *options;
	struct labeler *labeler;
	byte_array profile, part, detail; /* the message, one of its fields, and one of that's */
	struct intern strings, mappings, functions;
	id_map location_of_label;
	u32 location_count;
	struct intern label_keys;
	ARRAY(byte_array) label_sets; /* encoded, by the id of their key */
};

static u32 add_string(struct encoder *encoder, const char *text)
{
	u32 count = encoder->strings.count, id = intern_add(&encoder->strings, text, strlen(text));

	if (id == count)
		protobuf_bytes(&encoder->profile, PROFILE_STRING, text, strlen(text));
	return id;
}

static u32 add_text(struct encoder *encoder, text_id text)
{
	return add_string(encoder, labeler_text(encoder->labeler, text));
}

static u32 add_raw(struct encoder *encoder, string_id string)
{
	return add_text(encoder, labeler_string(encoder->labeler, string));
}

static u32 add_mapping(struct encoder *encoder, file_id file)
{
	const struct profile *profile = encoder->report->profile;
	struct file_details details = profile_file_details(profile, file);
	u32 count = encoder->mappings.count;
	u32 id = 1 + intern_add_fixed(&encoder->mappings, &file, sizeof(file));
	byte_array *mapping = &encoder->detail;

	if (id <= count)
		return id;
	protobuf_number(mapping, MAPPING_ID, id);
	protobuf_number(mapping, MAPPING_LIMIT, MAPPING_SIZE);
	protobuf_number(mapping, MAPPING_FILE, add_raw(encoder, profile_file(profile, file)->path));
	protobuf_number(mapping, MAPPING_BUILD_ID, add_raw(encoder, details.build_id));
	protobuf_number(mapping, MAPPING_HAS_FUNCTIONS, true);
	for (unsigned field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINES; field++)
		protobuf_number(mapping, field, details.names == FILE_NAMES_DEBUG_INFO);
	protobuf_nest(&encoder->profile, PROFILE_MAPPING, mapping);
	return id;
}

/* There is no system name, or pprof would demangle that and put it in the name's place. */
static u32 add_function(struct encoder *encoder, const struct label *label)
{
	text_id key[] = { label->kind == FRAME_KERNEL ? label->tagged : label->name,
			  label->source };
	u32 count = encoder->functions.count;
	u32 id = 1 + intern_add_fixed(&encoder->functions, key, sizeof(key));

	if (id <= count)
		return id;
	protobuf_number(&encoder->detail, FUNCTION_ID, id);
	protobuf_number(&encoder->detail, FUNCTION_NAME, add_text(encoder, key[0]));
	protobuf_number(&encoder->detail, FUNCTION_SOURCE, add_text(encoder, key[1]));
	protobuf_nest(&encoder->profile, PROFILE_FUNCTION, &encoder->detail);
	return id;
}

static u32 add_location(struct encoder *encoder, frame_id id)
{
	const struct frame *frame = profile_frame(encoder->report->profile, id);
	struct label_range labels = labeler_frame(encoder->labeler, id);
	byte_array *location = &encoder->part;

	protobuf_number(location, LOCATION_ID, ++encoder->location_count);
	if (frame->file)
		protobuf_number(location, LOCATION_MAPPING, add_mapping(encoder, frame->file));
	/* Other offsets are run-time addresses, which give away where the kernel lies. */
	if (frame->kind == FRAME_USER)
		protobuf_number(location, LOCATION_ADDRESS, frame->offset);
	for (u32 i = labels.count; i--;) {
		const struct label *label = labeler_label(encoder->labeler, labels.first + i);
		u32 function = add_function(encoder, label);

		protobuf_number(&encoder->detail, LINE_FUNCTION, function);
		protobuf_number(&encoder->detail, LINE_NUMBER, label->line);
		protobuf_nest(location, LOCATION_LINE, &encoder->detail);
	}
	protobuf_nest(&encoder->profile, PROFILE_LOCATION, location);
	return encoder->location_count;
}

/* Readers take the first mapping for the program: the heaviest stack's outermost that may be. */
static void add_program_mapping(struct encoder *encoder)
{
	const struct profile *profile = encoder->report->profile;

	array_for_each(entry, &encoder->report->snapshot->entries) {
		struct stack stack = profile_stack(profile, entry->key.user);

		for (size_t i = stack.depth; i--;) {
			const struct frame *frame = profile_frame(profile, stack.frames[i]);
			string_id path = profile_file(profile, frame->file)->path;

			if (frame->kind == FRAME_USER && frame->file &&
			    !strstr(basename(profile_string(profile, path)), ".so")) {
				add_mapping(encoder, frame->file);
				return;
			}
		}
	}
}

static void add_label(struct encoder *encoder, byte_array *set, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	protobuf_number(&encoder->detail, LABEL_KEY, add_string(encoder, key));
	protobuf_number(&encoder->detail, LABEL_STRING, add_string(encoder, value));
	protobuf_nest(set, SAMPLE_LABEL, &encoder->detail);
}

/* Ids are strings, since pprof adds up numeric labels and scales them as quantities. */
static void add_thread_labels(struct encoder *encoder, byte_array *set, thread_id id)
{
	const struct profile_thread *thread = profile_thread(encoder->report->profile, id);
	auto_free char *pid = xasprintf("%u", thread->pid);
	auto_free char *tid = xasprintf("%u", thread->tid);
	struct labeler *labeler = encoder->labeler;

	add_label(encoder, set, "thread",
		  labeler_text(labeler, labeler_string(labeler, thread->name)));
	if (profile_crowd(encoder->report->profile, id))
		return;
	add_label(encoder, set, "pid", pid);
	add_label(encoder, set, "tid", tid);
}

static const byte_array *labels_of(struct encoder *encoder, const struct entry_key *key)
{
	const struct report *report = encoder->report;
	const struct pprof_options *options = encoder->options;
	const char *waker = report_waker_name(report, key);
	u64 what[] = { key->thread, key->state, key->reason, key->lock, (uintptr_t)waker };
	u32 id = intern_add_fixed(&encoder->label_keys, what, sizeof(what));

	if (id < encoder->label_sets.count)
		return &encoder->label_sets.items[id];
	array_push(&encoder->label_sets, (byte_array){ 0 });

	byte_array *set = &encoder->label_sets.items[id];

	add_label(encoder, set, "process",
		  labeler_text(report->labeler, report_process_name(report, key->thread)));
	if (options->threads)
		add_thread_labels(encoder, set, key->thread);
	add_label(encoder, set, "state", state_name(key->state));
	if (key->reason)
		add_label(encoder, set, "reason", reason_name(key->reason));
	if (key->lock)
		add_label(encoder, set, "lock",
			  labeler_text(report->labeler, report_lock(report, key)->name));
	add_label(encoder, set, "woken_by", waker);
	for (size_t i = 0; i < options->label_count; i++)
		add_label(encoder, set, options->labels[i].key, options->labels[i].value);
	return set;
}

/* Turns labels from the root into locations from the leaf, each of which holds what it inlines. */
static void find_locations(struct encoder *encoder, label_list *stack)
{
	u32 *known = id_map_cover(&encoder->location_of_label, encoder->labeler->labels.count);
	size_t kept = 0;

	steps_reverse(stack->items, stack->count);
	array_for_each(id, stack) {
		if (!known[*id]) {
			const struct label *label = labeler_label(encoder->labeler, *id);

			known[*id] = label->inlined ? INLINED : add_location(encoder, label->frame);
		}

		u32 location = known[*id];

		stack->items[kept] = location;
		kept += location != INLINED;
	}
	stack->count = kept;
}

static void add_samples(struct encoder *encoder)
{
	const struct report *report = encoder->report;
	auto_array byte_array sample = { 0 };
	auto_array byte_array numbers = { 0 };
	auto_array label_list stack = { 0 };

	array_for_each(entry, &report->snapshot->entries) {
		bool running = entry->key.state == STATE_RUNNING;
		u64 weight = entry->tally.weight;

		entries_look_ahead(report->profile, &report->snapshot->entries, entry);
		stack.count = 0;
		labeler_stack(encoder->labeler, entry->key.user, entry->key.kernel, &stack);
		find_locations(encoder, &stack);
		put_varints(&numbers, stack.items, stack.count);
		protobuf_nest(&sample, SAMPLE_LOCATIONS, &numbers);

		put_varint(&numbers, running || !report->two_events ? weight : 0);
		if (report->two_events)
			put_varint(&numbers, running ? 0 : weight);
		protobuf_nest(&sample, SAMPLE_VALUES, &numbers);

		const byte_array *labels = labels_of(encoder, &entry->key);

		array_append(&sample, labels->items, labels->count);
		protobuf_nest(&encoder->profile, PROFILE_SAMPLE, &sample);
	}
}

static void add_type(struct encoder *encoder, unsigned field, const char *name)
{
	protobuf_number(&encoder->part, TYPE_NAME, add_string(encoder, name));
	protobuf_number(&encoder->part, TYPE_UNIT, add_string(encoder, "nanoseconds"));
	protobuf_nest(&encoder->profile, field, &encoder->part);
}

static void add_run(struct encoder *encoder)
{
	const struct report *report = encoder->report;
	const struct profile_run *run = &report->profile->run;
	const char *type = !report->off_cpu || report->two_events ? "cpu" :
			   report->on_cpu			  ? "wall" :
								    "off_cpu";
	auto_array text_buffer quality = { 0 };
	byte_array *profile = &encoder->profile;

	add_type(encoder, PROFILE_SAMPLE_TYPE, type);
	if (report->two_events)
		add_type(encoder, PROFILE_SAMPLE_TYPE, "off_cpu");
	add_type(encoder, PROFILE_PERIOD_TYPE, type);
	protobuf_number(profile, PROFILE_DEFAULT_SAMPLE_TYPE, add_string(encoder, type));
	protobuf_number(profile, PROFILE_PERIOD, run->period);
	protobuf_number(profile, PROFILE_TIME, encoder->options->start + run->realtime_offset);
	protobuf_number(profile, PROFILE_DURATION, report->duration);

	describe_quality(&quality, &run->quality);
	protobuf_number(profile, PROFILE_COMMENT, add_string(encoder, quality.items));
	array_for_each(warning, &run->warnings)
		protobuf_number(profile, PROFILE_COMMENT, add_raw(encoder, *warning));
}

static void encoder_free(struct encoder *encoder)
{
	array_for_each(set, &encoder->label_sets)
		array_free(set);
	array_free(&encoder->label_sets);
	array_free(&encoder->profile);
	array_free(&encoder->part);
	array_free(&encoder->detail);
	intern_free(&encoder->strings);
	intern_free(&encoder->mappings);
	intern_free(&encoder->functions);
	intern_free(&encoder->label_keys);
	array_free(&encoder->location_of_label);
}

byte_array pprof_encode(const struct report *report, const struct pprof_options *options)
{
	cleanup(encoder_free) struct encoder encoder = { report, options, report->labeler };

	add_string(&encoder, "");
	add_run(&encoder);
	add_program_mapping(&encoder);
	add_samples(&encoder);
	return gzip_bytes(&encoder.profile);
}

void write_pprof(FILE *out, const struct report *report)
{
	struct pprof_options options = { report->profile->run.start, .threads = true };
	auto_array byte_array bytes = pprof_encode(report, &options);

	fwrite(bytes.items, 1, bytes.count, out);
}
