/* The agent's processes, and the notes that they and their supervisor exchange. */
#pragma once

#include "agent/options.h"

enum note_kind {
	/* To the supervisor. */
	NOTE_READY,   /* a stretch can begin at `time` or later */
	NOTE_ENDS_AT, /* it will end at `time` */
	NOTE_FULL,    /* it has grown enough to be replaced early */
	NOTE_WINDOW,  /* with a recording from `time` on the wall clock; also to the pusher */
	NOTE_FAILED,  /* with a message */
	/* To a stretch. */
	NOTE_BEGIN, /* from `time`, and at most until `until`; with its predecessor's pidfd */
	NOTE_END,   /* at `time`, or as soon after it as is possible */
};

/* Times are on the clock of the profile. */
struct note {
	u64 kind; /* enum note_kind */
	u64 time, until;
};

/* Never waits. `fd` is -1 for none. */
int note_send(int channel, struct note note, int fd);

/* Waits. `fd` may be NULL. Fails with -EPIPE at the other side's end, -ECANCELED at its failure. */
int note_receive(int channel, struct note *note, int *fd, struct error *error);

struct child {
	pid_t pid; /* 0 if there is none */
	int channel;
};

typedef int child_main(int channel, const void *context, struct error *error);

/* Forks, so the caller must have no threads. The child is to end when its channel does. */
int child_start(const char *name, child_main *run, const void *context, struct child *out,
		struct error *error);

/* Kills it, and does not wait. */
void child_stop(struct child *child);
