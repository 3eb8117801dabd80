#include <criterion/criterion.h>
#include <inttypes.h>

#include "base/digits.h"
#include "base/varint.h"

Test(digits, are_those_of_printf)
{
	auto_array text_buffer text = { 0 };

	for (u64 power = 1, exponent = 0; exponent < 20; exponent++, power *= 10) {
		u64 numbers[] = { power - 1, power, UINT64_MAX / power };

		for (size_t i = 0; i < COUNT_OF(numbers); i++) {
			auto_free char *expected =
				xasprintf("n=%" PRIu64 ".%06" PRIu64, numbers[i], numbers[i]);

			text.count = 0;
			text_add_number(&text, "n=", numbers[i]);
			text_add_digits(&text, ".", numbers[i], 6);
			cr_assert_str_eq(text.items, expected);
			cr_assert_eq(text.count, strlen(expected));
		}
	}
}

Test(varint, ids_have_the_bytes_of_leb128)
{
	static const u8 expected[] = { 0,    0x7f, 0x80, 1,    0xe5, 0x8e, 0x26, 0x80,
				       0x80, 0x80, 1,	 0xff, 0xff, 0xff, 0xff, 0x0f };
	auto_array byte_array bytes = { 0 };

	put_varints(&bytes, (u32[]){ 0, 127, 128, 624485, 1 << 21, UINT32_MAX }, 6);
	cr_assert_eq(bytes.count, sizeof(expected));
	cr_assert_arr_eq(bytes.items, expected, sizeof(expected));
}

Test(varint, numbers_of_every_size_come_back_up_to_the_last_byte)
{
	auto_array byte_array bytes = { 0 };

	for (unsigned shift = 0; shift < 64; shift++)
		put_varint(&bytes, 0xd5a3c96e1b47f208 >> shift);

	struct cursor cursor = cursor_over(bytes.items, bytes.count);

	for (unsigned shift = 0; shift < 64; shift++)
		cr_assert_eq(take_varint(&cursor), 0xd5a3c96e1b47f208 >> shift);
	cr_assert(!cursor.left && !cursor.failed);
	take_varint(&cursor);
	cr_assert(cursor.failed);
}
