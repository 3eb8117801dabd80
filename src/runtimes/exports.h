/*
 * Finds a few named symbols in files that processes have mapped. An unprivileged worker reads each
 * file once, and is not started before the first. Used by one thread.
 */
#pragma once

#include "base/worker.h"
#include "process/space.h"

/* All zero if the file does not define the symbol. The file may be lying. */
struct exported {
	u64 address; /* in the process */
	u64 size;
	/* Of a function: the part that the compiler set apart as rarely run, if any. */
	u64 cold_address, cold_size;
	/* Its first bytes, as the file has them. */
	union {
		u64 initial;
		u8 initial_bytes[768];
	};
};

struct exports;

/* Borrows the names, which are looked for in .dynsym and .symtab. */
struct exports *exports_create(struct nursery *nursery, const char *const *names, size_t count);
void exports_destroy(struct exports *exports);

/*
 * Fills in one export for each name. Returns whether the mapping's file defines any. The first call
 * for a file takes about a millisecond, so choose the mappings to ask about by their paths.
 */
bool exports_find(struct exports *exports, const struct mapping *code, struct exported *out);
