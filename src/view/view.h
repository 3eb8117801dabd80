/*
 * Chooses what part of the profile stream is shown: the mode and the filters, for live runs,
 * recordings and the library alike. Set them, open the view, and send the stream through it.
 *
 * Thread, CPU and time filters narrow samples and intervals. The rest narrow only samples, so
 * that a thread's exact totals stay whole. Used by the source's thread, but for view_keeps_stacks.
 */
#pragma once

#include "profile/proguard.h"
#include "profile/stream.h"

enum view_mode {
	MODE_ON_CPU,
	MODE_OFF_CPU,
	MODE_ON_OFF_CPU, /* both, as two events */
	MODE_MIXED,	 /* both, as one */
	MODE_COUNT,
};

/* As users type them: "on-cpu". */
const char *mode_name(enum view_mode mode);
bool mode_is_supported(enum view_mode mode, const struct profile_run *run);

struct view;

struct view *view_create(void);
void view_destroy(struct view *view);

/*
 * `name` is a long option without its dashes, such as "mode", "include-pid" or "filter-file".
 * Setting a list again adds to it. A failure changes nothing.
 */
int view_set(struct view *view, const char *name, const char *value, struct error *error);

/* Has function filters match restored names. The mappings are borrowed, and may still grow. */
void view_restore_names(struct view *view, const struct proguard *proguard);

/* Delivers a long wait as one sample once it is over, instead of in parts as it goes. */
void view_join_waits(struct view *view);

/* Fails if the run lacks the mode or the clock that was asked for. */
int view_check(const struct view *view, const struct profile_run *run, struct error *error);

/*
 * Checks, and gives the sink to send the stream to, which is `next` itself if nothing would be
 * left out. The run's start may be set later, before the sink is called. Opening again starts
 * afresh, with the same filters.
 */
int view_open(struct view *view, const struct profile *profile, struct sink *next,
	      struct sink **out, struct error *error);

/* Call at the stream's end: passes on the waits that were held back until their length is known. */
void view_finish(struct view *view);

/* The one that was set, or else all that the run has. */
enum view_mode view_mode(const struct view *view, const struct profile_run *run);

/* Whether any filter is set, the mode aside. */
bool view_has_filters(const struct view *view);

/* How much of the run so far lies in the time ranges that hold for every thread. */
u64 view_duration(const struct view *view, const struct profile_run *run);

/*
 * Names arrive after the samples that use them, so the sink does not apply function filters: ask
 * here when the samples are shown. Any one thread at a time may do so, once the view is open.
 */
bool view_keeps_stacks(struct view *view, stack_id user, stack_id kernel);

/* Makes that faster, if no name will change while the view is open. view_finish implies it. */
void view_settle_names(struct view *view);
