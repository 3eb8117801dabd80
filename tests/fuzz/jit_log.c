#include "runtimes/jitdump.h"
#include "runtimes/perf_map_text.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct time_span always = { 0, UINT64_MAX }, last = { UINT64_MAX, UINT64_MAX };
	struct profile *profile = profile_create();
	struct jit_index index = { 0 };

	if (jitdump_parse(&(struct jitdump){ 0 }, &index, cursor_over(data, size), always) < 0)
		perf_map_parse(&index, cursor_over(data, size), always);
	array_for_each(piece, &index.pieces) {
		const struct jit_piece *found =
			jit_index_find(&index, piece->start, last, &(bool){ false });
		const struct jit_line *line = jit_index_line(&index, piece, piece->start);

		if (found && piece->start - found->start >= found->size)
			abort();
		perf_map_place(profile, jit_index_text(&index, line ? line->source : piece->name));
	}
	jit_index_free(&index);
	profile_destroy(profile);
	return 0;
}
