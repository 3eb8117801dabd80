/* Numbers as text, for outputs of many millions, in which printf would take most of the time. */
#pragma once

#include "base/text.h"

#define MOST_DIGITS 20

/* Writes a string, and returns its end. It takes at most MOST_DIGITS + 1 bytes. */
char *put_digits(char *at, u64 number, unsigned least);

/* With zeros in front up to `least` digits. Inline, so that the lead's length is known. */
static inline void text_add_digits(text_buffer *text, const char *lead, u64 number, unsigned least)
{
	size_t lead_size = strlen(lead);

	array_reserve(text, lead_size + MOST_DIGITS + 1);

	char *at = mempcpy(text->items + text->count, lead, lead_size);

	text->count = put_digits(at, number, least) - text->items;
}

static inline void text_add_number(text_buffer *text, const char *lead, u64 number)
{
	text_add_digits(text, lead, number, 1);
}
