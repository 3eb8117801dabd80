#include "profile/label.h"

#include <inttypes.h>

#include "profile/java.h"

/* A shortcut is a range of labels in one number: the first, then the count in the low bits. */
#define SHORTCUT_BITS 3
#define SHORTCUT_MOST ((1 << SHORTCUT_BITS) - 1)

struct labelled_frame {
	const struct frame_name *name; /* that the labels were made from */
	struct label_range labels;
};

struct labeler *labeler_create(const struct profile *profile, struct label_options options)
{
	struct labeler *labeler = xcalloc(1, sizeof(*labeler));

	labeler->profile = profile;
	labeler->options = options;
	labeler_add_text(labeler, "");
	return labeler;
}

void labeler_destroy(struct labeler *labeler)
{
	if (!labeler)
		return;
	intern_free(&labeler->texts);
	intern_free(&labeler->functions);
	array_free(&labeler->labels);
	column_free(&labeler->frames);
	column_free(&labeler->strings);
	column_free(&labeler->dso_of_file);
	column_free(&labeler->name_of_thread);
	array_free(&labeler->shortcuts);
	array_free(&labeler->scratch);
	free(labeler);
}

static text_id intern_scratch(struct labeler *labeler)
{
	return intern_add(&labeler->texts, labeler->scratch.items, labeler->scratch.count);
}

text_id labeler_add_text(struct labeler *labeler, const char *raw)
{
	labeler->scratch.count = 0;
	text_add_name(&labeler->scratch, raw);
	return intern_scratch(labeler);
}

text_id labeler_string(struct labeler *labeler, string_id string)
{
	text_id *text = column_at(&labeler->strings, string, text_id);

	if (!*text && string)
		*text = labeler_add_text(labeler, profile_string(labeler->profile, string));
	return *text;
}

text_id labeler_thread(struct labeler *labeler, thread_id id)
{
	text_id *text = column_at(&labeler->name_of_thread, id, text_id);

	if (!*text) {
		const struct profile_thread *thread = profile_thread(labeler->profile, id);
		auto_free char *name = xasprintf(
			"%s/%u", profile_string(labeler->profile, thread->name), thread->tid);

		*text = labeler_add_text(labeler, name);
	}
	return *text;
}

static text_id dso_of(struct labeler *labeler, file_id file)
{
	text_id *text = column_at(&labeler->dso_of_file, file, text_id);
	string_id path = profile_file(labeler->profile, file)->path;

	return *text = *text ?:
			       labeler_add_text(labeler,
						basename(profile_string(labeler->profile, path)));
}

static text_id with_suffix(struct labeler *labeler, text_id text, const char *suffix)
{
	labeler->scratch.count = 0;
	text_add(&labeler->scratch, labeler_text(labeler, text));
	text_add(&labeler->scratch, suffix);
	return intern_scratch(labeler);
}

static text_id with_offset(struct labeler *labeler, text_id text, u64 offset)
{
	char suffix[24];

	snprintf(suffix, sizeof(suffix), "+0x%" PRIx64, offset);
	return with_suffix(labeler, text, suffix);
}

static text_id made_up_name(struct labeler *labeler, const struct label *label, u64 function_start)
{
	const struct frame *frame = profile_frame(labeler->profile, label->frame);
	bool show_ip = labeler->options.show_ip;
	const char *name = "[unknown]";

	if (frame->kind == FRAME_MARK)
		return labeler_add_text(labeler,
					label->frame == FRAME_LOST ? "[lost]" : "[truncated]");
	if (frame->kind == FRAME_KERNEL)
		name = "[kernel]";
	else if (frame->kind == FRAME_JIT)
		name = "[jit]";
	else if (label->dso)
		return with_offset(labeler, label->dso, show_ip ? frame->offset : function_start);

	/* These offsets are addresses, which differ from run to run. */
	text_id text = labeler_add_text(labeler, name);

	return show_ip ? with_offset(labeler, text, frame->offset) : text;
}

static const char *tag_of(const struct label *label)
{
	if (label->kind == FRAME_KERNEL)
		return "_[k]";
	if (label->kind == FRAME_JIT)
		return "_[j]";
	return label->inlined ? "_[i]" : NULL;
}

static bool lies_in(const struct profile *profile, const struct frame *frame, const char *path)
{
	return frame->kind == FRAME_JIT &&
	       !strcmp(profile_string(profile, profile_file(profile, frame->file)->path), path);
}

static bool has_form(const struct profile *profile, const struct frame *frame, const char *path,
		     u32 form)
{
	return profile_file(profile, frame->file)->serial == form && lies_in(profile, frame, path);
}

/* The label has its source and line, and its name if there is one. */
static void add_label(struct labeler *labeler, struct label label, u64 function_start)
{
	const struct frame *frame = profile_frame(labeler->profile, label.frame);

	label.named = label.name;
	if (!label.named && label.inlined)
		return;
	if (!label.named)
		label.name = made_up_name(labeler, &label, function_start);
	else if (labeler->options.show_ip && !label.inlined && label.kind != FRAME_JIT &&
		 frame->offset >= function_start)
		label.name = with_offset(labeler, label.name, frame->offset - function_start);
	else if (labeler->options.no_merge_methods &&
		 has_form(labeler->profile, frame, JAVA_FILE, JAVA_INTERPRETED))
		label.name = with_suffix(labeler, label.name, " [interpreted]");
	label.tagged =
		tag_of(&label) ? with_suffix(labeler, label.name, tag_of(&label)) : label.name;

	u32 function[] = { label.name, label.dso, label.kind };

	label.function = intern_add_fixed(&labeler->functions, function, sizeof(function));
	array_push(&labeler->labels, label);
}

/* False if no mapping knows the place. An obfuscator inlines too. */
static bool add_restored(struct labeler *labeler, struct label label,
			 const struct source_place *place)
{
	const struct profile *profile = labeler->profile;

	if (!labeler->options.proguard.files.count || labeler->options.no_demangle ||
	    !lies_in(profile, profile_frame(profile, label.frame), JAVA_FILE))
		return false;

	cleanup(restored_places_free) restored_places restored = proguard_restore(
		&labeler->options.proguard, profile_string(profile, place->symbol), place->line);

	for (size_t i = restored.count; i--; label.inlined = true) {
		label.name = labeler_add_text(labeler, restored.items[i].function);
		label.source = labeler_add_text(labeler, restored.items[i].source);
		label.line = restored.items[i].line;
		add_label(labeler, label, 0);
		if (labeler->options.no_inline)
			break;
	}
	return restored.count;
}

static void add_place(struct labeler *labeler, struct label label, const struct source_place *place,
		      u64 function_start)
{
	string_id name = labeler->options.no_demangle ? place->symbol ?: place->function :
			 place->function	      ?:
							place->symbol;

	if (add_restored(labeler, label, place))
		return;
	label.name = labeler_string(labeler, name);
	label.source = labeler_string(labeler, place->source);
	label.line = place->line;
	add_label(labeler, label, function_start);
}

static struct label_range add_labels(struct labeler *labeler, frame_id id,
				     const struct frame_name *name)
{
	const struct profile *profile = labeler->profile;
	const struct frame *frame = profile_frame(profile, id);
	struct label label = {
		.dso = dso_of(labeler, frame->file),
		.frame = id,
		.kind = frame->kind,
		.hidden = !labeler->options.show_runtime_frames &&
			  has_form(profile, frame, JVM_FILE, JVM_RUNTIME),
	};
	label_id first = labeler->labels.count;

	if (!name || !name->count)
		add_label(labeler, label, frame->offset);
	for (size_t i = name ? name->count : 0; i--; label.inlined = true) {
		add_place(labeler, label, &name->places[i], name->function_start);
		if (labeler->options.no_inline)
			break;
	}
	return (struct label_range){ first, labeler->labels.count - first };
}

struct label_range labeler_frame(struct labeler *labeler, frame_id frame)
{
	struct labelled_frame *known = column_at(&labeler->frames, frame, struct labelled_frame);
	const struct frame_name *name = profile_frame_name(labeler->profile, frame);

	if (!known->labels.count || known->name != name)
		*known = (struct labelled_frame){ name, add_labels(labeler, frame, name) };
	return known->labels;
}

/* `joinable` is the name of the frame before, if an unnamed one of that name is left out. */
static bool append_frame(struct labeler *labeler, frame_id frame, text_id joinable, label_list *out)
{
	struct label_range range = labeler_frame(labeler, frame);
	const struct label *label = labeler_label(labeler, range.first);

	if (label->hidden || (!label->named && label->name == joinable))
		return false;
	for (u32 n = 0; n < range.count; n++)
		array_push(out, range.first + n);
	if (labeler->names_are_final && (label->named || label->kind == FRAME_USER) &&
	    range.count <= SHORTCUT_MOST && range.first <= UINT32_MAX >> SHORTCUT_BITS)
		*id_map_at(&labeler->shortcuts, frame) = range.first << SHORTCUT_BITS | range.count;
	return true;
}

/* Takes frames from the root for as long as they have shortcuts. Returns how many are left. */
static size_t append_shortcuts(const id_map *shortcuts, struct stack stack, label_list *out,
			       label_id *last_first)
{
	typedef u32 __attribute__((vector_size(16), aligned(4))) four_ids;

	array_reserve(out, (stack.depth + 1) * (SHORTCUT_MOST + 1));

	const id_map known = *shortcuts;
	label_id *at = out->items + out->count, first = *last_first;

	for (; stack.depth; stack.depth--) {
		u32 shortcut = id_map_get(&known, stack.frames[stack.depth - 1]);

		if (!shortcut)
			break;
		/* More than it has, since a loop of the right length would be mispredicted. */
		first = shortcut >> SHORTCUT_BITS;
		*(four_ids *)at = first + (four_ids){ 0, 1, 2, 3 };
		*(four_ids *)(at + 4) = first + (four_ids){ 4, 5, 6, 7 };
		at += shortcut & SHORTCUT_MOST;
	}
	out->count = at - out->items;
	*last_first = first;
	return stack.depth;
}

static void append_frames(struct labeler *labeler, struct stack stack, bool join_unnamed,
			  label_list *out)
{
	size_t start = out->count;
	label_id previous = 0; /* the first label of the last frame that was appended */

	while (stack.depth &&
	       (stack.depth = append_shortcuts(&labeler->shortcuts, stack, out, &previous))) {
		size_t end = out->count;
		text_id joinable =
			join_unnamed && end > start ? labeler_label(labeler, previous)->name : 0;

		if (append_frame(labeler, stack.frames[--stack.depth], joinable, out))
			previous = out->items[end];
	}
}

static bool drop_truncation(struct stack *stack)
{
	bool cut = stack->depth && stack->frames[stack->depth - 1] == FRAME_TRUNCATED;

	stack->depth -= cut;
	return cut;
}

void labeler_stack(struct labeler *labeler, stack_id user, stack_id kernel, label_list *out)
{
	struct stack outer = profile_stack(labeler->profile, user);
	struct stack inner = profile_stack(labeler->profile, kernel);
	bool outer_cut = drop_truncation(&outer), inner_cut = drop_truncation(&inner);

	if (outer_cut || inner_cut)
		array_push(out, labeler_frame(labeler, FRAME_TRUNCATED).first);
	append_frames(labeler, outer, false, out);
	append_frames(labeler, inner, true, out);
}
