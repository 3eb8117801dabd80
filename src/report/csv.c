/* The table by the sort keys, as RFC 4180 has it. */
#include <inttypes.h>

#include "report/report.h"

/*
 * A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe
 * leads.
 */
static void write_cell(FILE *out, const char *text)
{
	char first = text[strspn(text, " ")];

	fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
	for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
		fprintf(out, "%.*s\"\"", (int)(quote - text), text);
	fprintf(out, "%s\",", text);
}

void write_csv(FILE *out, const struct report *report)
{
	struct sort_keys keys;
	auto_array row_list rows = report_rows(report, &keys);

	for (unsigned i = 0; i < keys.count; i++)
		fprintf(out, "%s,", sort_key_name(keys.keys[i]));
	fputs("self_ns,total_ns", out);
	fputs(report->off_cpu ? ",running_self_ns,running_total_ns,waits,longest_wait_ns\r\n" :
				"\r\n",
	      out);

	array_for_each(row, &rows) {
		for (unsigned i = 0; i < keys.count; i++)
			write_cell(out, labeler_text(report->labeler, row->cells[keys.keys[i]]));
		fprintf(out, "%" PRIu64 ",%" PRIu64, row->self.weight, row->total);
		if (report->off_cpu)
			fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%.0f,%" PRIu64, row->running_self,
				row->running_total, row->self.waits, row->self.longest);
		fputs("\r\n", out);
	}
}
