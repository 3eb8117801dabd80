#include "cli/picked_options.h"

void pick_show_options(struct picked_options *picked, const char *const *names)
{
	size_t count = 1;

	*picked = (struct picked_options){ { picked->list, show_argp.parser },
					   { { .doc = "Frames and names:" } } };
	for (; *names && count <= MOST_PICKED_OPTIONS; names++)
		for (const struct argp_option *option = show_argp.options;
		     option->key || option->doc; option++)
			if (option->name && !strcmp(option->name, *names))
				picked->list[count++] = *option;
}
