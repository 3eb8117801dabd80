#include "profile/proguard.h"

#include <sys/stat.h>

#include "base/text.h"
#include "profile/proguard_file.h"

#define LARGEST_MAPPING (1024 * MIB)
#define MAX_ALTERNATIVES 8

/* A method with those that were inlined in it at one range of lines, innermost first. */
struct chain {
	const struct mapped_method *first, *last;
};

typedef ARRAY(struct chain) chain_list;

void proguard_free(struct proguard *proguard)
{
	array_for_each(file, &proguard->files)
		proguard_file_destroy(*file);
	array_free(&proguard->files);
}

static const struct mapped_class *find_class(const struct proguard_file *file,
					     const struct intern *index, const char *name,
					     size_t length)
{
	u32 id = intern_find(index, name, length);

	return id == INTERN_ABSENT ? NULL : &file->classes.items[id];
}

/* Sets `file` to the one that has it. */
static const struct mapped_class *find_obfuscated(const struct proguard *proguard, const char *name,
						  size_t length, const struct proguard_file **file)
{
	array_for_each(each, &proguard->files) {
		const struct mapped_class *class =
			find_class(*file = *each, &(*each)->by_obfuscated, name, length);

		if (class)
			return class;
	}
	return NULL;
}

static int check_clashes(const struct proguard *proguard, const struct proguard_file *file,
			 struct error *error)
{
	array_for_each(class, &file->classes) {
		const struct proguard_file *other;
		const struct mapped_class *earlier = find_obfuscated(
			proguard, class->obfuscated, strlen(class->obfuscated), &other);

		if (earlier && strcmp(earlier->name, class->name) != 0)
			return fail(error, EINVAL,
				    "it has %.200s for %.200s, and an earlier mapping has %.200s; "
				    "give only those of one program",
				    class->name, class->obfuscated, earlier->name);
	}
	return 0;
}

int proguard_add_text(struct proguard *proguard, char *text, struct error *error)
{
	struct proguard_file *file = NULL;
	int result =
		proguard_file_parse(text, &file, error) ?: check_clashes(proguard, file, error);

	if (result)
		proguard_file_destroy(file);
	else
		array_push(&proguard->files, file);
	return result;
}

int proguard_add_file(struct proguard *proguard, const char *path, struct error *error)
{
	auto_fclose FILE *file = fopen(path, "re");
	auto_free char *text = NULL;
	struct stat status;
	size_t room;

	if (!file)
		return fail(error, errno, "cannot open %s: %m", path);
	if (!fstat(fileno(file), &status) && (size_t)status.st_size > LARGEST_MAPPING)
		return fail(error, EFBIG, "%s is over 1 GiB, which no mapping is", path);

	ssize_t size = getdelim(&text, &room, '\0', file);

	if (ferror(file))
		return fail(error, errno, "cannot read %s: %m", path);
	if (size > 0 && !text[size - 1])
		return fail(error, EINVAL, "%s is UTF-16, or not text; save it as UTF-8", path);

	char *taken = size > 0 ? text : xstrdup("");

	if (size > 0)
		text = NULL;
	if (proguard_add_text(proguard, taken, error))
		return fail(error, EINVAL, "%s: %s", path, error->message);
	return 0;
}

static const char *primitive_name(char letter)
{
	static const char *const names[] = { "boolean", "byte", "char",	 "short",
					     "int",	"long", "float", "double" };
	static const char letters[] = "ZBCSIJFD";
	const char *found = strchr(letters, letter);

	return found && letter ? names[found - letters] : "";
}

/* Turns "[ILa.b;)V" into "int[],shop.Item". */
static void restore_parameters(const struct proguard_file *file, const char *at, text_buffer *out)
{
	text_add(out, "");
	while (*at && *at != ')') {
		size_t dimensions = strspn(at, "[");

		at += dimensions;
		if (out->count)
			text_add(out, ",");
		if (*at == 'L') {
			size_t length = strcspn(++at, ";");
			const struct mapped_class *class =
				find_class(file, &file->by_obfuscated, at, length);

			text_add_bytes(out, class ? class->name : at,
				       class ? strlen(class->name) : length);
			at += length;
		} else {
			text_add(out, primitive_name(*at));
		}
		at += *at != '\0';
		while (dimensions--)
			text_add(out, "[]");
	}
}

static bool was_inlined_in(const struct mapped_method *inner, const struct mapped_method *outer)
{
	return inner->has_range && outer->has_range && outer->has_original &&
	       inner->from == outer->from && inner->to == outer->to &&
	       !strcmp(inner->obfuscated, outer->obfuscated);
}

static bool covers(const struct mapped_method *method, u32 line)
{
	return method->has_range && method->from <= line && line <= method->to;
}

/* Those that fit best. The parameters count for less than the line, since R8 changes them. */
static chain_list find_chains(const struct proguard_file *file, const struct mapped_class *class,
			      const char *name, const char *parameters, u32 line)
{
	chain_list chains = { 0 };
	int best = 0;

	for (size_t i = 0; i < class->method_count; i++) {
		struct chain chain = { &file->methods.items[class->first_method + i] };

		if (strcmp(chain.first->obfuscated, name) != 0)
			continue;
		for (chain.last = chain.first;
		     i + 1 < class->method_count && was_inlined_in(chain.last, chain.last + 1); i++)
			chain.last++;

		int fit =
			2 * covers(chain.first, line) + !strcmp(chain.last->parameters, parameters);

		if (fit > best)
			chains.count = 0;
		best = MAX(best, fit);
		if (fit == best)
			array_push(&chains, chain);
	}
	return chains;
}

static char *source_of(const struct proguard_file *file, const char *class_name)
{
	const struct mapped_class *class =
		find_class(file, &file->by_name, class_name, strlen(class_name));
	const char *dot = strrchr(class_name, '.'), *simple = dot ? dot + 1 : class_name;
	int package = simple - class_name;
	char *source =
		class && class->source ?
			xasprintf("%.*s%s", package, class_name, class->source) :
			xasprintf("%.*s.java", package + (int)strcspn(simple, "$"), class_name);

	for (int i = 0; i < package; i++)
		if (source[i] == '.')
			source[i] = '/';
	return source;
}

static u32 original_line(const struct mapped_method *method, u32 line)
{
	if (!covers(method, line))
		return method->has_range ? 0 : method->has_original ? method->original_from : line;
	if (!method->has_original)
		return line;
	return method->original_to > method->original_from ?
		       method->original_from + (line - method->from) :
		       method->original_from;
}

static void add_place(restored_places *places, const struct proguard_file *file, const char *class,
		      const char *name, u32 line)
{
	array_push(places, { xasprintf("%s.%s", class, name), source_of(file, class), line });
}

/* Without one chain at this line, all that can be told is which methods it may be. */
static void add_alternatives(restored_places *places, const struct proguard_file *file,
			     const struct mapped_class *class, const chain_list *chains, u32 line)
{
	const struct mapped_method *first = chains->items[0].last;
	cleanup(intern_free) struct intern seen = { 0 };
	auto_array text_buffer names = { 0 };

	array_for_each(chain, chains) {
		u32 count = seen.count;

		if (intern_add(&seen, chain->last->name, strlen(chain->last->name)) == count &&
		    count <= MAX_ALTERNATIVES)
			text_format(&names, "%s%s", count ? "|" : "",
				    count < MAX_ALTERNATIVES ? chain->last->name : "...");
	}
	add_place(places, file, seen.count == 1 && first->class ? first->class : class->name,
		  names.items, chains->count == 1 ? original_line(first, line) : 0);
}

restored_places proguard_restore(const struct proguard *proguard, const char *symbol, u32 line)
{
	auto_free char *text = xstrdup(symbol);
	char *descriptor = text, *class_name = strsep(&descriptor, "("), *name = strrchr(text, '.');
	restored_places places = { 0 };
	const struct proguard_file *file;

	if (!descriptor || !name)
		return places;
	for (char *at = text; at < text + strlen(symbol); at++)
		if (*at == '/')
			*at = '.';
	*name++ = '\0';

	/* The JVM names a lambda's class after the one that it is written in. */
	const char *lambda = strstr(class_name, "$$Lambda") ?: "";
	const struct mapped_class *class =
		find_obfuscated(proguard, class_name, strlen(class_name) - strlen(lambda), &file);

	if (!class)
		return places;
	if (*lambda) {
		array_push(&places,
			   { xasprintf("%s%s.%s", class->name, lambda, name), xstrdup("") });
		return places;
	}

	auto_array text_buffer parameters = { 0 };

	restore_parameters(file, descriptor, &parameters);

	auto_array chain_list chains = find_chains(file, class, name, parameters.items, line);

	if (!chains.count)
		add_place(&places, file, class->name, name, line);
	else if (chains.count > 1 || !covers(chains.items->first, line))
		add_alternatives(&places, file, class, &chains, line);
	else
		for (const struct mapped_method *at = chains.items->first; at <= chains.items->last;
		     at++)
			add_place(&places, file, at->class ?: class->name, at->name,
				  original_line(at, line));
	return places;
}

void restored_places_free(restored_places *places)
{
	array_for_each(place, places) {
		free(place->function);
		free(place->source);
	}
	array_free(places);
}
