#include "view/functions.h"

enum {
	NAME_KNOWN = 1,
	NAME_INCLUDED = 2,
	NAME_EXCLUDED = 4
};

static u8 match_text(const struct function_judge *judge, const char *text)
{
	return NAME_KNOWN | NAME_INCLUDED * patterns_match(&judge->patterns[INCLUDE], text) |
	       NAME_EXCLUDED * patterns_match(&judge->patterns[EXCLUDE], text);
}

static u8 match_place(struct function_judge *judge, const struct profile *profile,
		      const struct source_place *place)
{
	cleanup(restored_places_free) restored_places restored = { 0 };
	u8 *verdict = column_at(&judge->name_verdicts, place->function, u8), found = 0;

	if (judge->proguard && judge->proguard->files.count)
		restored = proguard_restore(judge->proguard, profile_string(profile, place->symbol),
					    place->line);
	array_for_each(each, &restored)
		found |= match_text(judge, each->function);
	if (!found && !*verdict && place->function)
		*verdict = match_text(judge, profile_string(profile, place->function));
	return found ?: *verdict;
}

static u8 match_frame(struct function_judge *judge, const struct profile *profile, frame_id frame)
{
	const struct frame_name *name = profile_frame_name(profile, frame);
	u8 found = NAME_KNOWN;

	for (size_t place = 0; name && place < name->count; place++)
		found |= match_place(judge, profile, &name->places[place]);
	if (name && judge->names_are_final)
		*id_map_at(&judge->frame_verdicts, frame) = found;
	return found;
}

static u8 match_stack(struct function_judge *judge, const struct profile *profile, stack_id id)
{
	struct stack stack = profile_stack(profile, id);
	u8 found = 0;

	for (size_t i = 0; i < stack.depth; i++)
		found |= id_map_get(&judge->frame_verdicts, stack.frames[i]) ?:
				 match_frame(judge, profile, stack.frames[i]);
	return found;
}

bool function_judge_keeps(struct function_judge *judge, const struct profile *profile,
			  stack_id user, stack_id kernel)
{
	u8 found = match_stack(judge, profile, user) | match_stack(judge, profile, kernel);

	return !(found & NAME_EXCLUDED) &&
	       (found & NAME_INCLUDED || !judge->patterns[INCLUDE].count);
}

void function_judge_clear(struct function_judge *judge)
{
	judge->names_are_final = false;
	column_free(&judge->name_verdicts);
	array_free(&judge->frame_verdicts);
}
