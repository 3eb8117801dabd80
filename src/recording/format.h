/*
 * The numbers of the recording format, which docs/format.md describes. Files outlive versions:
 * add at the end of a list, and never renumber.
 */
#pragma once

#include "profile/stream.h"

#define FORMAT_MAGIC "\211BPROF\r\n"
#define FORMAT_MAGIC_SIZE 8
#define FORMAT_VERSION 1
#define FORMAT_HEADER_SIZE 12

#define BLOCK_HEADER_SIZE 16
#define BLOCK_MAX_ROWS (1 << 18)
#define BLOCK_MAX_SIZE (16 * MIB) /* of its columns, stored or unpacked */
/* A block's work, its unpacked bytes and this much a row, is limited by its size in the file. */
#define BLOCK_WORK_PER_ROW 16
#define BLOCK_WORK_PER_BYTE 64

#define MAX_STRING_SIZE (64 * KIB)
#define MAX_PATH_SIZE (4 * KIB)
#define MAX_STACK_DEPTH 16384
#define MAX_PLACES 256
#define MAX_REMARKS 256 /* metadata keys, and warnings */
#define MAX_TIME ((u64)INT64_MAX)

enum block_kind {
	BLOCK_STRINGS = 1,
	BLOCK_FILES,
	BLOCK_FRAMES,
	BLOCK_STACKS,
	BLOCK_THREADS,
	BLOCK_NAMES,
	BLOCK_FILE_DETAILS,
	BLOCK_METADATA,
	BLOCK_WARNINGS,
	BLOCK_SAMPLES,
	BLOCK_INTERVALS,
	BLOCK_RUN,
	BLOCK_KIND_COUNT,
};

/* Each kind's columns. Column 0 is padding in all of them. */
#define MAX_COLUMNS 32

enum {
	STRING_SIZE = 1,
	STRING_TEXT
};
enum {
	FILE_PATH = 1,
	FILE_SERIAL
};
enum {
	FRAME_KIND = 1,
	FRAME_FILE,
	FRAME_OFFSET
};
enum {
	STACK_DEPTH = 1,
	STACK_FRAMES
};
enum {
	DETAILS_FILE = 1,
	DETAILS_BUILD_ID,
	DETAILS_NAMES
};
enum {
	METADATA_KEY = 1,
	METADATA_VALUE
};
enum {
	WARNING_TEXT = 1
};

enum {
	THREAD_SERIAL = 1,
	THREAD_PROCESS_SERIAL,
	THREAD_PID,
	THREAD_TID,
	THREAD_PROCESS_NAME,
	THREAD_NAME,
};

enum {
	NAME_FRAME = 1,
	NAME_START,
	NAME_PLACES,
	NAME_FUNCTION,
	NAME_SYMBOL,
	NAME_SOURCE,
	NAME_LINE,
};

enum {
	SAMPLES_STATE = 1,
	SAMPLES_THREAD,
	SAMPLES_CPU,
	SAMPLES_TIME,
	SAMPLES_WEIGHT,
	SAMPLES_USER,
	SAMPLES_KERNEL,
	SAMPLES_FLAGS,
	SAMPLES_SPAN,
	SAMPLES_RUNNABLE,
	SAMPLES_LENGTH,
	SAMPLES_REASON,
	SAMPLES_WAKER,
	SAMPLES_WAKER_USER,
	SAMPLES_WAKER_KERNEL,
	SAMPLES_LOCK,
	SAMPLES_LOCK_OWNER,
};

enum {
	INTERVALS_TAG = 1,
	INTERVALS_CPU,
	INTERVALS_SLOT,
	INTERVALS_THREAD,
	INTERVALS_GAP,
	INTERVALS_END, /* and on, one for each state */
	INTERVALS_SWITCHES = INTERVALS_END + STATE_COUNT,
	INTERVALS_LONGEST_WAIT,
	INTERVALS_WAIT_TIMES,
};

enum {
	RUN_FLAGS = 1,
	RUN_PERIOD,
	RUN_START,
	RUN_END,
	RUN_REALTIME_OFFSET,
	RUN_SAMPLES,
	RUN_WHOLE_STACKS,
	RUN_UNWOUND_IN_KERNEL,
	RUN_LOST_RECORDS,
	RUN_LATE_RECORDS,
	RUN_SUMMED_SWITCHES,
};

enum {
	RUN_ON_CPU = 1 << 0,
	RUN_OFF_CPU = 1 << 1,
	RUN_EVERY_WAIT = 1 << 2,
	RUN_WAKERS = 1 << 3,
	RUN_FINISHED = 1 << 4,
};

/* These are stored as they are. Their members' order is checked by the kept recording's test. */
_Static_assert(STATE_COUNT == 6 && STATE_LOST == 5, "a new state needs a new format version");
_Static_assert(REASON_GIL == 12 && FRAME_DATA == 4 && FRAME_LOST == 2 && FILE_NAMES_DEBUG_INFO == 4,
	       "add stored values at the end");
