#include "view/view.h"

#include "base/clock.h"
#include "view/filters.h"
#include "view/functions.h"
#include "view/ranges.h"
#include "view/waits.h"

#define BATCH 256

/* The sets of ranges that a thread's time must lie in. The first two hold for every thread. */
enum {
	SET_OPTION,
	SET_GLOBAL,
	SET_PROCESS,
	SET_THREAD,
	SET_COUNT
};

struct thread_verdict {
	bool known, kept;
	const struct ranges *times[SET_COUNT];
};

/* The time rules in the stream's own clock. */
struct timetable {
	struct ranges option;
	struct table by_scope;
	struct ranges unlisted[SCOPE_COUNT]; /* all time, or none once the scope has a list */
};

struct view {
	struct sink sink;
	struct filters filters;
	struct wait_judge judge;

	const struct profile *profile;
	struct sink *next;
	enum view_mode mode;
	bool has_timetable;
	struct timetable timetable;
	struct column thread_verdicts;
	struct function_judge functions; /* for view_keeps_stacks alone */

	size_t sample_count, interval_count;
	struct sample samples[BATCH];
	struct interval intervals[BATCH];
};

static u64 to_monotonic(u64 time, enum time_origin origin, const struct profile_run *run)
{
	__int128 moved = time;

	if (origin == ORIGIN_PROFILE_START)
		moved += run->start;
	else if (origin == ORIGIN_REALTIME)
		moved -= run->realtime_offset;
	return time == NEVER ? NEVER : (u64)CLAMP(moved, 0, (__int128)NEVER);
}

static void timetable_init(struct timetable *table, const time_rules *rules,
			   const struct profile_run *run)
{
	*table = (struct timetable){ 0 };
	array_for_each(rule, rules) {
		u64 key = time_scope_key(rule->scope, rule->id);
		struct ranges *ranges = rule->origin == ORIGIN_PROFILE_START ?
						&table->option :
						table_get(&table->by_scope, key);

		if (!ranges) {
			ranges = xcalloc(1, sizeof(*ranges));
			table_put(&table->by_scope, key, ranges);
			table->unlisted[rule->scope].restricts = true;
		}
		ranges_add(ranges, to_monotonic(rule->from, rule->origin, run),
			   to_monotonic(rule->to, rule->origin, run));
	}
	ranges_tidy(&table->option);
	table_for_each(slot, &table->by_scope)
		ranges_tidy(slot->value);
}

static void timetable_deinit(struct timetable *table)
{
	table_for_each(slot, &table->by_scope) {
		ranges_free(slot->value);
		free(slot->value);
	}
	table_free(&table->by_scope);
	ranges_free(&table->option);
}

static const struct ranges *times_of(const struct timetable *table, enum time_scope scope, u32 id)
{
	return table_get(&table->by_scope, time_scope_key(scope, id)) ?: &table->unlisted[scope];
}

static void judge_thread(struct view *view, thread_id id, struct thread_verdict *verdict)
{
	const struct profile_thread *thread = profile_thread(view->profile, id);
	struct timetable *table = &view->timetable;

	if (!view->has_timetable)
		timetable_init(table, &view->filters.times, &view->profile->run);
	view->has_timetable = true;
	*verdict = (struct thread_verdict){
		.known = true,
		.kept = filters_keep_thread(&view->filters, view->profile, id),
		.times = { &table->option, times_of(table, SCOPE_GLOBAL, 0),
			   times_of(table, SCOPE_PROCESS, thread->pid),
			   times_of(table, SCOPE_THREAD, thread->tid) },
	};
}

/* NULL if the thread or the CPU is left out. */
static const struct thread_verdict *admit(struct view *view, thread_id thread, u16 cpu)
{
	struct thread_verdict *verdict =
		column_at(&view->thread_verdicts, thread, struct thread_verdict);
	const number_list *cpus = &view->filters.cpus;

	if (!verdict->known)
		judge_thread(view, thread, verdict);
	return verdict->kept && (!cpus->count || numbers_contain(cpus, cpu)) ? verdict : NULL;
}

/* Takes the next stretch that is shown from the front of `rest`. */
static bool next_shown(const struct view *view, const struct thread_verdict *verdict,
		       struct range *rest, struct range *shown)
{
	*shown = *rest;
	if (rest->from >= rest->to ||
	    (view->filters.times.count &&
	     !ranges_first_common(verdict->times, SET_COUNT, *rest, shown)))
		return false;
	rest->from = shown->to;
	return true;
}

static void flush(struct view *view)
{
	if (view->sample_count)
		view->next->samples(view->next, view->samples, view->sample_count);
	if (view->interval_count)
		view->next->intervals(view->next, view->intervals, view->interval_count);
	view->sample_count = view->interval_count = 0;
}

/* The blocked part and the runnable tail are chosen apart. */
static struct range part_in_states(const struct sample *wait, u32 hidden)
{
	struct range part = { wait->start, wait->time };

	if (wait->state == STATE_LOST)
		return hidden & 1 << STATE_LOST ? (struct range){ 0 } : part;
	if (hidden & 1 << wait->state)
		part.from = wait->woken;
	if (hidden & 1 << STATE_RUNNABLE)
		part.to = wait->woken;
	return part;
}

static void show_sample(struct view *view, const struct sample *sample)
{
	const struct thread_verdict *verdict = admit(view, sample->thread, sample->cpu);
	bool running = sample->state == STATE_RUNNING;
	struct range rest = running ? (struct range){ sample->time, sample->time + 1 } :
				      part_in_states(sample, view->filters.hidden_states);

	for (struct range shown; verdict && next_shown(view, verdict, &rest, &shown);) {
		struct sample *copy = &view->samples[view->sample_count];

		*copy = *sample;
		if (!running && !sample_clip(copy, shown.from, shown.to))
			continue;
		if (++view->sample_count == BATCH)
			flush(view);
	}
}

static void show_wait(struct wait_judge *judge, const struct sample *part)
{
	show_sample(container_of(judge, struct view, judge), part);
}

static void take_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct view *view = container_of(sink, struct view, sink);
	bool by_length = view->judge.shortest || view->judge.longest != NEVER;

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		bool running = sample->state == STATE_RUNNING, lost = sample->state == STATE_LOST;

		if (view->mode == (running ? MODE_OFF_CPU : MODE_ON_CPU))
			continue;
		if (running || (lost && !by_length))
			show_sample(view, sample);
		else if (!lost) /* lost time has no length to go by */
			wait_judge_add(&view->judge, sample);
	}
	flush(view);
}

static void take_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct view *view = container_of(sink, struct view, sink);

	if (!view->filters.any) {
		view->next->intervals(view->next, intervals, count);
		return;
	}
	for (const struct interval *whole = intervals; whole < intervals + count; whole++) {
		/* A summed stretch may have been on any CPU, so it is lost time on those chosen. */
		u16 cpu = whole->totals && view->filters.cpus.count ? view->filters.cpus.items[0] :
								      whole->cpu;
		const struct thread_verdict *verdict = admit(view, whole->thread, cpu);
		struct range rest = { whole->start, whole->end }, shown;

		while (verdict && next_shown(view, verdict, &rest, &shown)) {
			struct interval *part = &view->intervals[view->interval_count];

			*part = *whole;
			interval_clip(part, shown.from, shown.to);
			if (view->filters.cpus.count)
				part->totals = NULL;
			if (++view->interval_count == BATCH)
				flush(view);
		}
	}
	flush(view);
}

static int take_checkpoint(struct sink *sink, struct error *error)
{
	struct sink *next = container_of(sink, struct view, sink)->next;

	return next->checkpoint(next, error);
}

struct view *view_create(void)
{
	struct view *view = xcalloc(1, sizeof(*view));

	view->sink = (struct sink){ take_samples, take_intervals, take_checkpoint };
	view->judge.accept = show_wait;
	view->functions.patterns = view->filters.functions;
	filters_init(&view->filters);
	return view;
}

static void forget_profile(struct view *view)
{
	wait_judge_clear(&view->judge);
	timetable_deinit(&view->timetable);
	view->has_timetable = false;
	column_free(&view->thread_verdicts);
	function_judge_clear(&view->functions);
}

void view_destroy(struct view *view)
{
	if (!view)
		return;
	forget_profile(view);
	filters_deinit(&view->filters);
	free(view);
}

int view_set(struct view *view, const char *name, const char *value, struct error *error)
{
	return filters_set(&view->filters, name, value, error);
}

void view_join_waits(struct view *view)
{
	view->judge.joins = true;
}

static enum view_mode widest_mode(const struct profile_run *run)
{
	return !run->off_cpu ? MODE_ON_CPU : run->on_cpu ? MODE_MIXED : MODE_OFF_CPU;
}

enum view_mode view_mode(const struct view *view, const struct profile_run *run)
{
	return view->filters.has_mode ? view->filters.mode : widest_mode(run);
}

int view_check(const struct view *view, const struct profile_run *run, struct error *error)
{
	enum view_mode mode = view_mode(view, run);

	if (!mode_is_supported(mode, run))
		return fail(error, ENOTSUP,
			    "the mode %s needs %s, which this profile lacks; "
			    "use %s, or capture with bprof record or bprof mixed",
			    mode_name(mode), run->on_cpu ? "waits" : "on-CPU samples",
			    mode_name(widest_mode(run)));
	array_for_each(rule, &view->filters.times)
		if (rule->origin == ORIGIN_REALTIME && run->start && !run->realtime_offset)
			return fail(error, ENOTSUP,
				    "this profile cannot be read in the realtime clock; "
				    "give the filter file monotonic times");
	return 0;
}

int view_open(struct view *view, const struct profile *profile, struct sink *next,
	      struct sink **out, struct error *error)
{
	int result = view_check(view, &profile->run, error);

	if (result)
		return result;
	forget_profile(view);
	view->profile = view->judge.profile = profile;
	view->judge.shortest = view->filters.min_wait;
	view->judge.longest = view->filters.max_wait;
	view->next = next;
	view->mode = view_mode(view, &profile->run);

	bool shows_all = view->mode == widest_mode(&profile->run) || view->mode == MODE_ON_OFF_CPU;

	*out = shows_all && !view->filters.any && !view->judge.joins ? next : &view->sink;
	return 0;
}

void view_finish(struct view *view)
{
	wait_judge_finish(&view->judge);
	flush(view);
	view_settle_names(view);
}

bool view_has_filters(const struct view *view)
{
	return view->filters.any;
}

u64 view_duration(const struct view *view, const struct profile_run *run)
{
	struct range rest = { run->start, run->end }, shown;
	struct timetable table;
	u64 duration = 0;

	timetable_init(&table, &view->filters.times, run);

	const struct ranges *sets[] = { &table.option, times_of(&table, SCOPE_GLOBAL, 0) };

	for (; ranges_first_common(sets, COUNT_OF(sets), rest, &shown); rest.from = shown.to)
		duration += shown.to - shown.from;
	timetable_deinit(&table);
	return duration;
}

static bool view_has_function_filters(const struct view *view)
{
	return view->filters.functions[INCLUDE].count || view->filters.functions[EXCLUDE].count;
}

void view_restore_names(struct view *view, const struct proguard *proguard)
{
	view->functions.proguard = proguard;
}

void view_settle_names(struct view *view)
{
	view->functions.names_are_final = true;
}

bool view_keeps_stacks(struct view *view, stack_id user, stack_id kernel)
{
	return !view_has_function_filters(view) ||
	       function_judge_keeps(&view->functions, view->profile, user, kernel);
}
