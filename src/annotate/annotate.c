#include "annotate/annotate.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "annotate/listing.h"
#include "annotate/lookup.h"
#include "base/clock.h"
#include "report/page.h"
#include "report/unnamed.h"
#include "symbols/rename.h"

#define CONTEXT 3
/* A shorter listing is shown whole. */
#define SHORT_LISTING 48
#define SHOWN_DEFINITIONS 8
#define SHOWN_BODIES 4
#define DEFAULT_PERCENT_LIMIT 0.5
#define INSTRUCTION_WIDTH 44

/* A definition while it is being shown. */
struct sheet {
	struct page *page;
	const struct annotate_options *options;
	const struct definition *definition;
	struct nursery **nursery;
	int binary;		   /* a negative errno if it was not found */
	struct error binary_error; /* and why */
};

static void show_note(struct page *page, const char *lead, const char *raw)
{
	auto_array text_buffer text = { 0 };

	text_add(&text, lead);
	text_add_printable(&text, raw);
	if (text.items[text.count - 1] != '.')
		text_add(&text, ".");
	page_prose(page, PLAIN, text.items, 2);
}

/* Running time is a share of the function's own, so that long waits do not flatten it. */
static void show_cost(const struct sheet *sheet, const struct cost *cost)
{
	const struct cost *whole = &sheet->definition->cost;
	struct page *page = sheet->page;

	if (whole->running) {
		page_right(page, cost->self >= whole->running / 10 ? ALERT : STYLE_RUNNING,
			   cost->self ? figure_share(cost->self, whole->running).text : "", 6);
		page_right(page, STYLE_RUNNING,
			   cost->running ? figure_share(cost->running, whole->running).text : "",
			   7);
	}
	if (whole->waiting)
		page_right(page, STYLE_BLOCKED,
			   cost->waiting ? figure_time(cost->waiting).text : "", 9);
}

static void show_headings(const struct sheet *sheet, const char *rest)
{
	const struct cost *whole = &sheet->definition->cost;

	page_format(sheet->page, BOLD, "%s%s%s", whole->running ? "  SELF  TOTAL" : "",
		    whole->waiting ? "  WAITING" : "", rest);
	page_end_line(sheet->page);
}

static bool is_notable(const struct sheet *sheet, const struct cost *cost)
{
	const struct report_options *options = &sheet->page->report->options;
	const struct cost *whole = &sheet->definition->cost;
	double share =
		(options->has_percent_limit ? options->percent_limit : DEFAULT_PERCENT_LIMIT) / 100;

	return (cost->running && cost->running >= whole->running * share) ||
	       (cost->waiting && cost->waiting >= whole->waiting * share);
}

static void show_gap(const struct sheet *sheet, const struct cost *cost, size_t width)
{
	show_cost(sheet, cost);
	page_right(sheet->page, DIM, "...", width);
	page_end_line(sheet->page);
}

static void show_line(const struct sheet *sheet, const struct source *source, u32 line,
		      const struct cost *cost)
{
	auto_array text_buffer text = { 0 };

	show_cost(sheet, cost);
	page_format(sheet->page, DIM, line ? " %6u" : "      ?", line);
	page_skip_to(sheet->page, sheet->page->column + 2);
	source_add_line(source, line, &text);
	page_put(sheet->page, cost_total(cost) ? PLAIN : DIM, text.items);
	page_end_line(sheet->page);
}

/* Every line that has time is shown, and the notable ones with their neighbours. */
static void show_lines(const struct sheet *sheet, const struct source *source)
{
	const struct line_cost *lines = sheet->definition->lines.items;
	size_t count = sheet->definition->lines.count;
	u64 next = 0, context_end = 0, known = source->line_starts.count;

	show_headings(sheet, "   LINE  SOURCE");
	for (size_t i = 0; i <= count; i++) {
		u64 line = i < count ? lines[i].line : known + 1;
		u64 reach = i < count && line && is_notable(sheet, &lines[i].cost) ? CONTEXT : 0;
		u64 from = MAX(line - MIN(line, reach), 1);

		if (next && i < count &&
		    (sheet->options->full || from <= MAX(context_end, next) + 1))
			context_end = line;
		for (; next && next < MIN(context_end, line) && next <= known; next++)
			show_line(sheet, source, next, &(struct cost){ 0 });
		if (i == count)
			break;
		if (next && next < from && known)
			show_gap(sheet, &(struct cost){ 0 }, 7);
		for (next = MAX(next, from); next < line && next <= known; next++)
			show_line(sheet, source, next, &(struct cost){ 0 });
		show_line(sheet, source, line, &lines[i].cost);
		next = line ? line + 1 : 0;
		context_end = MAX(context_end, next + reach);
	}
}

/* Whoever owns the binary may have chosen its paths. */
static int read_source(const struct sheet *sheet, struct source *source, struct stat *binary,
		       struct error *error)
{
	const struct profile *profile = sheet->page->report->profile;
	auto_array user_list users = { 0 };

	array_append(&users, sheet->options->users.items, sheet->options->users.count);
	if (sheet->binary >= 0 && !fstat(sheet->binary, binary))
		array_push(&users, binary->st_uid);
	return source_read(profile_string(profile, sheet->definition->source),
			   sheet->options->source_folder, &users, source, error);
}

static void show_source(const struct sheet *sheet)
{
	const struct definition *definition = sheet->definition;
	const struct body *body = definition->bodies.items;
	cleanup(source_free) struct source source = { 0 };
	auto_array text_buffer remedy = { 0 };
	struct stat binary = { 0 };
	struct error error;

	if (!definition->source) {
		if (body->kind != FRAME_USER)
			return;
		describe_remedy(&remedy, sheet->page->report->profile, body->file);
		show_note(sheet->page, "No source lines: the binary had no debug information. ",
			  remedy.items);
		return;
	}
	if (read_source(sheet, &source, &binary, &error))
		show_note(sheet->page, "No source text: ", error.message);
	else if (definition->lines.items[definition->lines.count - 1].line >
		 source.line_starts.count)
		show_note(sheet->page,
			  "This is not the text that was compiled: it is too short. It is ",
			  source.path);
	else if (binary.st_mtime && source.modified / SECOND > (u64)binary.st_mtime)
		show_note(sheet->page, "The lines may have moved, since the binary is older than ",
			  source.path);
	page_end_line(sheet->page);
	show_lines(sheet, &source);
}

/* "work.c:12 in spin": the function's own line, and what was inlined there. */
static void show_origin(const struct sheet *sheet, label_id id)
{
	struct page *page = sheet->page;
	struct label own = *labeler_label(page->labeler, id);
	struct label_range all = labeler_frame(page->labeler, own.frame);

	if (own.source)
		page_format(page, DIM, "  %s:%u", basename(page_text(page, own.source)), own.line);
	if (id + 1 < all.first + all.count) {
		auto_array text_buffer name = { 0 };

		text_add_fitted(&name, page_text(page, labeler_label(page->labeler, id + 1)->name),
				MAX(page_room(page), 28) - 4);
		page_format(page, DIM, " in %s", name.items);
	}
}

static void show_offsets(const struct sheet *sheet, const struct body *body)
{
	show_headings(sheet, "    OFFSET");
	array_for_each(hot, &body->instructions) {
		auto_free char *offset = xasprintf("+0x%" PRIx64, hot->offset - body->start);

		show_cost(sheet, &hot->cost);
		page_right(sheet->page, PLAIN, offset, 10);
		show_origin(sheet, hot->label);
		page_end_line(sheet->page);
	}
}

struct mark {
	struct cost cost;
	label_id label;
	bool is_shown;
};

static bool is_system_call(const struct listing *listing, size_t index)
{
	const char *text = listing->texts.items + listing->instructions.items[index].text;

	return starts_with(text, "syscall") || starts_with(text, "svc ");
}

/* The kernel is seen from the instruction after the one that entered it. */
static void place_cost(const struct listing *listing, struct mark *marks, size_t at,
		       const struct instruction_cost *hot)
{
	bool follows_call = at && hot->offset == listing->instructions.items[at].offset &&
			    is_system_call(listing, at - 1);
	struct mark *caller = &marks[at - follows_call];

	marks[at].label = caller->label = hot->label;
	marks[at].cost.self += hot->cost.self;
	marks[at].cost.running += hot->cost.self;
	caller->cost.running += hot->cost.running - hot->cost.self;
	caller->cost.waiting += hot->cost.waiting;
}

/* NULL if some time has no instruction. */
static struct mark *mark_instructions(const struct sheet *sheet, const struct body *body,
				      const struct listing *listing)
{
	size_t count = listing->instructions.count;
	struct mark *marks = xcalloc(count + 1, sizeof(*marks));
	bool whole = sheet->options->full || (count <= SHORT_LISTING && !body->inlined);

	array_for_each(hot, &body->instructions) {
		size_t at = listing_find(listing, hot->offset);

		if (at == count) {
			free(marks);
			return NULL;
		}
		place_cost(listing, marks, at, hot);
	}
	for (size_t i = 0; i < count; i++) {
		marks[i].is_shown |= whole;
		if (is_notable(sheet, &marks[i].cost))
			for (size_t near = i - MIN(i, CONTEXT); near <= MIN(i + CONTEXT, count);
			     near++)
				marks[near].is_shown = true;
	}
	return marks;
}

static void show_instructions(const struct sheet *sheet, const struct listing *listing,
			      const struct mark *marks)
{
	struct page *page = sheet->page;
	struct cost left_out = { 0 };
	size_t count = listing->instructions.count;

	show_headings(sheet, "   ADDRESS  INSTRUCTION");
	for (size_t i = 0; i < count; i++) {
		const struct listed_instruction *instruction = &listing->instructions.items[i];
		const struct cost *cost = marks[i].is_shown ? &marks[i].cost : &left_out;

		if (!marks[i].is_shown) {
			left_out.self += marks[i].cost.self;
			left_out.running += marks[i].cost.running;
			left_out.waiting += marks[i].cost.waiting;
			if (i + 1 < count && !marks[i + 1].is_shown)
				continue;
			show_gap(sheet, &left_out, 10);
			left_out = (struct cost){ 0 };
			continue;
		}
		show_cost(sheet, cost);
		page_format(page, DIM, " %9" PRIx64 "  ", instruction->address);

		size_t end = page->column + INSTRUCTION_WIDTH;

		page_put(page, cost_total(cost) ? PLAIN : DIM,
			 listing->texts.items + instruction->text);
		page_skip_to(page, end);
		if (cost_total(cost))
			show_origin(sheet, marks[i].label);
		page_end_line(page);
	}
}

static int disassemble(const struct sheet *sheet, const struct body *body, struct error *error)
{
	u64 last = body->instructions.items[body->instructions.count - 1].offset;
	cleanup(listing_free) struct listing listing = { 0 };
	int status = *sheet->nursery ? 0 : nursery_create(sheet->nursery, error);

	status = status ?:
			  listing_read(*sheet->nursery, sheet->binary, body->start, last, &listing,
				       error);
	if (status)
		return status;

	auto_free struct mark *marks = mark_instructions(sheet, body, &listing);

	if (!marks)
		return fail(error, ENOEXEC,
			    "the binary's code does not reach the sampled addresses");
	show_instructions(sheet, &listing, marks);
	return 0;
}

static void show_body(const struct sheet *sheet, const struct body *body)
{
	struct page *page = sheet->page;
	struct error error;

	page_end_line(page);
	if (body->inlined || sheet->definition->bodies.count > 1) {
		page_format(page, BOLD, "%s %s", body->inlined ? "Inlined in" : "As",
			    page_text(page, body->host));
		page_format(
			page, PLAIN, ": %s of its time",
			figure_share(cost_total(&body->cost), cost_total(&sheet->definition->cost))
				.text);
		page_end_line(page);
	}
	if (sheet->binary >= 0 && !disassemble(sheet, body, &error))
		return;
	if (sheet->binary >= 0)
		show_note(page, "No instructions: ", error.message);
	show_offsets(sheet, body);
}

static void show_bodies(const struct sheet *sheet)
{
	size_t count = sheet->definition->bodies.count;
	size_t shown = sheet->options->full ? count : MIN(count, SHOWN_BODIES);

	if (sheet->binary < 0) {
		page_end_line(sheet->page);
		show_note(sheet->page, "No instructions: ", sheet->binary_error.message);
	}
	/* The offsets of generated code mean nothing to a reader. */
	if (sheet->definition->bodies.items->kind == FRAME_JIT)
		return;
	for (size_t i = 0; i < shown; i++)
		show_body(sheet, &sheet->definition->bodies.items[i]);
	if (shown < count) {
		page_end_line(sheet->page);
		page_format(sheet->page, DIM, "--full also shows %zu smaller cop%s.", count - shown,
			    count - shown > 1 ? "ies" : "y");
		page_end_line(sheet->page);
	}
}

static void show_title(struct page *page, const struct definition *definition)
{
	const struct cost *cost = &definition->cost;
	u64 running = 0;

	array_for_each(entry, &page->report->snapshot->entries)
		running += entry->key.state == STATE_RUNNING ? entry->tally.weight : 0;
	page_put(page, BOLD, page_text(page, definition->name));
	if (definition->dso)
		page_format(page, PLAIN, " in %s", page_text(page, definition->dso));
	if (definition->source)
		page_format(page, PLAIN, ", %s",
			    page_text(page, labeler_string(page->labeler, definition->source)));
	page_end_line(page);
	if (cost->running)
		page_format(
			page, PLAIN, "Running ~%s, %s of all; %s of that in itself.%s",
			figure_time(cost->running).text, figure_share(cost->running, running).text,
			cost->self ? figure_estimate(figure_time(cost->self), true).text : "none",
			cost->waiting ? " " : "");
	if (cost->waiting)
		page_format(
			page, PLAIN, "Waiting %s, %s of all.", figure_time(cost->waiting).text,
			figure_share(cost->waiting, page->report->snapshot->weight - running).text);
	page_end_line(page);
}

static int open_binary(struct sheet *sheet)
{
	const struct body *body = sheet->definition->bodies.items;

	if (body->kind == FRAME_USER)
		return profile_open_binary(sheet->page->report->profile, body->file,
					   sheet->options->symfs, &sheet->binary_error);
	return fail(&sheet->binary_error, ENOTSUP, "%s",
		    body->kind == FRAME_KERNEL ?
			    "a recording does not hold the kernel's code" :
			    "this code was generated or interpreted as the program ran");
}

int annotate(FILE *out, const struct report *report, const struct annotate_options *options,
	     struct error *error)
{
	cleanup(page_close) struct page page = page_open(out, report);
	cleanup(definitions_free) definition_list definitions = { 0 };
	struct nursery *nursery = NULL;
	int status = look_up_function(report, options->function, &definitions, error);

	if (status)
		return status;

	size_t shown =
		options->full ? definitions.count : MIN(definitions.count, SHOWN_DEFINITIONS);

	if (definitions.count > 1)
		page_format(&page, BOLD, "%zu functions have this name%s.", definitions.count,
			    shown < definitions.count ?
				    ", of which --full also shows the smallest" :
				    "");
	for (size_t i = 0; i < shown; i++) {
		struct sheet sheet = { &page, options, &definitions.items[i], &nursery };

		for (int blank = i ? 2 : 2 * (definitions.count > 1); blank--;)
			page_end_line(&page);
		sheet.binary = open_binary(&sheet);
		show_title(&page, sheet.definition);
		show_source(&sheet);
		show_bodies(&sheet);
		close_at(&sheet.binary);
	}
	nursery_destroy(nursery);
	return 0;
}
