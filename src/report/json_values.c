#include "report/json_values.h"

json_t *json_printable(const char *raw)
{
	auto_array text_buffer text = { 0 };

	text_add_printable(&text, raw);
	return json_string(text.items);
}

static const char *cleaned(const struct report *report, string_id name)
{
	return labeler_text(report->labeler, labeler_string(report->labeler, name));
}

json_t *json_name(const struct report *report, string_id name)
{
	return json_string(cleaned(report, name));
}

json_t *json_metadata(const struct report *report)
{
	json_t *metadata = json_object();

	array_for_each(entry, &report->profile->run.metadata)
		json_object_set_new(metadata, cleaned(report, entry->key),
				    json_printable(profile_string(report->profile, entry->value)));
	return metadata;
}

json_t *json_warnings(const struct profile *profile)
{
	json_t *warnings = json_array();

	array_for_each(warning, &profile->run.warnings)
		json_array_append_new(warnings, json_printable(profile_string(profile, *warning)));
	return warnings;
}

void json_write(FILE *out, const char *lead, json_t *value)
{
	auto_free char *text = json_dumps(value, JSON_ENCODE_ANY);

	fprintf(out, "%s%s", lead, text);
	json_decref(value);
}
