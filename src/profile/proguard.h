/*
 * Restores the names that ProGuard or R8 obfuscated, from their mapping files. A zeroed struct has
 * none. Once they have been added, any thread may restore names.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct proguard {
	ARRAY(struct proguard_file *) files;
};

void proguard_free(struct proguard *proguard);

/* A failure changes nothing. */
int proguard_add_file(struct proguard *proguard, const char *path, struct error *error);
/* The same for a file's contents, which it takes. */
int proguard_add_text(struct proguard *proguard, char *text, struct error *error);

struct restored_place {
	char *function; /* "shop.Cart.open|shut" if the mapping does not say which */
	char *source;
	u32 line;
};

typedef ARRAY(struct restored_place) restored_places;

/*
 * The methods at a line of this symbol (see java.h), innermost first: all but the last were
 * inlined. There are none if its class is not mapped.
 */
restored_places proguard_restore(const struct proguard *proguard, const char *symbol, u32 line);
void restored_places_free(restored_places *places);
