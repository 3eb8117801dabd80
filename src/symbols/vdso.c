#include "symbols/vdso.h"

static bool skip(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return code->left >= size && !memcmp(code->at, bytes, size) && cursor_take(code, size);
}

/* `end` is the address after the code. Returns 0 if the code is anything but a jump. */
static u64 x86_jump_target(struct cursor code, u64 end)
{
	s64 distance;

	skip(&code, "\xf3\x0f\x1e\xfa");     /* endbr64 */
	skip(&code, "\x55\x48\x89\xe5\x5d"); /* an empty frame */
	if (skip(&code, "\xe9"))
		distance = cursor_get(&code, int32_t);
	else if (skip(&code, "\xeb"))
		distance = (s64)cursor_get(&code, int8_t);
	else
		return 0;
	return code.failed || code.left ? 0 : end + distance;
}

static u64 arm64_jump_target(struct cursor code, u64 end)
{
	skip(&code, "\x5f\x24\x03\xd5"); /* bti c */

	u32 instruction = cursor_get(&code, u32);
	s64 words = (int32_t)(instruction << 6) >> 6;

	return instruction >> 26 != 0x05 || code.left ? 0 : end - sizeof(u32) + words * sizeof(u32);
}

const struct symbol *vdso_entry_to(const struct binary *binary, const struct symbol_table *symbols,
				   u64 start)
{
	const struct symbol *entry = NULL;

	array_for_each(symbol, &symbols->symbols) {
		struct cursor code = binary_bytes_at(binary, symbol->range.start);
		u64 end = symbol->range.end;

		code.left = MIN(code.left, end - symbol->range.start);
		if (start != (binary->header.e_machine == EM_AARCH64 ?
				      arm64_jump_target(code, end) :
				      x86_jump_target(code, end)))
			continue;
		if (entry)
			return NULL;
		entry = symbol;
	}
	return entry;
}
