/*
 * The page in web/, with its data: facts as JSON, and numbers as gzipped varints in base 64. No
 * name is ever markup. web/data.js is the reader, and says what the two hold.
 */
#pragma once

#include <jansson.h>

#include "report/flame.h"

/*
 * Takes the facts. The numbers are the flame's boxes and paths, and then `rest`, which refers to
 * paths by their index in the flame.
 */
void web_page_write(FILE *out, json_t *facts, const struct flame *flame, const byte_array *rest);
