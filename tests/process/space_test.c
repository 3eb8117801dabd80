#include <criterion/criterion.h>

#include "process/space.h"
#include "support/random.h"

#define SIZE 200

Test(space, agrees_with_a_map_of_every_address)
{
	struct code_file files[3] = { 0 };
	struct {
		struct code_file *file;
		u64 offset, displaced_after;
	} truth[SIZE] = { 0 };
	struct space space = { 0 };
	u64 seed = 3;

	for (int step = 0; step < 3000; step++) {
		u64 start = random_below(&seed, SIZE - 30), version = space.version;
		struct mapping mapping = { start, start + 1 + random_below(&seed, 30),
					   start + random_below(&seed, 2),
					   &files[random_below(&seed, 3)] };

		space_map(&space, &mapping);
		for (u64 address = mapping.start; address < mapping.end; address++) {
			u64 offset = mapping_offset(&mapping, address);

			if (truth[address].file && (truth[address].file != mapping.file ||
						    truth[address].offset != offset))
				truth[address].displaced_after = version + 1;
			truth[address].file = mapping.file;
			truth[address].offset = offset;
		}
		for (u64 address = 0; address < SIZE && step % 10 == 0; address++) {
			const struct mapping *found = space_find(&space, address);

			cr_assert(found ? found->file == truth[address].file &&
						  mapping_offset(found, address) ==
							  truth[address].offset &&
						  found->displaced_at >=
							  truth[address].displaced_after &&
						  found->displaced_at <= space.version :
					  !truth[address].file);
		}
	}
	space_free(&space);
	cr_assert(!files[0].mappings && !files[1].mappings && !files[2].mappings);
}

Test(space, a_mapping_that_is_not_borne_out_is_doubted_until_seen_again)
{
	struct code_file kept = { 0 }, gone = { 0 };
	struct mapping first = { 100, 200, 0, &kept }, second = { 300, 400, 0, &gone };
	struct space space = { 0 }, current = { 0 };

	space_map(&space, &first);
	space_map(&space, &second);
	space_map(&current, &first);
	cr_assert(space_doubt(&space, &current));
	cr_assert(space_find(&space, 150) && !space_find(&space, 350));
	cr_assert(!space_map(&space, &second) && space_find(&space, 350));
	space_free(&space);
	space_free(&current);
}
