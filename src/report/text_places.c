/* The text report's section on where threads wait. */
#include "report/places.h"
#include "report/stacks.h"
#include "report/text.h"

#define SHOWN_GROUPS 6
#define LONGEST_CALL 28
#define REASON_WIDTH 10
#define DETAIL_INDENT 16

struct section {
	struct page *page;
	struct sites *sites;
	const struct groups *groups;
	struct places places;
	struct table thread_of_tid; /* the latest with it; filled when an owner is first shown */
};

static const struct entry_key *key_of(const struct section *section, const struct place *place)
{
	return &section->page->report->snapshot->entries.items[place->first].key;
}

static const char *without_frames(const struct entry_key *key)
{
	if (key->reason == REASON_CPU_QUOTA)
		return "held back by its cgroup's CPU limit";
	if (key->reason == REASON_PREEMPTED)
		return "waiting to get a CPU back";
	if (key->state == STATE_RUNNABLE)
		return "woken, and waiting for a CPU";
	return "[no frames]";
}

/* "pthread_mutex_lock(ledger) < ", or "ledger in " where the frames up to `to` need the room. */
static void show_call(struct section *section, const struct entry_key *key, bool with_call,
		      size_t to)
{
	struct page *page = section->page;
	const struct sites *sites = section->sites;
	text_id lock = place_lock(page->report, key);
	auto_array text_buffer text = { 0 };

	if (with_call) {
		text_add_fitted(&text, page_text(page, sites_link(sites, 0)->name), LONGEST_CALL);
		text_format(&text, lock ? "(%s) < " : "%s < ", page_text(page, lock));
		size_t width = text_width(text.items);

		for (size_t i = 1; i < to; i++)
			width += text_width(page_text(page, sites_link(sites, i)->name)) +
				 (i > 1 ? 3 : 0);
		if (width <= page_room(page)) {
			page_put(page, PLAIN, text.items);
			return;
		}
	}
	if (lock) {
		text.count = 0;
		text_add_fitted(&text, page_text(page, lock), page_room(page) / 2);
		page_format(page, PLAIN, "%s in ", text.items);
	}
}

/* The callers go on to a second line if `at_length` and the first has room for few of them. */
static void show_chain(struct section *section, const struct place *place,
		       const struct place_details *details, bool at_length)
{
	struct page *page = section->page;
	const struct sites *sites = section->sites;
	const struct entry_key *key = key_of(section, place);
	size_t to = details->shared_frames, from = MIN(sites->has_call, to - 1);
	size_t indent = page->column;
	auto_array text_buffer text = { 0 };

	show_call(section, key, from && !place_first_frame(sites, key),
		  at_length ? 2 : place_telling_end(sites, key));

	size_t next = sites_add_chain(sites, &text, from, to, page_room(page));

	/* Idle threads share their wrappers for waiting, and differ only in who called those. */
	while (section->groups->list.items[place->group].pace == PACE_IDLE && next > from + 1 &&
	       next < MIN(to, place_telling_end(sites, key))) {
		text.count = 0;
		next = sites_add_chain(sites, &text, ++from, to, page_room(page));
	}
	page_put(page, PLAIN, text.items);
	if (at_length &&
	    (next < MIN(to, place_telling_end(sites, key)) || (next + 1 < to && next < from + 4))) {
		page_end_line(page);
		page_skip_to(page, indent);
		page_put(page, PLAIN, "< ");
		text.count = 0;
		sites_add_chain(sites, &text, next, to, page_room(page));
		page_put(page, PLAIN, text.items);
	}

	if (details->line.weight > place->tally.weight / 2) {
		auto_free char *line =
			xasprintf("  %s:%u", basename(page_text(page, details->line.choice[0])),
				  details->line.choice[1]);

		if (text_width(line) <= page_room(page))
			page_put(page, DIM, line);
	}
}

static const char *name_of_tid(struct section *section, u32 tid)
{
	const struct report *report = section->page->report;

	if (!section->thread_of_tid.count)
		array_for_each(times, &report->snapshot->threads)
			table_put(&section->thread_of_tid,
				  profile_thread(report->profile, times->thread)->tid, times);

	const struct thread_times *times = table_get(&section->thread_of_tid, tid);

	if (!times)
		return "thread";
	return page_text(section->page,
			 labeler_string(report->labeler,
					profile_thread(report->profile, times->thread)->name));
}

static void show_owner(struct section *section, const struct place *place, const struct vote *owner)
{
	struct page *page = section->page;
	const char *name = name_of_tid(section, owner->choice[0]);

	page_skip_to(page, DETAIL_INDENT);
	page_format(page, PLAIN, "held by %s (%u)", name, owner->choice[0]);
	if (owner->weight < place->tally.weight)
		page_format(page, PLAIN, " for %s of that",
			    figure_share(owner->weight, place->tally.weight).text);
	page_end_line(page);
}

static void show_waker(struct section *section, const struct place *place, const struct vote *waker)
{
	struct page *page = section->page;
	struct sites *sites = section->sites;
	auto_array text_buffer where = { 0 };

	page_skip_to(page, DETAIL_INDENT);
	page_format(page, PLAIN, "%s woken by %s",
		    figure_share(waker->weight, place->tally.weight).text,
		    waker->several_wakers ? page_text(page, waker->choice[0]) :
					    report_waker_name(page->report, &waker->heaviest->key));
	sites_look(sites, waker->heaviest->key.waker_user, STACK_NONE);
	if (sites->chain.count) {
		page_put(page, PLAIN, " in ");
		sites_add_chain(sites, &where, sites->has_call, sites->has_call + 1,
				MAX(page_room(page), 16));
		page_put(page, PLAIN, where.items);
	}
	page_end_line(page);
}

/* "100 × pool-*: ", with no name where it would only repeat the program's. */
static void show_idle_threads(struct section *section, const struct entry_key *key, u32 count)
{
	struct page *page = section->page;
	const struct profile_thread *thread = profile_thread(page->report->profile, key->thread);
	text_id name = count > 1 ? name_stem(page->labeler, thread->name) :
				   labeler_string(page->labeler, thread->name);

	if (count > 1)
		page_format(page, BOLD, "%u × ", count);
	if (section->groups->programs > 1 || thread->name != thread->process_name)
		page_format(page, BOLD, "%s: ", page_text(page, name));
}

static void show_place(struct section *section, const struct group *group,
		       const struct place *place)
{
	struct page *page = section->page;
	const struct report *report = page->report;
	const struct entry_key *key = key_of(section, place);
	struct place_details details =
		place_examine(report, section->sites, &section->places, place);
	const char *reason = key->state == STATE_STOPPED ? "stopped" : entry_reason_name(key);
	bool important = place->tally.weight >= group->wall / 10;

	page_right(page, PLAIN,
		   figure_share(MIN(place->tally.weight, group->wall), group->wall).text, 6);
	page_right(page, PLAIN,
		   figure_estimate(figure_time(place->tally.weight), place->tally.estimated).text,
		   9);
	page_wait_cells(page, &place->tally, place->time_by_length);
	page_skip_to(page, page->column + 2);
	page_left(page, style_of_state(key->state), reason, REASON_WIDTH);
	page_skip_to(page, page->column + 1);
	if (group->pace == PACE_IDLE && key->state != STATE_RUNNABLE)
		show_idle_threads(section, key, details.threads);
	if (details.shared_frames && key->state != STATE_RUNNABLE)
		show_chain(section, place, &details,
			   group->pace != PACE_IDLE && state_is_blocked(key->state) &&
				   place->tally.weight >= group->wall / 50);
	else
		page_left(page, DIM, without_frames(key), page_room(page));
	page_end_line(page);

	if (details.owner.weight > place->tally.weight / 5)
		show_owner(section, place, &details.owner);
	for (size_t i = 0; i < (important ? COUNT_OF(details.wakers) : 1); i++)
		if (details.wakers[i].weight > place->tally.weight / 10 * i)
			show_waker(section, place, &details.wakers[i]);
}

static bool is_worth_a_line(const struct section *section, const struct group *group,
			    const struct place *place)
{
	const struct report *report = section->page->report;
	enum thread_state state = key_of(section, place)->state;

	if (report->options.has_percent_limit)
		return place->tally.weight >= group->wall * report->options.percent_limit / 100;
	if (group->pace == PACE_IDLE)
		return place->tally.longest >= report->duration / 20;
	/* Running time has the tree and the functions as well, and a stall has only this. */
	if (state == STATE_RUNNING && place->tally.weight < group->sum.sampled[STATE_RUNNING] / 12)
		return false;
	return place->tally.weight >= group->wall / (state_is_blocked(state) ? 200 : 50);
}

struct rest {
	u64 weight;
	size_t places;
};

static void show_rest(struct page *page, const struct group *group, struct rest rest, bool running)
{
	if (rest.weight <=
	    (group->pace == PACE_IDLE ? page->report->duration / 2 : group->wall / 20))
		return;
	page_right(page, DIM, figure_share(MIN(rest.weight, group->wall), group->wall).text, 6);
	page_right(page, DIM, figure_time(rest.weight).text, 9);
	page_wait_cells(page, &(struct tally){ 0 }, (u64[LENGTH_CLASSES]){ 0 });
	page_format(page, DIM, "  %-*s in %zu smaller place%s", REASON_WIDTH,
		    running ? "running" : "waiting", rest.places, plural(rest.places));
	page_end_line(page);
}

static void show_group(struct section *section, const struct group *group,
		       const struct place *places, size_t count, size_t lines)
{
	struct page *page = section->page;
	size_t end = page->report->options.has_percent_limit ? SIZE_MAX : page->lines + lines;
	struct rest running = { 0 }, waiting = { 0 };
	size_t shown = 0;

	page_group_name(page, BOLD, group, page_room(page));
	page_end_line(page);
	for (const struct place *place = places; place < places + count; place++) {
		struct rest *rest =
			key_of(section, place)->state == STATE_RUNNING ? &running : &waiting;

		if (count == 1 || (is_worth_a_line(section, group, place) &&
				   (page->lines + 1 < end || shown < 2))) {
			show_place(section, group, place);
			shown++;
		} else {
			rest->weight += place->tally.weight;
			rest->places++;
		}
	}
	show_rest(page, group, running, true);
	show_rest(page, group, waiting, false);
}

static bool is_worth_a_part(const struct report *report, const struct group *group, size_t shown)
{
	return !shown || group->pace == PACE_IDLE || report->options.threads ||
	       (shown < SHOWN_GROUPS && group->wall >= report->duration / 20);
}

void show_places(struct page *page, struct sites *sites, const struct groups *groups)
{
	struct section section = { page, sites, groups, places_find(page->report, sites, groups) };
	struct place *place = section.places.list.items, *end = place + section.places.list.count;
	size_t groups_left = MIN(groups->list.count, SHOWN_GROUPS), shown = 0;

	if (place < end) {
		page_end_line(page);
		page_put(page, BOLD, " SHARE     TIME");
		page_wait_headings(page);
		page_put(page, BOLD, "  REASON     WHERE");
		page_end_line(page);
	}
	for (size_t count; place < end; place += count) {
		const struct group *group = &groups->list.items[place->group];
		size_t lines_left = FIRST_SCREEN - MIN(page->lines, FIRST_SCREEN);

		for (count = 1; place + count < end && place[count].group == place->group;)
			count++;
		if (!is_worth_a_part(page->report, group, shown))
			continue;
		shown++;
		/* Each takes up to twice its even share, since the busier come first. */
		show_group(&section, group, place, count,
			   CLAMP(2 * lines_left / (groups_left + 1), 5, 16));
		groups_left -= groups_left > 1;
	}
	places_free(&section.places);
	table_free(&section.thread_of_tid);
}
