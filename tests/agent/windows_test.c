#include <fcntl.h>
#include <sys/sendfile.h>

#include "agent/archive.h"
#include "agent/options.h"
#include "agent/window_name.h"
#include "agent/windows.h"
#include "cli/commands.h"
#include "recording/reader.h"
#include "support/measure.h"
#include "support/random.h"
#include "support/recorded.h"

#define MS MILLISECOND
/* MADE_UP_START is then 2027-01-02 03:12:00 UTC. */
#define AT_0312 (1798859520 * SECOND)

TestSuite(windows, .timeout = 60);

static struct {
	struct window_taker taker;
	struct windows *windows;
	struct made_up *made;
	ARRAY(char *) paths;
} cut;

static void ignore_thread(struct window_taker *taker, const struct profile_thread *thread)
{
}

static void ignore_closing(struct window_taker *taker, struct profile *profile)
{
}

static void save(struct window_taker *taker, const struct profile_run *run, int fd)
{
	auto_free char *name = window_name(run->start + run->realtime_offset);
	char *path = xasprintf("%s/%s", scratch_folder(), name);
	auto_close int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);

	cr_assert(sendfile(file, fd, &(off_t){ 0 }, INT32_MAX) > 0);
	array_push(&cut.paths, path);
}

/* A stretch that begins so long after 03:12, on a machine that had been up for `uptime` more. */
static struct made_up *begin(const char *stretch, u64 window, u64 after, s64 uptime)
{
	struct window_grid grid = { window, AT_0312 - MADE_UP_START - uptime };

	setenv("TZ", "UTC", 1);
	cut.taker = (struct window_taker){ ignore_thread, ignore_closing, save };
	cut.made = made_up_another(true, true);
	cut.made->profile->run.start = cut.made->profile->run.end = MADE_UP_START + after + uptime;
	profile_set_metadata(cut.made->profile, METADATA_STRETCH, stretch);
	cut.windows =
		windows_create(cut.made->profile, grid, cut.made->profile->run.start, &cut.taker);
	return cut.made;
}

/* Sends what was made up since the last call, and a checkpoint so long after the start. */
static void advance(u64 time)
{
	struct sink *sink = windows_sink(cut.windows);
	struct error error;

	sink->samples(sink, cut.made->samples.items, cut.made->samples.count);
	sink->intervals(sink, cut.made->intervals.items, cut.made->intervals.count);
	cut.made->samples.count = cut.made->intervals.count = 0;
	cut.made->profile->run.end = cut.made->profile->run.start + time;
	cr_assert_eq(sink->checkpoint(sink, &error), 0, "%s", error.message);
}

static void end(u64 time)
{
	advance(time);
	cr_assert_eq(windows_finish(cut.windows, &(struct error){ 0 }), 0);
	windows_destroy(cut.windows);
}

static struct collector *replay(size_t window, struct profile **profile)
{
	struct collector *all = collector_create();
	struct recording *recording;
	struct error error;

	cr_assert_eq(recording_open(cut.paths.items[window], &recording, &error), 0);
	cr_assert(recording_is_whole(keep_until_exit(recording)));
	cr_assert_eq(recording_play(recording, &all->sink, &error), 0, "%s", error.message);
	*profile = recording_profile(recording);
	return all;
}

static char *report(const char *arguments)
{
	struct outcome run = run_main(report_main, arguments);

	cr_assert_eq(run.status, 0, "%s", run.err);
	return run.out;
}

Test(windows, random_streams_are_shared_out_to_the_nanosecond_and_join_up_again)
{
	static const char *const stacks[] = { "main a", "main b libc:read k:vfs_read", "cut j:x" };
	struct made_up *made = begin("one", 250 * MS, 0, 0);
	u64 seed = 7, weight = 0, time = 0, switches = 0, end_time = 0;

	for (u32 tid = 1; tid <= 5; tid++) {
		thread_id thread = made_up_thread(made, "app", 1, "worker", tid);

		while (made->now.items[tid] < MADE_UP_START + 4 * SECOND) {
			struct sample *sample = made_up_wait(
				made, thread, stacks[random_below(&seed, 3)],
				1 + random_below(&seed, tid * 150 * MS), random_below(&seed, 3));

			sample->weight *= 1 + random_below(&seed, 3);
			weight += sample->weight;
			switches += sample->state != STATE_RUNNING;
		}
		time += made->now.items[tid] - MADE_UP_START;
		end_time = MAX(end_time, made->now.items[tid] - MADE_UP_START + 1);
	}

	char *whole = made_up_show(made, "--folded --threads");

	end(end_time);
	cr_assert_eq(cut.paths.count, howmany(end_time, 250 * MS));
	for (size_t i = 0; i < cut.paths.count; i++) {
		struct profile *profile;
		struct collector *all = replay(i, &profile);
		u64 from = MADE_UP_START + i * 250 * MS;

		cr_assert(profile->run.start == from &&
			  profile->run.end == MIN(from + 250 * MS, MADE_UP_START + end_time));
		array_for_each(sample, &all->samples)
			cr_assert(sample->start >= from && sample->time <= profile->run.end);
		array_for_each(interval, &all->intervals) {
			cr_assert(interval->start >= from && interval->end <= profile->run.end);
			switches -= interval->flags & INTERVAL_SWITCHED_OUT;
		}
		weight -= all->weight;
		time -= all->interval_time;
	}
	cr_assert(!weight && !time && !switches);
	cr_assert_str_eq(report(". --folded --threads"), whole);
}

Test(windows, a_window_holds_only_what_it_uses)
{
	struct made_up *made = begin("one", SECOND, 0, 0);
	thread_id first = made_up_thread(made, "early", 1, "early", 1);
	thread_id second = made_up_thread(made, "later", 2, "later", 2);
	struct profile *profile;

	made_up_wait(made, first, "main libc:morning", SECOND, REASON_SLEEP);
	made->now.items[2] += SECOND;
	made_up_wait(made, second, "main evening", SECOND, REASON_SLEEP);
	end(2 * SECOND);
	replay(1, &profile);
	cr_assert_neq(intern_find(&profile->strings, "evening", 7), INTERN_ABSENT);
	cr_assert_eq(intern_find(&profile->strings, "morning", 7), INTERN_ABSENT);
	cr_assert_eq(intern_find(&profile->strings, "early", 5), INTERN_ABSENT);
	cr_assert_eq(intern_find(&profile->strings, "/lib/libc.so.6", 14), INTERN_ABSENT);
}

Test(windows, what_comes_after_the_grace_is_kept_and_found_at_its_own_time)
{
	struct made_up *made = begin("one", SECOND, 0, 0);
	thread_id thread = made_up_thread(made, "app", 1, "app", 1);

	advance(SECOND + WINDOW_GRACE - 1);
	cr_assert_eq(cut.paths.count, 0);
	advance(SECOND + WINDOW_GRACE);
	cr_assert_eq(cut.paths.count, 1);
	made_up_wait(made, thread, "late", 1500 * MS, REASON_SLEEP);
	end(4 * SECOND);
	cr_assert_str_eq(report(". -f"), "app;late;[sleeping] 1500000\n");
	cr_assert_str_eq(report(". -f --at 03:12:00"), "app;late;[sleeping] 1000000\n");
	cr_assert_str_eq(report(". -f --at 03:12:01"), "app;late;[sleeping] 500000\n");
}

Test(windows, a_window_waits_for_its_names_but_not_for_ever)
{
	struct made_up *made = begin("one", SECOND, 0, 0);
	struct profile *profile = made->profile;
	thread_id thread = made_up_thread(made, "app", 1, "app", 1);
	file_id file = profile_frame(profile, made_up_frame(made, FRAME_USER, "/a.so", "f"))->file;
	frame_id slow = profile_add_frame(profile, (struct frame){ 0x100, file, FRAME_USER });
	frame_id never = profile_add_frame(profile, (struct frame){ 0x200, file, FRAME_USER });

	made_up_run(made, thread, "", 900 * MS)->user = profile_add_stack(profile, &slow, 1);
	made_up_run(made, thread, "", 900 * MS)->user = profile_add_stack(profile, &never, 1);
	advance(5 * SECOND);
	cr_assert_eq(cut.paths.count, 0);
	profile_name_frame(profile, slow, 0x100,
			   &(struct source_place){ profile_add_string(profile, "slow") }, 1);
	advance(5 * SECOND);
	cr_assert_eq(cut.paths.count, 1);
	advance(2 * SECOND + WINDOW_GRACE + WINDOW_NAME_PATIENCE);
	cr_assert_gt(cut.paths.count, 1);
	end(15 * SECOND);
	cr_assert_str_eq(report(". -f"), "app;a.so+0x200 900000\napp;slow 900000\n");
}

Test(windows, a_long_stop_makes_few_windows_and_loses_nothing)
{
	struct made_up *made = begin("one", SECOND, 0, 0);

	made_up_wait(made, made_up_thread(made, "app", 1, "app", 1), "idle", 86400 * SECOND,
		     REASON_SLEEP);
	end(86400 * SECOND);
	cr_assert_lt(cut.paths.count, 100);
	cr_assert_str_eq(report(". -f"), "app;idle;[sleeping] 86400000000\n");
	cr_assert_str_eq(report(". -f --at 20:00"), "app;idle;[sleeping] 60000000\n");
}

/* Pid 10 waits throughout, under a serial of the stretch's own. */
static void wait_in_stretch(const char *stretch, u32 serial, u64 after, s64 uptime,
			    const char *function)
{
	struct made_up *made = begin(stretch, SECOND, after, uptime);
	struct profile *profile = made->profile;
	string_id name = profile_add_string(profile, "app");
	thread_id thread = profile_add_thread(
		profile, (struct profile_thread){ serial, serial, 10, 10, name, name });
	frame_id frame =
		profile_add_frame(profile, (struct frame){ 0x1000, FILE_KERNEL, FRAME_KERNEL });

	profile_name_frame(profile, frame, 0x1000,
			   &(struct source_place){ profile_add_string(profile, function) }, 1);
	made_up_thread(made, "", 0, "", serial);
	made->now.items[serial] = profile->run.start;

	struct sample *wait = made_up_wait(made, thread, "main", 2 * SECOND, REASON_LOCK);

	profile_warn(profile, "Thread %u is odd.", serial);
	wait->flags = SAMPLE_ONGOING;
	wait->kernel = profile_add_stack(profile, &frame, 1);
	end(2 * SECOND);
}

static size_t count_threads(void)
{
	report(". -o out.json");
	return json_array_size(json_object_get(keep_until_exit(load_json("out.json")), "threads"));
}

Test(windows, a_thread_and_its_wait_go_on_from_one_stretch_to_the_next)
{
	wait_in_stretch("one", 3, 0, 0, "futex");
	wait_in_stretch("two", 8, 2 * SECOND, 0, "futex");
	wait_in_stretch("three", 3, 4 * SECOND, 0, "futex");
	cr_assert_eq(count_threads(), 1);
	assert_contains(slurp("stderr"), "Thread 3 is odd.\nbprof: Later recordings have like");
	cr_assert_str_eq(report(". -f --min-wait 6s --max-wait 6s"),
			 "app;main;futex_[k];[sleeping] 6000000\n");
}

Test(windows, after_a_reboot_the_same_pid_and_address_are_another_thread_and_function)
{
	wait_in_stretch("one", 3, 0, 0, "before");
	wait_in_stretch("two", 3, 60 * SECOND, -1000 * (s64)SECOND, "after");
	cr_assert_eq(count_threads(), 2);
	cr_assert_str_eq(report(". -f"), "app;main;after_[k];[sleeping] 2000000\n"
					 "app;main;before_[k];[sleeping] 2000000\n");
	assert_contains(slurp("stderr"), "58.0 s is missing");
	cr_assert_str_eq(report(". -f --at 03:13"), "app;main;after_[k];[sleeping] 2000000\n");
	cr_assert_str_eq(report(". -f --since 03:12:00.5 --until 03:12:01.25"),
			 "app;main;before_[k];[sleeping] 750000\n");
	assert_contains(run_main(report_main, ". --at 03:12:30").err,
			"a gap there, and reach from 2027-01-02 03:12:00 to 03:13:02 UTC");
}

Test(windows, a_file_named_twice_counts_once_and_a_damaged_one_is_left_out_of_a_folder)
{
	wait_in_stretch("one", 3, 0, 0, "futex");
	cr_assert_str_eq(report(". 20270102T031201.000Z.bprof . -f"),
			 "app;main;futex_[k];[sleeping] 2000000\n");
	shell_ok("truncate -s 40 20270102T031201.000Z.bprof; mkdir empty");
	cr_assert_str_eq(report(". -f"), "app;main;futex_[k];[sleeping] 1000000\n");
	assert_contains(slurp("stderr"), "Left out: ./20270102T031201.000Z.bprof");
	cr_assert_eq(run_main(report_main, ". 20270102T031201.000Z.bprof").status, 1);
	assert_contains(run_main(report_main, "empty").err, "holds no recording");
	assert_contains(run_main(report_main, ". --since 2027-01-03 --until 2027-01-02").err,
			"must be before");
}

Test(windows, only_a_name_that_the_agent_would_give_is_a_window)
{
	const char *others[] = { "profile.bprof", "20270102T031200.000Z.bprof.old",
				 "20270102T031200.5Z.bprof", "20270230T031200.000Z.bprof", "" };

	cr_assert_eq(window_name_start("20270102T031200.250Z.bprof"), AT_0312 + 250 * MS);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		cr_assert_eq(window_name_start(others[i]), 0, "%s", others[i]);
}
