#include "report/report.h"

#include <strings.h>

const struct format formats[] = {
	{ "text", ".txt", write_text, .needs_threads = true, .takes_crowds = true },
	{ "folded", ".folded", write_folded, .takes_crowds = true, .shows_no_lines = true },
	{ "json", ".json", write_json, .needs_threads = true },
	{ "csv", ".csv", write_csv, .needs_threads = true, .takes_crowds = true },
	{ "pprof", ".pb.gz", write_pprof, .needs_threads = true, .binary = true,
	  .takes_crowds = true },
	{ "html", ".html", write_html, .needs_threads = true, .needs_history = true,
	  .takes_crowds = true },
	{ "svg", ".svg", write_svg, .takes_crowds = true, .shows_no_lines = true },
	{ "gecko", ".gecko.json", write_gecko, .needs_threads = true, .needs_history = true,
	  .describe_loss = describe_gecko_loss },
	{ 0 },
};

const struct format *format_by_name(const char *name)
{
	for (const struct format *format = formats; format->name; format++)
		if (!strcasecmp(name, format->name) || !strcasecmp(name, format->ending + 1))
			return format;
	return NULL;
}

/* The longest ending wins, since one may end in another. */
const struct format *format_by_ending(const char *path)
{
	for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.'))
		for (const struct format *format = formats; format->name; format++)
			if (!strcasecmp(dot, format->ending))
				return format;
	return NULL;
}

row_list report_rows(const struct report *report, struct sort_keys *keys)
{
	*keys = report->options.sort.count ? report->options.sort :
					     (struct sort_keys){ { SORT_SYMBOL, SORT_DSO }, 2 };
	return rows_collapse(report->labeler, &report->snapshot->entries, keys);
}

size_t report_thread_row(const struct report *report, thread_id thread)
{
	return snapshot_thread(report->snapshot, report->profile, thread) -
	       report->snapshot->threads.items;
}

text_id report_process_name(const struct report *report, thread_id thread)
{
	return labeler_string(report->labeler, profile_thread(report->profile, thread)->process_name) ?:
		       labeler_add_text(report->labeler, "[unnamed]");
}

text_id report_thread_name(const struct report *report, thread_id thread)
{
	return labeler_thread(report->labeler, thread);
}

const struct label *report_lock(const struct report *report, const struct entry_key *key)
{
	if (!key->lock)
		return NULL;

	label_id label = labeler_frame(report->labeler, key->lock).first;

	return labeler_label(report->labeler, label);
}
