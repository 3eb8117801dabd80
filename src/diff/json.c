/* Every function and stack. There may be millions, so each is written as it comes. */
#include <jansson.h>

#include "base/digits.h"
#include "diff/diff.h"

struct writer {
	FILE *out;
	const struct diff *diff;
	text_buffer text;
	struct spelling stack;
	struct {
		double value;
		char *text;
	} shares[2]; /* the latest of each side, since neighbours mostly tie */
};

/* Names are clean, so these two are all that need an escape. */
static void add_name(text_buffer *text, const char *name)
{
	for (size_t plain; name[plain = strcspn(name, "\"\\")]; name += plain + 1) {
		text_add_bytes(text, name, plain);
		text_format(text, "\\%c", name[plain]);
	}
	text_add(text, name);
}

static void add_share(struct writer *writer, const char *lead, const struct change *change,
		      int side)
{
	double share = diff_share(writer->diff, change, side);

	if (!writer->shares[side].text || writer->shares[side].value != share) {
		cleanup(json_decrefp) json_t *real = json_real(writer->shares[side].value = share);

		free(writer->shares[side].text);
		writer->shares[side].text =
			json_dumps(real, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
	}
	text_add(&writer->text, lead);
	text_add(&writer->text, writer->shares[side].text);
}

static void add_change(struct writer *writer, const struct change *change, bool is_function)
{
	const struct diff *diff = writer->diff;
	text_buffer *text = &writer->text;

	text_add(text, is_function ? "\n  {\n   \"symbol\": \"" : "\n  {\n   \"stack\": \"");
	add_name(text, is_function ? diff_name(&diff->names, change->name) :
				     diff_spell_stack(diff, change, &writer->stack));
	text_add_number(text, "\",\n   \"old_ns\": ", change->time[OLD]);
	text_add_number(text, ",\n   \"new_ns\": ", change->time[NEW]);
	add_share(writer, ",\n   \"old_share\": ", change, OLD);
	add_share(writer, ",\n   \"new_share\": ", change, NEW);
	text_add(text, ",\n   \"significant\": ");
	text_add(text, change->significant ? "true" : "false");
	if (is_function) {
		text_add_number(text, ",\n   \"old_self_ns\": ", change->self[OLD]);
		text_add_number(text, ",\n   \"new_self_ns\": ", change->self[NEW]);
	}
	text_add(text, "\n  }");
}

static void write_changes(struct writer *writer, const char *member, const change_list *changes)
{
	fprintf(writer->out, ",\n \"%s\": [", member);
	for (size_t i = 0; i < changes->count && !ferror(writer->out); i++) {
		writer->text.count = 0;
		text_add(&writer->text, i ? "," : "");
		add_change(writer, &changes->items[i], changes == &writer->diff->functions);
		fwrite(writer->text.items, 1, writer->text.count, writer->out);
	}
	fputs(changes->count ? "\n ]" : "]", writer->out);
}

void diff_write_json(FILE *out, const struct diff *diff)
{
	struct writer writer = { out, diff };

	text_add_number(&writer.text, "{\n \"old_ns\": ", diff->total[OLD]);
	text_add_number(&writer.text, ",\n \"new_ns\": ", diff->total[NEW]);
	fputs(writer.text.items, out);
	write_changes(&writer, "functions", &diff->functions);
	write_changes(&writer, "stacks", &diff->stacks);
	fputs("\n}\n", out);
	array_free(&writer.text);
	spelling_free(&writer.stack);
	free(writer.shares[OLD].text);
	free(writer.shares[NEW].text);
}
