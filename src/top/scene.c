#include "top/scene.h"

enum {
	UNTRIED,
	MATCHES,
	DIFFERS,
};

bool scene_matches(struct scene *scene, text_id text)
{
	if (!scene_is_searching(scene))
		return false;

	u8 *verdict = column_at(&scene->matches, text, u8);

	if (*verdict == UNTRIED)
		*verdict = strcasestr(labeler_text(scene->report.labeler, text),
				      scene->choices->search.items) ?
				   MATCHES :
				   DIFFERS;
	return *verdict == MATCHES;
}

static int compare_serials(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static bool is_chosen(const struct scene *scene, thread_id id)
{
	const struct thread_choice *choice = &scene->choices->threads;
	const struct profile_thread *thread = profile_thread(scene->report.profile, id);
	struct labeler *labeler = scene->report.labeler;

	if (!scene->choices->spot.of_chosen_threads)
		return true;
	if (bsearch(&thread->serial, choice->serials.items, choice->serials.count, sizeof(u32),
		    compare_serials))
		return true;
	return thread->serial > choice->last_serial && choice->name_stem &&
	       name_stem(labeler, thread->name) == choice->name_stem &&
	       name_stem(labeler, thread->process_name) == choice->program_stem;
}

struct thread_choice scene_choose_threads(struct scene *scene, u32 index)
{
	const struct group *group = &scene->groups.list.items[index];
	const struct profile *profile = scene->report.profile;
	const struct profile_thread *first = profile_thread(profile, group->sum.thread);
	struct thread_choice choice = { .name = group->name };

	for (size_t row = 0; row < scene->snapshot.threads.count; row++) {
		thread_id thread = scene->snapshot.threads.items[row].thread;
		u32 serial = profile_thread(profile, thread)->serial;

		if (!profile_crowd(profile, thread))
			choice.last_serial = serial;
		if (scene->groups.of_thread[row] == index)
			array_push(&choice.serials, serial);
	}
	if (group->threads > 1 && group->pace != PACE_IDLE) {
		choice.program_stem = name_stem(scene->report.labeler, first->process_name);
		choice.name_stem = name_stem(scene->report.labeler, first->name);
	}
	return choice;
}

static bool is_in_mode(const struct entry_key *key, void *context)
{
	const struct report *report = context;

	return key->state == STATE_RUNNING ? report->on_cpu : report->off_cpu;
}

static void narrow(struct scene *scene, const struct snapshot *whole)
{
	struct snapshot *snapshot = &scene->snapshot;
	const struct profile *profile = scene->report.profile;
	auto_free bool *chosen = xcalloc(whole->threads.count + 1, sizeof(bool));

	snapshot->exact = whole->exact;
	array_reserve(&snapshot->threads, 1);
	array_reserve(&snapshot->entries, whole->entries.count);
	array_for_each(times, &whole->threads)
		if ((chosen[times - whole->threads.items] = is_chosen(scene, times->thread)))
			array_push(&snapshot->threads, *times);
	array_for_each(entry, &whole->entries) {
		if (!chosen[snapshot_thread(whole, profile, entry->key.thread) -
			    whole->threads.items])
			continue;
		array_push(&snapshot->entries, *entry);
		snapshot->weight += entry->tally.weight;
	}
	snapshot_filter(snapshot, profile, is_in_mode, &scene->report);
	if (scene->choices->frames == FRAMES_USER)
		entries_drop_kernel_frames(&snapshot->entries);
	if (scene->choices->frames == FRAMES_KERNEL)
		entries_drop_user_frames(&snapshot->entries);
}

static void select_entries(struct scene *scene)
{
	const struct report *report = &scene->report;
	bool hides =
		!scene->choices->shows_idle && idle_would_drown_the_rest(report, &scene->groups);

	scene->hidden_threads = hides ? groups_idle(&scene->groups)->threads : 0;
	array_for_each(entry, &scene->snapshot.entries)
		if (!hides || !is_of_idle_thread(report, &scene->groups, entry))
			selection_add(&scene->selection, entry);
}

static void read_frames(struct stack_reader *reader, const struct entry_key *key, label_list *out)
{
	struct scene *scene = container_of(reader, struct scene, reader);
	struct sites *sites = &scene->sites;
	bool waiting = state_is_waiting(key->state);
	bool made_a_call =
		waiting && key->reason != REASON_PREEMPTED && key->reason != REASON_CPU_QUOTA;

	if (scene->choices->frames != FRAMES_BRIEF || key->user <= STACK_TRUNCATED) {
		labeler_stack(sites->labeler, key->user, key->kernel, out);
		return;
	}
	sites_look(sites, key->user, STACK_NONE);
	array_append(out, sites->stack.items + sites->start,
		     (made_a_call ? sites->end : sites->stack.count) - sites->start);
	if (!waiting)
		labeler_stack(sites->labeler, STACK_NONE, key->kernel, out);
}

void scene_add_item(struct scene *scene, struct item item)
{
	if (item.key == scene->choices->spot.cursor)
		scene->cursor = scene->items.count;
	array_push(&scene->items, item);
}

void scene_move_to(struct scene *scene, size_t item)
{
	if (!scene->items.count)
		return;
	scene->cursor = MIN(item, scene->items.count - 1);
	scene->choices->spot.cursor = scene->cursor ? scene_item(scene)->key : 0;
}

struct scene *scene_create(const struct report *report, const struct window *window,
			   struct choices *choices, size_t width)
{
	struct scene *scene = xcalloc(1, sizeof(*scene));

	*scene = (struct scene){
		.choices = choices,
		.report = *report,
		.sites.labeler = report->labeler,
		.reader.read = read_frames,
		.width = width,
	};
	scene->report.snapshot = &scene->snapshot;
	scene->report.options.threads = choices->each_thread;
	scene->report.on_cpu = choices->mode != MODE_OFF_CPU;
	scene->report.off_cpu = choices->mode != MODE_ON_CPU;
	scene->report.duration = window->duration;
	scene->report.columns = width;
	narrow(scene, &window->snapshot);
	scene->groups = groups_find(&scene->report, &scene->sites);
	select_entries(scene);
	choices->spot.pane->build(scene);
	return scene;
}

void scene_destroy(struct scene *scene)
{
	if (!scene)
		return;
	snapshot_free(&scene->snapshot);
	sites_free(&scene->sites);
	groups_free(&scene->groups);
	array_free(&scene->selection.entries);
	column_free(&scene->matches);
	array_free(&scene->items);
	array_free(&scene->rows);
	array_free(&scene->tree);
	free(scene->facts);
	column_free(&scene->label_of_function);
	free(scene->text);
	free(scene);
}
