/* pprof, as `go tool pprof` reads it. */
#include "report/pprof.h"

#include <fcntl.h>

#include "support/recorded.h"

#define PPROF "/usr/bin/go tool pprof -symbolize=none"

static struct made_up *server(void)
{
	struct made_up *made = made_up_profile(true, true);
	thread_id worker = made_up_thread(made, "app", 10, "worker", 11);
	thread_id logger = made_up_thread(made, "app", 10, "</script><b>\xff", 12);

	made_up_run(made, worker, "libc:start main work", 30 * MILLISECOND);
	made_up_run(made, worker, "cut work libc:read k:read", 10 * MILLISECOND);
	made_up_wait(made, logger, "libc:start main </script><b>", 200 * MILLISECOND, REASON_LOCK);
	return made;
}

/* Each function as "name flat cumulative". */
static char *top(const char *options)
{
	return shell_ok(PPROF " -top -unit=ms %s out.pb.gz | awk '$2 ~ /^[0-9.]+%%$/ "
			      "{ print $6, $1, $4 }' | LC_ALL=C sort",
			options);
}

Test(pprof, mixed_time_is_one_event_with_the_stacks_right_way_up)
{
	made_up_show(server(), "-o out.pb.gz");
	cr_assert_str_eq(top(""),
			 "</script><b> 200ms 200ms\n[truncated] 0 10ms\nmain 0 230ms\n"
			 "read 0 10ms\nread_[k] 10ms 10ms\nstart 0 230ms\nwork 30ms 40ms\n");
	assert_contains(shell_ok(PPROF " -top out.pb.gz"), "File: app\n");
	assert_contains(shell_ok(PPROF " -top out.pb.gz"), "Type: wall\n");
}

Test(pprof, on_off_cpu_keeps_the_two_events_apart)
{
	made_up_show(server(), "-o out.pb.gz --mode on-off-cpu -U");
	cr_assert_str_eq(top("-sample_index=off_cpu"),
			 "</script><b> 200ms 200ms\nmain 0 200ms\nstart 0 200ms\n");
	cr_assert_str_eq(top(""), "[truncated] 0 10ms\nmain 0 30ms\nread 10ms 10ms\nstart 0 30ms\n"
				  "work 30ms 40ms\n");
}

Test(pprof, labels_choose_threads_and_states)
{
	static const char *const filters[] = { "-tagfocus=state=sleeping", "-tagfocus=reason=lock",
					       "-tagfocus='tid=^12$'", "-tagignore=thread=worker" };

	made_up_show(server(), "-o out.pb.gz");
	for (size_t i = 0; i < COUNT_OF(filters); i++)
		cr_assert_str_eq(top(filters[i]),
				 "</script><b> 200ms 200ms\nmain 0 200ms\nstart 0 200ms\n");
	assert_contains(shell_ok(PPROF " -tags out.pb.gz"), "</script><b>\xef\xbf\xbd\n");
}

Test(pprof, a_location_has_its_inlined_functions_lines_and_mapping)
{
	struct made_up *made = server();
	struct profile *profile = made->profile;
	frame_id work = made_up_frame(made, FRAME_USER, "/bin/app", "work");
	string_id source = profile_add_string(profile, "app.c");
	struct source_place places[] = { { profile_add_string(profile, "hash"), 0, source, 7 },
					 { profile_add_string(profile, "work"), 0, source, 42 } };

	profile_name_frame(profile, work, 0, places, 2);
	profile_describe_file(profile, profile_frame(profile, work)->file,
			      (struct file_details){ profile_add_string(profile, "c0ffee"),
						     FILE_NAMES_DEBUG_INFO });
	made_up_show(made, "-o out.pb.gz");

	char *traces = shell_ok(PPROF " -traces -lines out.pb.gz | tr -s ' '");

	assert_contains(traces, "30ms hash app.c:7 (inline)\n work app.c:42\n main");
	assert_contains(shell_ok(PPROF " -raw out.pb.gz"), "/bin/app c0ffee [FN][FL][LN][IN]");
}

Test(pprof, a_caller_can_add_labels_and_leave_out_threads)
{
	struct made_up *made = server();
	struct sample *sample = made->samples.items;
	struct entry entry = { { sample->user, .thread = sample->thread }, { SECOND } };
	struct snapshot snapshot = { { &entry, 1 } };
	struct report report = { made->profile,
				 labeler_create(made->profile, (struct label_options){ 0 }),
				 &snapshot, .on_cpu = true, .duration = SECOND };
	struct pprof_options options = { .labels = &(struct pprof_label){ "zone", "west" }, 1 };
	auto_array byte_array bytes = pprof_encode(&report, &options);
	auto_free char *path = xasprintf("%s/out.pb.gz", scratch_folder());
	FILE *file = fopen(path, "w");

	fwrite(bytes.items, 1, bytes.count, file);
	fclose(file);
	labeler_destroy(report.labeler);
	assert_contains(shell_ok(PPROF " -raw out.pb.gz"),
			" process:[app] state:[running] zone:[west]\n");
}

Test(pprof, an_empty_profile_is_still_one)
{
	made_up_show(made_up_profile(true, false), "-o out.pb.gz");
	assert_contains(shell_ok(PPROF " -raw out.pb.gz"), "cpu/nanoseconds");
}

Test(pprof, is_not_written_to_a_terminal)
{
	auto_close int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	auto_free char *arguments = xasprintf("--format pprof -o /dev/fd/%d", terminal);
	struct error error;

	cr_assert_eq(made_up_try(server(), arguments, &error), -EINVAL);
	assert_contains(error.message, "not for a terminal: give -o FILE.pb.gz");
}
