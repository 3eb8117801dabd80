/*
 * Finds the program's own code in a stack. The kernel and the system's libraries cannot tell idle
 * from stuck: a server waits in epoll_wait for a lock and for its client alike.
 */
#pragma once

#include "histogram/snapshot.h"
#include "profile/label.h"

#define LONGEST_CHAIN 10

/* What is asked of every frame, in a quarter of a label's room. */
struct site {
	text_id name;
	bool named;
	u8 verdict;
};

/* Zeroed but for the labeler, it is ready. */
struct sites {
	struct labeler *labeler;
	ARRAY(struct site) of_label;
	bool any_generated;

	/* The last stack that was looked at: its user frames, or else its kernel's. */
	label_list stack; /* from the root */
	size_t start;	  /* the first frame after the start-up code */
	size_t end;	  /* after the library function that was called, or else the leaf */
	label_list chain; /* innermost first: that function, if `has_call`, then the program's */
	bool has_call;
};

void sites_free(struct sites *sites);

void sites_look(struct sites *sites, stack_id user, stack_id kernel);

/* The function that the stack's thread was started with, or 0 if that says nothing about it. */
text_id sites_thread_role(struct sites *sites);

/*
 * Adds "inner < outer" from the chain's frames `from` to `to`, in at most `room` columns.
 * Returns the first frame that did not fit.
 */
size_t sites_add_chain(const struct sites *sites, text_buffer *text, size_t from, size_t to,
		       size_t room);

static inline const struct label *sites_link(const struct sites *sites, size_t index)
{
	return labeler_label(sites->labeler, sites->chain.items[index]);
}
