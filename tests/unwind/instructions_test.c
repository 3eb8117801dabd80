#include "unwind/instructions.h"

#include <criterion/criterion.h>

#include "support/random.h"

/* Prefixes, jumps and stack operations, so that short strings of them recur in many settings. */
Test(instructions, what_was_decoded_before_changes_no_answer)
{
	static const u8 alphabet[] = { 0x00, 0x08, 0x0f, 0x41, 0x48, 0x55, 0x5d, 0x66, 0x74, 0x83,
				       0x89, 0x90, 0x9b, 0xc2, 0xe5, 0xeb, 0xec, 0xf0, 0xf2, 0xf3 };
	const struct machine *machine =
		machine_of(&(struct binary){ .header = { .e_ident[EI_CLASS] = ELFCLASS64,
							 .e_ident[EI_DATA] = ELFDATA2LSB,
							 .e_machine = EM_X86_64 } });
	struct decoder *used = decoder_create(machine);
	u64 seed = 1, jumps = 0;

	for (u64 round = 0; round < 20000; round++) {
		u8 bytes[16];
		u64 address = 4096 + random_below(&seed, 1 << 20);

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = alphabet[random_below(&seed, sizeof(alphabet))];

		struct cursor code = cursor_over(bytes, 1 + random_below(&seed, sizeof(bytes)));
		struct cursor again = code;
		struct instruction got = decoder_take(used, &code, address);

		if (round % 16)
			continue;

		struct decoder *fresh = decoder_create(machine);
		struct instruction expected = decoder_take(fresh, &again, address);

		cr_assert(got.size == expected.size && got.control == expected.control &&
				  got.address == address && got.target == expected.target &&
				  got.new_sp.anchor == expected.new_sp.anchor &&
				  got.new_sp.offset == expected.new_sp.offset,
			  "%02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3]);
		jumps += expected.target != 0;
		decoder_destroy(fresh);
	}
	cr_assert(jumps > 50);
	decoder_destroy(used);
}
