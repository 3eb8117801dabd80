/* One mapping file, as parsed. Its strings point into its text. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

/* "4:6:long shop.Item.price(int):7:9 -> a", in which both ranges and the class are optional. */
struct mapped_method {
	const char *obfuscated, *name, *parameters;
	const char *class; /* NULL unless it was inlined or moved from another */
	u32 from, to, original_from, original_to;
	bool has_range, has_original;
};

struct mapped_class {
	const char *obfuscated, *name;
	const char *source; /* or NULL */
	size_t first_method, method_count;
};

struct proguard_file {
	char *text;
	ARRAY(struct mapped_method) methods;
	ARRAY(struct mapped_class) classes;
	struct intern by_obfuscated, by_name; /* both have the classes' indices as ids */
};

/* Takes the text. */
int proguard_file_parse(char *text, struct proguard_file **out, struct error *error);
void proguard_file_destroy(struct proguard_file *file);
