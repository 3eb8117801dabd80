/* Gives each process to the first runtime that recognises it. Used by one thread. */
#pragma once

#include "runtimes/runtime.h"

struct runtimes;

struct runtimes *runtimes_create(const struct runtime_host *host);
void runtimes_destroy(struct runtimes *runtimes);

/* The process's mappings have changed. Returns whether its runtime has. */
bool runtimes_notice(struct runtimes *runtimes, struct process *process);
void runtimes_forget(struct runtimes *runtimes, struct process *process);
bool runtimes_in_use(const struct runtimes *runtimes);
void runtimes_tick(struct runtimes *runtimes, bool last);

struct walk_aid runtimes_aid(const struct runtimes *runtimes, const struct process *process);
void runtimes_rewrite(struct runtimes *runtimes, struct process *process,
		      struct runtime_stack *stack);
