/* What a table's rows can be told apart by, as --sort names them. */
#pragma once

#include "base/error.h"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_THREAD,
	SORT_TID,
	SORT_CPU,
	SORT_STATE,
	SORT_REASON,
	/* These are of a frame, and so give a row a total beyond its self time. */
	SORT_DSO,
	SORT_SYMBOL,
	SORT_LINE,
	SORT_KEY_COUNT,
};

struct sort_keys {
	u8 keys[SORT_KEY_COUNT];
	unsigned count;
};

const char *sort_key_name(enum sort_key key);

static inline bool sort_key_is_number(enum sort_key key)
{
	return key == SORT_PID || key == SORT_TID || key == SORT_CPU;
}

/* Appends keys as users type them: "comm,symbol". */
int sort_keys_parse(const char *text, struct sort_keys *keys, struct error *error);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
bool sort_keys_have_frames(const struct sort_keys *keys);
