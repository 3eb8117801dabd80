#include "top/browser.h"

#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <stdatomic.h>

#include "support/random.h"
#include "support/recorded.h"
#include "top/keys.h"

static struct made_up *made;
static struct view *view;
static struct feed *feed;
static struct sink *sink;
static struct browser *browser;
static char *saved;

static int save(const char *path, const char *bytes, size_t size, struct error *error)
{
	saved = keep_until_exit(strndup(bytes, size));
	return strcmp(path, "no.txt") ? 0 : fail(error, EACCES, "no.txt is read-only");
}

static void start(void)
{
	struct browser_options options = { .on_cpu = true,
					   .off_cpu = true,
					   .mode = MODE_MIXED,
					   .half_life = SECOND,
					   .save = save };
	struct error error;

	setlocale(LC_CTYPE, "C.UTF-8");
	made = made_up_profile(true, true);
	made->profile->run.end = MADE_UP_START;
	view = view_create();
	cr_assert_eq(feed_create(made->profile, view, &feed, &sink, &error), 0);
	browser = browser_create(made->profile, feed, &options);
}

static void stop(void)
{
	browser_destroy(browser);
	feed_destroy(feed);
	view_destroy(view);
}

TestSuite(browser, .init = start, .fini = stop);

/* Sends what has been made up since the last call. */
static void pass_a_second(void)
{
	struct error error;

	made->profile->run.end += SECOND;
	sink->samples(sink, made->samples.items, made->samples.count);
	sink->intervals(sink, made->intervals.items, made->intervals.count);
	made->samples.count = made->intervals.count = 0;
	sink->checkpoint(sink, &error);
	browser_update(browser);
}

static char *screen_of(size_t lines, size_t columns)
{
	char *text = keep_until_exit(browser_draw(browser, lines, columns)), *to = text;

	for (const char *at = text; *at; at++)
		if (*at == '\033')
			at = strchr(at, 'm');
		else
			*to++ = *at;
	*to = '\0';
	return text;
}

/* Arrows are written ^ _ < >. */
static char *after(const char *keys)
{
	static const char arrows[] = "^_<>";

	for (; *keys; keys++) {
		const char *arrow = strchr(arrows, *keys);

		cr_assert(browser_press(browser, arrow ? PRESS_UP + (arrow - arrows) : *keys));
	}
	return screen_of(30, 100);
}

static void expect(const char *screen, const char *pattern, bool wanted)
{
	regex_t compiled;

	cr_assert_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
	cr_assert_eq(!regexec(&compiled, screen, 0, NULL, 0), wanted, "%s '%s' in:\n%s",
		     wanted ? "no" : "unwanted", pattern, screen);
	regfree(&compiled);
}

#define has(screen, pattern) expect(screen, pattern, true)
#define lacks(screen, pattern) expect(screen, pattern, false)

static void serve_for_a_second(void)
{
	thread_id app = made_up_thread(made, "app", 10, "app", 10);

	made_up_run(made, app, "libc:start main parse hash", 300 * MILLISECOND);
	made_up_run(made, app, "libc:start main store hash", 100 * MILLISECOND);
	made_up_run(made, app, "libc:start main store", 100 * MILLISECOND);
	made_up_wait(made, app, "libc:start main store libc:fsync libc:inner k:schedule",
		     500 * MILLISECOND, REASON_DISK);
	pass_a_second();
}

Test(browser, a_wait_is_put_down_to_the_call_that_the_program_made)
{
	serve_for_a_second();
	has(after(""), "^ +50% +500 ms +50% +disk +fsync +libc.so.6 +store");
	has(after(""), "^ +40% +~400 ms +40% +running +hash +app +parse \\(75%\\)");
	has(after("f"), "^ +50% .* disk +schedule ");
}

Test(browser, modes_choose_running_or_waiting)
{
	serve_for_a_second();
	has(after("m"), "^ +80% .* hash");
	lacks(after(""), "fsync");
	has(after("m"), "^ +100% .* fsync");
	lacks(after(""), "hash");
}

Test(browser, sorts_and_searches)
{
	serve_for_a_second();
	has(after("s"), "CALLER\n.* 100% +main ");
	has(after("/HA"), "CALLER\n.* hash .*\n\n");
	has(after("\n2"), "/HA 40%");
	lacks(after(""), "fsync");
	has(after("\033"), "fsync");
}

Test(browser, drills_down_to_callers_and_callees_and_comes_back)
{
	serve_for_a_second();
	has(after("_\n"), "Callers *\n +30% +300 ms +├ parse.*\n(.*\n)* +10% +100 ms +└ store");
	has(after("_\n"), "Callees *\n +30% +300 ms +└ hash");
	has(after("\033\033"), "MAIN CALLER");
}

Test(browser, recursion_counts_once_among_callers_and_callees)
{
	made_up_run(made, made_up_thread(made, "app", 10, "app", 10), "main walk step walk leaf",
		    SECOND);
	pass_a_second();
	has(after("/walk\n\n"), "100% +1.00 s +Callers *\n +100% +1.00 s +└ main");
	has(after(""), "100% +1.00 s +Callees *\n +100% +1.00 s +└ leaf");
}

Test(browser, a_closed_branch_stays_closed_as_windows_pass)
{
	serve_for_a_second();
	has(after("2"), "70% +700 ms +├ store.*\n +50% +500 ms +│ ├ fsync");
	lacks(after("_<"), "fsync");
	serve_for_a_second();
	has(after(""), "store \\+");
	has(after(">"), "fsync");
}

Test(browser, a_narrow_screen_drops_columns_before_it_cuts_names)
{
	serve_for_a_second();
	has(screen_of(24, 80), "running +hash +parse \\(75%\\)$");
	has(screen_of(3, 40), "^  SELF +TIME +TOTAL +FUNCTION\n.* fsync *\n.* hash$");
}

Test(browser, a_flames_boxes_are_as_wide_as_their_time_and_zoom)
{
	serve_for_a_second();
	has(after("4"), "^\\|store {64}\\|parse {24}$");
	has(after("__>\n"), "^\\|parse {94}\n\\|hash {95}$");
	has(after("\033"), "\\|store");
}

Test(browser, idle_threads_are_hidden_until_asked_for_and_can_be_chosen)
{
	for (u32 tid = 20; tid < 30; tid++)
		made_up_wait(made, made_up_thread(made, "app", 10, "pool", tid), "rest libc:wait",
			     SECOND, REASON_LOCK);
	serve_for_a_second();
	has(after(""), "10 idle threads hidden");
	lacks(after(""), "rest");
	has(after("i"), "^ +91% .* wait .* rest");
	has(after("i3_\n"), "^Only 10 idle threads");
	has(after(""), "^ +100% .* wait .* rest");
}

Test(browser, the_past_halves_with_each_half_life_and_is_then_forgotten)
{
	thread_id app = made_up_thread(made, "app", 10, "app", 10);

	made_up_run(made, app, "early", SECOND);
	pass_a_second();
	for (int second = 1; second <= 8; second++) {
		made_up_run(made, app, "late", SECOND);
		pass_a_second();
		if (second == 1)
			has(after(""), "^ +33% +~500 ms .* early");
	}
	lacks(after(""), "early");
	has(after(""), "1.00 cores busy");
}

Test(browser, a_decaying_window_holds_only_recent_threads)
{
	for (u32 tid = 1; tid <= 200; tid++) {
		made_up_run(made, made_up_thread(made, "cc", tid, "cc", tid), "main", SECOND);
		pass_a_second();
	}
	cr_assert_leq(browser->window.snapshot.entries.count, 8);
	cr_assert_leq(browser->window.snapshot.threads.count, 8);
}

Test(browser, a_cumulative_window_adds_up_from_when_it_was_chosen)
{
	serve_for_a_second();
	after("d");
	for (int i = 0; i < 3; i++)
		serve_for_a_second();
	has(after(""), "cumulative over 3.00 s");
	has(after(""), "1.50 s .* fsync");
}

Test(browser, a_paused_screen_stands_still)
{
	serve_for_a_second();
	has(after("p"), "^PAUSED");
	made_up_run(made, made_up_thread(made, "app", 10, "app", 10), "newcomer", SECOND);
	pass_a_second();
	lacks(after("21"), "newcomer");
	after("p");
	pass_a_second();
	has(after(""), "newcomer");
}

static atomic_bool is_done;

static void *keep_the_stream_going(void *unused)
{
	struct error error;

	while (!is_done) {
		made->profile->run.quality.samples++;
		sink->checkpoint(sink, &error);
		usleep(1000);
	}
	return NULL;
}

Test(browser, saves_the_view_or_its_stacks_while_the_stream_flows)
{
	pthread_t source;

	serve_for_a_second();
	pthread_create(&source, NULL, keep_the_stream_going, NULL);
	has(after("2w\n"), "^Saved bprof-top-[0-9-]+.txt");
	has(saved, "50% +500 ms +│ ├ fsync");
	lacks(saved, "\033");
	after("mwa.folded\n");
	has(saved, "^app;start;main;parse;hash 300000$");
	lacks(saved, "fsync");
	for (const struct format *format = formats; format->name; format++) {
		after("w");
		after(format->ending);
		has(after("\n"), format->needs_history ? "^Not saved: .*timeline" : "^Saved");
	}
	has(after("wno.txt\n"), "^Not saved: no.txt is read-only");
	is_done = true;
	pthread_join(source, NULL);
}

Test(browser, any_keys_at_any_size_give_a_clean_screen_that_fits)
{
	static const char letters[] = "12345\t\n\n\033 cmfstipdz/?ah漢";
	thread_id odd = made_up_thread(made, "\033]0;x\a漢字", 11, "a\nb\xff", 11);
	u64 seed = 1;

	for (int step = 0; step < 3000; step++) {
		size_t lines = 1 + random_below(&seed, 40), newlines = 0;
		u32 key = random_below(&seed, 3) ?
				  (u8)letters[random_below(&seed, sizeof(letters) - 1)] :
				  PRESS_UP + random_below(&seed, PRESS_HELP - PRESS_UP + 1);

		if (step % 100 == 50) {
			made_up_run(
				made, odd,
				"cut \033[2J\a 漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字 e\xcc\x81<a<b>> k:irq",
				SECOND / 2);
			made_up_wait(made, odd, "", SECOND / 2, REASON_PREEMPTED);
			serve_for_a_second();
		}
		browser_press(browser, key);

		auto_free char *screen = browser_draw(browser, lines, 1 + random_below(&seed, 150));

		for (const char *at = screen; *at; at++) {
			newlines += *at == '\n';
			if (*at == '\033' ? at[2 + strspn(at + 2, "0123456789;")] != 'm' :
					    (u8)*at < ' ' && *at != '\n')
				cr_assert_fail("a control character at step %d in:\n%s", step,
					       screen);
		}
		if (newlines > lines)
			cr_assert_fail("%zu lines, not %zu, in:\n%s", newlines, lines, screen);
	}
}
