/* Lays out the text report: columns, colour, and names that must fit. All text is clean already. */
#pragma once

#include <locale.h>

#include "report/figures.h"
#include "report/report.h"

/* The answer belongs in this many lines. */
#define FIRST_SCREEN 40

enum style {
	PLAIN,
	BOLD,
	DIM,
	ALERT,
	STYLE_RUNNING,
	STYLE_RUNNABLE,
	STYLE_BLOCKED,
};

struct page {
	FILE *out;
	const struct report *report;
	struct labeler *labeler;
	size_t width;
	size_t lines, column;
	size_t unwritten_spaces; /* so that no line ends in any */
	locale_t locale, outer_locale;
};

struct page page_open(FILE *out, const struct report *report);
void page_close(struct page *page);

/* In terminal columns. This and text_add_fitted need an open page. */
size_t text_width(const char *text);

/*
 * Adds a name in at most `room` columns, by leaving out template arguments, scopes or its
 * middle.
 */
void text_add_fitted(text_buffer *text, const char *name, size_t room);

void page_put(struct page *page, enum style style, const char *text);
void page_format(struct page *page, enum style style, const char *format, ...) printf_like(3);
void page_skip_to(struct page *page, size_t column);
void page_end_line(struct page *page);

/* Cells. A left one is fitted to its width; a right one keeps a space before it. */
void page_left(struct page *page, enum style style, const char *text, size_t width);
void page_right(struct page *page, enum style style, const char *text, size_t width);

/* The columns WAITS and MAX, and LENGTHS: how the time divides among lengths of wait. */
void page_wait_headings(struct page *page);
void page_wait_cells(struct page *page, const struct tally *tally, const u64 *time_by_length);

/* Whole lines, broken between words and continued at `indent`. */
void page_prose(struct page *page, enum style style, const char *text, size_t indent);

static inline size_t page_room(const struct page *page)
{
	return page->width - MIN(page->column, page->width);
}

static inline const char *page_text(const struct page *page, text_id text)
{
	return labeler_text(page->labeler, text);
}

static inline enum style style_of_state(enum thread_state state)
{
	return state == STATE_RUNNING  ? STYLE_RUNNING :
	       state == STATE_RUNNABLE ? STYLE_RUNNABLE :
					 STYLE_BLOCKED;
}
