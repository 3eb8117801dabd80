/*
 * How a frame or a stack is shown, for every output: inlined functions become frames of their own,
 * a frame with no name gets a stable one, and all text is clean (see base/text.h).
 *
 * A labeler is for one thread, which need not be the stream's source. It labels each frame once,
 * and again when its name arrives. Ids and texts last as long as the labeler does; a pointer to
 * a label lasts until the next frame or stack is labelled.
 */
#pragma once

#include "base/id_map.h"
#include "base/parse.h"
#include "base/text.h"
#include "profile/profile.h"
#include "profile/proguard.h"

typedef u32 text_id; /* equal texts have equal ids, and 0 is "" */
typedef u32 label_id;
typedef number_list label_list;

struct label_options {
	bool show_ip; /* the instruction too: "main+0x1c" */
	bool no_inline;
	bool no_demangle;
	bool show_runtime_frames; /* a JVM's interpreter and call stub */
	bool no_merge_methods;	  /* "Cart.add [interpreted]" */
	struct proguard proguard; /* borrowed */
};

/* One function at one frame. */
struct label {
	text_id name;	/* "main", "libfoo.so+0x1a40", "[kernel]", "[jit]", "[truncated]" */
	text_id tagged; /* the name with _[k], _[i] or _[j], as in folded stacks */
	text_id dso;	/* the file's name without its folder */
	text_id source;
	u32 line;
	u32 function; /* dense; shared by labels of one name, dso and kind, inlined or not */
	frame_id frame;
	u8 kind; /* enum frame_kind */
	bool inlined;
	bool named;  /* false if the name was made up */
	bool hidden; /* stacks leave it out */
};

/* A frame's labels have consecutive ids, outermost first. There is at least one. */
struct label_range {
	label_id first;
	u32 count;
};

struct labeler {
	const struct profile *profile;
	struct label_options options;
	bool names_are_final; /* may be set once the stream has ended, for speed */
	struct intern texts, functions;
	ARRAY(struct label) labels;
	struct column frames, strings, dso_of_file, name_of_thread;
	id_map shortcuts; /* by frame, once names are final */
	text_buffer scratch;
};

struct labeler *labeler_create(const struct profile *profile, struct label_options options);
void labeler_destroy(struct labeler *labeler);

struct label_range labeler_frame(struct labeler *labeler, frame_id frame);

/*
 * Appends a stack from its root: [truncated] if either half was cut, the user frames, then the
 * kernel's, with each run of unnamed kernel frames as one. Pass STACK_NONE to leave a half out.
 */
void labeler_stack(struct labeler *labeler, stack_id user, stack_id kernel, label_list *out);

/* A string of the profile, such as a thread's name, cleaned. */
text_id labeler_string(struct labeler *labeler, string_id string);
/* A thread's name with its id: "worker/1234". */
text_id labeler_thread(struct labeler *labeler, thread_id id);
/* Any other text, cleaned. */
text_id labeler_add_text(struct labeler *labeler, const char *raw);

static inline const struct label *labeler_label(const struct labeler *labeler, label_id id)
{
	return &labeler->labels.items[id];
}

static inline const char *labeler_text(const struct labeler *labeler, text_id id)
{
	return intern_get(&labeler->texts, id).bytes;
}
