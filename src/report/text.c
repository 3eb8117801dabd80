#include "report/figures.h"
#include "report/quality.h"

void write_text(FILE *out, const struct report *report)
{
	struct sort_keys keys;
	auto_array row_list rows = report_rows(report, &keys);

	fputs("  SELF  TOTAL\n", out);
	array_for_each(row, &rows) {
		fprintf(out, "%6s %6s",
			figure_share(row->self.weight, report->snapshot->weight).text,
			figure_share(row->total, report->snapshot->weight).text);
		for (unsigned i = 0; i < keys.count; i++)
			fprintf(out, "  %s",
				labeler_text(report->labeler, row->cells[keys.keys[i]]));
		fputs("\n", out);
	}
}
