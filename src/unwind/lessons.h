/*
 * Learns unwind rules a block at a time, and teaches them and each process's mappings to BPF.
 * The rules live once, in memory that both sides read. Used by one thread.
 */
#pragma once

#include "capture/programs.h"
#include "process/tracker.h"
#include "unwind/rule_source.h"

struct lessons;

struct lessons *lessons_create(struct nursery *nursery, const struct lesson_maps *maps);
void lessons_destroy(struct lessons *lessons);

/* The rule for code at this offset, which BPF then knows too. */
struct rule lessons_rule(struct lessons *lessons, const struct code_file *file, u64 offset);

/* Brings BPF's copy of the mappings up to date. */
void lessons_teach_space(struct lessons *lessons, struct process *process);
void lessons_forget_space(struct lessons *lessons, const struct process *process);

void lessons_close_file(struct lessons *lessons, const struct code_file *file);
