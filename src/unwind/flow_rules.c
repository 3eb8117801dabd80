/*
 * The state at an instruction follows from the one before it, except in two places: it is a guess
 * where a function starts, and whether a call comes back. So each guess is a trial, which is undone
 * if the code contradicts it, and is kept only with evidence: the code goes on to return with the
 * stack as it found it, or to join other code that agrees with it.
 */
#include "unwind/flow_rules.h"

#define MARGIN (16 * KIB)
#define SETTLING 256	/* decoding that starts anywhere has fallen into step by then */
#define CALLEE_SIZE 512 /* read of a function, to see whether it returns */
#define MAX_CALLEES 256
#define VISITS_PER_INSTRUCTION 16
#define MAX_DEPTH 4096
#define MAX_HEIGHT (1 << 29)
#define LOST INT32_MIN
#define STACK_ALIGNMENT 16

/* Distances are down from the CFA. */
struct state {
	int32_t height; /* of the stack pointer, or LOST */
	int32_t frame;	/* of the frame pointer, or 0 if it is not one */
	struct {
		int32_t slot; /* or 0 */
		bool is_overwritten;
	} saved[SAVED_COUNT];
};

struct node {
	struct instruction instruction;
	struct state state; /* before the instruction, once it is visited */
	u32 visit;	    /* 1 + its place in the order of visits, or 0 */
	bool is_start;	    /* of a function, for certain */
	bool is_boundary;   /* no call just before it comes back */
	bool is_in_symbol;
};

/* A place to go on from. */
struct lead {
	struct node *node;
	struct state state;
};

typedef ARRAY(struct lead) lead_array;

struct flow {
	const struct flow_hints *hints;
	struct state at_entry;
	ARRAY(struct node) nodes;
	ARRAY(struct node *) visited;
	lead_array branches, calls; /* stacks, of which each trial owns the top */
	lead_array postponed;
	size_t visits_left;
};

/* The earliest visit that a trial's code leads to. A return precedes them all. */
#define RETURNED 0
#define NO_EVIDENCE UINT32_MAX

struct outcome {
	u32 evidence;
	bool is_contradicted;
	bool loses_track; /* of the stack, as trampolines do, which no plain call enters */
	bool calls_well;  /* it makes a call, from a frame that is fit for one */
};

/* How much a guess needs in order to be kept. */
enum standard {
	PROVEN,
	PLAUSIBLE,
	CERTAIN_START
};

static struct node *node_at(const struct flow *flow, u64 address)
{
	size_t count = array_count_up_to(&flow->nodes, address);
	struct node *node = count ? &flow->nodes.items[count - 1] : NULL;

	return node && node->instruction.address == address ? node : NULL;
}

static struct node *node_after(const struct flow *flow, struct node *node)
{
	return node + 1 < flow->nodes.items + flow->nodes.count ? node + 1 : NULL;
}

static int32_t distance_of(const struct state *state, struct location location)
{
	if (location.anchor == FROM_SP && state->height != LOST)
		return state->height - location.offset;
	if (location.anchor == FROM_FP && state->frame)
		return state->frame - location.offset;
	return LOST;
}

static bool is_recoverable(const struct state *state, int which)
{
	return state->saved[which].slot || !state->saved[which].is_overwritten;
}

/* Returns false if no function would do this. */
static bool step(const struct flow *flow, const struct instruction *instruction,
		 struct state *state)
{
	const struct state before = *state;

	if (instruction->new_sp.anchor)
		state->height = distance_of(&before, instruction->new_sp);
	for (int which = 0; which < SAVED_COUNT; which++) {
		__typeof__(*state->saved) *saved = &state->saved[which];
		int32_t stored = distance_of(&before, instruction->saved[which].stored_at);
		int32_t loaded = distance_of(&before, instruction->saved[which].loaded_from);

		if (stored > 0 && !saved->slot && !saved->is_overwritten)
			saved->slot = stored;
		if (instruction->saved[which].is_written)
			saved->is_overwritten = !saved->slot || loaded != saved->slot;
		if (state->height != LOST && state->height < saved->slot &&
		    (before.height >= saved->slot || before.height == LOST))
			saved->slot = 0;
	}
	if (instruction->new_fp.anchor) {
		int32_t slot = state->saved[SAVED_FP].slot;

		state->frame = distance_of(&before, instruction->new_fp) == slot ? slot : 0;
		if (before.frame && state->saved[SAVED_FP].is_overwritten)
			return false;
	}
	return state->height == LOST ||
	       (state->height >= flow->at_entry.height && state->height < MAX_HEIGHT &&
		is_recoverable(state, SAVED_FP) && is_recoverable(state, SAVED_LINK));
}

/* With a frame pointer the height does not matter, and alloca makes it differ. */
static bool agree(const struct state *a, const struct state *b)
{
	return a->frame == b->frame && (a->frame || a->height == b->height) &&
	       a->saved[SAVED_FP].slot == b->saved[SAVED_FP].slot &&
	       a->saved[SAVED_LINK].slot == b->saved[SAVED_LINK].slot;
}

static bool can_return(const struct flow *flow, const struct state *state)
{
	return state->height == flow->at_entry.height && !state->saved[SAVED_FP].is_overwritten &&
	       !state->saved[SAVED_LINK].is_overwritten;
}

/* Code that was entered in its middle, or from the function before, is out by a return address. */
static bool is_aligned(const struct state *state)
{
	return state->height == LOST || !(state->height % STACK_ALIGNMENT);
}

static bool is_start_elsewhere(const struct flow_hints *hints, u64 address)
{
	const struct symbol *symbol = symbol_table_find(hints->symbols, address);

	return plt_find(hints->plt, address) ||
	       (symbol && symbol->range.start == address && symbol->type == STT_FUNC &&
		!strstr(symbol->name, ".cold"));
}

static void note_jump(struct flow *flow, u64 target, const struct state *state,
		      struct outcome *outcome)
{
	struct node *node = node_at(flow, target);

	if (node)
		array_push(&flow->branches, { node, *state });
	else if (can_return(flow, state) && is_start_elsewhere(flow->hints, target))
		outcome->evidence = RETURNED;
}

/* Visits one straight run of code, and leaves its branches and its call for later. */
static void follow(struct flow *flow, struct lead lead, struct outcome *outcome)
{
	for (struct node *node = lead.node; node; node = node_after(flow, node)) {
		const struct instruction *instruction = &node->instruction;

		if (node->visit) {
			outcome->is_contradicted = !agree(&node->state, &lead.state);
			outcome->evidence = MIN(outcome->evidence, node->visit);
			return;
		}
		if (!flow->visits_left || (node->is_start && !can_return(flow, &lead.state))) {
			outcome->is_contradicted = true;
			return;
		}
		flow->visits_left--;
		array_push(&flow->visited, node);
		node->visit = flow->visited.count;
		node->state = lead.state;
		outcome->is_contradicted =
			!step(flow, instruction, &lead.state) ||
			(instruction->control == RETURNS && !can_return(flow, &lead.state));
		if (outcome->is_contradicted)
			return;
		if (lead.state.height == LOST && !lead.state.frame) {
			outcome->loses_track = true;
			return;
		}
		switch (instruction->control) {
		case RETURNS:
			outcome->evidence = RETURNED;
			return;
		case CALLS:
			outcome->calls_well |= is_aligned(&lead.state);
			array_push(&flow->calls, { node, lead.state });
			return;
		case BRANCHES:
			note_jump(flow, instruction->target, &lead.state, outcome);
			break;
		case JUMPS:
			/* Straight after an epilogue, it is a tail call wherever it leads. */
			if (node != lead.node && node[-1].instruction.new_sp.anchor &&
			    can_return(flow, &lead.state) && !node_at(flow, instruction->target))
				outcome->evidence = RETURNED;
			note_jump(flow, instruction->target, &lead.state, outcome);
			return;
		case TRAPS:
			return;
		default:
			break;
		}
	}
}

/* Where a call would come back to, or NULL if no function goes on there. */
static struct node *return_site(const struct flow *flow, struct node *call)
{
	struct node *site = node_after(flow, call), *real = site;

	while (real && real->instruction.control == PADS && !real->is_boundary)
		real = node_after(flow, real);
	return real && !real->is_boundary ? site : NULL;
}

/* Returns the evidence for a guess that is kept; NO_EVIDENCE says nothing of whether it is. */
static u32 try_guess(struct flow *flow, struct lead guess, enum standard standard, unsigned depth)
{
	size_t visited = flow->visited.count, calls = flow->calls.count;
	size_t postponed = flow->postponed.count;
	struct outcome outcome = { .evidence = NO_EVIDENCE, .is_contradicted = depth > MAX_DEPTH };

	array_push(&flow->branches, guess);
	while (flow->branches.count && !outcome.is_contradicted)
		follow(flow, flow->branches.items[--flow->branches.count], &outcome);
	flow->branches.count = 0;

	bool is_plausible = (standard == CERTAIN_START && !outcome.loses_track) ||
			    (standard == PLAUSIBLE &&
			     (outcome.calls_well || (depth && guess.node->is_in_symbol)));

	for (size_t i = calls; i < flow->calls.count && !outcome.is_contradicted; i++) {
		struct lead call = flow->calls.items[i];
		struct lead after = { return_site(flow, call.node), call.state };
		u32 evidence = NO_EVIDENCE;

		if (after.node)
			evidence = try_guess(flow, after, PROVEN, depth + 1);
		if (after.node && !after.node->visit)
			array_push(&flow->postponed, after);
		if (is_aligned(&call.state))
			outcome.evidence = MIN(outcome.evidence, evidence);
	}
	flow->calls.count = calls;
	if (!outcome.is_contradicted && (is_plausible || outcome.evidence <= visited))
		return outcome.evidence;
	while (flow->visited.count > visited)
		flow->visited.items[--flow->visited.count]->visit = 0;
	flow->postponed.count = postponed;
	return NO_EVIDENCE;
}

static void try_start(struct flow *flow, struct node *node, enum standard standard)
{
	if (!node->visit)
		try_guess(flow, (struct lead){ node, flow->at_entry }, standard, 0);
}

static bool is_filler(const struct node *node)
{
	return node->instruction.control == PADS || node->instruction.control == TRAPS;
}

/*
 * Code that nothing is seen to lead to is a case of a jump table, or a function that is called
 * through a pointer or from afar.
 */
static void guess_the_rest(struct flow *flow)
{
	const struct node *dispatch = NULL, *previous = NULL;

	array_for_each(node, &flow->nodes) {
		u8 control = previous ? previous->instruction.control : GOES_ON;

		if (node->instruction.control == PADS)
			continue;
		if (node->is_boundary)
			dispatch = NULL;
		if (!is_filler(node) &&
		    (node->is_boundary || (control != GOES_ON && control != BRANCHES))) {
			if (dispatch && !node->visit)
				try_guess(flow, (struct lead){ node, dispatch->state }, PROVEN, 0);
			if (!node->visit)
				dispatch = NULL;
			try_start(flow, node, node->is_in_symbol ? PROVEN : PLAUSIBLE);
		}
		control = node->instruction.control;
		if (node->visit && !can_return(flow, &node->state) && control == JUMPS &&
		    node->instruction.is_by_register)
			dispatch = node;
		previous = node;
	}
}

/* Symbols mark the functions, and put decoding back in step after any data. */
static void decode(struct flow *flow, struct range range, u64 settled)
{
	const struct symbol_table *symbols = flow->hints->symbols;

	while (range.start < range.end) {
		const struct symbol *symbol = symbol_table_find(symbols, range.start);
		size_t next = array_count_up_to(&symbols->symbols, range.start);
		struct range piece = { range.start, range.end };
		struct cursor code = binary_bytes_at(flow->hints->binary, range.start);

		if (next < symbols->symbols.count)
			piece.end = MIN(piece.end, symbols->symbols.items[next].range.start);
		if (symbol)
			piece.end = MIN(piece.end, symbol->range.end);
		code.left = MIN(code.left, range_size(piece));
		while (code.left) {
			struct node node = {
				.instruction =
					decoder_take(flow->hints->decoder, &code, range.start),
				.is_boundary = range.start == piece.start,
				.is_in_symbol = symbol && symbol->is_sized,
			};

			node.is_start =
				node.is_boundary && is_start_elsewhere(flow->hints, range.start);
			if (range.start >= settled)
				array_push(&flow->nodes, node);
			range.start += node.instruction.size;
		}
		range.start = piece.end;
	}
	array_for_each(node, &flow->nodes) {
		struct node *callee = node->instruction.control == CALLS ?
					      node_at(flow, node->instruction.target) :
					      NULL;

		if (callee)
			callee->is_start = callee->is_boundary = true;
	}
}

static void flow_init(struct flow *flow, const struct flow_hints *hints, struct range range,
		      u64 settled)
{
	u8 pushed = hints->machine->call_pushes;

	*flow = (struct flow){ hints, { .height = pushed, .saved[SAVED_LINK].slot = pushed } };
	decode(flow, range, settled);
	flow->visits_left = flow->nodes.count * VISITS_PER_INSTRUCTION;
}

static void flow_deinit(struct flow *flow)
{
	array_free(&flow->nodes);
	array_free(&flow->visited);
	array_free(&flow->branches);
	array_free(&flow->calls);
	array_free(&flow->postponed);
}

static bool is_seen_to_return(const struct flow_hints *hints, u64 function)
{
	cleanup(flow_deinit) struct flow flow = { 0 };

	if (!function || plt_find(hints->plt, function))
		return false;
	flow_init(&flow, hints, (struct range){ function, function + CALLEE_SIZE }, function);
	return flow.nodes.count &&
	       try_guess(&flow, (struct lead){ flow.nodes.items, flow.at_entry }, PROVEN, 0) ==
		       RETURNED;
}

/*
 * Goes on after calls where the code has no evidence of its own, such as the end of a main function
 * that exits. These go last, so that they take no code from better claims.
 */
static void try_postponed(struct flow *flow)
{
	for (size_t callees = 0; flow->postponed.count;) {
		struct lead after = flow->postponed.items[--flow->postponed.count];
		const struct node *call = after.node - 1;

		if (!after.node->visit &&
		    (call->is_in_symbol || after.state.frame || call->instruction.is_by_register ||
		     (callees++ < MAX_CALLEES &&
		      is_seen_to_return(flow->hints, call->instruction.target))))
			try_guess(flow, after, PLAUSIBLE, 1);
	}
}

static struct place place_of(const struct state *state, int which, struct place if_unsaved)
{
	int32_t slot = state->saved[which].slot;

	if (slot)
		return place_at(PLACE_AT_CFA, -slot);
	return state->saved[which].is_overwritten ? place_at(PLACE_UNKNOWN, 0) : if_unsaved;
}

static struct rule rule_of(const struct machine *machine, const struct state *state)
{
	struct rule rule = leaf_rule(machine, 0);

	rule.cfa_register = state->frame ? machine->fp : machine->sp;
	rule.cfa_offset = state->frame ?: state->height;
	rule.return_address = place_of(state, SAVED_LINK, rule.return_address);
	rule.fp = place_of(state, SAVED_FP, rule.fp);
	rule.base.kind = PLACE_UNKNOWN;
	return rule;
}

static struct range range_of(const struct node *node)
{
	return (struct range){ node->instruction.address,
			       node->instruction.address + node->instruction.size };
}

/* Entry code runs straight on, to a jump or to a call that does not come back. */
static void paint_entry_guess(struct canvas *canvas, const struct flow *flow)
{
	struct node *first = node_at(flow, flow->hints->entry), *last = first;

	for (struct node *node = first; node && (node == first || !node->is_start);
	     node = node_after(flow, node)) {
		u8 control = node->instruction.control;

		if (control == RETURNS)
			break;
		if (control == CALLS || control == JUMPS || control == TRAPS)
			last = node;
		if (control == JUMPS || control == TRAPS || control == PADS)
			break;
	}
	if (first && (flow->hints->is_program || !first->visit))
		canvas_paint(canvas, (struct range){ range_of(first).start, range_of(last).end },
			     (struct rule){ RULE_ROOT });
}

struct range flow_window(struct range view)
{
	return (struct range){ view.start - MIN(view.start, MARGIN), view.end + MARGIN };
}

void paint_flow_rules(struct canvas *canvas, const struct flow_hints *hints, struct range gap)
{
	struct range range = range_overlap(gap, flow_window(canvas->view));
	cleanup(flow_deinit) struct flow flow = { 0 };

	flow_init(&flow, hints, range, range.start + (range.start == gap.start ? 0 : SETTLING));
	array_for_each(node, &flow.nodes)
		if (node->is_start)
			try_start(&flow, node, CERTAIN_START);
	guess_the_rest(&flow);
	try_postponed(&flow);
	guess_the_rest(&flow);
	array_for_each(node, &flow.visited)
		canvas_paint(canvas, range_of(*node), rule_of(hints->machine, &(*node)->state));
	paint_entry_guess(canvas, &flow);
}
