#include "symbols/debug_files.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "base/channel.h"
#include "base/clock.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_MINI_DEBUG_INFO (256 * MIB)

#define ONLY(source) (1u << (source))
#define EVERY_ROOT (ONLY(SOURCE_SYMFS) | ONLY(SOURCE_PROCESS_ROOT) | ONLY(SOURCE_OUR_ROOT))

/* A search for one debug file, and the best so far. */
struct hunt {
	const struct search *search;
	const char *build_id;
	const u32 *crc; /* if the debug link gives one */
	struct found_file *best;
};

static int ask_for(const struct search *search, enum source source, const char *name)
{
	auto_array byte_array message = { 0 };
	int fd = -1;

	if (!(search->sources & ONLY(source)) || strlen(name) >= PATH_MAX)
		return -1;
	array_push(&message, source);
	array_append(&message, name, strlen(name) + 1);
	if (!channel_send(search->channel, message.items, message.count, -1, NEVER))
		channel_receive(search->channel, &message, &fd, NEVER);
	return fd;
}

static void to_hex(struct cursor build_id, char out[MAX_BUILD_ID_LENGTH + 1])
{
	bool usable = build_id.left >= 2 && build_id.left <= MAX_BUILD_ID_LENGTH / 2;

	*out = '\0';
	for (size_t i = 0; usable && i < build_id.left; i++)
		snprintf(out + 2 * i, 3, "%02x", build_id.at[i]);
}

/* Takes over the descriptor, which may be -1. */
static bool found_file_open(struct found_file *file, int fd, const char *path)
{
	if (fd < 0)
		return false;
	file->stamp = file_stamp(fd);
	if (binary_open(fd, &file->binary)) {
		close(fd);
		return false;
	}
	file->fd = fd;
	file->path = xstrdup(path);
	to_hex(binary_build_id(file->binary), file->build_id);
	return true;
}

void found_file_close(struct found_file *file)
{
	if (!file->binary)
		return;
	binary_close(file->binary);
	close(file->fd);
	free(file->path);
	*file = (struct found_file){ 0 };
}

static bool has_section(const struct found_file *file, const char *name)
{
	struct section section = binary_section(file->binary, name);

	return section.handle && section.header.sh_type != SHT_NOBITS;
}

bool has_dwarf(const struct found_file *file)
{
	return file->binary &&
	       (has_section(file, ".debug_info") || has_section(file, ".zdebug_info"));
}

/* Whether it has DWARF, or the strings that are all that dwz sometimes finds to share. */
static bool ends_hunt(const struct found_file *file)
{
	return has_dwarf(file) || (file->binary && has_section(file, ".debug_str"));
}

void find_binary(const struct search *search, struct found_file *out)
{
	found_file_open(out, ask_for(search, SOURCE_BINARY, ""), search->path);
}

static bool is_of_this_build(const struct hunt *hunt, const struct found_file *file)
{
	struct cursor image = file->binary->image;

	if (*hunt->build_id && *file->build_id)
		return !strcmp(hunt->build_id, file->build_id);
	return hunt->crc && *hunt->crc == libdeflate_crc32(0, image.at, image.left);
}

printf_like(3) static void try_path(struct hunt *hunt, u32 sources, const char *format, ...)
{
	char path[PATH_MAX + 1];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		struct found_file file = { 0 };

		if (!(sources & ONLY(source)) || ends_hunt(hunt->best) ||
		    !found_file_open(&file, ask_for(hunt->search, source, path), path))
			continue;
		if ((ends_hunt(&file) || has_section(&file, ".symtab")) &&
		    is_of_this_build(hunt, &file)) {
			found_file_close(hunt->best);
			*hunt->best = file;
		} else {
			found_file_close(&file);
		}
	}
}

static void try_build_id(struct hunt *hunt)
{
	const char *id = hunt->build_id;

	if (!*id)
		return;
	try_path(hunt, EVERY_ROOT, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
	try_path(hunt, ONLY(SOURCE_SYMFS), "/.build-id/%.2s/%s.debug", id, id + 2);
}

static void try_server(struct hunt *hunt)
{
	if (*hunt->build_id)
		try_path(hunt, ONLY(SOURCE_SERVER), "%s", hunt->build_id);
}

/* For "%.*s": the length of a path's folder, with its last slash. */
static int folder_length(const char *path)
{
	return basename(path) - path;
}

static void try_debug_link(struct hunt hunt, const struct found_file *binary)
{
	struct section section = binary_section(binary->binary, ".gnu_debuglink");
	struct cursor link = section_bytes(&section);
	const char *name = cursor_string(&link), *path = binary->path;

	cursor_take(&link, -(strlen(name) + 1) % sizeof(u32));

	u32 crc = cursor_get(&link, u32);

	if (link.failed)
		return;
	hunt.crc = &crc;
	try_path(&hunt, EVERY_ROOT, "%.*s%s", folder_length(path), path, name);
	try_path(&hunt, EVERY_ROOT, "%.*s.debug/%s", folder_length(path), path, name);
	try_path(&hunt, EVERY_ROOT, DEBUG_FOLDER "/%.*s%s", folder_length(path), path, name);
	try_path(&hunt, ONLY(SOURCE_SYMFS), "%s", name);
}

/* Returns a file in memory, or -1. */
static int unpack_xz(struct cursor packed)
{
	lzma_stream stream = { .next_in = packed.at, .avail_in = packed.left };
	auto_close int fd = memfd_create("symbols", 0);
	lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0);
	u8 piece[64 * KIB];

	while (status == LZMA_OK && stream.total_out < MAX_MINI_DEBUG_INFO) {
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		status = lzma_code(&stream, LZMA_FINISH);
		if (write(fd, piece, stream.next_out - piece) != stream.next_out - piece)
			status = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END ? take_fd(&fd) : -1;
}

void find_debug_file(const struct search *search, const struct found_file *binary,
		     struct found_file *out)
{
	struct hunt hunt = { .search = search, .build_id = binary->build_id, .best = out };
	struct section mini = binary_section(binary->binary, ".gnu_debugdata");

	try_build_id(&hunt);
	try_debug_link(hunt, binary);
	if (*binary->build_id) {
		/* A copy from before it was stripped. */
		try_path(&hunt, ONLY(SOURCE_SYMFS), "%s", binary->path);
		try_path(&hunt, ONLY(SOURCE_SYMFS), "%s", basename(binary->path));
		try_path(&hunt, ONLY(SOURCE_SYMFS), "%s.debug", basename(binary->path));
	}
	try_server(&hunt);
	if (!out->binary && mini.handle)
		found_file_open(out, unpack_xz(section_bytes(&mini)), binary->path);
}

void find_shared_debug_file(const struct search *search, const struct found_file *debug,
			    struct found_file *out)
{
	struct section section = binary_section(debug->binary, ".gnu_debugaltlink");
	struct cursor link = section_bytes(&section);
	const char *name = cursor_string(&link);
	char build_id[MAX_BUILD_ID_LENGTH + 1];
	struct hunt hunt = { .search = search, .build_id = build_id, .best = out };

	to_hex(link, build_id);
	if (!*build_id)
		return;
	try_path(&hunt, EVERY_ROOT, "%.*s%s", *name == '/' ? 0 : folder_length(debug->path),
		 debug->path, name);
	try_build_id(&hunt);
	try_path(&hunt, ONLY(SOURCE_SYMFS), "%s", basename(name));
	try_server(&hunt);
}

int find_split_file(const struct search *search, const char *folder, const char *name)
{
	const char *path = search->path;
	auto_free char *as_built = xasprintf("%s/%s", *name == '/' ? "" : folder ?: "", name);
	auto_free char *moved = xasprintf("%.*s%s", folder_length(path), path, name);
	auto_free char *beside = xasprintf("%.*s%s", folder_length(path), path, basename(name));
	const char *candidates[] = { as_built, moved, beside };
	int fd = -1;

	for (size_t i = 0; i < COUNT_OF(candidates); i++)
		for (enum source source = 0; fd < 0 && source <= SOURCE_OUR_ROOT; source++)
			fd = ask_for(search, source, candidates[i]);
	return fd;
}
