/* Building and matching text, and making text from outside safe to show. */
#pragma once

#include <stdarg.h>

#include "base/array.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool starts_with(const char *text, const char *prefix)
{
	return (*text == *prefix || !*prefix) && !strncmp(text, prefix, strlen(prefix));
}

/* `prefixes` ends with NULL. */
bool starts_with_any(const char *text, const char *const *prefixes);

bool ends_with(const char *text, const char *ending);

/* Whether a file's name ends so, in either letter case. */
bool has_ending(const char *name, const char *ending);

/* Cuts off white space at both ends, in place, and returns where the rest starts. */
char *trim_spaces(char *text);

/* How many bytes to skip at the start of a file that an editor has saved. */
static inline size_t byte_order_mark_size(const char *text)
{
	return starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

/* Once anything has been added, even nothing, `items` is a string. A zeroed one is empty. */
typedef ARRAY(char) text_buffer;

void text_add_bytes(text_buffer *text, const char *bytes, size_t size);
void text_add(text_buffer *text, const char *string);
void text_format(text_buffer *text, const char *format, ...) printf_like(2);
void text_format_list(text_buffer *text, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

/*
 * Adds valid UTF-8 that stays on its line and reads in order: a bad byte becomes U+FFFD, and a
 * control or direction character a question mark.
 */
void text_add_printable(text_buffer *text, const char *raw);

/* The same for a name, in which a semicolon, the separator of frames, also becomes a colon. */
void text_add_name(text_buffer *text, const char *raw);

/* Reads one character and steps over it. A bad byte reads as U+FFFD. */
u32 utf8_next(const char **at);
