#include "symbols/demangle.h"

#include <libiberty/ansidecl.h>
#include <setjmp.h>

#define LIBIBERTY_H /* leaves out its xcalloc and the like, which have the names of ours */
#include <libiberty/demangle.h>

#include "base/text.h"

/* The demanglers take stack in proportion to the symbol. */
#define MAX_MANGLED_LENGTH (16 * KIB)

struct output {
	text_buffer *text;
	jmp_buf full; /* a short symbol can stand for gigabytes */
};

bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool is_compiler_suffix(const char *word)
{
	static const char *const suffixes[] = {
		"cold",	 "isra",	"part",	  "constprop", "lto_priv",   "llvm",
		"clone", "specialized", "__uniq", "__part",    "localalias",
	};

	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (!strcmp(word, suffixes[i]))
			return true;
	return *word && !word[strspn(word, "0123456789")];
}

static char *strip_decoration(char *symbol)
{
	*strchrnul(symbol + !!*symbol, '@') = '\0';
	for (char *dot;
	     (dot = strrchr(symbol, '.')) && dot != symbol && is_compiler_suffix(dot + 1);)
		*dot = '\0';
	/* glibc's alias for calls from inside itself. */
	return starts_with(symbol, "__GI_") ? symbol + strlen("__GI_") : symbol;
}

static void add_piece(const char *piece, size_t size, void *opaque)
{
	struct output *output = opaque;

	text_add_bytes(output->text, piece, size);
	if (output->text->count > MAX_NAME_LENGTH)
		longjmp(output->full, 1);
}

static bool add_demangled(const char *symbol, text_buffer *text)
{
	struct output output = { text };

	if (!is_mangled(symbol) || strlen(symbol) > MAX_MANGLED_LENGTH)
		return false;
	/* Rust goes first, since its older scheme is also valid C++. */
	if (setjmp(output.full) || rust_demangle_callback(symbol, 0, add_piece, &output))
		return true;
	text->count = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, add_piece, &output);
}

void demangle(const char *symbol, text_buffer *out)
{
	auto_free char *copy = xstrdup(symbol);
	const char *version = strrchr(symbol, '@');
	const char *bare = strip_decoration(copy);

	out->count = 0;
	if (!add_demangled(bare, out)) {
		out->count = 0;
		text_add(out, bare);
	}
	/* "read@plt" is a stub, and not the function that it leads to. */
	if (version && !strcmp(version, "@plt"))
		text_add(out, version);
	shorten_name(out);
}

void shorten_name(text_buffer *name)
{
	if (name->count > MAX_NAME_LENGTH) {
		name->count = MAX_NAME_LENGTH - strlen("...");
		text_add(name, "...");
	}
}
