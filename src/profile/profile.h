/*
 * The dictionary of a profile: the strings, files, frames, stacks and threads that its stream
 * refers to by dense id, and what is known about the run.
 *
 * One thread, the stream's source, adds to it. Another may look up any id that it was handed, and
 * what that id leads to. A frame's name and a file's details arrive later than the frame or file.
 * The counts, the logs and `run` are for the source's thread, or for after the stream has ended.
 */
#pragma once

#include "base/intern.h"
#include "base/table.h"

typedef u32 string_id; /* 0 is "". Strings are raw bytes from outside: clean them to show them */
typedef u32 file_id;
typedef u32 frame_id;
typedef u32 stack_id;
typedef u32 thread_id;

/* Every profile starts with these. Id 0 of each kind means none. */
enum {
	FILE_NONE,
	FILE_KERNEL, /* "[kernel]" */
};

enum {
	FRAME_NONE,
	FRAME_TRUNCATED, /* the outermost frame of a stack that did not reach its root */
	FRAME_LOST,
};

enum {
	STACK_NONE,
	STACK_TRUNCATED, /* FRAME_TRUNCATED alone */
	STACK_LOST,	 /* FRAME_LOST alone: time whose record was dropped */
};

struct profile_file {
	string_id path; /* as the process saw it, or a name such as "[vdso]" or "[ext4]" */
	u32 serial;	/* tells apart files that had the same path */
};

enum file_names {
	FILE_NAMES_PENDING,
	FILE_NAMES_UNREADABLE, /* gone, or not a sound ELF file; for the kernel, hidden addresses */
	FILE_NAMES_STRIPPED,   /* exported symbols at most */
	FILE_NAMES_SYMBOLS,
	FILE_NAMES_DEBUG_INFO,
};

struct file_details {
	string_id build_id; /* in hex */
	u32 names;	    /* enum file_names */
};

enum frame_kind {
	FRAME_MARK,   /* FRAME_TRUNCATED and FRAME_LOST */
	FRAME_USER,   /* offset: in the file */
	FRAME_KERNEL, /* offset: the address */
	FRAME_JIT,    /* generated or interpreted code; offset: whatever tells frames apart */
	FRAME_DATA,   /* a global, such as a lock; offset: as if the code's mapping reached it */
};

/* A caller's offset lies inside its call instruction, so it is named as it stands. */
struct frame {
	u64 offset;
	file_id file;
	u32 kind; /* enum frame_kind */
};

struct source_place {
	string_id function; /* demangled, without parameters; 0 if it has no name */
	string_id symbol;   /* as the linker knows it */
	string_id source;
	u32 line;
};

/* A frame's functions, innermost first: all but the last were inlined. */
struct frame_name {
	u64 function_start; /* in the terms of frame.offset; the offset itself if unknown */
	u64 count;	    /* at least 1 */
	struct source_place places[];
};

struct stack {
	const frame_id *frames; /* innermost first */
	size_t depth;
};

/* A thread under one name. Renaming it or its process gives a new id with the same serial. */
struct profile_thread {
	u32 serial; /* one per thread, whatever ids are reused */
	u32 process_serial;
	u32 pid, tid;
	string_id process_name, name;
};

struct quality {
	u64 samples; /* stacks taken, on and off the CPU */
	u64 whole_stacks;
	u64 unwound_in_kernel;
	u64 lost_records;
	u64 late_records;
	u64 summed_switches; /* that are known only from totals */
};

/* Such as "command line", "host", "kernel", "architecture" and "target". */
struct metadata {
	string_id key, value;
};

/* Short-lived threads of one name that share an id, whose pid and tid are 0. Never recorded. */
struct crowd {
	_Atomic u32 threads, processes; /* that ended under this name */
};

struct profile_run {
	bool on_cpu, off_cpu; /* what was captured */
	bool every_wait, wakers;
	u64 period;
	u64 start;
	u64 end;	     /* so far */
	s64 realtime_offset; /* CLOCK_REALTIME less CLOCK_MONOTONIC */
	struct quality quality;
	ARRAY(struct metadata) metadata;
	ARRAY(string_id) warnings; /* whole sentences, for the user */
};

struct profile {
	struct profile_run run;
	/* No output shows addresses, so the source may give one frame for all of a name. */
	bool merges_frames;
	struct intern strings, files, frames, stacks, threads;
	/* What has been named or described, in order, so that a recording can keep up. */
	ARRAY(frame_id) named_frames;
	ARRAY(file_id) described_files;

	struct intern names;
	struct column name_of_frame, details_of_file;
	struct intern final_names; /* each with its file */
	struct column first_with_name, stand_in_of_frame;
	struct intern crowd_names;
	struct column crowds;
	_Atomic u32 crowd_count;
	struct column cut_bits; /* one for each forgotten stack */
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

string_id profile_add_string(struct profile *profile, const char *text);
file_id profile_add_file(struct profile *profile, struct profile_file file);
frame_id profile_add_frame(struct profile *profile, struct frame frame);
stack_id profile_add_stack(struct profile *profile, const frame_id *frames, size_t depth);
thread_id profile_add_crowd(struct profile *profile, string_id process_name, string_id name);
thread_id profile_add_thread(struct profile *profile, struct profile_thread thread);

/* A later name or description replaces an earlier one. */
void profile_name_frame(struct profile *profile, frame_id frame, u64 function_start,
			const struct source_place *places, size_t count);
/* Its name will not be replaced. If frames are merged, an earlier one may now stand in for it. */
void profile_settle_frame(struct profile *profile, frame_id frame);
void profile_describe_file(struct profile *profile, file_id file, struct file_details details);

/*
 * Frees the stacks and threads so far, once they are recorded and no report will need them. Their
 * ids stay good in the stream. All that can still be looked up is whether such a stack was cut: it
 * is then FRAME_TRUNCATED alone, and otherwise empty.
 */
void profile_forget(struct profile *profile);
struct stack profile_forgotten_stack(const struct profile *profile, stack_id id);

void profile_set_metadata(struct profile *profile, const char *key, const char *value);
/* Adds a warning, unless it is there already. */
void profile_warn(struct profile *profile, const char *format, ...) printf_like(2);

/* NULL while the frame has not been looked at. */
const struct frame_name *profile_frame_name(const struct profile *profile, frame_id frame);
struct file_details profile_file_details(const struct profile *profile, file_id file);
/* NULL for a single thread. */
struct crowd *profile_crowd(const struct profile *profile, thread_id thread);

/* The frame to put in new stacks in place of this one. For the source's thread. */
static inline frame_id profile_stand_in(struct profile *profile, frame_id frame)
{
	return *column_at(&profile->stand_in_of_frame, frame, frame_id) ?: frame;
}

/* NULL if there is none. */
const char *profile_metadata(const struct profile *profile, const char *key);

static inline const char *profile_string(const struct profile *profile, string_id id)
{
	return intern_get(&profile->strings, id).bytes;
}

static inline const struct profile_file *profile_file(const struct profile *profile, file_id id)
{
	return intern_get_fixed(&profile->files, id, sizeof(struct profile_file));
}

static inline const struct frame *profile_frame(const struct profile *profile, frame_id id)
{
	return intern_get_fixed(&profile->frames, id, sizeof(struct frame));
}

static inline struct stack profile_stack(const struct profile *profile, stack_id id)
{
	if (__builtin_expect(id < profile->stacks.forgotten, 0))
		return profile_forgotten_stack(profile, id);

	struct intern_value value = intern_get(&profile->stacks, id);

	return (struct stack){ value.bytes, value.size / sizeof(frame_id) };
}

static inline const struct profile_thread *profile_thread(const struct profile *profile,
							  thread_id id)
{
	return intern_get_fixed(&profile->threads, id, sizeof(struct profile_thread));
}
