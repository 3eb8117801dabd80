/* A function's time, by source line and by instruction, as far as the profile itself tells. */
#pragma once

#include "report/report.h"

/* Each stack counts once, however often it passes the place. */
struct cost {
	u64 self;    /* running, with nothing called or inlined */
	u64 running; /* including that */
	u64 waiting;
	const struct entry *last;
};

struct line_cost {
	u32 line;
	struct cost cost;
};

struct instruction_cost {
	u64 offset;	/* see struct frame */
	label_id label; /* the function's own, at that frame */
	struct cost cost;
};

/* Machine code that holds the function: its own, or that of one that it was inlined in. */
struct body {
	file_id file;
	u8 kind; /* enum frame_kind */
	bool inlined;
	text_id host; /* the outermost function's name */
	u64 start;
	struct cost cost;
	ARRAY(struct instruction_cost) instructions; /* by offset */
};

/* One of the functions that have the name. */
struct definition {
	text_id name, dso;
	string_id source; /* 0 if unknown */
	struct cost cost;
	ARRAY(struct line_cost) lines; /* ascending */
	ARRAY(struct body) bodies;     /* heaviest first */
};

typedef ARRAY(struct definition) definition_list;

/* Those with this name or linker's symbol, heaviest first. */
definition_list definitions_find(const struct report *report, text_id name);
void definitions_free(definition_list *definitions);

static inline u64 cost_total(const struct cost *cost)
{
	return cost->running + cost->waiting;
}
