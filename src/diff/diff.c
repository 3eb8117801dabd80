#include "diff/diff.h"

#include "base/parse.h"
#include "diff/rank.h"
#include "report/stacks.h"

/* What one side's text stands for in the comparison. */
struct translation {
	bool known;
	u32 key;	   /* in the diff's names */
	const char *shown; /* in a folded stack */
};

struct function_slot {
	u32 index_plus_one;
	u32 last_path; /* so that recursion counts once */
};

struct builder {
	struct diff *diff;
	struct column functions; /* by key */
	u32 path_count;
	text_id gone; /* the process name in OLD that became `come`, or 0 */
	u32 come;
	number_list keys;
	text_buffer text;

	struct labeler *labeler; /* of the side being added */
	struct column translations;
};

static u32 add_name(struct diff *diff, const char *text, size_t size)
{
	return intern_add(&diff->names, text, size);
}

static const char *name_of(const struct diff *diff, u32 key)
{
	return intern_get(&diff->names, key).bytes;
}

static bool ends_with(const char *text, const char *ending)
{
	size_t length = strlen(text), size = strlen(ending);

	return length >= size && !strcmp(text + length - size, ending);
}

/* Leaves out what a compiler may decide anew in each build: inlining, and copies of functions. */
static u32 key_of(struct builder *builder, const char *text)
{
	static const char *const copies[] = { ".isra.", ".constprop.", ".part.",  ".lto_priv.",
					      ".llvm.", ".cold",       " [clone " };
	bool tagged = ends_with(text, "_[i]") || ends_with(text, "_[k]");
	size_t length = strlen(text) - (tagged ? 4 : 0);

	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		const char *copy = strstr(text, copies[i]);

		/* Go's names have dots of their own: "cache.coldStart". */
		if (copy && strchr("0123456789._", copy[strlen(copies[i])]))
			length = MIN(length, (size_t)(copy - text));
	}
	builder->text.count = 0;
	text_add_bytes(&builder->text, text, length);
	text_add(&builder->text, ends_with(text, "_[k]") ? "_[k]" : "");
	return add_name(builder->diff, builder->text.items, builder->text.count);
}

static void translate_as(struct builder *builder, text_id text, const char *meaning)
{
	*column_at(&builder->translations, text, struct translation) = (struct translation){
		.known = true,
		.key = key_of(builder, meaning),
		.shown = name_of(builder->diff, add_name(builder->diff, meaning, strlen(meaning))),
	};
}

static const struct translation *translate(struct builder *builder, text_id text)
{
	struct translation *translation =
		column_at(&builder->translations, text, struct translation);

	if (!translation->known)
		translate_as(builder, text, labeler_text(builder->labeler, text));
	return translation;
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

/* Offsets mean nothing across builds, so a rebuilt file's unnamed frames become one. */
static void merge_unnamed_frames(struct builder *builder, const struct profile *other)
{
	const struct profile *profile = builder->labeler->profile;
	cleanup(intern_free) struct intern files = { 0 };
	text_buffer *key = &builder->text;

	for (u64 i = 0; i < 2ULL * other->files.count; i++) {
		file_key(other, i / 2, i % 2, key);
		intern_add(&files, key->items, key->count);
	}
	array_for_each(label, &builder->labeler->labels) {
		file_id file = profile_frame(profile, label->frame)->file;
		bool found[2];

		if (label->named || label->kind != FRAME_USER)
			continue;
		for (int with_id = 0; with_id < 2; with_id++) {
			file_key(profile, file, with_id, key);
			found[with_id] =
				intern_find(&files, key->items, key->count) != INTERN_ABSENT;
		}
		if (found[false] && !found[true]) {
			auto_free char *name =
				xasprintf("[%s]", labeler_text(builder->labeler, label->dso));

			translate_as(builder, label->tagged, name);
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
static void follow_renamed_program(struct builder *builder, struct diff_side sides[2])
{
	cleanup(intern_free) struct intern before = { 0 }, after = { 0 };

	add_processes(&sides[OLD], &before);
	add_processes(&sides[NEW], &after);

	const char *gone = only_one_missing(&before, &after);
	const char *come = only_one_missing(&after, &before);

	if (gone && come) {
		builder->gone = labeler_add_text(sides[OLD].labeler, gone);
		builder->come = add_name(builder->diff, come, strlen(come));
	}
}

static void add_time(struct change *change, int side, const struct entry *entry, double variance)
{
	change->time[side] += entry->tally.weight;
	change->variance[side] += variance;
}

static struct change *find_stack(struct builder *builder, const char *process, const text_id *steps,
				 size_t depth)
{
	struct diff *diff = builder->diff;

	builder->keys.count = 0;
	array_push(&builder->keys, add_name(diff, process, strlen(process)));
	for (size_t i = 0; i < depth; i++)
		array_push(&builder->keys, translate(builder, steps[i])->key);

	u32 id = intern_add(&diff->paths, builder->keys.items, builder->keys.count * sizeof(u32));

	if (id == diff->stacks.count) {
		builder->text.count = 0;
		text_add(&builder->text, process);
		for (size_t i = 0; i < depth; i++) {
			text_add(&builder->text, ";");
			text_add(&builder->text, translate(builder, steps[i])->shown);
		}

		u32 name = add_name(diff, builder->text.items, builder->text.count);

		array_push(&diff->stacks,
			   (struct change){ .name = name_of(diff, name), .path = id });
	}
	return &diff->stacks.items[id];
}

static void add_functions(struct builder *builder, int side, const struct entry *entry,
			  double variance, const text_id *frames, size_t depth)
{
	change_list *functions = &builder->diff->functions;

	builder->path_count++;
	for (size_t i = 0; i < depth; i++) {
		u32 key = translate(builder, frames[i])->key;
		struct function_slot *slot =
			column_at(&builder->functions, key, struct function_slot);

		if (!slot->index_plus_one) {
			const char *name = name_of(builder->diff, key);

			array_push(functions,
				   (struct change){ name, .in_kernel = ends_with(name, "_[k]") });
			slot->index_plus_one = functions->count;
		}

		struct change *function = &functions->items[slot->index_plus_one - 1];

		if (slot->last_path != builder->path_count)
			add_time(function, side, entry, variance);
		slot->last_path = builder->path_count;
		function->depth = MAX(function->depth, i + 1);
		if (i + 1 == depth)
			function->self[side] += entry->tally.weight;
	}
}

static void add_side(struct builder *builder, struct diff_side sides[2], int side)
{
	const entry_list *entries = &sides[side].snapshot.entries;
	struct report report = { .profile = sides[side].profile, .labeler = sides[side].labeler };
	cleanup(path_set_free) struct path_set set = { 0 };
	struct diff *diff = builder->diff;

	builder->labeler = report.labeler;
	report_add_stacks(&report, entries, false, &set);
	merge_unnamed_frames(builder, sides[!side].profile);
	for (size_t i = 0; i < entries->count; i++) {
		const struct entry *entry = &entries->items[i];
		const text_id *steps = set.steps.items + set.paths.items[i].start;
		size_t depth = set.paths.items[i].depth - 1; /* after the process */
		double variance = side_variance(&sides[side], entry);
		const char *process = side == OLD && builder->gone && steps[0] == builder->gone ?
					      name_of(diff, builder->come) :
					      labeler_text(report.labeler, steps[0]);
		struct change *stack = find_stack(builder, process, steps + 1, depth);

		stack->state = entry->key.state;
		add_time(stack, side, entry, variance);
		add_functions(builder, side, entry, variance, steps + 1,
			      depth - state_is_waiting(entry->key.state));
		diff->total[side] += entry->tally.weight;
	}
	diff->duration[side] = sides[side].duration;
	column_free(&builder->translations);
}

void diff_init(struct diff *diff, struct diff_side sides[2], bool by_share)
{
	struct builder builder = { diff };

	*diff = (struct diff){ .by_share = by_share };
	follow_renamed_program(&builder, sides);
	add_side(&builder, sides, NEW); /* first, so that stacks are spelt as they are now */
	add_side(&builder, sides, OLD);
	column_free(&builder.functions);
	array_free(&builder.keys);
	array_free(&builder.text);

	bool scaled = by_share && diff->total[OLD] && diff->total[NEW];
	double scale = scaled ? (double)diff->total[NEW] / diff->total[OLD] : 1;

	rank_changes(&diff->stacks, scale);
	rank_changes(&diff->functions, scale);
	put_causes_first(&diff->functions);
}

void diff_deinit(struct diff *diff)
{
	array_free(&diff->functions);
	array_free(&diff->stacks);
	intern_free(&diff->names);
	intern_free(&diff->paths);
}

bool diff_may_mislead(const struct diff *diff)
{
	const u64 *duration = diff->duration;

	return !diff->by_share &&
	       MAX(duration[OLD], duration[NEW]) / 3 > MIN(duration[OLD], duration[NEW]) / 2;
}
