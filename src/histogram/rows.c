#include "histogram/rows.h"

#include <strings.h>

const char *sort_key_name(enum sort_key key)
{
	static const char *const names[SORT_KEY_COUNT] = {
		"comm", "pid", "thread", "tid", "cpu", "state", "reason", "dso", "symbol", "line",
	};

	return names[key];
}

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	return memchr(keys->keys, key, keys->count);
}

bool sort_keys_have_frames(const struct sort_keys *keys)
{
	return sort_keys_have(keys, SORT_DSO) || sort_keys_have(keys, SORT_SYMBOL) ||
	       sort_keys_have(keys, SORT_LINE);
}

int sort_keys_parse(const char *text, struct sort_keys *keys, struct error *error)
{
	auto_free char *copy = xstrdup(text);
	char *rest, *word = strtok_r(copy, ", ", &rest) ?: "";

	for (; word; word = strtok_r(NULL, ", ", &rest)) {
		unsigned key = 0;

		if (!strcasecmp(word, "sym")) /* as perf has it */
			key = SORT_SYMBOL;
		else
			while (key < SORT_KEY_COUNT && strcasecmp(word, sort_key_name(key)) != 0)
				key++;
		if (key == SORT_KEY_COUNT)
			return fail(
				error, EINVAL,
				"'%s' is not a sort key: choose from comm, pid, thread, tid, cpu, dso, symbol, line, state and reason",
				word);
		if (!sort_keys_have(keys, key))
			keys->keys[keys->count++] = key;
	}
	return 0;
}

/* A row's cells are those of its context, which an entry gives, and of its place, a label's. */
struct known_label {
	u32 place_plus_one;
	u32 context_plus_one, row; /* where it was last met */
};

/* The part of a row that every frame touches, kept apart so that it stays in the cache. */
struct passage {
	const struct entry *last;
	u64 total, running_total;
};

struct collapse {
	struct labeler *labeler;
	const struct sort_keys *keys;
	struct intern contexts, places, row_keys, calls;
	struct column known_labels, call_weights;
	ARRAY(struct passage) passages;
	row_list rows;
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
	return intern_add(&collapse->contexts, values, sizeof(values));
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
	return intern_add(&collapse->places, cells, sizeof(cells));
}

static u32 find_row(struct collapse *collapse, u32 context, u32 place)
{
	u32 index = intern_add(&collapse->row_keys, (u32[]){ context, place }, 2 * sizeof(u32));

	if (index < collapse->rows.count)
		return index;

	const u32 *values = intern_get(&collapse->contexts, context).bytes;
	struct row row = { 0 };

	memcpy(row.cells, intern_get(&collapse->places, place).bytes, sizeof(row.cells));
	memcpy(row.cells, values, SORT_DSO * sizeof(*values));
	for (unsigned i = 0; i < collapse->keys->count; i++) {
		enum sort_key key = collapse->keys->keys[i];
		char number[16];

		if (!sort_key_is_number(key))
			continue;
		snprintf(number, sizeof(number), "%u", values[key]);
		row.cells[key] = labeler_add_text(collapse->labeler, number);
	}
	array_push(&collapse->rows, row);
	array_push(&collapse->passages, (struct passage){ 0 });
	return index;
}

static u32 row_of_label(struct collapse *collapse, u32 context, label_id label)
{
	struct known_label *known = column_at(&collapse->known_labels, label, struct known_label);

	if (!known->place_plus_one)
		known->place_plus_one =
			find_place(collapse, labeler_label(collapse->labeler, label)) + 1;
	if (known->context_plus_one != context + 1) {
		known->context_plus_one = context + 1;
		known->row = find_row(collapse, context, known->place_plus_one - 1);
	}
	return known->row;
}

static void add_total(struct collapse *collapse, u32 index, const struct entry *entry)
{
	struct passage *passage = &collapse->passages.items[index];

	if (passage->last == entry)
		return;
	passage->last = entry;
	passage->total += entry->tally.weight;
	if (entry->key.state == STATE_RUNNING)
		passage->running_total += entry->tally.weight;
}

static void add_self(struct collapse *collapse, u32 index, const struct entry *entry,
		     text_id caller)
{
	struct row *row = &collapse->rows.items[index];
	u32 call = intern_add(&collapse->calls, (u32[]){ index, caller }, 2 * sizeof(u32));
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

static int heaviest_first(const void *left, const void *right, void *labeler)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->self.weight, a->self.weight) ?: COMPARE(b->total, a->total);

	for (unsigned key = 0; key < SORT_KEY_COUNT && !order; key++)
		if (a->cells[key] != b->cells[key])
			order = strcmp(labeler_text(labeler, a->cells[key]),
				       labeler_text(labeler, b->cells[key]));
	return order;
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
	struct label nothing = { .name = labeler_add_text(labeler, "[no frames]") };
	u32 nowhere = find_place(&collapse, &nothing);
	bool by_frame = sort_keys_have_frames(keys);
	auto_array label_list stack = { 0 };

	array_reserve(&collapse.rows, 1);
	array_reserve(&collapse.passages, 1);
	array_for_each(entry, entries) {
		u32 context = find_context(&collapse, &entry->key), row = 0;

		stack.count = 0;
		if (reader)
			reader->read(reader, &entry->key, &stack);
		else if (by_frame)
			labeler_stack(labeler, entry->key.user, entry->key.kernel, &stack);
		array_for_each(label, &stack)
			add_total(&collapse, row = row_of_label(&collapse, context, *label), entry);
		if (!stack.count)
			add_total(&collapse, row = find_row(&collapse, context, nowhere), entry);
		add_self(&collapse, row, entry, caller_of_leaf(labeler, &stack));
	}
	for (size_t i = 0; i < collapse.rows.count; i++) {
		collapse.rows.items[i].total = collapse.passages.items[i].total;
		collapse.rows.items[i].running_total = collapse.passages.items[i].running_total;
	}
	qsort_r(collapse.rows.items, collapse.rows.count, sizeof(struct row), heaviest_first,
		labeler);

	intern_free(&collapse.contexts);
	intern_free(&collapse.places);
	intern_free(&collapse.row_keys);
	intern_free(&collapse.calls);
	column_free(&collapse.known_labels);
	array_free(&collapse.passages);
	column_free(&collapse.call_weights);
	return collapse.rows;
}
