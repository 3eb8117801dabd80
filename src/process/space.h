/*
 * The executable mappings of one address space at one time. The kernel reports no unmapping, so a
 * mapping lasts until another covers it. A zeroed space is empty.
 */
#pragma once

#include "process/code_file.h"

struct mapping {
	u64 start, end, offset;
	struct code_file *file; /* holds a reference; NULL for anonymous memory */
	u64 displaced_at;	/* the version at which other code last lay here, plus one; or 0 */
	u32 probation;		/* stacks yet to pass through it before it is trusted to stay */
	bool doubtful;		/* it may have gone while records were being lost */
	bool used;		/* a stack has passed through it */
};

struct space {
	ARRAY(struct mapping) mappings; /* ascending */
	u64 version;			/* rises with every change */
};

void space_free(struct space *space);
void space_copy(struct space *to, const struct space *from);

/* Takes a reference of its own. Returns whether it displaced other code. */
bool space_map(struct space *space, const struct mapping *mapping);
void space_unmap(struct space *space, u64 start, u64 end);

/* Doubts each mapping that `current` does not bear out. Returns whether there were any. */
bool space_doubt(struct space *space, const struct space *current);

/* The mapping that surely holds this address, or NULL. Valid until the next change. */
struct mapping *space_find(const struct space *space, u64 address);
/* The last mapping that starts at or before it, or NULL. */
struct mapping *space_before(const struct space *space, u64 address);

static inline u64 mapping_offset(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->offset;
}
