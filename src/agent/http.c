#include "agent/http.h"

#define CURL_DISABLE_TYPECHECK
#include <ctype.h>
#include <curl/curl.h>
#include <jansson.h>
#include <poll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/late_library.h"

#define CONNECT_TIMEOUT_SECONDS 10L
#define TIMEOUT_SECONDS 30L
#define MAX_CREDENTIALS (16 * KIB)
#define MAX_CERTIFICATES (4 * MIB)
#define MAX_ANSWER (4 * KIB)

struct http {
	void *library;
	CURLM *multi;
	CURL *easy;
	struct curl_slist *headers;
	bool has_credentials;
	text_buffer answer;
};

/* libcurl brings some 30 libraries, so it is loaded late. */
#define curl(name) library_function(http->library, curl_##name)
#define set(option, value) curl(easy_setopt)(http->easy, CURLOPT_##option, value)

static size_t take_answer(char *bytes, size_t one, size_t size, void *answer)
{
	text_buffer *text = answer;

	text_add_bytes(text, bytes, MIN(size, MAX_ANSWER - text->count));
	return size;
}

static void add_header(struct http *http, const char *name, const char *value)
{
	auto_free char *header = xasprintf("%s: %s", name, value);

	http->headers = curl(slist_append)(http->headers, header);
}

static char *url_part(struct http *http, CURLU *url, CURLUPart part)
{
	char *found = NULL;

	if (curl(url_get)(url, part, &found, 0))
		return xstrdup("");

	char *copy = xstrdup(found);

	curl(free)(found);
	return copy;
}

/* A wrong URL may hold a password, so none is repeated. */
static int set_url(struct http *http, CURLU *url, const struct agent_options *options,
		   const char *wanted_path, struct error *error)
{
	bool parsed = !curl(url_set)(url, CURLUPART_URL, options->push.url, 0);
	auto_free char *scheme = url_part(http, url, CURLUPART_SCHEME);
	auto_free char *user = url_part(http, url, CURLUPART_USER);
	auto_free char *password = url_part(http, url, CURLUPART_PASSWORD);
	auto_free char *path = url_part(http, url, CURLUPART_PATH);
	size_t length = strlen(path);

	if (!parsed || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
		return fail(error, EINVAL, "--push takes a URL such as https://HOST:4040");
	if (*user || *password)
		return fail(error, EINVAL,
			    "any user can read a password in a URL; put USER:PASSWORD in a "
			    "file for --credentials, or in " CREDENTIALS_VARIABLE);
	while (length && path[length - 1] == '/')
		path[--length] = '\0';

	auto_free char *whole_path =
		xasprintf("%s%s", path, strstr(path, wanted_path) ? "" : wanted_path);

	curl(url_set)(url, CURLUPART_PATH, whole_path, 0);

	auto_free char *whole = url_part(http, url, CURLUPART_URL);

	set(URL, whole);
	if (http->has_credentials && !strcmp(scheme, "http"))
		options->say("the credentials travel unencrypted; use https:// to protect them");
	return 0;
}

static int read_file(const char *path, size_t most, text_buffer *text, struct error *error)
{
	int status = file_read(path, most, text);

	if (status == -EFBIG)
		return fail(error, EFBIG, "it is over %zu KiB", most / KIB);
	return status ? fail(error, -status, "%m") : 0;
}

static char *trim(text_buffer *text)
{
	char *start = text->items + byte_order_mark_size(text->items);

	while (text->count && isspace((u8)text->items[text->count - 1]))
		text->items[--text->count] = '\0';
	return start + strspn(start, " \t\r\n");
}

/* The option's value is not repeated, since it may be the secret given by mistake. */
static int set_credentials(struct http *http, const char *path, struct error *error)
{
	auto_array text_buffer text = { 0 };
	struct error why;

	if (!path)
		text_add(&text, getenv(CREDENTIALS_VARIABLE) ?: "");
	else if (read_file(path, MAX_CREDENTIALS, &text, &why))
		return fail(error, EINVAL, "cannot read the file given to --credentials: %s",
			    why.message);

	const char *secret = trim(&text);
	bool is_line = *secret;

	if (!path && !*secret)
		return 0;
	for (const char *at = secret; at < text.items + text.count; at++)
		is_line &= !iscntrl((u8)*at);
	if (!is_line)
		return fail(error, EINVAL,
			    "%s must hold one line of UTF-8: USER:PASSWORD or a token",
			    path ? "the file given to --credentials" : CREDENTIALS_VARIABLE);

	bool says_bearer = !strncasecmp(secret, "Bearer ", 7);
	auto_free char *token = xasprintf("Bearer %s", secret + (says_bearer ? 7 : 0));

	if (!says_bearer && strchr(secret, ':'))
		set(USERPWD, secret);
	else
		add_header(http, "Authorization", token);
	http->has_credentials = true;
	return 0;
}

/* Read now, while it may still be root's alone. */
static int set_authority(struct http *http, const char *path, struct error *error)
{
	auto_array text_buffer text = { 0 };
	struct error why;

	if (read_file(path, MAX_CERTIFICATES, &text, &why))
		return fail(error, EINVAL, "cannot read %s: %s", path, why.message);
	if (!strstr(text.items, "CERTIFICATE-----"))
		return fail(error, EINVAL, "%s holds no certificate in PEM form", path);

	char *certificates = trim(&text);
	struct curl_blob blob = { certificates, strlen(certificates), CURL_BLOB_COPY };

	set(CAINFO, NULL);
	set(CAPATH, NULL);
	if (set(CAINFO_BLOB, &blob))
		return fail(error, ENOTSUP, "--ca-file needs libcurl 7.77 or later, with OpenSSL");
	return 0;
}

static int configure(struct http *http, const struct agent_options *options, const char *path,
		     struct error *error)
{
	const struct push_options *push = &options->push;
	CURLU *url = curl(url)();
	int status = set_credentials(http, push->credentials_path, error) ?:
			     set_url(http, url, options, path, error);

	curl(url_cleanup)(url);
	if (!status && push->ca_path)
		status = set_authority(http, push->ca_path, error);
	add_header(http, "Content-Type", "application/proto");
	add_header(http, "Connect-Protocol-Version", "1");
	add_header(http, "Expect", "");
	if (push->tenant)
		add_header(http, "X-Scope-OrgID", push->tenant);
	set(HTTPHEADER, http->headers);
	set(USERAGENT, "bprof/" BPROF_VERSION);
	set(PROXY, "");
	set(NOSIGNAL, 1L);
	set(CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
	set(TIMEOUT, TIMEOUT_SECONDS);
	set(WRITEFUNCTION, take_answer);
	set(WRITEDATA, &http->answer);
	return status;
}

int http_create(const struct agent_options *options, const char *path, struct http **out,
		struct error *error)
{
	void *library;
	int status = late_library_load(LATE_CURL, &library, error);

	if (status)
		return status;

	struct http *http = xcalloc(1, sizeof(*http));

	http->library = library;
	http->easy = curl(easy_init)();
	http->multi = curl(multi_init)();
	status = http->easy && http->multi ? configure(http, options, path, error) :
					     fail(error, ENOMEM, "cannot start libcurl");
	if (status)
		http_destroy(http);
	else
		*out = http;
	return status;
}

void http_destroy(struct http *http)
{
	if (!http)
		return;
	curl(easy_cleanup)(http->easy);
	curl(multi_cleanup)(http->multi);
	curl(slist_free_all)(http->headers);
	array_free(&http->answer);
	free(http);
}

void http_post(struct http *http, const byte_array *body)
{
	http->answer.count = 0;
	set(POSTFIELDSIZE_LARGE, (curl_off_t)body->count);
	set(POSTFIELDS, body->items);
	curl(multi_add_handle)(http->multi, http->easy);
}

/* A server may repeat what it was sent, so with credentials its words are not passed on. */
static void explain_status(const struct http *http, long status, struct error *trouble)
{
	json_t *answer = http->has_credentials ?
				 NULL :
				 json_loadb(http->answer.items, http->answer.count, 0, NULL);
	const char *why = status / 100 == 3 ? "redirects are not followed, so give the final URL" :
			  status == 401 || status == 403 ? "check the credentials and --tenant" :
			  status == 404			 ? "check the URL" :
					  json_string_value(json_object_get(answer, "message"));

	error_set(trouble, "the server answered %ld%s%.300s%s", status, why ? " (" : "", why ?: "",
		  why ? ")" : "");
	json_decref(answer);
}

static enum http_outcome judge(const struct http *http, CURLcode result, struct error *trouble)
{
	long status = 0;

	if (result) {
		error_set(trouble, "%s%s", curl(easy_strerror)(result),
			  result == CURLE_PEER_FAILED_VERIFICATION ?
				  " (check the host's name, or give its authority to --ca-file)" :
				  "");
		return HTTP_FAILED;
	}
	curl(easy_getinfo)(http->easy, CURLINFO_RESPONSE_CODE, &status);
	if (status / 100 == 2)
		return HTTP_ACCEPTED;
	explain_status(http, status, trouble);
	return status == 400 || status == 413 || status == 415 || status == 422 ? HTTP_REFUSED :
										  HTTP_FAILED;
}

bool http_wait(struct http *http, int wake_fd, u64 deadline, enum http_outcome *outcome,
	       struct error *trouble)
{
	struct curl_waitfd wake = { wake_fd, CURL_WAIT_POLLIN };

	curl(multi_poll)(http->multi, &wake, wake_fd >= 0, milliseconds_until(deadline), NULL);
	curl(multi_perform)(http->multi, &(int){ 0 });

	const CURLMsg *done = curl(multi_info_read)(http->multi, &(int){ 0 });

	*outcome = done ? judge(http, done->data.result, trouble) : HTTP_PENDING;
	if (done)
		curl(multi_remove_handle)(http->multi, http->easy);
	return poll(&(struct pollfd){ wake_fd, POLLIN }, 1, 0) > 0;
}
