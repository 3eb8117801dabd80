#include <sys/stat.h>

#include "cli/commands.h"
#include "support/recorded.h"

#define NOBODY 65534

static struct made_up *made;
static thread_id app;

static void start(void)
{
	made = made_up_profile(true, true);
	app = made_up_thread(made, "app", 10, "app", 10);
	unsetenv("SUDO_UID");
}

TestSuite(annotate, .init = start);

static struct source_place place(const char *function, const char *source, u32 line)
{
	return (struct source_place){ .function = profile_add_string(made->profile, function),
				      .source = profile_add_string(made->profile, source),
				      .line = line };
}

/* Functions start at multiples of 0x100. */
static frame_id frame_at(u64 offset, const struct source_place *places, size_t count)
{
	struct profile *profile = made->profile;
	file_id file = profile_add_file(
		profile, (struct profile_file){ profile_add_string(profile, "/gone/app") });
	frame_id frame = profile_add_frame(profile, (struct frame){ offset, file, FRAME_USER });

	profile_describe_file(profile, file,
			      (struct file_details){ profile_add_string(profile, "0123abcd"),
						     FILE_NAMES_DEBUG_INFO });
	profile_name_frame(profile, frame, offset & ~0xff, places, count);
	return frame;
}

static frame_id line_at(u64 offset, const char *function, const char *source, u32 line)
{
	return frame_at(offset, (struct source_place[]){ place(function, source, line) }, 1);
}

#define spend(ms, reason, ...)                                                        \
	do {                                                                          \
		frame_id frames_[] = { __VA_ARGS__ };                                 \
		made_up_wait(made, app, "", (ms)*MILLISECOND, reason)->user =         \
			profile_add_stack(made->profile, frames_, COUNT_OF(frames_)); \
	} while (0)

static struct outcome annotate_with(const char *arguments)
{
	auto_free char *all = xasprintf("%s a.bprof", arguments);

	return run_main(annotate_main, all);
}

static struct outcome annotated(const char *arguments)
{
	made_up_save(made, "a.bprof", 1);
	return annotate_with(arguments);
}

Test(annotate, shows_self_callees_and_waits_at_their_lines)
{
	shell_ok("printf '\\xef\\xbb\\xbfone\\r\\n\\ttwo\\r\\nthree\\033[2J\\r\\n' >a.c");
	spend(300, REASON_NONE, line_at(0x110, "work", "a.c", 1));
	spend(100, REASON_NONE, line_at(0x200, "helper", "a.c", 9),
	      line_at(0x120, "work", "a.c", 2));
	spend(600, REASON_DISK, line_at(0x300, "sync", "a.c", 9), line_at(0x130, "work", "a.c", 3));

	const char *out = annotated("work").out;

	assert_contains(out,
			"Running ~400 ms, 100% of all; ~300 ms of that in itself. Waiting 600 ms");
	assert_contains(out, "   75%    75%               1  one\n"
			     "          25%               2          two\n"
			     "                600 ms      3  three?[2J\n");
	assert_contains(out, "cannot find /gone/app with build id 0123abcd");
	assert_contains(out, "600 ms     +0x30  a.c:3\n");
	cr_assert_null(strstr(annotate_with("work --mode on-cpu").out, "600 ms"));
}

Test(annotate, far_lines_are_left_out_unless_all_are_asked_for)
{
	shell_ok("seq -f 'text %%g' 100 >a.c");
	spend(1, REASON_NONE, line_at(0x110, "work", "a.c", 10));
	spend(1, REASON_NONE, line_at(0x120, "work", "a.c", 99));
	assert_contains(annotated("work").out,
			"13  text 13\n                 ...\n                  96  text 96\n");
	assert_contains(annotate_with("work").out, "100  text 100\n\n");
	assert_contains(annotate_with("work --full").out, "text 50\n");
}

Test(annotate, recursion_counts_once)
{
	frame_id call = line_at(0x120, "walk", "a.c", 2);

	spend(100, REASON_NONE, line_at(0x110, "walk", "a.c", 1), call, call, call);
	assert_contains(annotated("walk").out, "Running ~100 ms");
	assert_contains(annotate_with("walk").out, "         100%      2\n");
}

Test(annotate, inlined_copies_share_their_lines_and_functions_of_one_name_do_not)
{
	spend(300, REASON_NONE,
	      frame_at(0x110,
		       (struct source_place[]){ place("hash", "h.h", 5), place("get", "a.c", 1) },
		       2));
	spend(100, REASON_NONE,
	      frame_at(0x210,
		       (struct source_place[]){ place("hash", "h.h", 5), place("put", "a.c", 9) },
		       2));
	spend(50, REASON_NONE, line_at(0x310, "hash", "b.c", 7));

	const char *out = annotated("hash_[i]").out;

	assert_contains(out, "2 functions have this name");
	assert_contains(out, "hash in app, h.h\nRunning ~400 ms");
	assert_contains(out, "Inlined in get: 75% of its time");
	assert_contains(out, "Inlined in put: 25% of its time");
	assert_contains(out, "hash in app, b.c\nRunning ~50.0 ms");
}

Test(annotate, a_short_name_serves_if_it_is_of_one_function_and_a_near_miss_is_corrected)
{
	made_up_run(made, app, "main db::Table<int>::insert", SECOND / 2);
	made_up_run(made, app, "main db::Table<int>::find", SECOND / 4);
	made_up_run(made, app, "main web::find", SECOND / 8);
	assert_contains(annotated("insert").out, "db::Table<int>::insert in app");
	assert_contains(annotate_with("Table::find()").out, "db::Table<int>::find in app");
	assert_contains(annotate_with("find").err, "choose from db::Table<int>::find, web::find\n");
	assert_contains(annotate_with("Insret").err, "did you mean db::Table<int>::insert\n");
	assert_contains(annotate_with("zebra").err, "most time is in db::Table<int>::insert, ");
	cr_assert_eq(annotate_with("zebra").status, 1);
}

Test(annotate, finds_sources_that_have_moved_and_tells_of_one_that_is_too_short)
{
	shell_ok("mkdir -p copy/src; echo moved >copy/src/a.c");
	spend(1, REASON_NONE, line_at(0x110, "work", "/gone/src/a.c", 1));
	spend(1, REASON_NONE, line_at(0x210, "other", "/gone/src/a.c", UINT32_MAX));
	assert_contains(annotated("work").out, "/gone/src/a.c is not here");
	assert_contains(annotate_with("work --source copy").out, "1  moved\n");
	assert_contains(annotate_with("other --source copy").out, "it is too short");
}

Test(annotate, a_fifo_or_a_binary_is_no_source)
{
	shell_ok("mkfifo fifo; printf 'a\\0b' >binary");
	spend(1, REASON_NONE, line_at(0x110, "first", "fifo", 1));
	spend(1, REASON_NONE, line_at(0x210, "second", "binary", 1));
	assert_contains(annotated("first").out, "fifo is not a text file");
	assert_contains(annotate_with("second").out, "binary is not a text file");
}

Test(annotate, root_prints_only_what_the_recordings_user_could_read)
{
	shell_ok("mkdir -m 700 closed; echo secret | tee private closed/inside own >/dev/null;"
		 "chmod 600 private own; chmod 644 closed/inside; chown %d own",
		 NOBODY);
	spend(1, REASON_NONE, line_at(0x110, "by_mode", "private", 1));
	spend(1, REASON_NONE, line_at(0x210, "by_folder", "closed/inside", 1));
	spend(1, REASON_NONE, line_at(0x310, "theirs", "own", 1));
	cr_assert_null(strstr(annotated("by_mode").out, "secret"));
	assert_contains(annotate_with("by_folder").out, "secret");

	setenv("SUDO_UID", "65534", true);
	cr_assert_null(strstr(annotate_with("by_folder").out, "secret"));
	unsetenv("SUDO_UID");

	shell_ok("chown %d a.bprof", NOBODY);
	assert_contains(annotate_with("by_mode").out, "private is not shown");
	cr_assert_null(strstr(annotate_with("by_folder").out, "secret"));
	assert_contains(annotate_with("theirs").out, "secret");
}
