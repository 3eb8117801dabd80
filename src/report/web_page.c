#include "report/web_page.h"

#include "base/varint.h"
#include "report/gzip.h"

/* index.html with its styles and scripts, less the tags that end it. */
static const u8 page[] = {
#include "web_page.inc"
};

/* In order, so that each needs only the steps that the one before it lacks. */
static void add_paths(byte_array *numbers, const struct flame *flame)
{
	const struct path_set *set = &flame->set;
	auto_free u32 *order = path_set_order(set, flame->boxes.count);
	const struct path *before = NULL;

	put_varint(numbers, set->paths.count);
	for (u32 i = 0; i < set->paths.count; i++) {
		const struct path *path = path_set_in_order(set, order, i);
		size_t shared = before ? paths_shared_steps(set, before, path) : 0;

		put_varint(numbers, order[i]);
		put_varint(numbers, shared);
		put_varint(numbers, path->depth - shared);
		put_varints(numbers, path_steps(set, path) + shared, path->depth - shared);
		before = path;
	}
}

/* Nothing but a "<" can end a script element, or change how it is parsed. */
static void write_facts(FILE *out, json_t *facts)
{
	auto_free char *text = json_dumps(facts, JSON_COMPACT);
	const char *rest = text;

	fputs("<script id=\"facts\" type=\"application/json\">", out);
	for (const char *angle; (angle = strchr(rest, '<')); rest = angle + 1) {
		fwrite(rest, 1, angle - rest, out);
		fputs("\\u003c", out);
	}
	fprintf(out, "%s</script>\n", rest);
}

/* Without padding, which browsers do not need. */
static void write_base64(FILE *out, const byte_array *bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	unsigned held = 0;
	u32 bits = 0;

	array_for_each(byte, bytes) {
		bits = bits << 8 | *byte;
		for (held += 8; held >= 6; held -= 6)
			fputc_unlocked(digits[bits >> (held - 6) & 63], out);
	}
	if (held)
		fputc_unlocked(digits[bits << (6 - held) & 63], out);
}

void web_page_write(FILE *out, json_t *facts, const struct flame *flame, const byte_array *rest)
{
	auto_array byte_array numbers = { 0 };
	json_t *texts = json_array();

	for (u32 id = 0; id < flame->texts.count; id++)
		json_array_append_new(texts, json_string_nocheck(flame_text(flame, id)));
	json_object_set_new(facts, "texts", texts);

	put_varint(&numbers, flame->boxes.count);
	for (u32 id = 0; id < flame->boxes.count; id++) {
		put_varint(&numbers, flame_box(flame, id)->name);
		put_varint(&numbers, flame_box(flame, id)->dso);
		put_varint(&numbers, flame_box(flame, id)->kind);
	}
	put_varint(&numbers, flame->set.steps.count);
	add_paths(&numbers, flame);
	array_append(&numbers, rest->items, rest->count);

	auto_array byte_array packed = gzip_bytes(&numbers);

	fwrite(page, 1, sizeof(page), out);
	write_facts(out, facts);
	fputs("<script id=\"numbers\" type=\"text/plain\">", out);
	write_base64(out, &packed);
	fputs("</script>\n</body>\n</html>\n", out);
	json_decref(facts);
}
