#include "profile/proguard.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* The last comment is also taken as a symbol. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	auto_free char *text = xasprintf("%.*s", (int)size, (const char *)data);
	const char *symbols[] = { "a/a.a()J", "a/b.a([[ILa/a;)I", strrchr(text, '#') ?: text };
	cleanup(proguard_free) struct proguard proguard = { 0 };
	struct error error;

	if (proguard_add_text(&proguard, xstrdup(text), &error))
		return 0;
	for (u32 line = 0; line < 6 * COUNT_OF(symbols); line++) {
		const char *symbol = symbols[line / 6];
		restored_places places =
			proguard_restore(&proguard, symbol + (*symbol == '#'), line % 6);

		restored_places_free(&places);
	}
	return 0;
}
