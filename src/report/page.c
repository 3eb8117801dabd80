#include "report/page.h"

#include <stdarg.h>
#include <wchar.h>

struct page page_open(FILE *out, const struct report *report)
{
	/* The output is UTF-8 whatever the user's locale, and wcwidth has to know. */
	locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	return (struct page){
		.out = out,
		.report = report,
		.labeler = report->labeler,
		.width = report->columns ? CLAMP(report->columns, 80, 160) : 100,
		.locale = locale,
		.outer_locale = uselocale(locale),
	};
}

void page_close(struct page *page)
{
	uselocale(page->outer_locale);
	if (page->locale)
		freelocale(page->locale);
}

static size_t step_over_character(const char **at)
{
	u32 code = utf8_next(at);

	return code < 0x80 ? 1 : abs(wcwidth(code));
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step_over_character(&text);
	return width;
}

/* The end of the longest start of `text` that takes at most `room` columns. */
static const char *end_of_columns(const char *text, size_t room)
{
	for (const char *next = text; *text; text = next) {
		size_t width = step_over_character(&next);

		if (width > room)
			break;
		room -= width;
	}
	return text;
}

static bool is_in_operator(const char *name, const char *bracket)
{
	bracket -= bracket[-1] == '<';
	return bracket - name >= 8 && !strncmp(bracket - 8, "operator", 8);
}

/* A name that opens with a bracket, as Rust's <T as Trait>::f does, keeps that pair. */
static void add_without_arguments(text_buffer *text, const char *name)
{
	unsigned depth = 0;

	text_add(text, "");
	for (const char *at = name; *at; at++) {
		if (*at == '<' && at > name && !is_in_operator(name, at) && !depth++)
			text_add(text, "<…");
		else if (*at == '>' && depth && at[-1] != '-')
			depth--;
		if (!depth)
			text_add_bytes(text, at, 1);
	}
	if (depth) {
		text->count = 0;
		text_add(text, name);
	}
}

void text_add_fitted(text_buffer *text, const char *name, size_t room)
{
	auto_array text_buffer shorter = { 0 };

	if (*end_of_columns(name, room)) {
		add_without_arguments(&shorter, name);
		name = shorter.items;
	}

	size_t width = text_width(name), head = room / 3;

	if (width <= room) {
		text_add(text, name);
		return;
	}

	const char *scope = strstr(end_of_columns(name, width - room - 1), "::");

	if (scope && text_width(scope) > room / 2) {
		text_format(text, "…%s", scope + 2);
		return;
	}

	const char *tail = end_of_columns(name, width - (room - head));

	if (*tail)
		step_over_character(&tail); /* makes room for the ellipsis */
	text_add_bytes(text, name, end_of_columns(name, head) - name);
	text_format(text, "…%s", tail);
}

void page_put(struct page *page, enum style style, const char *text)
{
	static const char *const codes[] = {
		[BOLD] = "1",
		[DIM] = "2",
		[ALERT] = "1;31",
		[STYLE_RUNNING] = "32",
		[STYLE_RUNNABLE] = "33",
		[STYLE_BLOCKED] = "36",
	};

	if (!*text)
		return;
	for (; page->unwritten_spaces; page->unwritten_spaces--)
		putc_unlocked(' ', page->out);
	if (page->report->colour && style != PLAIN)
		fprintf(page->out, "\033[%sm%s\033[m", codes[style], text);
	else
		fputs(text, page->out);
	page->column += text_width(text);
}

void page_format(struct page *page, enum style style, const char *format, ...)
{
	auto_array text_buffer text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_format_list(&text, format, arguments);
	va_end(arguments);
	page_put(page, style, text.items);
}

void page_skip_to(struct page *page, size_t column)
{
	if (column <= page->column)
		return;
	page->unwritten_spaces += column - page->column;
	page->column = column;
}

void page_end_line(struct page *page)
{
	fputc('\n', page->out);
	page->column = page->unwritten_spaces = 0;
	page->lines++;
}

void page_left(struct page *page, enum style style, const char *text, size_t width)
{
	auto_array text_buffer fitted = { 0 };
	size_t end = page->column + width;

	text_add_fitted(&fitted, text, width);
	page_put(page, style, fitted.items);
	page_skip_to(page, end);
}

void page_right(struct page *page, enum style style, const char *text, size_t width)
{
	size_t used = text_width(text), end = page->column + width;

	page_skip_to(page, used < width ? end - used : page->column + 1);
	page_put(page, style, text);
}

void page_wait_headings(struct page *page)
{
	/* Each unit stands over the class that starts with it. */
	page_put(page, BOLD, "  WAITS      MAX  µs ms s");
}

void page_wait_cells(struct page *page, const struct tally *tally, const u64 *time_by_length)
{
	static const char *const bars[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	size_t end = page->column + 18 + LENGTH_CLASSES;
	u64 waited = 0;

	for (unsigned i = 0; i < LENGTH_CLASSES; i++)
		waited += time_by_length[i];
	if (waited) {
		/* A part of one wait is still one wait. */
		struct figure waits = figure_count(MAX(tally->waits, 1));

		page_right(page, PLAIN, figure_estimate(waits, tally->estimated).text, 7);
		page_right(page, PLAIN, figure_time(tally->longest).text, 9);
		page_skip_to(page, end - LENGTH_CLASSES);
	}
	for (unsigned i = 0; waited && i < LENGTH_CLASSES; i++) {
		unsigned height = time_by_length[i] ? 1 + 7.5 * time_by_length[i] / waited : 0;

		page_put(page, height ? PLAIN : DIM, bars[height]);
	}
	page_skip_to(page, end);
}

void page_prose(struct page *page, enum style style, const char *text, size_t indent)
{
	while (*text) {
		const char *end = end_of_columns(text, page_room(page));

		if (*end) {
			const char *space = memrchr(text, ' ', end - text + 1);

			end = space ?: strchrnul(end, ' ');
		}
		page_format(page, style, "%.*s", (int)(end - text), text);
		page_end_line(page);
		text = end + strspn(end, " ");
		if (*text)
			page_skip_to(page, indent);
	}
}
