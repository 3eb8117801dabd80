#include "base/text.h"

#define REPLACEMENT 0xfffd
#define SPACES " \t\r\n\v\f"

bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (starts_with(text, *prefixes))
			return true;
	return false;
}

/* As many of its last bytes as the ending has, or all. */
static const char *tail_of(const char *text, const char *ending)
{
	size_t length = strlen(text);

	return text + length - MIN(length, strlen(ending));
}

bool ends_with(const char *text, const char *ending)
{
	return !strcmp(tail_of(text, ending), ending);
}

bool has_ending(const char *name, const char *ending)
{
	return !strcasecmp(tail_of(name, ending), ending);
}

char *trim_spaces(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(SPACES, end[-1]))
		*--end = '\0';
	return text + strspn(text, SPACES);
}

void text_add_bytes(text_buffer *text, const char *bytes, size_t size)
{
	array_reserve(text, size + 1);
	memcpy(text->items + text->count, bytes, size);
	text->count += size;
	text->items[text->count] = '\0';
}

void text_add(text_buffer *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_format_list(text_buffer *text, const char *format, va_list arguments)
{
	va_list again;

	va_copy(again, arguments);
	int size = vsnprintf(NULL, 0, format, again);
	va_end(again);

	size = MAX(size, 0);
	array_reserve(text, size + 1);
	vsnprintf(text->items + text->count, size + 1, format, arguments);
	text->count += size;
}

void text_format(text_buffer *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_format_list(text, format, arguments);
	va_end(arguments);
}

u32 utf8_next(const char **at)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const u8 *bytes = (const u8 *)(*at)++;

	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return REPLACEMENT;

	unsigned size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	u32 code = bytes[0] & (0x7f >> size);

	for (unsigned i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return REPLACEMENT;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return REPLACEMENT;
	*at += size - 1;
	return code;
}

static bool is_control(u32 code)
{
	switch (code) {
	case 0 ... 0x1f:
	case 0x7f ... 0x9f:
	case 0x61c: /* marks of direction */
	case 0x200e ... 0x200f:
	case 0x2028 ... 0x202e: /* line breaks, embeddings and overrides */
	case 0x2066 ... 0x2069: /* isolates */
	case 0xfeff:
	case 0xfffe ... 0xffff: /* XML refuses these */
		return true;
	default:
		return false;
	}
}

void text_add_printable(text_buffer *text, const char *raw)
{
	for (;;) {
		const char *start = raw;

		while (*raw >= ' ' && *raw <= '~')
			raw++;
		text_add_bytes(text, start, raw - start);
		if (!*raw)
			return;

		start = raw;
		u32 code = utf8_next(&raw);

		if (code == REPLACEMENT)
			text_add(text, "\xef\xbf\xbd");
		else if (is_control(code))
			text_add(text, "?");
		else
			text_add_bytes(text, start, raw - start);
	}
}

void text_add_name(text_buffer *text, const char *raw)
{
	size_t start = text->count;

	text_add_printable(text, raw);
	for (char *at = text->items + start; (at = strchr(at, ';'));)
		*at = ':';
}
