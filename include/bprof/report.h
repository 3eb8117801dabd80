/*
 * libbprof reads bprof's recordings, so that you can write reports of your own.
 *
 * Create a report, open a file in it, choose the mode, filters and names, and pull samples or
 * intervals. Reports are independent of each other; use each from one thread at a time.
 *
 * A function that returns int fails with a negative errno, and bprof_report_error says why.
 * Everything returned belongs to the report. Strings are valid UTF-8, and never NULL inside a
 * struct. Structs may gain members at their ends, so never allocate one or index an array of them.
 * Times are nanoseconds, on CLOCK_MONOTONIC of the machine that was profiled.
 */
#ifndef BPROF_REPORT_H
#define BPROF_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct bprof_report;

/* Such as "0.1.0". */
const char *bprof_version(void);

struct bprof_report *bprof_report_create(void);
/* Takes NULL. */
void bprof_report_destroy(struct bprof_report *report);

/* Why the latest failed call failed, and what to do; "" if none has. */
const char *bprof_report_error(const struct bprof_report *report);

enum bprof_log_level {
	BPROF_LOG_NONE, /* the default */
	BPROF_LOG_ERROR,
	BPROF_LOG_WARNING, /* such as that the file is cut */
	BPROF_LOG_INFO
};

typedef void bprof_logger(enum bprof_log_level level, const char *message, void *context);

/* Messages up to this level go to the logger, or without one to standard error. */
void bprof_report_set_log_level(struct bprof_report *report, enum bprof_log_level level);
void bprof_report_set_logger(struct bprof_report *report, bprof_logger *logger, void *context);

/*
 * Opens a recording; one that is cut or damaged opens up to its last good checkpoint. A report
 * holds one file, and all the functions below need it.
 */
int bprof_report_open(struct bprof_report *report, const char *path);

/* ---- What the recording is. These results last as long as the report. ---- */

struct bprof_info {
	uint64_t start_ns, end_ns;
	uint64_t period_ns;
	int64_t realtime_offset_ns; /* add it to a time to get CLOCK_REALTIME */
	uint64_t samples, whole_stacks, lost_records;
	bool every_wait;
	bool whole;		  /* false if the file is cut or damaged */
	uint64_t summed_switches; /* see struct bprof_totals */
};

/* NULL if no file is open. */
const struct bprof_info *bprof_report_info(const struct bprof_report *report);

/* The modes that this recording supports, and the names of its metadata. Each ends with NULL. */
const char *const *bprof_report_modes(const struct bprof_report *report);
const char *const *bprof_report_metadata_names(const struct bprof_report *report);

/*
 * A section such as "command line", "host", "kernel", "architecture", "clocks", "rate" or
 * "warnings" (one a line). Fails with -ENOENT if there is none.
 */
int bprof_report_metadata(struct bprof_report *report, const char *name, const char **value);

/* In hex, for a mapping's path or name. Fails with -ENOENT if there is no such file, or no id. */
int bprof_report_build_id(struct bprof_report *report, const char *file, const char **build_id);

/* ---- Choices. Once reading has begun these fail with -EBUSY, until a rewind. ---- */

/*
 *   on-cpu            samples, with the event "on-cpu"
 *   off-cpu           waits, with the event "off-cpu"
 *   on-off-cpu        both, under those two events
 *   mixed-on-off-cpu  both, with the event "wall-clock"; the default if the file has both
 *
 * Fails with -ENOTSUP for a mode that the file lacks.
 */
int bprof_report_set_mode(struct bprof_report *report, const char *mode);

/* Adds a filter as the command line spells it, with or without dashes: "--min-wait", "10ms". */
int bprof_report_add_filter(struct bprof_report *report, const char *option, const char *value);

/*
 * Name what had no name at capture, from a folder of binaries or debug files checked by build id,
 * or from a copy of /proc/kallsyms. Binaries are parsed in child processes, gone on return.
 */
int bprof_report_set_symfs(struct bprof_report *report, const char *folder);
int bprof_report_set_kallsyms(struct bprof_report *report, const char *path);

enum {
	BPROF_SHOW_IP = 1 << 0, /* an unknown symbol shows its own address, not its function's */
	BPROF_NO_INLINE = 1 << 1,
	BPROF_NO_DEMANGLE = 1 << 2,
	BPROF_SHOW_RUNTIME_FRAMES = 1 << 3, /* a JVM's interpreter and call stub */
	BPROF_NO_MERGE_METHODS = 1 << 4	    /* an interpreted method is "Cart.add [interpreted]" */
};

int bprof_report_set_naming(struct bprof_report *report, unsigned flags);

/* Restores Java names from a mapping file of ProGuard's or R8's, besides those added before. */
int bprof_report_add_proguard_mapping(struct bprof_report *report, const char *path);

/* ---- Reading. Frames, mappings and strings last until a rewind. ---- */

enum bprof_state {
	BPROF_RUNNING,
	BPROF_RUNNABLE,
	BPROF_SLEEPING,
	BPROF_UNINTERRUPTIBLE,
	BPROF_STOPPED,
	BPROF_LOST /* its records were dropped */
};

/* "running", "sleeping"; "unknown" for any other value. */
const char *bprof_state_name(enum bprof_state state);

struct bprof_mapping {
	const char *path; /* as the process saw it, or such as "[kernel]"; "" for none */
	const char *name; /* without the folder */
	const char *build_id;
};

enum bprof_frame_kind {
	BPROF_FRAME_MARK, /* "[truncated]", "[lost]" or "[unknown]" */
	BPROF_FRAME_USER,
	BPROF_FRAME_KERNEL,
	BPROF_FRAME_JIT /* generated or interpreted code */
};

struct bprof_frame {
	const char *symbol; /* if it is unknown, such as "libfoo.so+0x1a40" */
	const struct bprof_mapping *mapping;
	uint64_t offset;	  /* in the file; in the kernel, the address */
	uint64_t function_offset; /* where the function, or the one it is inlined in, starts */
	const char *source;
	uint32_t line; /* or 0 */
	enum bprof_frame_kind kind;
	bool inlined;
	bool named; /* false if the symbol is unknown */
};

struct bprof_thread {
	uint32_t pid, tid;
	const char *process_name, *name; /* at the time */
};

/* A sample on the CPU, or a wait: in `state` from time_ns, and runnable from woken_ns. */
struct bprof_sample {
	const char *event;
	const struct bprof_thread *thread;
	uint64_t time_ns, woken_ns;
	uint64_t weight_ns;	  /* the time that it stands for: add these up */
	uint64_t length_ns;	  /* of a wait, within the profile and filters; 0 on the CPU */
	uint64_t whole_length_ns; /* before clipping */
	uint32_t cpu;		  /* that it ran on, or left */
	enum bprof_state state;
	const char *reason;			/* of a wait: "lock", "disk"; or "running" */
	const struct bprof_frame *leaf;		/* never NULL */
	const struct bprof_frame *const *chain; /* from the leaf to the root */
	size_t depth;				/* at least 1 */
	bool in_kernel;
};

/*
 * When switches came faster than bprof could take them, the kernel summed them. Such a stretch is a
 * BPROF_LOST interval with these exact totals, unless a filter by time or CPU would divide it.
 */
struct bprof_totals {
	uint64_t state_ns[BPROF_LOST]; /* by enum bprof_state; together, the whole interval */
	uint64_t switches, longest_wait_ns;
};

/* An exact stretch of one thread's time. A thread's intervals come in order. */
struct bprof_interval {
	const struct bprof_thread *thread;
	uint64_t start_ns, end_ns;
	uint32_t cpu;
	enum bprof_state state;
	bool switched_out;		   /* it begins with a context switch */
	const struct bprof_totals *totals; /* or NULL */
};

/*
 * Each returns 1 with a result, 0 at the end, or a negative errno. The result, with its `chain`
 * array, lasts until the same function is called again. The two keep their own places, and are
 * only roughly in order of time.
 */
int bprof_report_next_sample(struct bprof_report *report, const struct bprof_sample **sample);
int bprof_report_next_interval(struct bprof_report *report, const struct bprof_interval **interval);

/* Goes back to the start, with the same choices, which may now be changed. */
void bprof_report_rewind(struct bprof_report *report);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
