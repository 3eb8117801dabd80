/* Names frames for a test, through the real namer and its workers. */
#pragma once

#include "support/shell.h"
#include "symbols/namer.h"

#define PROGRAMS BUILD_DIR "/fixtures/symbols"
#define LAYERS "outer;middle;innermost" /* at the busy loop of the `layers` programs */

struct naming {
	struct nursery *nursery;
	struct profile *profile;
	struct namer *namer;
};

/* Ignores any DEBUGINFOD_URLS but the test's own, which it sets with start_debuginfod. */
struct naming naming_start(struct namer_options options);
void naming_end(struct naming *naming);

/* A relative path is in the scratch folder. The process and user are the test's own. */
file_id naming_open(struct naming *naming, const char *path);
file_id naming_open_as(struct naming *naming, const char *path, struct binary_origin origin);
frame_id naming_request(struct naming *naming, file_id file, u64 offset);

/* Asks, waits, and gives frame_functions. */
const char *naming_ask(struct naming *naming, file_id file, u64 offset);
/* The same from start to end. */
const char *functions_at(const char *path, u64 offset);

/* Outermost first, joined by semicolons, with "?" for one that has no name. */
const char *frame_functions(struct profile *profile, frame_id frame);
const char *all_warnings(struct profile *profile);

/* By binutils. An offset is in the file. */
u64 symbol_address(const char *program, const char *symbol);
u64 offset_of_address(const char *program, u64 address);
u64 offset_of_busy_loop(const char *program);
const char *build_id_of(const char *program);

/* Copies a program to `to` stripped, and to `to`.debug its debug file, with no link to that. */
void split_program(const char *program, const char *to);

/* Moves the test to a network of its own, with only loopback. Call before starting threads. */
void enter_private_network(void);
/* Serves the scratch folder's served/ in such a network, until the test's process exits. */
void start_debuginfod(void);
