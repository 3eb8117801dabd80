#include "unwind/lessons.h"

#include <bpf/bpf.h>

#include "base/intern.h"

struct known_block {
	u64 key;
	struct block block;
};

struct lessons {
	struct lesson_maps maps;
	struct rule_source *source;
	struct intern rules; /* their ids are their places in the store */
	struct table by_key;
	u64 oldest, next; /* in the circle of blocks */
	struct known_block blocks[MAX_BLOCKS];
};

struct lessons *lessons_create(struct nursery *nursery, const struct lesson_maps *maps)
{
	struct lessons *lessons = xcalloc(1, sizeof(*lessons));

	lessons->maps = *maps;
	lessons->source = rule_source_create(nursery);
	return lessons;
}

void lessons_destroy(struct lessons *lessons)
{
	if (!lessons)
		return;
	rule_source_destroy(lessons->source);
	intern_free(&lessons->rules);
	table_free(&lessons->by_key);
	free(lessons);
}

/* Walks in progress see this before the rows change, and so know that theirs are gone. */
static u64 claim_rows(struct lessons *lessons, u64 count)
{
	u64 first = __atomic_fetch_add(&lessons->maps.rules->rows_written, count, __ATOMIC_SEQ_CST);

	for (; lessons->oldest < lessons->next; lessons->oldest++) {
		struct known_block *oldest = &lessons->blocks[lessons->oldest % MAX_BLOCKS];

		if (first + count - oldest->block.first <= MAX_ROWS &&
		    lessons->next - lessons->oldest < MAX_BLOCKS)
			break;
		bpf_map_delete_elem(lessons->maps.blocks, &oldest->key);
		table_remove(&lessons->by_key, oldest->key);
	}
	return first;
}

static void index_block(struct block *block, const struct rule_row *rows, size_t count)
{
	for (size_t part = 0, row = 0; part <= BLOCK_PARTS; part++) {
		while (row + 1 < count && rows[row + 1].start <= part * BLOCK_PART_SIZE)
			row++;
		block->part_rows[part] = row;
	}
}

static struct block store_rows(struct lessons *lessons, const struct rule_row *rows, size_t count)
{
	struct rule_store *store = lessons->maps.rules;

	/* Real code shares a few thousand rules. Past the limit, start afresh. */
	if (lessons->rules.count + MIN(count, MAX_RULES / 2) > MAX_RULES) {
		claim_rows(lessons, MAX_ROWS);
		intern_free(&lessons->rules);
	}

	struct block block = { claim_rows(lessons, count) };

	for (size_t i = 0; i < count; i++) {
		u32 id = intern_add(&lessons->rules, &rows[i].rule, sizeof(struct rule));

		store->rules[id] = rows[i].rule;
		store->rows[(block.first + i) % MAX_ROWS] =
			(struct packed_row){ rows[i].start, id };
	}
	index_block(&block, rows, count);
	return block;
}

static struct known_block *learn(struct lessons *lessons, const struct code_file *file, u64 offset)
{
	static const struct rule_row no_rules = { .rule.kind = RULE_NONE };
	const struct rule_row *rows = NULL;
	size_t count = file->fd < 0 ? 0 :
				      rule_source_read(lessons->source, file->number, file->fd,
						       offset >> RULE_BLOCK_BITS, &rows);

	/* No compiler changes the rule every other byte. */
	if (!count || count > MAX_RULES / 2 || !code_file_intact(file)) {
		rows = &no_rules;
		count = 1;
	}

	struct block block = store_rows(lessons, rows, count);
	struct known_block *known = &lessons->blocks[lessons->next++ % MAX_BLOCKS];

	*known = (struct known_block){ block_key(file->number, offset), block };
	table_put(&lessons->by_key, known->key, known);
	bpf_map_update_elem(lessons->maps.blocks, &known->key, &block, BPF_ANY);
	return known;
}

struct rule lessons_rule(struct lessons *lessons, const struct code_file *file, u64 offset)
{
	struct known_block *known = table_get(&lessons->by_key, block_key(file->number, offset)) ?:
					    learn(lessons, file, offset);
	struct rule rule;

	find_rule(lessons->maps.rules, &known->block, offset, &rule);
	return rule;
}

/* Returns whether all that were wanted fitted. */
static bool list_ranges(const struct space *space, bool only_used, struct address_space *out)
{
	out->count = 0;
	array_for_each(mapping, &space->mappings) {
		struct code_range *last = out->count ? &out->ranges[out->count - 1] : NULL;
		u64 size = MIN(mapping->end - mapping->start, UINT32_MAX);

		if (mapping->doubtful || mapping->probation || (only_used && !mapping->used))
			continue;
		if (last && !mapping->file && last->file == CODE_WITHOUT_FILE &&
		    last->start + last->size == mapping->start && last->size + size <= UINT32_MAX)
			last->size += size;
		else if (out->count == MAX_CODE_RANGES)
			return false;
		else
			out->ranges[out->count++] =
				(struct code_range){ mapping->start, mapping->offset, size,
						     mapping->file ? mapping->file->number :
								     CODE_WITHOUT_FILE };
	}
	return true;
}

void lessons_teach_space(struct lessons *lessons, struct process *process)
{
	struct space *space = &process->space;

	if (process->taught_version == space->version)
		return;

	struct address_space lesson = { .version = space->version, .runtime = process->runtime };

	/* If even those in use are too many, see which are used next. */
	if (!list_ranges(space, false, &lesson) && !list_ranges(space, true, &lesson))
		array_for_each(mapping, &space->mappings)
			mapping->used = false;
	if (!bpf_map_update_elem(lessons->maps.spaces, &process->image, &lesson, BPF_ANY))
		process->taught_version = space->version;
}

void lessons_forget_space(struct lessons *lessons, const struct process *process)
{
	if (process->taught_version)
		bpf_map_delete_elem(lessons->maps.spaces, &process->image);
}

void lessons_close_file(struct lessons *lessons, const struct code_file *file)
{
	rule_source_close(lessons->source, file->number);
}
