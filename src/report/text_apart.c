#include "report/text_apart.h"

static void *write_section(void *context)
{
	struct section_apart *section = context;
	size_t size;
	struct page page = page_open(open_memstream(&section->text, &size), &section->report);

	page.lines = section->lines_before;
	section->write(&page, section->selection);
	fclose(page.out);
	page_close(&page);
	return NULL;
}

void section_begin(struct section_apart *section, const struct page *page, section_writer *write,
		   const struct selection *selection)
{
	*section = (struct section_apart){ write, selection, *page->report, page->lines };
	section->report.labeler = labeler_create(page->report->profile, page->labeler->options);
	section->report.labeler->names_are_final = page->labeler->names_are_final;
	section->has_thread = !pthread_create(&section->thread, NULL, write_section, section);
}

void section_end(struct section_apart *section, struct page *page)
{
	if (!section->write)
		return;
	if (section->has_thread)
		pthread_join(section->thread, NULL);
	else
		write_section(section);
	fputs(section->text, page->out);
	free(section->text);
	labeler_destroy(section->report.labeler);
}
