#include "top/graph.h"

/* A step is a label's function, or a text with these flags. */
#define TEXT (1u << 31)
#define BLOCKED (1u << 30)
#define RUNNABLE (1u << 29)
#define FLAGS (TEXT | BLOCKED | RUNNABLE)

/* Smaller branches are narrower than a column even far into a zoom. */
#define FINEST_SHARE 20000

struct builder {
	struct scene *scene;
	struct labeler *labeler;
	struct path_set set;
	label_list stack; /* the entry's that is being added */
};

static const struct label *label_at(const struct builder *builder, size_t index)
{
	return labeler_label(builder->labeler, builder->stack.items[index]);
}

static void read_stack(struct builder *builder, const struct entry *entry)
{
	builder->stack.count = 0;
	builder->scene->reader.read(&builder->scene->reader, &entry->key, &builder->stack);
}

static void add_text(struct builder *builder, const char *text)
{
	array_push(&builder->set.steps, TEXT | labeler_add_text(builder->labeler, text));
}

static void add_frames(struct builder *builder, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		u32 function = label_at(builder, i)->function;

		*column_at(&builder->scene->label_of_function, function, label_id) =
			builder->stack.items[i];
		array_push(&builder->set.steps, function);
	}
}

/* A wait ends in its reason, which is also how its callers come to know their state. */
static void end_path(struct builder *builder, const struct entry *entry)
{
	const struct entry_key *key = &entry->key;

	if (state_is_waiting(key->state)) {
		char name[32];

		snprintf(name, sizeof(name), "[%s]", entry_reason_name(key));
		add_text(builder, name);
		builder->set.steps.items[builder->set.steps.count - 1] |=
			key->state == STATE_RUNNABLE ? RUNNABLE : BLOCKED;
	}
	path_set_end_path(&builder->set, entry->tally.weight);
}

static void find_facts(struct scene *scene)
{
	const struct tree_node *nodes = scene->tree.items;
	struct node_facts *facts = scene->facts = xcalloc(scene->tree.count, sizeof(*facts));

	facts->key = mix_key(scene->choices->spot.function.name, 1);
	for (u32 at = 0; at < scene->tree.count; at++)
		for (u32 child = nodes[at].first_child;
		     child < nodes[at].first_child + nodes[at].children; child++)
			facts[child] =
				(struct node_facts){ mix_key(facts[at].key, nodes[child].step),
						     at };
	for (u32 at = scene->tree.count; at-- > 1;) {
		struct node_facts *own = &facts[at], *parent = &facts[own->parent];

		*(nodes[at].step & BLOCKED  ? &own->blocked :
		  nodes[at].step & RUNNABLE ? &own->runnable :
					      &own->running) += nodes[at].self;
		parent->running += own->running;
		parent->runnable += own->runnable;
		parent->blocked += own->blocked;
	}
}

static void finish(struct builder *builder, u64 whole)
{
	builder->scene->tree = path_set_tree(&builder->set, whole / FINEST_SHARE);
	find_facts(builder->scene);
	path_set_free(&builder->set);
	array_free(&builder->stack);
}

static bool is_found(struct builder *builder, text_id process)
{
	bool found = !scene_is_searching(builder->scene) || scene_matches(builder->scene, process);

	for (size_t i = 0; !found && i < builder->stack.count; i++)
		found = scene_matches(builder->scene, label_at(builder, i)->name);
	return found;
}

/* A stripped program's calls within itself would fill the screen with offsets. */
static void skip_nameless_callers(struct builder *builder)
{
	label_list *stack = &builder->stack;
	size_t kept = 0;

	for (size_t i = 0; i < stack->count; i++) {
		const struct label *label = label_at(builder, i);

		if (label->named || label->kind != FRAME_USER || i + 1 == stack->count ||
		    label_at(builder, i + 1)->dso != label->dso ||
		    scene_matches(builder->scene, label->name))
			stack->items[kept++] = stack->items[i];
	}
	builder->scene->skips_nameless |= kept < stack->count;
	stack->count = kept;
}

void graph_of_stacks(struct scene *scene)
{
	const struct report *report = &scene->report;
	struct builder builder = { scene, report->labeler };
	bool by_program = has_several_programs(report, &scene->selection.entries);

	array_for_each(entry, &scene->selection.entries) {
		text_id process = by_program ? report_process_name(report, entry->key.thread) : 0;

		read_stack(&builder, entry);
		if (!is_found(&builder, process))
			continue;
		scene->matched += entry->tally.weight;
		if (scene->choices->frames == FRAMES_BRIEF)
			skip_nameless_callers(&builder);
		if (process)
			array_push(&builder.set.steps, TEXT | process);
		if (report->options.threads)
			array_push(&builder.set.steps,
				   TEXT | report_thread_name(report, entry->key.thread));
		add_frames(&builder, 0, builder.stack.count);
		if (!builder.stack.count)
			add_text(&builder, "[no frames]");
		end_path(&builder, entry);
	}
	finish(&builder, scene->matched);
}

/* In recursion, callers are those of the outermost call, and callees those of the innermost. */
static void add_calls(struct builder *builder, const struct entry *entry, size_t outermost,
		      size_t innermost)
{
	const struct label *label = label_at(builder, innermost);
	auto_free char *line = xasprintf(
		"%s:%u", basename(labeler_text(builder->labeler, label->source)), label->line);
	bool has_line = label->source;

	add_text(builder, "Callers");
	add_frames(builder, 0, outermost);
	steps_reverse(builder->set.steps.items + builder->set.steps.count - outermost, outermost);
	if (!outermost || builder->scene->groups.programs > 1)
		array_push(&builder->set.steps,
			   TEXT | report_process_name(&builder->scene->report, entry->key.thread));
	end_path(builder, entry);

	add_text(builder, "Callees");
	add_frames(builder, innermost + 1, builder->stack.count);
	if (innermost + 1 == builder->stack.count && !state_is_waiting(entry->key.state))
		add_text(builder, "[self]");
	end_path(builder, entry);

	if (has_line) {
		add_text(builder, "Lines");
		add_text(builder, line);
		add_frames(builder, innermost + 1, builder->stack.count);
		end_path(builder, entry);
	}
}

void graph_of_calls(struct scene *scene)
{
	struct function function = scene->choices->spot.function;
	struct builder builder = { scene, scene->report.labeler };

	array_for_each(entry, &scene->selection.entries) {
		size_t outermost = SIZE_MAX, innermost = 0;

		read_stack(&builder, entry);
		for (size_t i = 0; i < builder.stack.count; i++) {
			const struct label *label = label_at(&builder, i);

			if (label->name == function.name &&
			    (label->dso == function.dso || label->kind == FRAME_MARK)) {
				outermost = MIN(outermost, i);
				innermost = i;
			}
		}
		if (outermost == SIZE_MAX)
			continue;
		scene->matched += entry->tally.weight;
		add_calls(&builder, entry, outermost, innermost);
	}
	finish(&builder, scene->matched);
}

struct step graph_step(const struct scene *scene, u32 node)
{
	struct labeler *labeler = scene->report.labeler;
	u32 step = scene->tree.items[node].step;

	if (!node)
		return (struct step){ labeler_add_text(labeler, "all") };
	if (step & TEXT)
		return (struct step){ step & ~FLAGS, .is_wait = step & (BLOCKED | RUNNABLE) };

	const struct label *label =
		labeler_label(labeler, *column_at(&scene->label_of_function, step, label_id));

	return (struct step){ label->name, label };
}

struct item graph_item(const struct scene *scene, u32 node)
{
	struct step step = graph_step(scene, node);
	struct item item = { scene->facts[node].key, node };

	if (step.label)
		item.function = (struct function){ step.name, step.label->dso };
	return item;
}

enum style graph_style(const struct scene *scene, u32 node)
{
	const struct node_facts *facts = &scene->facts[node];

	if (!scene->report.on_cpu || facts->running < MAX(facts->runnable, facts->blocked))
		return facts->runnable > facts->blocked ? STYLE_RUNNABLE : STYLE_BLOCKED;
	return STYLE_RUNNING;
}
