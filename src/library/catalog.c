#include "library/catalog.h"

#define MOST_CHAIN_BYTES (128 * MIB)
#define CHAINS_IN_CACHE 4096
#define LOOK_AHEAD 4

static const struct bprof_mapping no_mapping = { "", "", "" };
static const struct bprof_frame no_frame = { "[unknown]", &no_mapping, .source = "" };

struct catalog *catalog_create(const struct profile *profile, struct view *view,
			       struct label_options options)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->profile = profile;
	catalog->view = view;
	catalog->labeler = catalog->plain = labeler_create(profile, options);
	if (options.show_ip) {
		options.show_ip = false;
		catalog->plain = labeler_create(profile, options);
	}
	catalog->labeler->names_are_final = true;
	return catalog;
}

static void forget_chains(struct catalog *catalog)
{
	table_for_each(slot, &catalog->chains)
		free(slot->value);
	table_free(&catalog->chains);
	catalog->chain_bytes = 0;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	forget_chains(catalog);
	if (catalog->plain != catalog->labeler)
		labeler_destroy(catalog->plain);
	labeler_destroy(catalog->labeler);
	column_free(&catalog->threads);
	column_free(&catalog->mappings);
	column_free(&catalog->frames);
	array_free(&catalog->frame_of_label);
	array_free(&catalog->labels);
	free(catalog);
}

static const char *clean(struct catalog *catalog, string_id string)
{
	return labeler_text(catalog->labeler, labeler_string(catalog->labeler, string));
}

const struct bprof_thread *catalog_thread(struct catalog *catalog, thread_id id)
{
	struct bprof_thread *known = column_at(&catalog->threads, id, struct bprof_thread);

	if (!known->name) {
		const struct profile_thread *thread = profile_thread(catalog->profile, id);

		*known = (struct bprof_thread){ thread->pid, thread->tid,
						clean(catalog, thread->process_name),
						clean(catalog, thread->name) };
	}
	return known;
}

static const struct bprof_mapping *find_mapping(struct catalog *catalog, file_id id)
{
	struct bprof_mapping *known = column_at(&catalog->mappings, id, struct bprof_mapping);

	if (!known->path) {
		known->path = clean(catalog, profile_file(catalog->profile, id)->path);
		known->name = basename(known->path);
		known->build_id =
			clean(catalog, profile_file_details(catalog->profile, id).build_id);
	}
	return known;
}

static const char *symbol_of(struct catalog *catalog, label_id id)
{
	const struct label *label = labeler_label(catalog->labeler, id);

	if (!label->named)
		return labeler_text(catalog->labeler, label->name);

	u32 place = id - labeler_frame(catalog->labeler, label->frame).first;
	label_id plain = labeler_frame(catalog->plain, label->frame).first + place;

	return labeler_text(catalog->plain, labeler_label(catalog->plain, plain)->name);
}

static const struct bprof_frame *make_frame(struct catalog *catalog, label_id id)
{
	static const enum bprof_frame_kind kinds[] = {
		[FRAME_MARK] = BPROF_FRAME_MARK,     [FRAME_USER] = BPROF_FRAME_USER,
		[FRAME_KERNEL] = BPROF_FRAME_KERNEL, [FRAME_JIT] = BPROF_FRAME_JIT,
		[FRAME_DATA] = BPROF_FRAME_USER,
	};
	struct bprof_frame *known = column_at(&catalog->frames, id, struct bprof_frame);
	struct label label = *labeler_label(catalog->labeler, id);
	const struct frame *frame = profile_frame(catalog->profile, label.frame);
	const struct frame_name *name = profile_frame_name(catalog->profile, label.frame);

	*known = (struct bprof_frame){
		.symbol = symbol_of(catalog, id),
		.mapping = find_mapping(catalog, frame->file),
		.offset = frame->offset,
		.function_offset = name ? name->function_start : frame->offset,
		.source = labeler_text(catalog->labeler, label.source),
		.line = label.line,
		.kind = kinds[label.kind],
		.inlined = label.inlined,
		.named = label.named,
	};
	return known;
}

static struct chain *make_chain(struct catalog *catalog, stack_id user, stack_id kernel)
{
	label_list *labels = &catalog->labels;

	labels->count = 0;
	labeler_stack(catalog->labeler, user, kernel, labels);
	while (catalog->frame_of_label.count < catalog->labeler->labels.count)
		array_push(&catalog->frame_of_label,
			   make_frame(catalog, catalog->frame_of_label.count));
	if (catalog->chain_bytes > MOST_CHAIN_BYTES)
		forget_chains(catalog);

	size_t depth = labels->count ?: 1;
	size_t size = sizeof(struct chain) + depth * sizeof(struct bprof_frame *);
	struct chain *chain = xcalloc(1, size);

	catalog->chain_bytes += size;
	chain->kept = view_keeps_stacks(catalog->view, user, kernel);
	chain->depth = depth;
	chain->frames[0] = &no_frame;
	for (size_t i = 0; i < labels->count; i++)
		chain->frames[i] = catalog->frame_of_label.items[labels->items[depth - 1 - i]];
	return chain;
}

static u64 chain_key(stack_id user, stack_id kernel)
{
	return (u64)user << 32 | kernel;
}

const struct chain *catalog_chain(struct catalog *catalog, stack_id user, stack_id kernel)
{
	u64 key = chain_key(user, kernel);
	struct chain *chain = table_get(&catalog->chains, key);

	if (!chain) {
		chain = make_chain(catalog, user, kernel);
		table_put(&catalog->chains, key, chain);
	}
	return chain;
}

/* The way to a leaf is three loads, each of which needs the one before. */
void catalog_look_ahead(const struct catalog *catalog, const struct sample *coming, size_t count)
{
	const struct table *chains = &catalog->chains;

	if (chains->count <= CHAINS_IN_CACHE || count <= 3 * LOOK_AHEAD)
		return;

	const struct sample *near = coming + LOOK_AHEAD, *middle = near + LOOK_AHEAD;
	const struct sample *far = middle + LOOK_AHEAD;
	const struct chain *chain = table_get(chains, chain_key(near->user, near->kernel));

	__builtin_prefetch(&chains->slots[table_home(chains, chain_key(far->user, far->kernel))]);
	__builtin_prefetch(table_get(chains, chain_key(middle->user, middle->kernel)));
	if (chain) {
		__builtin_prefetch(chain->frames[0]);
		__builtin_prefetch(&chain->frames[chain->depth - 1]);
	}
}
