/* Shows a recording's interpreted and compiled frames with their sources and lines. */
#pragma once

#include "profile/label.h"
#include "recording/reader.h"
#include "support/measure.h"
#include "support/recorded.h"

/*
 * Folded text with a line for each sample: "function@source:line;" for each such frame, marks such
 * as "[truncated];", and then the reason for a wait.
 */
static inline const char *program_stacks(const char *name)
{
	auto_free char *path = xasprintf("%s/%s", scratch_folder(), name);
	struct collector *collector = collector_create();
	auto_array label_list stack = { 0 };
	struct recording *recording;
	text_buffer text = { 0 };
	struct error error;

	cr_assert(!recording_open(path, &recording, &error), "%s", error.message);
	cr_assert(!recording_play(recording, &collector->sink, &error), "%s", error.message);

	struct labeler *labeler =
		labeler_create(recording_profile(recording), (struct label_options){ 0 });

	text_add(&text, "");
	array_for_each(sample, &collector->samples) {
		stack.count = 0;
		labeler_stack(labeler, sample->user, STACK_NONE, &stack);
		array_for_each(id, &stack) {
			const struct label *label = labeler_label(labeler, *id);

			if (label->kind == FRAME_JIT)
				text_format(&text, "%s@%s:%u;", labeler_text(labeler, label->name),
					    labeler_text(labeler, label->source), label->line);
			else if (label->kind == FRAME_MARK)
				text_format(&text, "%s;", labeler_text(labeler, label->name));
		}
		text_format(&text, "%s %f\n", sample->reason ? reason_name(sample->reason) : "",
			    sample->weight / 1e3);
	}
	labeler_destroy(labeler);
	recording_close(recording);
	return keep_until_exit(text.items);
}

/* Of the time with any such frame or mark, the share that is whole and named. */
static inline double whole_and_named(const char *stacks)
{
	return 1 - folded_share(stacks, ";", "\\[(truncated|jit|lost)\\]");
}
