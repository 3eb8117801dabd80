/* The scene's stacks as a tree, for the panes that show one. It goes in `tree` and `facts`. */
#pragma once

#include "top/scene.h"

/* From the roots. During a search, only the stacks that it finds. */
void graph_of_stacks(struct scene *scene);

/* The chosen function's callers, its callees and its source lines, as three branches. */
void graph_of_calls(struct scene *scene);

/* What a node stands for. */
struct step {
	text_id name;
	const struct label *label; /* NULL unless it is a function */
	bool is_wait;		   /* the name is then a reason's */
};

struct step graph_step(const struct scene *scene, u32 node);

/* An item for the node, on no line yet. */
struct item graph_item(const struct scene *scene, u32 node);

/* Of the state that most of the node's time was spent in. */
enum style graph_style(const struct scene *scene, u32 node);
