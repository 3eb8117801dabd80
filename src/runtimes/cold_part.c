#include "runtimes/cold_part.h"

#include "base/table.h"
#include "binary/frame_index.h"
#include "bpf/arch.h"

#define LARGEST_FUNCTION MIB
/* Bytes are tried without decoding what precedes them, so a few jumps prove nothing. */
#define FEWEST_JUMPS 16

/* Where the bytes at `address` lead if they are a far jump, or else 0. */
static u64 jump_target(struct cursor code, u64 address)
{
#ifdef ARCH_X86_64
	u8 first = cursor_get(&code, u8);
	bool conditional = first == 0x0f && cursor_get(&code, u8) >> 4 == 8;

	if (!conditional && first != 0xe9)
		return 0;
	return address + conditional + 5 + cursor_get(&code, int32_t);
#else
	u32 word = cursor_get(&code, u32);

	return address % 4 || word >> 26 != 5 ? 0 : address + ((int32_t)(word << 6) >> 4);
#endif
}

/* Only its own function jumps into the middle of a piece of code. */
struct range cold_part_of(const struct binary *binary, struct range function)
{
	struct cursor code = binary_bytes_at(binary, function.start);
	struct range piece, best = { 0 };
	struct table jumps = { 0 }; /* a count for each piece's start */
	struct frame_index pieces;
	uintptr_t most = FEWEST_JUMPS - 1;

	frame_index_init(&pieces, binary, EH_FRAME);
	for (u64 i = 0; i < MIN(range_size(function), LARGEST_FUNCTION); i++) {
		u64 target = jump_target(cursor_at(code, i), function.start + i);

		if (!target || range_has(function, target) ||
		    !frame_index_find(&pieces, target, &piece) || target == piece.start)
			continue;

		uintptr_t count = (uintptr_t)table_get(&jumps, piece.start) + 1;

		table_put(&jumps, piece.start, (void *)count);
		if (count > most) {
			most = count;
			best = piece;
		}
	}
	table_free(&jumps);
	frame_index_deinit(&pieces);
	return best;
}
