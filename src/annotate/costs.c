#include "annotate/costs.h"

/* Where a label's time goes. Each is an index. */
struct account {
	bool is_known, is_wanted;
	u32 definition, line, body, instruction;
};

struct ledger {
	const struct profile *profile;
	struct labeler *labeler;
	text_id name;
	struct column accounts; /* by label */
	struct intern keys;
	ARRAY(u32) index_of_key;
	definition_list definitions;
};

enum key_kind {
	KEY_DEFINITION,
	KEY_LINE,
	KEY_BODY,
	KEY_INSTRUCTION,
};

struct key {
	u64 kind, parts[5];
};

/* The index that the key was given, which is `next` if it is new. */
static u32 index_of(struct ledger *ledger, struct key key, size_t next)
{
	u32 id = intern_add(&ledger->keys, &key, sizeof(key));

	if (id == ledger->index_of_key.count)
		array_push(&ledger->index_of_key, next);
	return ledger->index_of_key.items[id];
}

/* What the profile has on the label, before it was cleaned. */
static struct source_place place_of(struct ledger *ledger, const struct label *label)
{
	const struct frame_name *name = profile_frame_name(ledger->profile, label->frame);

	for (size_t i = name ? name->count : 0; i--;) {
		struct source_place place = name->places[i];

		if (labeler_string(ledger->labeler, place.function ?: place.symbol) ==
			    label->name &&
		    labeler_string(ledger->labeler, place.source) == label->source)
			return place;
	}
	return (struct source_place){ 0 };
}

/* Overloads differ in their mangled symbols, and a compiler's copies of one only after a dot. */
static text_id signature_of(struct ledger *ledger, struct source_place place)
{
	const char *symbol = profile_string(ledger->profile, place.symbol);
	auto_free char *stem = strndup(symbol, strcspn(symbol, "."));

	return starts_with(symbol, "_Z") ? labeler_add_text(ledger->labeler, stem) : 0;
}

static void open_account(struct ledger *ledger, label_id id, struct account *account)
{
	const struct profile *profile = ledger->profile;
	struct label label = *labeler_label(ledger->labeler, id);
	struct source_place place = place_of(ledger, &label);

	account->is_known = true;
	account->is_wanted = label.kind != FRAME_MARK &&
			     (label.name == ledger->name ||
			      labeler_string(ledger->labeler, place.symbol) == ledger->name);
	if (!account->is_wanted)
		return;

	const struct frame *frame = profile_frame(profile, label.frame);
	const struct frame_name *name = profile_frame_name(profile, label.frame);
	u64 start = name ? name->function_start : frame->offset;
	u64 build = (u64)profile_file(profile, frame->file)->path << 32 |
		    profile_file_details(profile, frame->file).build_id;
	/* Without a source, only its address tells one function from another of its name. */
	u64 identity = place.source ?: label.kind == FRAME_JIT || label.inlined ? 0 : ~start;
	u32 at = account->definition = index_of(
		ledger,
		(struct key){ KEY_DEFINITION,
			      { build, identity, signature_of(ledger, place), label.name } },
		ledger->definitions.count);

	if (at == ledger->definitions.count)
		array_push(&ledger->definitions,
			   (struct definition){ label.name, label.dso, place.source });

	struct definition *definition = &ledger->definitions.items[at];

	account->line = index_of(ledger, (struct key){ KEY_LINE, { at, label.line } },
				 definition->lines.count);
	if (account->line == definition->lines.count)
		array_push(&definition->lines, (struct line_cost){ label.line });

	label_id outermost = labeler_frame(ledger->labeler, label.frame).first;

	account->body =
		index_of(ledger, (struct key){ KEY_BODY, { at, start } }, definition->bodies.count);
	if (account->body == definition->bodies.count)
		array_push(&definition->bodies,
			   (struct body){ frame->file, label.kind, true,
					  labeler_label(ledger->labeler, outermost)->name, start });

	struct body *body = &definition->bodies.items[account->body];

	body->inlined &= label.inlined;
	account->instruction =
		index_of(ledger, (struct key){ KEY_INSTRUCTION, { at, start, frame->offset } },
			 body->instructions.count);
	if (account->instruction == body->instructions.count)
		array_push(&body->instructions, (struct instruction_cost){ frame->offset, id });
}

static void charge(struct cost *cost, const struct entry *entry, bool is_leaf)
{
	bool running = entry->key.state == STATE_RUNNING;

	if (running && is_leaf)
		cost->self += entry->tally.weight;
	if (cost->last != entry)
		*(running ? &cost->running : &cost->waiting) += entry->tally.weight;
	cost->last = entry;
}

static void enter(struct ledger *ledger, const struct entry *entry, label_id label, bool is_leaf)
{
	struct account *account = column_at(&ledger->accounts, label, struct account);

	if (!account->is_known)
		open_account(ledger, label, account);
	if (!account->is_wanted)
		return;

	struct definition *definition = &ledger->definitions.items[account->definition];
	struct body *body = &definition->bodies.items[account->body];

	charge(&definition->cost, entry, is_leaf);
	charge(&definition->lines.items[account->line].cost, entry, is_leaf);
	charge(&body->cost, entry, is_leaf);
	charge(&body->instructions.items[account->instruction].cost, entry, is_leaf);
}

static int by_line(const void *a, const void *b)
{
	return COMPARE(((const struct line_cost *)a)->line, ((const struct line_cost *)b)->line);
}

static int by_offset(const void *left, const void *right)
{
	const struct instruction_cost *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

static int heaviest_body_first(const void *left, const void *right)
{
	const struct body *a = left, *b = right;

	return COMPARE(cost_total(&b->cost), cost_total(&a->cost)) ?: COMPARE(a->start, b->start);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct definition *a = left, *b = right;

	return COMPARE(cost_total(&b->cost), cost_total(&a->cost)) ?: COMPARE(a->source, b->source);
}

definition_list definitions_find(const struct report *report, text_id name)
{
	struct ledger ledger = { report->profile, report->labeler, name };
	auto_array label_list stack = { 0 };

	array_reserve(&ledger.definitions, 1);

	array_for_each(entry, &report->snapshot->entries) {
		stack.count = 0;
		labeler_stack(report->labeler, entry->key.user, entry->key.kernel, &stack);
		for (size_t i = 0; i < stack.count; i++)
			enter(&ledger, entry, stack.items[i], i + 1 == stack.count);
	}
	array_for_each(definition, &ledger.definitions) {
		array_sort(&definition->lines, by_line);
		array_sort(&definition->bodies, heaviest_body_first);
		array_for_each(body, &definition->bodies)
			array_sort(&body->instructions, by_offset);
	}
	array_sort(&ledger.definitions, heaviest_first);
	column_free(&ledger.accounts);
	intern_free(&ledger.keys);
	array_free(&ledger.index_of_key);
	return ledger.definitions;
}

void definitions_free(definition_list *definitions)
{
	array_for_each(definition, definitions) {
		array_for_each(body, &definition->bodies)
			array_free(&body->instructions);
		array_free(&definition->bodies);
		array_free(&definition->lines);
	}
	array_free(definitions);
}
