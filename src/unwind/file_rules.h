/*
 * All the rules of one binary, each from the best source that it has for that code. For workers
 * alone, and used by one thread.
 */
#pragma once

#include "unwind/canvas.h"

struct file_rules;

/* Borrows the binary, which may be for any machine. */
struct file_rules *file_rules_create(const struct binary *binary);
void file_rules_destroy(struct file_rules *rules);

void file_rules_paint(struct file_rules *rules, u32 block, struct canvas *canvas);
