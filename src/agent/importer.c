#include "agent/importer.h"

void importer_deinit(struct importer *importer)
{
	column_free(&importer->frames);
	column_free(&importer->stacks);
	column_free(&importer->threads);
	array_free(&importer->stack);
	array_free(&importer->places);
}

string_id import_string(struct importer *importer, string_id string)
{
	return profile_add_string(importer->to, profile_string(importer->from, string));
}

frame_id import_frame(struct importer *importer, frame_id frame)
{
	frame_id *copy = column_at(&importer->frames, frame, frame_id);

	if (frame <= FRAME_LOST)
		return frame;
	return *copy = *copy ?: importer->add_frame(importer, frame);
}

thread_id import_thread(struct importer *importer, thread_id thread)
{
	thread_id *copy = column_at(&importer->threads, thread, thread_id);

	if (thread && !*copy)
		*copy = importer->add_thread(importer, thread);
	return *copy;
}

static stack_id import_stack(struct importer *importer, stack_id id)
{
	stack_id *copy = column_at(&importer->stacks, id, stack_id);

	if (!id || *copy)
		return *copy;

	struct stack stack = profile_stack(importer->from, id);

	importer->stack.count = 0;
	for (size_t i = 0; i < stack.depth; i++)
		array_push(&importer->stack, import_frame(importer, stack.frames[i]));
	return *copy = profile_add_stack(importer->to, importer->stack.items, stack.depth);
}

void import_sample(struct importer *importer, struct sample *sample)
{
	sample->thread = import_thread(importer, sample->thread);
	sample->user = import_stack(importer, sample->user);
	sample->kernel = import_stack(importer, sample->kernel);
	sample->waker = import_thread(importer, sample->waker);
	sample->waker_user = import_stack(importer, sample->waker_user);
	sample->waker_kernel = import_stack(importer, sample->waker_kernel);
	sample->lock = import_frame(importer, sample->lock);
}

struct profile_thread import_thread_names(struct importer *importer, thread_id thread)
{
	struct profile_thread copy = *profile_thread(importer->from, thread);

	copy.process_name = import_string(importer, copy.process_name);
	copy.name = import_string(importer, copy.name);
	return copy;
}

static const struct source_place *import_places(struct importer *importer,
						const struct frame_name *name)
{
	importer->places.count = 0;
	for (const struct source_place *at = name->places; at < name->places + name->count; at++)
		array_push(&importer->places, { import_string(importer, at->function),
						import_string(importer, at->symbol),
						import_string(importer, at->source), at->line });
	return importer->places.items;
}

void import_name(struct importer *importer, frame_id frame, frame_id copy)
{
	const struct frame_name *name = profile_frame_name(importer->from, frame);

	if (name)
		profile_name_frame(importer->to, copy, name->function_start,
				   import_places(importer, name), name->count);
}

bool import_name_matches(struct importer *importer, frame_id frame, frame_id copy)
{
	const struct frame_name *name = profile_frame_name(importer->from, frame);
	const struct frame_name *other = profile_frame_name(importer->to, copy);

	if (!name || !other)
		return name == other;
	return name->function_start == other->function_start && name->count == other->count &&
	       !memcmp(import_places(importer, name), other->places,
		       name->count * sizeof(*name->places));
}

void import_file_details(struct importer *importer, file_id file, file_id copy)
{
	struct file_details details = profile_file_details(importer->from, file);

	if (details.names <= profile_file_details(importer->to, copy).names)
		return;
	details.build_id = import_string(importer, details.build_id);
	profile_describe_file(importer->to, copy, details);
}

void import_metadata(struct importer *importer)
{
	const struct profile *from = importer->from;

	array_for_each(entry, &from->run.metadata)
		profile_set_metadata(importer->to, profile_string(from, entry->key),
				     profile_string(from, entry->value));
}

void import_warnings(struct importer *importer)
{
	array_for_each(warning, &importer->from->run.warnings)
		profile_warn(importer->to, "%s", profile_string(importer->from, *warning));
}

void quality_add(struct quality *sum, const struct quality *now, const struct quality *before)
{
	sum->samples += now->samples - before->samples;
	sum->whole_stacks += now->whole_stacks - before->whole_stacks;
	sum->unwound_in_kernel += now->unwound_in_kernel - before->unwound_in_kernel;
	sum->lost_records += now->lost_records - before->lost_records;
	sum->late_records += now->late_records - before->late_records;
	sum->summed_switches += now->summed_switches - before->summed_switches;
}
