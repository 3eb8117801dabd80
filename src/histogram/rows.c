#include "histogram/rows.h"

#include "base/sort.h"

#define PLACE_SIZE ((SORT_KEY_COUNT - SORT_DSO) * sizeof(text_id))
#define LOOK_AHEAD ((size_t)8)

/*
 * A row's cells are those of its context, which an entry gives, and of its place, a label's. One
 * context is added up at a time, so what every frame touches is small enough for the cache.
 */
struct passage {
	u32 last;    /* the entry that was last counted here, plus one */
	u32 row;     /* in this context, if `last` is set */
	u64 time[2]; /* off and on the CPU */
};

struct collapse {
	struct labeler *labeler;
	const struct sort_keys *keys;
	struct intern contexts, places, calls;
	struct column call_weights;
	id_map place_of_label;		/* plus one */
	ARRAY(struct passage) passages; /* by place */
	ARRAY(u32) passed;		/* the places of this context */
	struct row blank;		/* with this context's cells */
	row_list rows;
	const u32 *rank_of_text;
};

/* A number, or a text id for the keys that are names. */
static u32 context_value(struct labeler *labeler, const struct entry_key *entry, enum sort_key key)
{
	const struct profile_thread *thread = profile_thread(labeler->profile, entry->thread);

	switch (key) {
	case SORT_COMM:
		return labeler_string(labeler, thread->process_name);
	case SORT_PID:
		return thread->pid;
	case SORT_THREAD:
		return labeler_string(labeler, thread->name);
	case SORT_TID:
		return thread->tid;
	case SORT_CPU:
		return entry->cpu;
	case SORT_STATE:
		return labeler_add_text(labeler, state_name(entry->state));
	case SORT_REASON:
		return labeler_add_text(labeler, entry_reason_name(entry));
	default:
		return 0;
	}
}

static u32 find_context(struct collapse *collapse, const struct entry_key *entry)
{
	u32 values[SORT_DSO] = { 0 };

	for (unsigned i = 0; i < collapse->keys->count; i++) {
		enum sort_key key = collapse->keys->keys[i];

		if (key < SORT_DSO)
			values[key] = context_value(collapse->labeler, entry, key);
	}
	return intern_add_fixed(&collapse->contexts, values, sizeof(values));
}

static text_id line_of(struct labeler *labeler, const struct label *label)
{
	if (!label->source)
		return label->name;

	auto_free char *line =
		xasprintf("%s:%u", labeler_text(labeler, label->source), label->line);

	return labeler_add_text(labeler, line);
}

static u32 find_place(struct collapse *collapse, const struct label *label)
{
	const struct sort_keys *keys = collapse->keys;
	text_id cells[SORT_KEY_COUNT] = { 0 };

	if (sort_keys_have(keys, SORT_DSO))
		cells[SORT_DSO] = label->dso ?: label->kind == FRAME_MARK ? label->name : 0;
	/* With no dso beside it, the kernel's `read` must not pass for the C library's. */
	if (sort_keys_have(keys, SORT_SYMBOL))
		cells[SORT_SYMBOL] =
			label->kind == FRAME_KERNEL && !sort_keys_have(keys, SORT_DSO) ?
				label->tagged :
				label->name;
	if (sort_keys_have(keys, SORT_LINE))
		cells[SORT_LINE] = line_of(collapse->labeler, label);

	u32 place = intern_add_fixed(&collapse->places, cells + SORT_DSO, PLACE_SIZE);

	if (place == collapse->passages.count)
		array_push(&collapse->passages, (struct passage){ 0 });
	return place;
}

static void begin_context(struct collapse *collapse, u32 context)
{
	text_id *cells = collapse->blank.cells;

	memcpy(cells, intern_get(&collapse->contexts, context).bytes, SORT_DSO * sizeof(*cells));
	for (unsigned i = 0; i < collapse->keys->count; i++) {
		enum sort_key key = collapse->keys->keys[i];
		char number[16];

		if (!sort_key_is_number(key))
			continue;
		snprintf(number, sizeof(number), "%u", cells[key]);
		cells[key] = labeler_add_text(collapse->labeler, number);
	}
}

static void end_context(struct collapse *collapse)
{
	array_for_each(place, &collapse->passed) {
		struct passage *passage = &collapse->passages.items[*place];
		struct row *row = &collapse->rows.items[passage->row];

		row->total = passage->time[false] + passage->time[true];
		row->running_total = passage->time[true];
		*passage = (struct passage){ 0 };
	}
	collapse->passed.count = 0;
}

static void add_row(struct collapse *collapse, u32 place)
{
	memcpy(collapse->blank.cells + SORT_DSO, intern_get(&collapse->places, place).bytes,
	       PLACE_SIZE);
	collapse->passages.items[place].row = collapse->rows.count;
	array_append(&collapse->rows, &collapse->blank, 1);
	array_push(&collapse->passed, place);
}

/* Turns each label into its place. */
static void find_places(struct collapse *collapse, label_list *stack)
{
	u32 *known = id_map_cover(&collapse->place_of_label, collapse->labeler->labels.count);

	array_for_each(label, stack) {
		if (!known[*label])
			known[*label] =
				1 + find_place(collapse, labeler_label(collapse->labeler, *label));
		*label = known[*label] - 1;
	}
}

/* Counts the entry once in each place. Returns the row of the last. */
static u32 add_totals(struct collapse *collapse, const label_list *places,
		      const struct entry *entry, u32 number)
{
	struct passage *passages = collapse->passages.items;
	bool running = entry->key.state == STATE_RUNNING;
	u64 weight = entry->tally.weight;

	array_for_each(place, places) {
		struct passage *passage = &passages[*place];

		if (!passage->last)
			add_row(collapse, *place);
		passage->time[running] += weight * (passage->last != number + 1);
		passage->last = number + 1;
	}
	return passages[places->items[places->count - 1]].row;
}

static void add_self(struct collapse *collapse, u32 index, const struct entry *entry,
		     text_id caller)
{
	struct row *row = &collapse->rows.items[index];
	u32 call = intern_add_fixed(&collapse->calls, (u32[]){ index, caller }, 2 * sizeof(u32));
	u64 *call_weight = column_at(&collapse->call_weights, call, u64);

	tally_add(&row->self, &entry->tally);
	if (entry->key.state == STATE_RUNNING)
		row->running_self += entry->tally.weight;
	if (state_is_waiting(entry->key.state)) {
		row->time_by_length[entry->key.length_class] += entry->tally.weight;
		row->time_by_reason[entry->key.reason] += entry->tally.weight;
	}
	*call_weight += entry->tally.weight;
	if (*call_weight > row->caller_weight) {
		row->caller = caller;
		row->caller_weight = *call_weight;
	}
}

/* The nearest frame that is not the leaf's own recursion. */
static text_id caller_of_leaf(const struct labeler *labeler, const label_list *stack)
{
	for (size_t i = stack->count; i--;) {
		text_id name = labeler_label(labeler, stack->items[i])->name;

		if (name != labeler_label(labeler, stack->items[stack->count - 1])->name)
			return name;
	}
	return 0;
}

/* Then by each cell's text in turn. */
static bool heaviest_first(struct sort_item *items, size_t count, size_t level, const void *context)
{
	const struct collapse *collapse = context;

	for (struct sort_item *item = items; item < items + count; item++) {
		const struct row *row = &collapse->rows.items[item->index];

		if (level < 2)
			item->word = ~(level ? row->total : row->self.weight);
		else if (level < 2 + SORT_KEY_COUNT)
			item->word = collapse->rank_of_text[row->cells[level - 2]];
	}
	return level < 2 + SORT_KEY_COUNT;
}

static row_list sorted_rows(struct collapse *collapse)
{
	auto_free u32 *ranks =
		sort_ranks(collapse->labeler->texts.count, sort_texts, &collapse->labeler->texts);

	collapse->rank_of_text = ranks;

	auto_free u32 *order = sort_order(collapse->rows.count, heaviest_first, collapse);

	sort_arrange(collapse->rows.items, collapse->rows.count, sizeof(struct row), order);
	return collapse->rows;
}

static bool by_number(struct sort_item *items, size_t count, size_t level, const void *numbers)
{
	for (size_t i = 0; i < count && !level; i++)
		items[i].word = ((const u32 *)numbers)[items[i].index];
	return !level;
}

static void add_entries(struct collapse *collapse, const entry_list *entries,
			struct stack_reader *reader)
{
	struct labeler *labeler = collapse->labeler;
	u32 nowhere = find_place(
		collapse, &(struct label){ .name = labeler_add_text(labeler, "[no frames]") });
	auto_free u32 *contexts = xcalloc(entries->count, sizeof(*contexts));
	bool by_frame = sort_keys_have_frames(collapse->keys);
	auto_array label_list stack = { 0 };

	for (size_t i = 0; i < entries->count; i++)
		contexts[i] = find_context(collapse, &entries->items[i].key);

	auto_free u32 *order = sort_order(entries->count, by_number, contexts);

	for (size_t i = 0; i < entries->count; i++) {
		const struct entry *entry = &entries->items[order[i]];

		if (i % LOOK_AHEAD == 0 && by_frame)
			for (size_t at = i + LOOK_AHEAD;
			     at < MIN(i + 2 * LOOK_AHEAD, entries->count); at++)
				stack_prefetch(labeler->profile,
					       entries->items[order[at]].key.user);
		if (!i || contexts[order[i]] != contexts[order[i - 1]]) {
			end_context(collapse);
			begin_context(collapse, contexts[order[i]]);
		}
		stack.count = 0;
		if (reader)
			reader->read(reader, &entry->key, &stack);
		else if (by_frame)
			labeler_stack(labeler, entry->key.user, entry->key.kernel, &stack);

		text_id caller = caller_of_leaf(labeler, &stack);

		find_places(collapse, &stack);
		if (!stack.count)
			array_push(&stack, nowhere);
		add_self(collapse, add_totals(collapse, &stack, entry, i), entry, caller);
	}
	end_context(collapse);
}

row_list rows_collapse(struct labeler *labeler, const entry_list *entries,
		       const struct sort_keys *keys)
{
	return rows_collapse_with(labeler, entries, keys, NULL);
}

row_list rows_collapse_with(struct labeler *labeler, const entry_list *entries,
			    const struct sort_keys *keys, struct stack_reader *reader)
{
	struct collapse collapse = { .labeler = labeler, .keys = keys };

	array_reserve(&collapse.rows, 1);
	add_entries(&collapse, entries, reader);
	intern_free(&collapse.contexts);
	intern_free(&collapse.places);
	intern_free(&collapse.calls);
	column_free(&collapse.call_weights);
	array_free(&collapse.place_of_label);
	array_free(&collapse.passages);
	array_free(&collapse.passed);
	return sorted_rows(&collapse);
}
