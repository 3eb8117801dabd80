/*
 * Posts to the one URL that the agent was given, a request at a time, without blocking. It follows
 * no redirect, uses no proxy and verifies TLS. No message holds the credentials. For one thread.
 */
#pragma once

#include "agent/options.h"

enum http_outcome {
	HTTP_PENDING,
	HTTP_ACCEPTED,
	HTTP_FAILED,  /* trying again may help */
	HTTP_REFUSED, /* the request itself was found wrong */
};

struct http;

/* Loads libcurl, and reads the credentials and the CA. `path` is added to the URL. */
int http_create(const struct agent_options *options, const char *path, struct http **out,
		struct error *error);
void http_destroy(struct http *http);

/* The body is borrowed until there is an outcome. */
void http_post(struct http *http, const byte_array *body);

/* Works until the deadline at most. Returns whether `wake_fd`, which may be -1, is readable. */
bool http_wait(struct http *http, int wake_fd, u64 deadline, enum http_outcome *outcome,
	       struct error *trouble);
