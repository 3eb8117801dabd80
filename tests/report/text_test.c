#include <criterion/criterion.h>
#include <locale.h>
#include <regex.h>
#include <wchar.h>

#include "base/text.h"
#include "support/made_up.h"
#include "support/random.h"
#include "support/shell.h"

#define START "_start libc:__libc_start_main main "
#define THREAD "libc:clone3 libc:start_thread "
#define FUTEX " libc:__lll_lock_wait k:do_futex k:schedule"

static bool matches(const char *text, const char *pattern)
{
	regex_t compiled;

	cr_assert_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);

	bool found = !regexec(&compiled, text, 0, NULL, 0);

	regfree(&compiled);
	return found;
}

#define assert_has(text, pattern) cr_assert(matches(text, pattern), "no %s in\n%s", pattern, text)
#define assert_lacks(text, pattern) cr_assert(!matches(text, pattern), "%s in\n%s", pattern, text)

/* Also checks that no line of the report is wider than the screen. */
static char *first_screen(struct made_up *made, const char *arguments)
{
	char *text = made_up_show(made, arguments), *end = text;
	size_t lines = 0;

	cr_assert(setlocale(LC_CTYPE, "C.UTF-8"));
	for (char *line = text; *line; line = strchr(line, '\n') + 1) {
		auto_free char *copy = strndup(line, strcspn(line, "\n"));
		wchar_t wide[200];
		size_t length = mbstowcs(wide, copy, COUNT_OF(wide));

		cr_assert(length < COUNT_OF(wide) && (size_t)wcswidth(wide, length) <= 100, "%s",
			  copy);
		if (++lines <= 40)
			end = strchr(line, '\n');
	}
	*end = '\0';
	return text;
}

static thread_id thread_of_app(struct made_up *made, const char *name, u32 tid)
{
	return made_up_thread(made, "app", 10, name, tid);
}

static struct made_up *busy_server(void)
{
	struct made_up *made = made_up_profile(true, false);
	thread_id app = thread_of_app(made, "app", 10);

	made_up_run(made, app, START "serve parse libc:read k:sys_read k:copy", 240 * MILLISECOND);
	made_up_run(made, app, START "serve parse execute find", 150 * MILLISECOND);
	made_up_run(made, app, START "serve expire find", 50 * MILLISECOND);
	made_up_run(made, app, START "serve parse execute", 58 * MILLISECOND);
	made_up_run(made, app, START "serve rare", 2 * MILLISECOND);
	return made;
}

Test(text, a_cpu_profile_opens_with_the_programs_own_tree_and_hottest_functions)
{
	const char *screen = first_screen(busy_server(), "");

	assert_has(screen, "^app \\(10\\), 1.00 s: 0.50 cores busy \\(52% user, 48% kernel\\)$");
	assert_has(screen, "^ +100% +500 ms  main > serve$");
	assert_has(screen, "^ +48% +240 ms  │ ├ read \\[kernel\\]$");
	assert_has(screen, "^ +40% +~200 ms +40%  find +app +execute \\(75%\\)$");
	assert_lacks(screen, "_start|\033");
}

Test(text, the_whole_tree_has_every_frame_in_either_direction)
{
	struct made_up *made = busy_server();

	assert_has(first_screen(made, "--call-graph caller"),
		   "^ +100% .* app > _start > __libc_start_main > main > serve$");
	assert_has(first_screen(made, "--call-graph caller"), "read > sys_read_.k. > copy_.k.$");
	assert_has(first_screen(made, "--call-graph callee"), "^ +40% +200 ms  find$");
	assert_has(first_screen(made, "--call-graph callee"), "^ +10% .* └ expire < serve < main");
	assert_lacks(first_screen(made, "--call-graph none"), "CALL TREE");
}

Test(text, the_percent_limit_decides_the_smallest_branch)
{
	struct made_up *made = busy_server();

	assert_lacks(first_screen(made, ""), "└ rare");
	assert_has(first_screen(made, "--percent-limit 0.3"), "└ rare");
	assert_lacks(first_screen(made, "--percent-limit 11%"), "rare|[├└] expire");
}

Test(text, a_sorted_table_counts_recursion_once)
{
	struct made_up *made = made_up_profile(true, false);
	thread_id app = thread_of_app(made, "app", 10);

	made_up_run(made, app, "main walk walk walk leaf", 30 * MILLISECOND);
	made_up_run(made, app, "main walk walk", 10 * MILLISECOND)->cpu = 3;
	assert_has(first_screen(made, "--sort symbol"), "^ +25% +~10.0 ms +100%  walk$");
	assert_has(first_screen(made, "--sort CPU,pid,comm"), "^ +25% +~10.0 ms +3 +10  app$");
}

Test(text, waits_have_counts_a_maximum_and_a_spread_of_lengths)
{
	struct made_up *made = made_up_profile(false, true);
	thread_id app = thread_of_app(made, "app", 10);

	for (int i = 0; i < 10; i++)
		made_up_wait(made, app, START "save libc:fsync", 20 * MILLISECOND, REASON_DISK);
	for (int i = 0; i < 200; i++)
		made_up_wait(made, app, START "save libc:fsync", 50 * MICROSECOND, REASON_DISK)
			->weight = MILLISECOND;
	assert_has(first_screen(made, "--sort reason"), "~400 ms +~4010 +20.0 ms  ·▄··▄··  disk$");
}

Test(text, a_pool_is_one_line_and_its_odd_member_another)
{
	struct made_up *made = made_up_profile(true, true);

	for (u32 i = 0; i < 4; i++) {
		auto_free char *name = xasprintf("worker-%u", i);
		thread_id worker = thread_of_app(made, name, 11 + i);

		made_up_run(made, worker, THREAD "work compact checksum",
			    (i ? 100 : 900) * MILLISECOND);
		made_up_wait(made, worker, THREAD "work lookup libc:pthread_mutex_lock" FUTEX,
			     (i ? 900 : 100) * MILLISECOND, REASON_LOCK)
			->lock = made_up_frame(made, FRAME_DATA, "/bin/app", "store");
	}

	const char *screen = first_screen(made, "");

	assert_has(screen, "^worker-0 \\(11\\) +0.90 +1.00 s +90% +- +10% +1  lock 10%$");
	assert_has(screen, "^worker-\\{1,2,3\\} +0.30 +3.00 s +10% +- +90% +3  lock 90%$");
	assert_has(
		screen,
		"90% +2.70 s +3 +900 ms .* lock +pthread_mutex_lock\\(store\\) < lookup < work$");
	assert_has(screen, "90% +~900 ms +running +checksum < compact < work$");
	assert_has(first_screen(made, "--threads"), "^worker-2 \\(13\\) +0.10 ");
}

Test(text, a_hundred_idle_threads_are_one_line_and_hide_nothing)
{
	struct made_up *made = made_up_profile(false, true);

	for (u32 tid = 20; tid < 120; tid++)
		made_up_wait(made, thread_of_app(made, "app", tid),
			     THREAD "rest libc:pthread_cond_wait" FUTEX, SECOND, REASON_LOCK);
	for (int i = 0; i < 100; i++) {
		thread_id busy = thread_of_app(made, "app", 120);

		made_up_wait(made, busy, THREAD "work row_lock latch wait_set libc:epoll_wait",
			     7 * MILLISECOND, REASON_POLL);
		made_up_wait(made, busy, THREAD "work read_client wait_set libc:epoll_wait",
			     3 * MILLISECOND, REASON_POLL);
	}

	const char *screen = first_screen(made, "");

	assert_has(screen, "^app \\(120\\) in work .*\n100 idle threads .* lock 100%$");
	assert_has(screen, "^ +70% +700 ms +100 .* poll +epoll_wait < wait_set < latch < row_lock");
	assert_has(screen, "^ +30% +300 ms +100 .* poll +epoll_wait < wait_set < read_client");
	assert_has(screen, "100 × pthread_cond_wait < rest$");
	assert_has(screen,
		   "^ +70% +700 ms  ├ row_lock > latch > wait_set > epoll_wait \\[poll\\]$");
}

Test(text, a_build_is_grouped_by_program)
{
	struct made_up *made = made_up_profile(true, true);

	made_up_wait(made, made_up_thread(made, "make", 10, "make", 10), START "reap libc:wait4",
		     SECOND, REASON_CHILD);
	for (u32 pid = 11; pid < 51; pid++) {
		thread_id compiler = made_up_thread(made, "cc1", pid, "cc1", pid);

		made_up_run(made, made_up_thread(made, "gcc", pid, "gcc", pid), "spawn",
			    MILLISECOND);
		made_up_run(made, compiler, START "parse", 39 * MILLISECOND);
		made_up_wait(made, compiler, START "load", pid % 2 ? 99 * MILLISECOND : 1000,
			     REASON_DISK);
	}
	assert_has(first_screen(made, ""), "^THREADS +CORES.*\n40 × cc1 +1.60 .*\nmake \\(10\\) ");
}

Test(text, a_waker_is_named_with_its_share)
{
	struct made_up *made = made_up_profile(false, true);
	thread_id app = thread_of_app(made, "app", 10), giver = thread_of_app(made, "giver", 11);
	stack_id giving =
		made_up_wait(made, giver, THREAD "give libc:write", 1000, REASON_PIPE)->user;
	struct sample *wait = made_up_wait(made, app, START "take", 750 * MILLISECOND, REASON_PIPE);

	wait->waker = giver;
	wait->waker_user = giving;
	made_up_wait(made, app, START "take", 250 * MILLISECOND, REASON_PIPE)->flags =
		SAMPLE_WOKEN_BY_INTERRUPT;
	assert_has(first_screen(made, ""),
		   "take < main\n +75% woken by giver in give\n +25% woken by interrupt$");
}

static struct sample *wait_for_owner(struct made_up *made, u32 tid, const char *lock, u32 owner)
{
	struct sample *wait = made_up_wait(made, thread_of_app(made, "teller", tid),
					   THREAD "transfer libc:pthread_mutex_lock" FUTEX,
					   SECOND / 2, REASON_LOCK);

	wait->flags = SAMPLE_ONGOING;
	wait->lock = made_up_frame(made, FRAME_DATA, "/bin/app", lock);
	wait->lock_owner = owner;
	return wait;
}

Test(text, a_deadlock_names_the_cycle_and_not_those_who_queue_behind_it)
{
	struct made_up *made = made_up_profile(false, true);

	wait_for_owner(made, 11, "ledger", 12);
	wait_for_owner(made, 12, "accounts", 13);
	wait_for_owner(made, 13, "ledger", 12);

	const char *screen = first_screen(made, "");

	assert_has(screen, "^Deadlock: 2 threads");
	assert_has(screen, "^  teller \\(12\\) waits for accounts, held by 13, in transfer$");
	assert_has(screen, "^  teller \\(13\\) waits for ledger, held by 12, in transfer$");
	assert_lacks(screen, "\\(11\\) waits for");
}

Test(text, waits_that_ended_are_no_deadlock)
{
	struct made_up *made = made_up_profile(false, true);

	wait_for_owner(made, 12, "accounts", 13);
	wait_for_owner(made, 13, "ledger", 12);
	wait_for_owner(made, 13, "ledger", 12)->flags = SAMPLE_CONTINUED;
	assert_lacks(first_screen(made, ""), "Deadlock");
	assert_has(first_screen(made, ""), "held by teller \\(13\\)");
}

Test(text, says_which_files_lack_names_and_how_to_get_them)
{
	struct made_up *made = made_up_profile(true, false);
	struct profile *profile = made->profile;
	file_id file = profile_add_file(
		profile, (struct profile_file){ profile_add_string(profile, "/opt/libbare.so") });
	frame_id frames[] = {
		profile_add_frame(profile, (struct frame){ 0x1a40, file, FRAME_USER }),
		made_up_frame(made, FRAME_USER, "/bin/app", "main"),
	};

	profile_describe_file(
		profile, file,
		(struct file_details){ profile_add_string(profile, "3f0c"), FILE_NAMES_STRIPPED });
	made_up_run(made, thread_of_app(made, "app", 10), "", SECOND)->user =
		profile_add_stack(profile, frames, 2);

	const char *screen = first_screen(made, "");

	assert_has(screen, "^50% of frames have no name: libbare.so is stripped");
	assert_has(screen, "/opt/libbare.so is stripped.*\n.*DEBUGINFOD_URLS.*3f0c");
}

Test(text, an_empty_profile_says_why)
{
	struct made_up *made = made_up_profile(true, false);

	profile_set_metadata(made->profile, "target", "pid 12");
	assert_has(first_screen(made, ""), "empty: pid 12 was not seen on a CPU");
	made->profile->run.end = MADE_UP_START + MILLISECOND;
	cr_assert_str_empty(made_up_show(made, "-f"));
	assert_has(slurp("stderr"), "empty: 1.00 ms was too short");
	made_up_run(made, thread_of_app(made, "app", 10), "main", MILLISECOND);
	assert_has(first_screen(made, "--include-function nothing"), "empty: .*filters");
}

Test(text, two_events_each_have_their_own_hundred_percent)
{
	struct made_up *made = made_up_profile(true, true);
	thread_id app = thread_of_app(made, "app", 10);

	made_up_run(made, app, START "work", 100 * MILLISECOND);
	made_up_wait(made, app, START "nap", 900 * MILLISECOND, REASON_SLEEP);
	assert_has(first_screen(made, "--mode on-off-cpu"),
		   "on the CPU\n +100% +100 ms  main > work$");
	assert_has(first_screen(made, "--mode on-off-cpu"),
		   "off the CPU\n +100% +900 ms  main > nap ");
}

Test(text, long_wide_and_hostile_names_stay_inside_the_screen)
{
	struct made_up *made = made_up_profile(true, true);
	auto_array text_buffer stack = { 0 };

	for (u32 i = 0; i < 60; i++) {
		thread_id thread = made_up_thread(made, "\033[2J\n漢字漢字", 10,
						  i % 2 ? "漢字漢字漢" : "\xff\r", 10 + i % 12);
		struct sample *wait;

		text_format(&stack, " ns%u::map<pair<int,%0200d>>::%s%0*d", i, 0,
			    "漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字", i, 0);
		made_up_run(made, thread, stack.items, i % 12 * 10 * MILLISECOND + 1);
		wait = made_up_wait(made, thread, stack.items, 100 * MILLISECOND, 1 + i % 12);
		wait->waker = thread;
		wait->waker_user = wait->user;
		wait->lock = profile_stack(made->profile, wait->user).frames[0];
	}
	assert_lacks(first_screen(made, ""), "\033|\r");
}

static void add_random_sample(struct made_up *made, u64 *seed)
{
	static const char *const words[] = {
		"main",
		"work",
		"std::vector<int>::at",
		"operator<<",
		"libc:read",
		"libc:start_thread",
		"j:run",
		"j:java.lang.Thread.run",
		"k:schedule",
		"k:vfs_read",
		"libc:",
		"k:",
		"j:",
	};
	static const char *const names[] = { "app", "pool-1", "pool-22", "", "7" };
	u32 tid = 10 + random_below(seed, 12);
	thread_id thread = made_up_thread(made, names[tid % 2], 10 + tid % 3,
					  names[random_below(seed, COUNT_OF(names))], tid);
	auto_array text_buffer stack = { 0 };

	text_add(&stack, random_below(seed, 8) ? "" : "cut");
	for (u64 depth = random_below(seed, 7); depth--;)
		text_format(&stack, " %s", words[random_below(seed, COUNT_OF(words))]);

	u64 time = 1 + random_below(seed, SECOND);
	struct sample *sample =
		made_up_wait(made, thread, stack.items, time, random_below(seed, REASON_COUNT));
	const struct sample *other = &made->samples.items[random_below(seed, made->samples.count)];

	if (sample->state != STATE_SLEEPING || random_below(seed, 2))
		return;
	if (random_below(seed, 2))
		sample->woken -= random_below(seed, time);
	sample->waker = other->thread;
	sample->waker_user = other->user;
	sample->lock = random_below(seed, made->profile->frames.count);
	sample->lock_owner = 10 + random_below(seed, 12);
	sample->flags = random_below(seed, 8);
}

Test(text, any_profile_can_be_shown_in_any_view_and_its_table_adds_up)
{
	static const char *const views[] = {
		"",
		"-U",
		"-K",
		"--threads",
		"--percent-limit 0",
		"--call-graph callee",
		"--mode on-off-cpu",
		"--mode on-cpu",
		"--state runnable",
		"--sort line,dso,tid,state",
	};
	struct made_up *made = made_up_profile(true, true);
	u64 seed = 11, weight;

	for (unsigned round = 0; round < 200; round++) {
		made->samples.count = made->intervals.count = weight = 0;
		for (u64 count = 1 + random_below(&seed, 30); count--;)
			add_random_sample(made, &seed);

		auto_free char *arguments = xasprintf(
			"%s -o - %s", views[round % COUNT_OF(views)],
			round < 40 ? "-o a.html -o a.svg -o a.pb.gz -o a.gecko.json" : "");
		const char *text = made_up_show(made, arguments);
		const char *table = made_up_show(made, "--format csv --sort cpu");

		array_for_each(sample, &made->samples)
			weight += sample->weight;
		assert_has(text, " cores busy|throughout");
		cr_assert_eq(strtoull(strstr(table, "\n\"0\",") + 5, NULL, 10), weight);
	}
}

Test(text, estimates_never_give_the_smaller_places_more_than_all_of_the_time)
{
	struct made_up *made = made_up_profile(true, true);
	thread_id app = thread_of_app(made, "app", 10);

	for (unsigned i = 0; i < 20; i++) {
		auto_free char *stack = xasprintf(START "step%u", i);

		made_up_run(made, app, stack, 50 * MILLISECOND)->weight = 60 * MILLISECOND;
	}

	char *text = first_screen(made, "");

	assert_has(text, "^  100% +1.20 s +running +in 20 smaller places");
}
