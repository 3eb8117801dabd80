#include "histogram/sort_keys.h"

#include <strings.h>

const char *sort_key_name(enum sort_key key)
{
	static const char *const names[SORT_KEY_COUNT] = {
		"comm", "pid", "thread", "tid", "cpu", "state", "reason", "dso", "symbol", "line",
	};

	return names[key];
}

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	return memchr(keys->keys, key, keys->count);
}

bool sort_keys_have_frames(const struct sort_keys *keys)
{
	return sort_keys_have(keys, SORT_DSO) || sort_keys_have(keys, SORT_SYMBOL) ||
	       sort_keys_have(keys, SORT_LINE);
}

int sort_keys_parse(const char *text, struct sort_keys *keys, struct error *error)
{
	auto_free char *copy = xstrdup(text);
	char *rest, *word = strtok_r(copy, ", ", &rest) ?: "";

	for (; word; word = strtok_r(NULL, ", ", &rest)) {
		unsigned key = 0;

		if (!strcasecmp(word, "sym")) /* as perf has it */
			key = SORT_SYMBOL;
		else
			while (key < SORT_KEY_COUNT && strcasecmp(word, sort_key_name(key)) != 0)
				key++;
		if (key == SORT_KEY_COUNT)
			return fail(
				error, EINVAL,
				"'%s' is not a sort key: choose from comm, pid, thread, tid, cpu, dso, symbol, line, state and reason",
				word);
		if (!sort_keys_have(keys, key))
			keys->keys[keys->count++] = key;
	}
	return 0;
}
