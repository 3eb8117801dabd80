#include "report/groups.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"

#define NO_GROUP UINT32_MAX
#define LISTED_NUMBERS 4

/* Only threads of one family can be alike. */
struct family_key {
	text_id program, name, role;
	u32 is_main;
};

struct family {
	u32 members, brief_members;
	ARRAY(u32) groups;
};

struct draft {
	struct group group;
	u32 index;
	struct family_key family;
	ARRAY(const struct thread_times *) members;
	bool comes_and_goes;
};

struct grouping {
	const struct report *report;
	struct intern family_keys;
	ARRAY(struct family) families;
	ARRAY(struct draft) drafts;
	u32 idle_threads;
	u32 idle; /* their group */
};

text_id name_stem(struct labeler *labeler, string_id name)
{
	auto_array text_buffer stem = { 0 };

	text_add(&stem, "");
	for (const char *at = profile_string(labeler->profile, name); *at;) {
		size_t digits = strspn(at, "0123456789");

		if (digits && !isalpha((u8)at[digits]))
			text_add(&stem, "*");
		else
			text_add_bytes(&stem, at, digits ?: 1);
		at += digits ?: 1;
	}
	return labeler_add_text(labeler, stem.items);
}

static u64 wall_of(const struct report *report, const struct thread_times *times)
{
	u64 wall = 0;

	if (!report->snapshot->exact)
		return report->duration;
	for (unsigned state = 0; state < STATE_COUNT; state++)
		wall += times->exact[state];
	return wall;
}

/* How many threads a row stands for. */
static u32 headcount(const struct report *report, const struct thread_times *times)
{
	const struct crowd *crowd = profile_crowd(report->profile, times->thread);

	return crowd ? crowd->threads : 1;
}

static bool is_brief(const struct report *report, const struct thread_times *times)
{
	return !report->snapshot->exact || profile_crowd(report->profile, times->thread) ||
	       wall_of(report, times) < report->duration / 2;
}

/* It did no more than start, wait, and perhaps exit. */
static bool stood_still(const struct report *report, const struct thread_times *times)
{
	u64 wall = wall_of(report, times);

	return report->off_cpu && !is_brief(report, times) && times->switches <= 5 &&
	       times->exact[STATE_RUNNING] < wall / 200 &&
	       times->exact[STATE_RUNNABLE] + times->exact[STATE_LOST] < wall / 10;
}

enum pace pace_of(const struct report *report, const struct thread_times *times)
{
	u64 held = times->behind_owners + times->exact[STATE_UNINTERRUPTIBLE] +
		   times->exact[STATE_STOPPED];

	if (!stood_still(report, times))
		return PACE_WORKING;
	return held > wall_of(report, times) / 2 ? PACE_STUCK : PACE_IDLE;
}

static bool within_factor(double a, double b, double floor, double factor)
{
	return MAX(a, b) + floor <= factor * (MIN(a, b) + floor);
}

static bool are_alike(const struct report *report, const struct thread_times *a,
		      const struct thread_times *b)
{
	double wall_a = wall_of(report, a) ?: 1, wall_b = wall_of(report, b) ?: 1;
	double running_a = snapshot_time(report->snapshot, a, STATE_RUNNING) / wall_a;
	double running_b = snapshot_time(report->snapshot, b, STATE_RUNNING) / wall_b;
	double distance = fabs(running_a - running_b) + fabs(a->exact[STATE_RUNNABLE] / wall_a -
							     b->exact[STATE_RUNNABLE] / wall_b);

	for (unsigned reason = 0; reason < REASON_COUNT; reason++)
		distance += fabs(a->blocked_by[reason] / wall_a - b->blocked_by[reason] / wall_b);

	/* Time that moves from one use to another adds to the distance twice. */
	return distance < 0.6 && within_factor(running_a, running_b, 0.02, 4) &&
	       within_factor(a->switches / wall_a, b->switches / wall_b, 5.0 / SECOND, 8);
}

/* Threads that were never named are told apart by the function that they started with. */
static text_id *find_roles(const struct report *report, struct sites *sites)
{
	const struct snapshot *snapshot = report->snapshot;
	text_id *roles = xcalloc(snapshot->threads.count, sizeof(*roles));
	auto_free u8 *tries = xcalloc(snapshot->threads.count, 1);

	array_for_each(entry, &snapshot->entries) {
		const struct thread_times *times =
			snapshot_thread(snapshot, report->profile, entry->key.thread);
		const struct profile_thread *thread =
			profile_thread(report->profile, times->thread);
		size_t row = times - snapshot->threads.items;

		if (roles[row] || thread->pid == thread->tid ||
		    thread->name != thread->process_name || tries[row] > 8)
			continue;
		tries[row]++;
		sites_look(sites, entry->key.user, STACK_NONE);
		roles[row] = sites_thread_role(sites);
	}
	return roles;
}

static u32 join_family(struct grouping *grouping, const struct thread_times *times, text_id role)
{
	const struct report *report = grouping->report;
	const struct profile_thread *thread = profile_thread(report->profile, times->thread);
	struct family_key key = {
		.program = name_stem(report->labeler, thread->process_name),
		.name = name_stem(report->labeler, thread->name),
		.role = role,
		.is_main = thread->pid == thread->tid,
	};
	u32 index = intern_add(&grouping->family_keys, &key, sizeof(key));

	if (index == grouping->families.count)
		array_push(&grouping->families, (struct family){ 0 });
	grouping->families.items[index].members += headcount(report, times);
	if (is_brief(report, times) && (key.is_main || report->snapshot->exact))
		grouping->families.items[index].brief_members += headcount(report, times);
	grouping->idle_threads += pace_of(report, times) == PACE_IDLE;
	return index;
}

static u32 add_group(struct grouping *grouping, u32 family, enum pace pace)
{
	const struct family_key *key = intern_get(&grouping->family_keys, family).bytes;

	array_push(&grouping->drafts,
		   (struct draft){ .group.pace = pace, grouping->drafts.count, *key });
	return grouping->drafts.count - 1;
}

static u32 choose_group(struct grouping *grouping, const struct thread_times *times, u32 index)
{
	const struct report *report = grouping->report;
	struct family *family = &grouping->families.items[index];
	bool come_and_go = 2 * family->brief_members >= family->members && is_brief(report, times);
	enum pace pace = come_and_go ? PACE_WORKING : pace_of(report, times);

	if (report->options.threads)
		return add_group(grouping, index, PACE_WORKING);
	if (pace == PACE_IDLE && grouping->idle_threads > 1) {
		if (grouping->idle == NO_GROUP)
			grouping->idle = add_group(grouping, index, PACE_IDLE);
		return grouping->idle;
	}
	if (pace == PACE_IDLE) /* it is the only one, and so crowds out nothing */
		pace = PACE_WORKING;
	array_for_each(group, &family->groups) {
		const struct draft *draft = &grouping->drafts.items[*group];

		if (draft->comes_and_goes == come_and_go &&
		    (come_and_go || (draft->group.pace == pace &&
				     are_alike(report, draft->members.items[0], times))))
			return *group;
	}
	array_push(&family->groups, add_group(grouping, index, pace));
	grouping->drafts.items[grouping->drafts.count - 1].comes_and_goes = come_and_go;
	return grouping->drafts.count - 1;
}

static void add_member(const struct report *report, struct draft *draft,
		       const struct thread_times *times)
{
	struct thread_times *sum = &draft->group.sum;

	array_push(&draft->members, times);
	draft->group.threads += headcount(report, times);
	draft->group.wall += wall_of(report, times);
	sum->thread = draft->members.items[0]->thread;
	thread_times_add(sum, times);
}

static const char *member_name(const struct report *report, const struct thread_times *member)
{
	return profile_string(report->profile,
			      profile_thread(report->profile, member->thread)->name);
}

/* "worker-{1,2,3}", for a few names that differ in the number at their end. */
static bool add_listed_numbers(text_buffer *name, const struct report *report,
			       const struct draft *draft)
{
	const char *stem = labeler_text(report->labeler, draft->family.name);
	size_t shared = strcspn(stem, "*");

	if (draft->members.count > LISTED_NUMBERS || strcmp(stem + shared, "*") != 0)
		return false;
	array_for_each(member, &draft->members)
		if (strncmp(member_name(report, *member), stem, shared) != 0)
			return false;
	text_add_bytes(name, stem, shared);
	array_for_each(member, &draft->members)
		text_format(name, "%c%s", member == draft->members.items ? '{' : ',',
			    member_name(report, *member) + shared);
	text_add(name, "}");
	return true;
}

static text_id name_group(const struct report *report, const struct draft *draft, bool with_program)
{
	struct labeler *labeler = report->labeler;
	const struct profile_thread *first =
		profile_thread(report->profile, draft->group.sum.thread);
	const char *first_name = profile_string(report->profile, first->name);
	auto_array text_buffer name = { 0 };
	bool same_names = true;

	array_for_each(member, &draft->members)
		same_names &= member_name(report, *member) == first_name;

	if (draft->group.pace == PACE_IDLE && draft->members.count > 1) {
		text_format(&name, "%zu idle threads", draft->members.count);
		return labeler_add_text(labeler, name.items);
	}
	if (with_program && draft->family.program != draft->family.name)
		text_format(&name, "%s: ", profile_string(report->profile, first->process_name));
	if (!draft->group.threads) /* a crowd that all went on to other names */
		text_add(&name, first_name);
	else if (draft->group.threads == 1 && draft->members.count == 1 && first->tid)
		text_format(&name, "%s (%u)", first_name, first->tid);
	else if (same_names || draft->group.threads != draft->members.count ||
		 !add_listed_numbers(&name, report, draft))
		text_format(&name, "%u × %s", draft->group.threads,
			    same_names ? first_name : labeler_text(labeler, draft->family.name));
	return labeler_add_text(labeler, name.items);
}

static int busiest_first(const void *left, const void *right, void *snapshot)
{
	const struct draft *a = left, *b = right;

	return COMPARE(a->group.pace, b->group.pace) ?:
		       COMPARE(snapshot_time(snapshot, &b->group.sum, STATE_RUNNING), snapshot_time(snapshot, &a->group.sum, STATE_RUNNING)) ?:
		       COMPARE(a->index, b->index);
}

static void count_processes(const struct report *report, struct groups *groups)
{
	cleanup(intern_free) struct intern processes = { 0 }, programs = { 0 };

	array_for_each(times, &report->snapshot->threads) {
		const struct profile_thread *thread =
			profile_thread(report->profile, times->thread);
		const struct crowd *crowd = profile_crowd(report->profile, times->thread);

		if (crowd)
			groups->processes += crowd->processes;
		else
			intern_add(&processes, &thread->process_serial,
				   sizeof(thread->process_serial));
		groups->threads += headcount(report, times);
		intern_add(&programs, &thread->process_name, sizeof(thread->process_name));
	}
	groups->processes += processes.count;
	groups->programs = programs.count;
}

struct groups groups_find(const struct report *report, struct sites *sites)
{
	const struct snapshot *snapshot = report->snapshot;
	const struct thread_times *rows = snapshot->threads.items;
	struct grouping grouping = { .report = report, .idle = NO_GROUP };
	struct groups groups = { .of_thread = xcalloc(snapshot->threads.count, sizeof(u32)) };
	auto_free u32 *family_of = xcalloc(snapshot->threads.count, sizeof(u32));
	auto_free text_id *roles = find_roles(report, sites);

	count_processes(report, &groups);
	array_reserve(&grouping.drafts, 1);
	for (size_t row = 0; row < snapshot->threads.count; row++)
		family_of[row] = join_family(&grouping, &rows[row], roles[row]);
	for (size_t row = 0; row < snapshot->threads.count; row++) {
		u32 index = choose_group(&grouping, &rows[row], family_of[row]);

		add_member(report, &grouping.drafts.items[index], &rows[row]);
	}
	qsort_r(grouping.drafts.items, grouping.drafts.count, sizeof(struct draft), busiest_first,
		(void *)snapshot);

	array_for_each(draft, &grouping.drafts) {
		draft->group.name = name_group(report, draft, groups.programs > 1);
		draft->group.role = draft->group.pace == PACE_IDLE ? 0 : draft->family.role;
		array_for_each(member, &draft->members)
			groups.of_thread[*member - rows] = groups.list.count;
		array_push(&groups.list, draft->group);
		array_free(&draft->members);
	}
	array_for_each(family, &grouping.families)
		array_free(&family->groups);
	array_free(&grouping.families);
	array_free(&grouping.drafts);
	intern_free(&grouping.family_keys);
	return groups;
}

void groups_free(struct groups *groups)
{
	array_free(&groups->list);
	free(groups->of_thread);
}
