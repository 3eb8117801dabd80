#include <criterion/criterion.h>

#include "profile/label.h"

static struct profile *profile;
static file_id library;

static string_id string(const char *text)
{
	return profile_add_string(profile, text);
}

static void set_up(void)
{
	profile = profile_create();
	library = profile_add_file(profile, (struct profile_file){ string("/usr/lib/libfoo.so") });
}

TestSuite(label, .init = set_up);

static frame_id frame(u64 offset, file_id file, enum frame_kind kind)
{
	return profile_add_frame(profile, (struct frame){ offset, file, kind });
}

#define STACK(...)                                              \
	profile_add_stack(profile, (frame_id[]){ __VA_ARGS__ }, \
			  sizeof((frame_id[]){ __VA_ARGS__ }) / sizeof(frame_id))

static void assert_labels(struct labeler *labeler, stack_id user, stack_id kernel,
			  const char *expected)
{
	auto_array label_list stack = { 0 };
	auto_array text_buffer text = { 0 };

	labeler_stack(labeler, user, kernel, &stack);
	array_for_each(id, &stack)
		text_format(&text, "%s%s", text.count ? " " : "",
			    labeler_text(labeler, labeler_label(labeler, *id)->tagged));
	cr_assert_str_eq(text.items, expected, "%s", text.items);
}

static void assert_shown(struct label_options options, stack_id user, stack_id kernel,
			 const char *expected)
{
	struct labeler *labeler = labeler_create(profile, options);

	assert_labels(labeler, user, kernel, expected);
	/* Shortcuts are then made, and then taken. */
	labeler->names_are_final = true;
	assert_labels(labeler, user, kernel, expected);
	assert_labels(labeler, user, kernel, expected);
	labeler_destroy(labeler);
}

Test(label, inlined_functions_follow_their_caller_unless_left_out)
{
	frame_id at = frame(0x11c, library, FRAME_USER);
	struct source_place places[] = {
		{ string("inner"), string("_Z5innerv") },
		{ string("outer"), string("_Z5outerv") },
	};

	profile_name_frame(profile, at, 0x100, places, 2);
	assert_shown((struct label_options){ 0 }, STACK(at), 0, "outer inner_[i]");
	assert_shown((struct label_options){ .no_inline = true }, STACK(at), 0, "outer");
	assert_shown((struct label_options){ .no_demangle = true }, STACK(at), 0,
		     "_Z5outerv _Z5innerv_[i]");
	assert_shown((struct label_options){ .show_ip = true }, STACK(at), 0,
		     "outer+0x1c inner_[i]");
}

Test(label, frames_without_names_show_no_run_time_address)
{
	frame_id bare = frame(0x1a5c, library, FRAME_USER);
	stack_id user = STACK(frame(0x7f0012345678, FILE_NONE, FRAME_JIT), bare);
	stack_id kernel = STACK(frame(0xffffffff81000010, FILE_KERNEL, FRAME_KERNEL),
				frame(0xffffffff81000020, FILE_KERNEL, FRAME_KERNEL));

	profile_name_frame(profile, bare, 0x1a40, &(struct source_place){ 0 }, 1);
	assert_shown((struct label_options){ 0 }, user, kernel,
		     "libfoo.so+0x1a40 [jit]_[j] [kernel]_[k]");
	assert_shown((struct label_options){ .show_ip = true }, STACK(bare), 0, "libfoo.so+0x1a5c");
}

Test(label, a_cut_in_either_half_comes_first_and_once)
{
	frame_id user = frame(0x10, library, FRAME_USER),
		 kernel = frame(1, FILE_KERNEL, FRAME_KERNEL);
	const char *expected = "[truncated] libfoo.so+0x10 [kernel]_[k]";

	assert_shown((struct label_options){ 0 }, STACK(user), STACK(kernel, FRAME_TRUNCATED),
		     expected);
	assert_shown((struct label_options){ 0 }, STACK(user, FRAME_TRUNCATED),
		     STACK(kernel, FRAME_TRUNCATED), expected);
}

Test(label, a_name_that_arrives_later_is_taken_up)
{
	struct labeler *labeler = labeler_create(profile, (struct label_options){ 0 });
	frame_id at = frame(0x10, library, FRAME_USER);

	assert_labels(labeler, STACK(at), 0, "libfoo.so+0x10");
	profile_name_frame(profile, at, 0, &(struct source_place){ string("a;b") }, 1);
	assert_labels(labeler, STACK(at), 0, "a:b");
	labeler_destroy(labeler);
}
