#include "view/view.h"

#include "support/random.h"
#include "support/recorded.h"

#define MS MILLISECOND
#define START MADE_UP_START

static struct view *view;

/* Options are "name=value" words. */
static void set_filters(const char *options)
{
	auto_free char *copy = xstrdup(options);
	struct error error;

	view_destroy(view);
	view = view_create();
	for (char *rest = copy, *value; (value = strtok_r(rest, " ", &rest));) {
		const char *name = strsep(&value, "=");

		cr_assert_eq(view_set(view, name, value, &error), 0, "%s", error.message);
	}
}

static struct collector *send(struct made_up *made)
{
	struct collector *out = collector_create();
	struct error error;
	struct sink *sink;

	cr_assert_eq(view_open(view, made->profile, &out->sink, &sink, &error), 0, "%s",
		     error.message);
	array_for_each(sample, &made->samples)
		sink->samples(sink, sample, 1);
	sink->intervals(sink, made->intervals.items, made->intervals.count);
	return out;
}

static struct collector *through(struct made_up *made, const char *options)
{
	set_filters(options);

	struct collector *out = send(made);

	view_finish(view);
	return out;
}

/* Each thread's time is a power of two, so that a sum says which were kept. */
static struct made_up *four_threads(void)
{
	struct made_up *made = made_up_profile(true, true);

	made_up_run(made, made_up_thread(made, "redis", 10, "redis", 10), "main", 1)->cpu = 0;
	made_up_run(made, made_up_thread(made, "redis", 10, "io-1", 11), "main", 2)->cpu = 1;
	made_up_run(made, made_up_thread(made, "nginx", 20, "io-2", 20), "main", 4)->cpu = 2;
	made_up_wait(made, made_up_thread(made, "bash", 30, "bash", 30), "main", 8, REASON_PIPE);
	return made;
}

Test(view, with_nothing_to_leave_out_it_is_not_in_the_way)
{
	struct sink next, *sink;
	struct error error;

	set_filters("mode=on-off-cpu");
	cr_assert_eq(view_open(view, four_threads()->profile, &next, &sink, &error), 0);
	cr_assert_eq(sink, &next);
}

Test(view, values_are_alternatives_fields_all_hold_and_exclude_wins)
{
	static const struct {
		const char *options;
		u64 kept;
	} cases[] = {
		{ "include-pid=10", 3 },
		{ "include-pid=30,10", 11 },
		{ "include-pid=30 include-pid=20", 12 },
		{ "exclude-pid=10", 12 },
		{ "include-tid=11", 2 },
		{ "include-pid=10 exclude-tid=11", 1 },
		{ "include-pid=10 exclude-pid=10", 0 },
		{ "include-pid=10 include-tid=20", 0 },
		{ "include-process-name=gin", 4 },
		{ "include-process-name=^(bash|redis)$", 11 },
		{ "include-thread-name=io- include-thread-name=bash", 14 },
		{ "include-thread-name=io- exclude-process-name=redis", 4 },
		{ "exclude-thread-name=io-[0-9]", 9 },
	};
	struct made_up *made = four_threads();

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct collector *out = through(made, cases[i].options);

		cr_assert_eq(out->weight, cases[i].kept, "%s", cases[i].options);
		cr_assert_eq(out->interval_time, cases[i].kept, "%s", cases[i].options);
	}
	cr_assert_eq(through(made, "cpu=1-2")->weight, 6);
	cr_assert_eq(through(made, "cpu=1-2")->interval_time, 0);
	cr_assert_eq(through(made, "mode=on-cpu")->weight, 7);
	cr_assert_eq(through(made, "mode=off-cpu")->weight, 8);
}

Test(view, a_mode_that_the_run_lacks_is_refused)
{
	struct error error;

	set_filters("mode=mixed-on-off-cpu");
	cr_assert_eq(view_check(view, &(struct profile_run){ .on_cpu = true }, &error), -ENOTSUP);
	assert_contains(error.message, "use on-cpu");
}

Test(view, a_mistake_is_explained_and_changes_nothing)
{
	static const char *const cases[][3] = {
		{ "include-pid", "10,x", "'x'" },
		{ "include-function", "f(", "regular expression" },
		{ "state", "sleeping,tired", "'tired'" },
		{ "min-wait", "soon", "not a time" },
		{ "time", "5", "FROM,TO" },
		{ "time", "5,2", "before" },
		{ "mode", "both", "mixed-on-off-cpu" },
		{ "include-colour", "red", "no filter" },
		{ "filter-file", "/nowhere", "No such file" },
	};
	struct error error;

	set_filters("");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cr_assert_lt(view_set(view, cases[i][0], cases[i][1], &error), 0);
		assert_contains(error.message, cases[i][2]);
	}
	cr_assert(!view_has_filters(view));
	cr_assert_eq(view_set(view, "cpu", "0-3", &error), 0);
	cr_assert_eq(send(four_threads())->weight, 15);
}

Test(view, the_blocked_part_and_the_runnable_tail_are_chosen_apart)
{
	struct made_up *made = made_up_profile(false, true);
	struct sample *wait =
		made_up_wait(made, made_up_thread(made, "a", 1, "a", 1), "main", 100, REASON_LOCK);

	wait->woken = START + 75;
	wait->weight = 1000;
	cr_assert_eq(through(made, "state=sleeping")->weight, 750);
	cr_assert_eq(through(made, "state=Runnable")->weight, 250);
	cr_assert_eq(through(made, "state=blocked state=R")->weight, 1000);
	cr_assert_eq(through(made, "state=D,stopped")->weight, 0);
	cr_assert_eq(through(made, "state=runnable min-wait=100ns")->weight, 250);
}

Test(view, a_time_range_clips_waits_and_intervals_and_is_half_open)
{
	struct made_up *made = made_up_profile(true, true);
	thread_id thread = made_up_thread(made, "a", 1, "a", 1);

	made_up_run(made, thread, "main", 100 * MS);
	made_up_wait(made, thread, "main", 400 * MS, REASON_LOCK);

	struct collector *out = through(made, "time=200ms,250ms time=450ms,");

	cr_assert_eq(out->weight, 100 * MS);
	cr_assert_eq(out->interval_time, 100 * MS);
	cr_assert_eq(out->samples.items[0].length, 400 * MS);
	cr_assert_eq(out->intervals.items[0].flags, 0, "the switch was before the range");
	cr_assert_eq(view_duration(view, &made->profile->run), 600 * MS);
	cr_assert_eq(through(made, "time=,100ms")->weight, 0);
	cr_assert_eq(through(made, "time=100ms,101ms")->weight, 101 * MS);
	cr_assert_eq(through(made, "time=0.2,0.21 min-wait=0.4")->weight, 10 * MS);
}

/* A wait of so many seconds, reported once a second. */
static void wait_in_parts(struct made_up *made, u32 tid, int seconds, bool ends)
{
	for (int i = 1; i <= seconds; i++) {
		struct sample *part = made_up_wait(made, made_up_thread(made, "a", 1, "a", tid),
						   "main", SECOND, REASON_LOCK);

		part->length = i * SECOND;
		part->flags = (i > 1 ? SAMPLE_CONTINUED : 0) |
			      (i < seconds || !ends ? SAMPLE_ONGOING : 0);
	}
}

static struct made_up *long_waits(void)
{
	struct made_up *made = made_up_profile(false, true);

	wait_in_parts(made, 1, 2, false); /* its end was lost */
	wait_in_parts(made, 1, 4, true);
	wait_in_parts(made, 1, 1, true);
	wait_in_parts(made, 2, 8, false);
	return made;
}

Test(view, every_part_of_a_wait_is_judged_by_the_whole_length)
{
	struct made_up *made = long_waits();

	cr_assert_eq(through(made, "min-wait=3")->weight, 12 * SECOND);
	cr_assert_eq(through(made, "max-wait=3")->weight, 3 * SECOND);
	cr_assert_eq(through(made, "min-wait=2 max-wait=4")->weight, 6 * SECOND);
	cr_assert_eq(through(made, "max-wait=8")->weight, 15 * SECOND);
	cr_assert_eq(through(made, "min-wait=9")->weight, 0);
}

Test(view, a_hang_shows_as_soon_as_it_is_long_enough)
{
	set_filters("min-wait=5");
	cr_assert_eq(send(long_waits())->weight, 8 * SECOND);
}

Test(view, joined_parts_are_one_wait)
{
	set_filters("");
	view_join_waits(view);

	struct collector *out = send(long_waits());
	static const u64 seconds[] = { 2, 4, 1, 8 };

	view_finish(view);
	cr_assert_eq(out->samples.count, COUNT_OF(seconds));
	for (size_t i = 0; i < COUNT_OF(seconds); i++) {
		const struct sample *wait = &out->samples.items[i];

		cr_assert_eq(wait->weight, seconds[i] * SECOND);
		cr_assert_eq(wait->length, wait->weight);
		cr_assert_eq(wait->woken - wait->start, wait->weight);
	}
}

Test(view, function_filters_see_both_halves_inlines_and_late_names)
{
	struct made_up *made = made_up_profile(true, false);
	struct profile *profile = made->profile;
	struct sample sample = *made_up_run(made, made_up_thread(made, "a", 1, "a", 1),
					    "main parse k:vfs_read", 1);
	frame_id frame = profile_add_frame(profile, (struct frame){ 0x999, 0, FRAME_USER });
	stack_id late = profile_add_stack(profile, &frame, 1);
	struct source_place places[] = { { profile_add_string(profile, "parse_digit") },
					 { profile_add_string(profile, "load") } };

	through(made, "include-function=^parse exclude-function=^vfs_");
	cr_assert(view_keeps_stacks(view, sample.user, STACK_NONE));
	cr_assert(!view_keeps_stacks(view, sample.user, sample.kernel));
	cr_assert(!view_keeps_stacks(view, late, STACK_NONE));
	profile_name_frame(profile, frame, 0x990, places, 2);
	cr_assert(view_keeps_stacks(view, late, STACK_NONE));
}

Test(view, a_realtime_file_is_moved_to_the_profiles_clock_or_refused)
{
	struct made_up *made = made_up_profile(false, true);
	auto_free char *options = xasprintf("filter-file=%s/f", scratch_folder());
	struct error error;

	made_up_wait(made, made_up_thread(made, "a", 1, "a", 1), "main", 100, REASON_LOCK);
	shell_ok("printf 'CLOCK realtime\\nGLOBAL_BEGIN 1700001000000000070\\n' >f");
	set_filters(options);
	cr_assert_eq(view_check(view, &made->profile->run, &error), -ENOTSUP);
	made->profile->run.realtime_offset = 1700000000 * SECOND;
	cr_assert_eq(send(made)->weight, 30);
}

/* Adds random ranges under a keyword, and returns their nanoseconds as bits. */
static u64 write_ranges(FILE *file, u64 *seed, const char *scope, const char *id)
{
	u64 bits = 0;

	for (int i = 1 + random_below(seed, 4); i--;) {
		u64 from = random_below(seed, 63), to = from + random_below(seed, 64 - from);

		fprintf(file, "%s_BEGIN %s %lu\n%s_END %s %lu\n", scope, id, START + from, scope,
			id, START + to);
		bits |= (1ULL << to) - (1ULL << from);
	}
	return bits;
}

Test(view, ranges_of_each_scope_intersect_and_the_unlisted_are_dropped)
{
	struct made_up *made = made_up_profile(false, true);
	auto_free char *options = xasprintf("time=3ns, filter-file=%s/f", scratch_folder());
	u64 seed = 1;

	for (u32 tid = 1; tid <= 3; tid++)
		made_up_wait(made, made_up_thread(made, "a", tid < 3 ? 1 : 3, "a", tid), "main", 64,
			     REASON_LOCK);
	for (int round = 0; round < 200; round++) {
		FILE *file = fopen(strchr(options, '/'), "w");
		u64 expected = ~7ULL & write_ranges(file, &seed, "GLOBAL", ""), found = 0;

		expected &= write_ranges(file, &seed, "PROCESS", "1");
		expected &= write_ranges(file, &seed, "THREAD", "2");
		write_ranges(file, &seed, "THREAD", "3");
		fclose(file);

		struct collector *out = through(made, options);

		array_for_each(part, &out->intervals)
			found |= (1ULL << (part->end - START)) - (1ULL << (part->start - START));
		cr_assert_eq(found, expected);
		cr_assert_eq(out->weight, __builtin_popcountll(expected));
	}
}

Test(view, totals_stay_only_with_a_whole_stretch_on_any_cpu)
{
	static const struct state_totals totals = { { 60 * MS, 40 * MS }, 3, 20 * MS };
	struct made_up *made = made_up_profile(true, true);
	thread_id thread = made_up_thread(made, "app", 1, "app", 1);
	const struct {
		const char *options;
		bool kept;
		u64 time;
	} cases[] = {
		{ "time=100ms,200ms", true, 100 * MS }, { "time=101ms,", false, 99 * MS },
		{ "time=,150ms", false, 50 * MS },	{ "cpu=3", false, 100 * MS },
		{ "min-wait=1s", true, 100 * MS },
	};

	array_push(&made->intervals, (struct interval){ START + 100 * MS, START + 200 * MS, thread,
							0, STATE_LOST, .totals = &totals });
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct collector *out = through(made, cases[i].options);

		cr_assert(out->interval_time == cases[i].time &&
				  !!out->intervals.items->totals == cases[i].kept,
			  "%s", cases[i].options);
	}
}
