/* A window as bodies for Pyroscope's push API: the message push.v1.PushRequest, over Connect. */
#pragma once

#include "agent/options.h"

#define PYROSCOPE_PATH "/push.v1.PusherService/Push"

/* Pyroscope allows a series 30, and adds its own and those of the samples. */
#define MAX_USER_LABELS 12
#define MAX_LABEL_LENGTH 1024

typedef ARRAY(byte_array) request_list;

void request_list_free(request_list *requests);

/*
 * Appends the requests for a recording, which is one unless it is large. Each service and
 * container has a series for running and one for waiting.
 */
int pyroscope_encode(const char *path, const struct agent_options *options, request_list *requests,
		     struct error *error);
