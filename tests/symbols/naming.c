#include "symbols/naming.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/text.h"

#define LOOPBACK_URL "http://127.0.0.1:8002"

struct naming naming_start(struct namer_options options)
{
	struct naming naming = { .profile = profile_create() };
	struct error error;

	options.no_servers = strcmp(getenv("DEBUGINFOD_URLS") ?: "", LOOPBACK_URL) != 0;
	cr_assert_eq(nursery_create(&naming.nursery, &error), 0, "%s", error.message);
	cr_assert_eq(namer_create(naming.nursery, naming.profile, &options, &naming.namer, &error),
		     0, "%s", error.message);
	return naming;
}

void naming_end(struct naming *naming)
{
	namer_destroy(naming->namer);
	nursery_destroy(naming->nursery);
	profile_destroy(naming->profile);
}

file_id naming_open_as(struct naming *naming, const char *path, struct binary_origin origin)
{
	auto_free char *whole = xasprintf("%s/%s", scratch_folder(), path);
	auto_close int fd = open(*path == '/' ? path : whole, O_RDONLY | O_CLOEXEC);

	cr_assert_geq(fd, 0, "cannot open %s", path);
	origin.fd = fd;
	origin.path = origin.path ?: *path == '/' ? path : whole;

	struct profile_file file = { profile_add_string(naming->profile, origin.path),
				     naming->profile->files.count };
	file_id id = profile_add_file(naming->profile, file);

	namer_open_file(naming->namer, id, &origin);
	return id;
}

file_id naming_open(struct naming *naming, const char *path)
{
	return naming_open_as(naming, path, (struct binary_origin){ .pid = getpid() });
}

frame_id naming_request(struct naming *naming, file_id file, u64 offset)
{
	frame_id id =
		profile_add_frame(naming->profile, (struct frame){ offset, file, FRAME_USER });

	namer_request(naming->namer, id);
	return id;
}

static const char *kept_in(struct profile *profile, const text_buffer *text)
{
	return profile_string(profile, profile_add_string(profile, text->items ?: ""));
}

const char *frame_functions(struct profile *profile, frame_id frame)
{
	const struct frame_name *name = profile_frame_name(profile, frame);
	auto_array text_buffer text = { 0 };

	cr_assert_not_null(name, "a frame was never answered");
	for (size_t i = name->count; i--;) {
		string_id function = name->places[i].function;

		text_format(&text, "%s%s", function ? profile_string(profile, function) : "?",
			    i ? ";" : "");
	}
	return kept_in(profile, &text);
}

const char *all_warnings(struct profile *profile)
{
	auto_array text_buffer text = { 0 };

	array_for_each(warning, &profile->run.warnings)
		text_add(&text, profile_string(profile, *warning));
	return kept_in(profile, &text);
}

const char *naming_ask(struct naming *naming, file_id file, u64 offset)
{
	frame_id frame = naming_request(naming, file, offset);

	namer_finish(naming->namer, -1);
	return frame_functions(naming->profile, frame);
}

const char *functions_at(const char *path, u64 offset)
{
	static char functions[1024];
	struct naming naming = naming_start((struct namer_options){ 0 });

	snprintf(functions, sizeof(functions), "%s",
		 naming_ask(&naming, naming_open(&naming, path), offset));
	naming_end(&naming);
	return functions;
}

static u64 hex_from(const char *text)
{
	char *end;
	u64 number = strtoull(text, &end, 16);

	cr_assert_neq(end, text, "no number in \"%s\"", text);
	return number;
}

u64 symbol_address(const char *program, const char *symbol)
{
	return hex_from(
		shell_ok("readelf -Ws %s | awk '$8 ~ /^%s(@|$)/ { print $2 }'", program, symbol));
}

u64 offset_of_address(const char *program, u64 address)
{
	const char *text =
		shell_ok("objdump -h %s | awk '$2 == \".text\" { print $4, $6 }'", program);

	return address - hex_from(text) + hex_from(strchr(text, ' '));
}

u64 offset_of_busy_loop(const char *program)
{
	const char *multiply =
		shell_ok("objdump -d --disassemble=outer %s | grep -E 'mul|madd'", program);

	return offset_of_address(program, hex_from(multiply));
}

const char *build_id_of(const char *program)
{
	return shell_ok("readelf -n %s | awk '/Build ID/ { printf \"%%s\", $3 }'", program);
}

void split_program(const char *program, const char *to)
{
	shell_ok("mkdir -p $(dirname %2$s) && objcopy --only-keep-debug %1$s %2$s.debug && "
		 "strip -o %2$s %1$s",
		 program, to);
}

void enter_private_network(void)
{
	auto_free char *cache = xasprintf("%s/cache", scratch_folder());

	cr_assert_eq(unshare(CLONE_NEWNET), 0);
	shell_ok("ip link set lo up");
	setenv("DEBUGINFOD_URLS", LOOPBACK_URL, true);
	setenv("DEBUGINFOD_CACHE_PATH", cache, true);
	setenv("no_proxy", "*", true);
}

void start_debuginfod(void)
{
	enter_private_network();
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		unsetenv("DEBUGINFOD_URLS");
		if (!chdir(scratch_folder()) && freopen("server.log", "w", stdout) &&
		    dup2(STDOUT_FILENO, STDERR_FILENO) >= 0)
			execl("/usr/bin/debuginfod", "debuginfod", "-d", ":memory:", "-p", "8002",
			      "-F", "served", NULL);
		_exit(127);
	}
	shell_ok("for file in served/*; do"
		 "  id=$(readelf -n $file 2>/dev/null | awk '/Build ID/ { print $3 }');"
		 "  until DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find debuginfo $id; do"
		 "    ((SECONDS < 60)) || exit 1; rm -rf probe; sleep 0.05;"
		 "  done;"
		 "done");
}
