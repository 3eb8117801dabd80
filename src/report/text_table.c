/* The text report's tables of functions, and of the keys of --sort. */
#include <ctype.h>

#include "report/text.h"

#define SHOWN_FUNCTIONS 20
#define WIDEST_DSO 20
#define WIDEST_CELL 64
/* With less room, a function's file is left out, and then its caller. */
#define ROOM_FOR_DSO 54
#define ROOM_FOR_CALLER 36

void page_row_shares(struct page *page, const struct selection *selection, const struct row *row,
		     bool with_total)
{
	struct figure time = figure_estimate(figure_time(row->self.weight), row->self.estimated);

	page_right(page, PLAIN, figure_share(row->self.weight, selection->weight).text, 6);
	page_right(page, PLAIN, row->self.weight ? time.text : "-", 9);
	if (with_total)
		page_right(page, PLAIN, figure_share(row->total, selection->weight).text, 7);
}

/* Keeps the rows whose total reaches `least`. */
static void drop_light_rows(row_list *rows, u64 least)
{
	size_t kept = 0;

	array_for_each(row, rows)
		if (row->total >= least)
			rows->items[kept++] = *row;
	rows->count = kept;
}

static size_t widest_cell(const struct page *page, const row_list *rows, enum sort_key key)
{
	size_t widest = strlen(sort_key_name(key));

	array_for_each(row, rows)
		widest = MAX(widest, text_width(page_text(page, row->cells[key])));
	return widest;
}

struct function_reader {
	struct stack_reader reader;
	struct labeler *labeler;
};

/*
 * Every wait ends in the scheduler, so its self time goes to the function that called the
 * kernel.
 */
static void read_functions(struct stack_reader *reader, const struct entry_key *key,
			   label_list *out)
{
	bool ends_before_kernel = state_is_waiting(key->state) && key->user > STACK_TRUNCATED;

	labeler_stack(container_of(reader, struct function_reader, reader)->labeler, key->user,
		      ends_before_kernel ? STACK_NONE : key->kernel, out);
}

static row_list function_rows(struct page *page, const struct selection *selection)
{
	struct function_reader functions = { { read_functions }, page->labeler };

	return rows_collapse_with(page->labeler, &selection->entries,
				  &(struct sort_keys){ { SORT_SYMBOL, SORT_DSO }, 2 },
				  &functions.reader);
}

struct function_columns page_function_headings(struct page *page, const row_list *rows)
{
	size_t name = widest_cell(page, rows, SORT_SYMBOL), dso = widest_cell(page, rows, SORT_DSO);
	size_t room = MAX(page_room(page), 12);
	struct function_columns columns = {
		.dso = room >= ROOM_FOR_DSO ? MIN(MIN(dso, WIDEST_DSO), (room - 6) / 4) : 0,
		.has_caller = room >= ROOM_FOR_CALLER,
	};
	size_t widest = columns.has_caller ? (room - 6 - columns.dso) * 3 / 5 : room - 2;

	columns.name = CLAMP(name, strlen("FUNCTION"), widest);
	page_skip_to(page, page->column + 2);
	page_left(page, BOLD, "FUNCTION", columns.name + 2);
	if (columns.dso)
		page_left(page, BOLD, "IN", columns.dso + 2);
	page_put(page, BOLD, columns.has_caller ? "MAIN CALLER" : "");
	return columns;
}

void page_function_cells(struct page *page, struct function_columns columns, const struct row *row)
{
	bool says_share = row->caller && row->caller_weight < row->self.weight / 10 * 9;
	auto_array text_buffer caller = { 0 };

	page_skip_to(page, page->column + 2);
	page_left(page, PLAIN, page_text(page, row->cells[SORT_SYMBOL]), columns.name);
	if (columns.dso) {
		page_skip_to(page, page->column + 2);
		page_left(page, DIM, page_text(page, row->cells[SORT_DSO]), columns.dso);
	}
	if (!columns.has_caller)
		return;
	page_skip_to(page, page->column + 2);
	text_add_fitted(&caller, page_text(page, row->caller),
			page_room(page) - (says_share ? 7 : 0));
	page_put(page, PLAIN, caller.items);
	if (says_share)
		page_format(page, DIM, " (%s)",
			    figure_share(row->caller_weight, row->self.weight).text);
}

void show_functions(struct page *page, const struct selection *selection)
{
	auto_array row_list rows = function_rows(page, selection);

	if (page->report->options.has_percent_limit) {
		drop_light_rows(&rows, least_weight(page, selection, 0));
	} else {
		rows.count = MIN(rows.count, SHOWN_FUNCTIONS);
		while (rows.count > 1 &&
		       rows.items[rows.count - 1].self.weight <= least_weight(page, selection, 0.2))
			rows.count--;
	}

	page_end_line(page);
	page_put(page, BOLD, "  SELF     TIME  TOTAL");

	struct function_columns columns = page_function_headings(page, &rows);

	page_end_line(page);
	array_for_each(row, &rows) {
		page_row_shares(page, selection, row, true);
		page_function_cells(page, columns, row);
		page_end_line(page);
	}
}

/* A cell that is too long pushes the rest along, since this table is the one that leaves out
 * nothing. */
static void show_cell(struct page *page, enum style style, const char *text, enum sort_key key,
		      size_t width)
{
	size_t start = page->column + 2;

	if (sort_key_is_number(key)) {
		page_right(page, style, text, width + 2);
		return;
	}
	page_skip_to(page, start);
	page_put(page, style, *text ? text : "-");
	page_skip_to(page, start + MIN(width, WIDEST_CELL));
}

void show_sorted_table(struct page *page, const struct selection *selection)
{
	const struct sort_keys *keys = &page->report->options.sort;
	auto_array row_list rows = rows_collapse(page->labeler, &selection->entries, keys);
	bool with_total = sort_keys_have_frames(keys), with_waits = false;
	size_t widths[SORT_KEY_COUNT];

	drop_light_rows(&rows, least_weight(page, selection, 0));
	array_for_each(row, &rows)
		with_waits |= row->self.longest != 0;

	page_end_line(page);
	page_put(page, BOLD, with_total ? "  SELF     TIME  TOTAL" : " SHARE     TIME");
	if (with_waits)
		page_wait_headings(page);
	for (unsigned i = 0; i < keys->count; i++) {
		auto_free char *heading = xstrdup(sort_key_name(keys->keys[i]));

		for (char *letter = heading; *letter; letter++)
			*letter = toupper(*letter);
		widths[i] = widest_cell(page, &rows, keys->keys[i]);
		show_cell(page, BOLD, heading, keys->keys[i], widths[i]);
	}
	page_end_line(page);

	array_for_each(row, &rows) {
		page_row_shares(page, selection, row, with_total);
		if (with_waits)
			page_wait_cells(page, &row->self, row->time_by_length);
		for (unsigned i = 0; i < keys->count; i++)
			show_cell(page, PLAIN, page_text(page, row->cells[keys->keys[i]]),
				  keys->keys[i], widths[i]);
		page_end_line(page);
	}
}
