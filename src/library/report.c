/* The library's public functions: a report's state, choices and messages. */
#include <inttypes.h>

#include "base/clock.h"
#include "library/reading.h"
#include "symbols/rename.h"

typedef ARRAY(const char *) name_list;

struct bprof_report {
	struct error error;
	enum bprof_log_level log_level;
	bprof_logger *logger;
	void *log_context;
	size_t warnings_logged;

	struct recording *recording;
	struct profile *profile;
	struct bprof_info info;
	const char *modes[MODE_COUNT + 1];
	name_list metadata_names, metadata_values; /* the names are followed by NULL */
	struct intern texts;			   /* what those point to */

	struct view *view;
	struct label_options naming;
	struct reading *reading; /* once it has begun */
};

static const char *keep(struct bprof_report *report, const text_buffer *text)
{
	return intern_get(&report->texts, intern_add(&report->texts, text->items, text->count))
		.bytes;
}

static const char *keep_clean(struct bprof_report *report, const char *raw)
{
	auto_array text_buffer text = { 0 };

	text_add_printable(&text, raw);
	return keep(report, &text);
}

static void say(const struct bprof_report *report, enum bprof_log_level level, const char *message)
{
	if (level > report->log_level)
		return;
	if (report->logger)
		report->logger(level, message, report->log_context);
	else
		fprintf(stderr, "libbprof: %s\n", message);
}

/* Every result that may be a failure leaves through here. */
static int outcome(struct bprof_report *report, int result)
{
	if (result >= 0)
		return result;

	auto_array text_buffer text = { 0 };

	text_add_printable(&text, report->error.message);
	while (text.count >= sizeof(report->error.message) ||
	       (text.items[text.count] & 0xc0) == 0x80)
		text.count--; /* to a whole character that fits */
	error_set(&report->error, "%.*s", (int)text.count, text.items);
	say(report, BPROF_LOG_ERROR, report->error.message);
	return result;
}

static int need_file(struct bprof_report *report)
{
	return report->recording ?
		       0 :
		       fail(&report->error, EBADF, "no file is open; call bprof_report_open first");
}

static int need_choices_open(struct bprof_report *report)
{
	if (report->reading)
		return fail(&report->error, EBUSY,
			    "reading has begun; call bprof_report_rewind before changing a choice");
	return need_file(report);
}

const char *bprof_version(void)
{
	return BPROF_VERSION;
}

const char *bprof_state_name(enum bprof_state state)
{
	return (unsigned)state < STATE_COUNT ? state_name((enum thread_state)state) : "unknown";
}

struct bprof_report *bprof_report_create(void)
{
	struct bprof_report *report = xcalloc(1, sizeof(*report));

	report->view = view_create();
	view_restore_names(report->view, &report->naming.proguard);
	array_push(&report->metadata_names, NULL);
	return report;
}

void bprof_report_destroy(struct bprof_report *report)
{
	if (!report)
		return;
	reading_destroy(report->reading);
	view_destroy(report->view);
	proguard_free(&report->naming.proguard);
	recording_close(report->recording);
	array_free(&report->metadata_names);
	array_free(&report->metadata_values);
	intern_free(&report->texts);
	free(report);
}

const char *bprof_report_error(const struct bprof_report *report)
{
	return report->error.message;
}

void bprof_report_set_log_level(struct bprof_report *report, enum bprof_log_level level)
{
	report->log_level = level;
}

void bprof_report_set_logger(struct bprof_report *report, bprof_logger *logger, void *context)
{
	report->logger = logger;
	report->log_context = context;
}

static const char **find_metadata(const struct bprof_report *report, const char *name)
{
	for (size_t i = 0; i < report->metadata_values.count; i++)
		if (!strcmp(report->metadata_names.items[i], name))
			return &report->metadata_values.items[i];
	return NULL;
}

static void set_metadata(struct bprof_report *report, const char *name, const char *value)
{
	if (!find_metadata(report, name)) {
		report->metadata_names.items[report->metadata_values.count] = name;
		array_push(&report->metadata_names, NULL);
		array_extend(&report->metadata_values, 1);
	}
	*find_metadata(report, name) = value;
}

static void take_warnings(struct bprof_report *report)
{
	const struct profile_run *run = &report->profile->run;
	auto_array text_buffer all = { 0 };

	for (size_t i = 0; i < run->warnings.count; i++) {
		const char *warning =
			keep_clean(report, profile_string(report->profile, run->warnings.items[i]));

		text_format(&all, "%s\n", warning);
		if (i >= report->warnings_logged)
			say(report, BPROF_LOG_WARNING, warning);
	}
	report->warnings_logged = run->warnings.count;
	set_metadata(report, "warnings", keep(report, &all));
}

static void take_metadata(struct bprof_report *report)
{
	const struct profile *profile = report->profile;
	const struct profile_run *run = &profile->run;
	auto_free char *rate = xasprintf("%" PRIu64, run->period ? SECOND / run->period : 0);
	auto_free char *clocks = xasprintf("monotonic%s", run->realtime_offset ? " realtime" : "");

	set_metadata(report, "rate", keep_clean(report, rate));
	set_metadata(report, "clocks", keep_clean(report, clocks));
	array_for_each(entry, &run->metadata)
		set_metadata(report, keep_clean(report, profile_string(profile, entry->key)),
			     keep_clean(report, profile_string(profile, entry->value)));
}

static void take_run(struct bprof_report *report)
{
	const struct profile_run *run = &report->profile->run;
	size_t count = 0;

	report->info = (struct bprof_info){
		.start_ns = run->start,
		.end_ns = run->end,
		.period_ns = run->period,
		.realtime_offset_ns = run->realtime_offset,
		.samples = run->quality.samples,
		.whole_stacks = run->quality.whole_stacks,
		.lost_records = run->quality.lost_records,
		.summed_switches = run->quality.summed_switches,
		.every_wait = run->every_wait,
		.whole = recording_is_whole(report->recording),
	};
	for (enum view_mode mode = 0; mode < MODE_COUNT; mode++)
		if (mode_is_supported(mode, run))
			report->modes[count++] = mode_name(mode);
}

int bprof_report_open(struct bprof_report *report, const char *path)
{
	int result = report->recording ? fail(&report->error, EBUSY,
					      "a file is open already; create another report") :
					 recording_open(path, &report->recording, &report->error);

	if (result)
		return outcome(report, result);
	report->profile = recording_profile(report->recording);
	take_run(report);
	take_metadata(report);

	auto_free char *summary = xasprintf(
		"opened %s: %" PRIu64 " samples in %" PRIu64 " ms", path, report->info.samples,
		(report->info.end_ns - report->info.start_ns) / MILLISECOND);

	say(report, BPROF_LOG_INFO, keep_clean(report, summary));
	take_warnings(report);
	return 0;
}

const struct bprof_info *bprof_report_info(const struct bprof_report *report)
{
	return report->recording ? &report->info : NULL;
}

const char *const *bprof_report_modes(const struct bprof_report *report)
{
	return report->modes;
}

const char *const *bprof_report_metadata_names(const struct bprof_report *report)
{
	return report->metadata_names.items;
}

int bprof_report_metadata(struct bprof_report *report, const char *name, const char **value)
{
	const char **found = find_metadata(report, name);

	if (!found)
		return outcome(report, need_file(report) ?:
							   fail(&report->error, ENOENT,
								"the recording has no metadata '%s'; "
									    "bprof_report_metadata_names lists what it has",
								name));
	*value = *found;
	return 0;
}

static int find_build_id(struct bprof_report *report, const char *wanted, const char **out)
{
	const struct profile *profile = report->profile;

	for (file_id file = profile->files.count; --file;) {
		const char *path = profile_string(profile, profile_file(profile, file)->path);
		string_id build_id = profile_file_details(profile, file).build_id;
		auto_array text_buffer shown = { 0 };

		if (!build_id)
			continue;
		text_add_name(&shown, path);
		if (!strcmp(wanted, path) || !strcmp(wanted, shown.items) ||
		    !strcmp(wanted, basename(shown.items))) {
			*out = keep_clean(report, profile_string(profile, build_id));
			return 0;
		}
	}
	return fail(&report->error, ENOENT, "the recording has no build id for '%s'", wanted);
}

int bprof_report_build_id(struct bprof_report *report, const char *file, const char **build_id)
{
	return outcome(report, need_file(report) ?: find_build_id(report, file, build_id));
}

static int set_mode(struct bprof_report *report, const char *mode)
{
	const struct profile_run *run = &report->profile->run;
	enum view_mode before = view_mode(report->view, run);
	int result = view_set(report->view, "mode", mode, &report->error) ?:
			     view_check(report->view, run, &report->error);

	if (result)
		view_set(report->view, "mode", mode_name(before), &report->error);
	return result;
}

int bprof_report_set_mode(struct bprof_report *report, const char *mode)
{
	return outcome(report, need_choices_open(report) ?: set_mode(report, mode));
}

int bprof_report_add_filter(struct bprof_report *report, const char *option, const char *value)
{
	option += strspn(option, "-");
	if (!strcmp(option, "mode"))
		return bprof_report_set_mode(report, value);
	return outcome(report, need_choices_open(report) ?:
				       view_set(report->view, option, value, &report->error));
}

static int add_names(struct bprof_report *report, struct name_sources sources)
{
	int result = need_choices_open(report) ?:
			     profile_rename(report->profile, &sources, &report->error);

	if (!result)
		take_warnings(report);
	return outcome(report, result);
}

int bprof_report_set_symfs(struct bprof_report *report, const char *folder)
{
	return add_names(report, (struct name_sources){ .symfs = folder });
}

int bprof_report_set_kallsyms(struct bprof_report *report, const char *path)
{
	return add_names(report, (struct name_sources){ .kallsyms = path });
}

int bprof_report_set_naming(struct bprof_report *report, unsigned flags)
{
	int result = need_choices_open(report);

	if (!result && flags & ~(BPROF_SHOW_IP | BPROF_NO_INLINE | BPROF_NO_DEMANGLE |
				 BPROF_SHOW_RUNTIME_FRAMES | BPROF_NO_MERGE_METHODS))
		result = fail(&report->error, EINVAL, "this libbprof has no naming flags %#x",
			      flags);
	if (!result)
		report->naming = (struct label_options){
			.show_ip = flags & BPROF_SHOW_IP,
			.no_inline = flags & BPROF_NO_INLINE,
			.no_demangle = flags & BPROF_NO_DEMANGLE,
			.show_runtime_frames = flags & BPROF_SHOW_RUNTIME_FRAMES,
			.no_merge_methods = flags & BPROF_NO_MERGE_METHODS,
			.proguard = report->naming.proguard,
		};
	return outcome(report, result);
}

int bprof_report_add_proguard_mapping(struct bprof_report *report, const char *path)
{
	return outcome(report,
		       need_choices_open(report) ?:
			       proguard_add_file(&report->naming.proguard, path, &report->error));
}

static int begin_reading(struct bprof_report *report)
{
	if (report->reading)
		return 0;
	return need_file(report) ?:
				   reading_create(report->recording, report->view, report->naming,
						  &report->reading, &report->error);
}

int bprof_report_next_sample(struct bprof_report *report, const struct bprof_sample **sample)
{
	return outcome(report,
		       begin_reading(report) ?:
			       reading_next_sample(report->reading, sample, &report->error));
}

int bprof_report_next_interval(struct bprof_report *report, const struct bprof_interval **interval)
{
	return outcome(report,
		       begin_reading(report) ?:
			       reading_next_interval(report->reading, interval, &report->error));
}

void bprof_report_rewind(struct bprof_report *report)
{
	reading_destroy(report->reading);
	report->reading = NULL;
}
