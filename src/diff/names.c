#include "diff/names.h"

#include "report/report.h"

void diff_names_free(struct diff_names *names)
{
	intern_free(&names->texts);
	array_free(&names->key_of_text);
}

static u32 add_name(struct diff_names *names, const char *text)
{
	return intern_add(&names->texts, text, strlen(text));
}

bool is_kernel_name(const char *name)
{
	return ends_with(name, "_[k]");
}

/* Leaves out what a compiler may decide anew in each build: inlining, and copies of functions. */
static u32 key_of(struct translator *translator, const char *text)
{
	static const char *const copies[] = { ".isra.", ".constprop.", ".part.",  ".lto_priv.",
					      ".llvm.", ".cold",       " [clone " };
	bool tagged = ends_with(text, "_[i]") || is_kernel_name(text);
	size_t length = strlen(text) - (tagged ? 4 : 0);

	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		const char *copy = strstr(text, copies[i]);

		/* Go's names have dots of their own: "cache.coldStart". */
		if (copy && strchr("0123456789._", copy[strlen(copies[i])]))
			length = MIN(length, (size_t)(copy - text));
	}
	translator->scratch.count = 0;
	text_add_bytes(&translator->scratch, text, length);
	text_add(&translator->scratch, is_kernel_name(text) ? "_[k]" : "");
	return add_name(translator->names, translator->scratch.items);
}

static void translate_as(struct translator *translator, text_id text, const char *meaning)
{
	struct diff_names *names = translator->names;
	u32 key = key_of(translator, meaning), id = add_name(names, meaning);

	id_map_cover(&names->key_of_text, names->texts.count)[id] = key;
	*id_map_at(&translator->frames, text) = id + 1;
}

void translate_path(struct translator *translator, u32 *steps, size_t depth)
{
	const struct labeler *labeler = translator->labeler;
	const u32 *known = id_map_cover(&translator->frames, labeler->texts.count);

	steps[0] = translator->gone && steps[0] == translator->gone ?
			   translator->come :
			   add_name(translator->names, labeler_text(labeler, steps[0]));
	for (size_t i = 1; i < depth; i++) {
		if (!known[steps[i]])
			translate_as(translator, steps[i], labeler_text(labeler, steps[i]));
		steps[i] = known[steps[i]] - 1;
	}
}

/* Files by base name, and by base name with build id. */
static void file_key(const struct profile *profile, file_id file, bool with_id, text_buffer *key)
{
	key->count = 0;
	text_add(key, basename(profile_string(profile, profile_file(profile, file)->path)));
	if (with_id)
		text_format(key, "/%s",
			    profile_string(profile, profile_file_details(profile, file).build_id));
}

/* Whether each file has a namesake in the other profile, but none of the same build. */
static bool *find_rebuilt_files(const struct profile *profile, const struct profile *other)
{
	bool *rebuilt = xcalloc(profile->files.count, sizeof(*rebuilt));
	cleanup(intern_free) struct intern files = { 0 };
	auto_array text_buffer key = { 0 };

	for (u64 i = 0; i < 2ULL * other->files.count; i++) {
		file_key(other, i / 2, i % 2, &key);
		intern_add(&files, key.items, key.count);
	}
	for (file_id file = 0; file < profile->files.count; file++) {
		bool found[2];

		for (int with_id = 0; with_id < 2; with_id++) {
			file_key(profile, file, with_id, &key);
			found[with_id] = intern_find(&files, key.items, key.count) != INTERN_ABSENT;
		}
		rebuilt[file] = found[false] && !found[true];
	}
	return rebuilt;
}

/* Offsets mean nothing across builds, so a rebuilt file's unnamed frames become one. */
static void merge_unnamed_frames(struct translator *translator, const struct profile *other)
{
	struct labeler *labeler = translator->labeler;
	const struct profile *profile = labeler->profile;
	auto_free bool *rebuilt = find_rebuilt_files(profile, other);

	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (frame->kind != FRAME_USER || !rebuilt[frame->file])
			continue;

		const struct label *label =
			labeler_label(labeler, labeler_frame(labeler, id).first);

		if (!label->named) {
			auto_free char *name = xasprintf("[%s]", labeler_text(labeler, label->dso));

			translate_as(translator, label->tagged, name);
		}
	}
}

static void add_processes(struct diff_side *side, struct intern *names)
{
	struct report report = { .profile = side->profile, .labeler = side->labeler };

	array_for_each(entry, &side->snapshot.entries) {
		const char *name = labeler_text(side->labeler,
						report_process_name(&report, entry->key.thread));

		intern_add(names, name, strlen(name));
	}
}

/* NULL unless there is exactly one. */
static const char *only_one_missing(const struct intern *names, const struct intern *others)
{
	const char *missing = NULL;

	for (u32 id = 0; id < names->count; id++) {
		struct intern_value name = intern_get(names, id);

		if (intern_find(others, name.bytes, name.size) != INTERN_ABSENT)
			continue;
		if (missing)
			return NULL;
		missing = name.bytes;
	}
	return missing;
}

/* If one process name went and one came, such as app-1.0 and app-1.1, they are one program. */
static void follow_renamed_program(struct translator *translator, struct diff_side sides[2])
{
	cleanup(intern_free) struct intern before = { 0 }, after = { 0 };

	add_processes(&sides[OLD], &before);
	add_processes(&sides[NEW], &after);

	const char *gone = only_one_missing(&before, &after);
	const char *come = only_one_missing(&after, &before);

	if (gone && come) {
		translator->gone = labeler_add_text(sides[OLD].labeler, gone);
		translator->come = add_name(translator->names, come);
	}
}

void translator_init(struct translator *translator, struct diff_names *names,
		     struct diff_side sides[2], int side)
{
	*translator = (struct translator){ names, sides[side].labeler };
	merge_unnamed_frames(translator, sides[!side].profile);
	if (side == OLD)
		follow_renamed_program(translator, sides);
}

void translator_deinit(struct translator *translator)
{
	array_free(&translator->frames);
	array_free(&translator->scratch);
}
