/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a runtime adds to the stack being taken: facts that will have changed by the time it is
 * read. */
#pragma once

#include "workspace.bpf.h"

PER_WORKSPACE(notebooks, struct notes_record);

/* The next note of the workspace's record, to be filled in, or NULL if there are too many. */
static __always_inline struct note *add_note(__u32 id, struct stack_record *record)
{
	struct notes_record *notebook = bpf_map_lookup_elem(&notebooks, &id);
	__u64 index = record->note_count;

	opaque(index);
	if (!notebook || index >= MAX_NOTES)
		return NULL;
	record->note_count++;
	return &notebook->notes[index];
}

static __always_inline bool send_notes(void *ctx, __u32 id, const struct stack_record *record)
{
	struct notes_record *notebook = bpf_map_lookup_elem(&notebooks, &id);
	__u64 count = record->note_count;

	opaque(count);
	if (!notebook || count > MAX_NOTES)
		return false;
	notebook->header = (struct record){ .kind = RECORD_NOTES, .time = record->header.time };
	notebook->serial = record->serial;
	return send(ctx, BUFFER_EVENTS, &notebook->header,
		    __builtin_offsetof(struct notes_record, notes) + count * sizeof(struct note),
		    1);
}
