#include <criterion/criterion.h>

#include "symbols/demangle.h"

static void expect_name(const char *symbol, const char *name)
{
	auto_array text_buffer text = { 0 };

	demangle(symbol, &text);
	cr_expect_str_eq(text.items, name);
}

Test(demangle, names_have_no_parameters_hash_or_version)
{
	expect_name("_ZN4shop4Till7ring_upEl", "shop::Till::ring_up");
	expect_name("_Z3maxIiET_S0_S0_", "max<int>");
	expect_name("_ZNKSs4sizeEv@@GLIBCXX_3.4", "std::string::size");
	expect_name("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	expect_name("_RNvNtCs1234_7mycrate4shop8checkout", "mycrate::shop::checkout");
	expect_name("memcpy@GLIBC_2.2.5", "memcpy");
	expect_name("_Znwm@plt", "operator new@plt");
}

Test(demangle, the_pieces_of_a_function_share_its_name)
{
	expect_name("parse.cold", "parse");
	expect_name("parse.constprop.0.isra.0.part.1", "parse");
	expect_name("parse.lto_priv.0", "parse");
	expect_name("_ZL5parsev.__uniq.1234.llvm.5678", "parse");
	expect_name("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write");
	expect_name("__GI_parse.part.0", "parse");
}

Test(demangle, other_names_stay_as_they_are)
{
	const char *names[] = { "", "@", ".1", "cold", "main.main", "_Zebra", "_Run", "a.", "i" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		expect_name(names[i], names[i]);
}

Test(demangle, a_symbol_that_stands_for_gigabytes_is_cut)
{
	auto_array text_buffer symbol = { 0 }, name = { 0 };

	/* Each argument is a pair of the one before. */
	text_add(&symbol, "_Z1fI1AIiiE");
	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVW"; *id; id++)
		text_format(&symbol, "S0_IS%c_S%c_E", *id, *id);
	text_add(&symbol, "Evv");
	demangle(symbol.items, &name);
	cr_expect_eq(strlen(name.items), MAX_NAME_LENGTH);
	cr_expect(!strncmp(name.items, "f<A<int, int>, A<A<int, int>, A<int, int> >", 43));
	cr_expect_str_eq(name.items + MAX_NAME_LENGTH - 3, "...");
}
