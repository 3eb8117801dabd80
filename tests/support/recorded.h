/* Streams collected in memory and saved as recordings. They last until the test exits. */
#pragma once

#include <criterion/criterion.h>

#include "support/made_up.h"
#include "support/shell.h"

#define KEPT_RECORDINGS SOURCE_DIR "/tests/recording/kept"

struct collector {
	struct sink sink;
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
	u64 weight, interval_time;
};

struct collector *collector_create(void);

/* Keeps memory from counting as a leak. */
void *keep_until_exit(void *memory);

/* Another made-up profile of one second, for a test that needs several. */
struct made_up *made_up_another(bool on_cpu, bool off_cpu);

/* Saves it in the scratch folder, with so many checkpoints, and returns the path. */
const char *made_up_save(struct made_up *made, const char *name, size_t checkpoints);

/* Runs a command's main function in the scratch folder. */
struct outcome run_main(int (*command)(int argc, char **argv), const char *arguments);

#define assert_contains(text, part)                                                  \
	do {                                                                         \
		const char *text_ = (text);                                          \
		cr_assert(strstr(text_, part), "no '%s' in:\n%.3000s", part, text_); \
	} while (0)
