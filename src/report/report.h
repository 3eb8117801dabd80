/* All that a writer is given, and the formats that there are. */
#pragma once

#include "histogram/rows.h"
#include "timeline/history.h"

enum call_graph {
	CALL_GRAPH_SUMMARY, /* not asked for: a short tree from the callers down */
	CALL_GRAPH_CALLER,
	CALL_GRAPH_CALLEE,
	CALL_GRAPH_NONE,
};

struct report_options {
	struct sort_keys sort; /* none unless asked for */
	enum call_graph call_graph;
	bool has_percent_limit;
	double percent_limit;
	bool threads;
};

/* Everything is borrowed. The stream has ended, so the profile's `run` may be read. */
struct report {
	const struct profile *profile;
	struct labeler *labeler;
	const struct snapshot *snapshot;
	const struct history *history; /* for the formats that need one */
	struct report_options options;
	bool on_cpu, off_cpu; /* what is shown */
	bool two_events;      /* running and waiting are shown apart */
	bool filtered;
	u64 duration;
	unsigned columns; /* of the terminal, or 0 if the output is not one */
	bool colour;
};

/* A failure to write is left in the stream, for the caller to find. */
typedef void report_writer(FILE *out, const struct report *report);

struct format {
	const char *name;
	const char *ending;
	report_writer *write;
	bool needs_threads; /* even without --threads */
	bool binary;	    /* not for a terminal */
	bool needs_history;
	bool takes_crowds; /* see struct crowd */
	bool shows_no_lines;
	/* Optional. Adds a sentence if the output has less detail than the profile. */
	void (*describe_loss)(text_buffer *text, const struct report *report);
};

/* Text comes first. The last has no name. */
extern const struct format formats[];

report_writer write_text, write_folded, write_json, write_csv, write_pprof;
report_writer write_svg, write_html, write_gecko;

void describe_gecko_loss(text_buffer *text, const struct report *report);

/* In either letter case. NULL if there is none. */
const struct format *format_by_name(const char *name);
const struct format *format_by_ending(const char *path);

/* The rows of a table by the keys that were asked for, or else by symbol and dso. */
row_list report_rows(const struct report *report, struct sort_keys *keys);

/* The index of a thread in the snapshot's threads. */
size_t report_thread_row(const struct report *report, thread_id thread);

text_id report_process_name(const struct report *report, thread_id thread);
/* With its id: "worker/1234". */
text_id report_thread_name(const struct report *report, thread_id thread);
/* NULL if the lock is no global. */
const struct label *report_lock(const struct report *report, const struct entry_key *key);
