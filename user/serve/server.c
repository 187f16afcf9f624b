#include "serve/server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/text.h"
#include "serve/token.h"

/* Each is a thread. A few scrapers and browsers need far fewer. */
#define MAX_CONNECTIONS 64U
#define MAX_REQUEST_BYTES (32 * KIB)

/* Every sample is held against every range of a filter. */
#define MAX_QUERY_BYTES KIB

/* Both are for the whole of it: a limit on silence would let a trickle last for ever. */
#define ASKING_NS (5 * NS_PER_S)
#define FETCHING_NS (60 * NS_PER_S)
#define WATCH_GAP_MS 500

#define BEARER "Bearer "
#define POLICY "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
#define DATA_POLICY POLICY "sandbox"

/* A page is one file with its script inside. It gets no origin, and can fetch nothing. */
#define PAGE_POLICY                                                                                \
	POLICY "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "            \
	       "sandbox allow-scripts allow-downloads"

struct server {
	const struct listener *listener;
	const char *token;
	const struct service *service;
	GMutex lock;
	GHashTable *clients; /* by socket */
};

struct client {
	int64_t fd;
	int64_t limit_ns;
};

struct request {
	const struct service *service;
	const struct route *route;
	struct query query;
	size_t query_bytes;
	GError *error;
};

static int socket_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void set_limit(struct server *server, struct MHD_Connection *connection, int64_t limit_ns)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
	struct client *client = keyed_get(server->clients, socket_of(connection), sizeof(*client));

	client->limit_ns = limit_ns;
}

/* The library tells of the end before it closes the socket, so we never hold a reused number. */
static void on_connection(void *context, struct MHD_Connection *connection,
			  G_GNUC_UNUSED void **slot, enum MHD_ConnectionNotificationCode event)
{
	struct server *server = context;

	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		set_limit(server, connection, now_ns() + ASKING_NS);
		return;
	}
	g_mutex_lock(&server->lock);
	keyed_remove(server->clients, socket_of(connection));
	g_mutex_unlock(&server->lock);
}

static void drop_slow_clients(struct server *server)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);

	table_each(struct client, client, server->clients)
		if (now_ns() > client->limit_ns)
			shutdown((int)client->fd, SHUT_RDWR);
}

/* Takes over `response`, which may be NULL. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
			     struct MHD_Response *response)
{
	bool page = g_str_has_prefix(type, "text/html") || g_str_has_prefix(type, "image/svg");
	const char *const headers[][2] = {
		{ "Content-Type", type },
		{ "Content-Security-Policy", page ? PAGE_POLICY : DATA_POLICY },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Referrer-Policy", "no-referrer" },
		{ "Cache-Control", "no-store" },
		{ "Connection", "close" },
		{ "Allow", "GET, HEAD" },
		{ "WWW-Authenticate", status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL },
	};

	if (!response)
		return MHD_NO;
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
		if (headers[i][1])
			MHD_add_response_header(response, headers[i][0], headers[i][1]);
	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
	g_autofree char *clean = text_clean(why, -1);
	g_autofree char *line = g_strconcat(clean, "\n", NULL);

	return reply(connection, status, "text/plain; charset=utf-8",
		     MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_COPY));
}

/* NULL if the request has none. */
static const char *token_given(struct MHD_Connection *connection)
{
	const char *header =
		MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");

	if (header && g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0)
		return header + strlen(BEARER);
	return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");
}

static enum MHD_Result take_parameter(void *context, G_GNUC_UNUSED enum MHD_ValueKind kind,
				      const char *name, const char *given)
{
	struct request *request = context;
	const char *value = given ? given : "";

	if (g_str_equal(name, "token") || (!*name && !*value))
		return MHD_YES;
	request->query_bytes += strlen(name) + strlen(value);
	if (request->query_bytes > MAX_QUERY_BYTES)
		fail_usage(&request->error, "the query is too long; use ranges such as 10-20");
	else if (request->route->takes_seconds && g_str_equal(name, "seconds"))
		request->query.seconds = value;
	else
		request->service->take_parameter(&request->query, name, value, &request->error);
	return request->error ? MHD_NO : MHD_YES;
}

static unsigned status_of(const GError *error)
{
	if (error->domain == SOURCE_BUSY)
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	return g_error_matches(error, CPROF_ERROR, CPROF_ERROR_USAGE)
		       ? MHD_HTTP_BAD_REQUEST
		       : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static enum MHD_Result reply_with_file(struct MHD_Connection *connection, const char *type, int fd)
{
	int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct MHD_Response *response =
		own_fd < 0 ? NULL : MHD_create_response_from_fd64(lseek(fd, 0, SEEK_END), own_fd);

	if (!response)
		close_fd(&own_fd);
	return reply(connection, MHD_HTTP_OK, type, response);
}

/* The answer waits in a file: a trace grows with the recording, and a client may be slow. */
static enum MHD_Result answer(struct server *server, struct MHD_Connection *connection,
			      const struct route *route)
{
	struct request request = { .service = server->service, .route = route };
	int fd = nameless_file(NULL);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out) {
		close_fd(&fd);
		return MHD_NO;
	}
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &request);
	set_limit(server, connection, INT64_MAX);
	if (!request.error)
		route->answer(route, server->service, &request.query, out, &request.error);
	set_limit(server, connection, now_ns() + FETCHING_NS);
	selection_clear(&request.query.selection);
	g_autoptr(GError) error = request.error;

	if ((fflush(out) || ferror(out)) && !error)
		fail(&error, "the answer does not fit in %s; ask for fewer steps, or set TMPDIR",
		     g_get_tmp_dir());
	enum MHD_Result result = error ? refuse(connection, status_of(error), error->message)
				       : reply_with_file(connection, route->content_type, fd);

	fclose(out);
	return result;
}

/* It answers at the first call, which comes after the headers, so that no body is ever read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method,
				  G_GNUC_UNUSED const char *version,
				  G_GNUC_UNUSED const char *upload,
				  G_GNUC_UNUSED size_t *upload_bytes, G_GNUC_UNUSED void **slot)
{
	struct server *server = context;
	const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
	g_autoptr(GError) error = NULL;
	struct route route;

	/* A web page can point a name of its own at 127.0.0.1, but cannot hide that name. */
	if (server->listener->loopback && host && !host_is_loopback(host))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "that host is not this server; ask for localhost or 127.0.0.1");
	if (!g_str_equal(method, "GET") && !g_str_equal(method, "HEAD"))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "this server is read-only; use GET or HEAD");
	if (server->token && !token_given(connection))
		return refuse(connection, MHD_HTTP_UNAUTHORIZED,
			      "the token is missing; put ?token=TOKEN before any #, with the token "
			      "from the URL that serve printed");
	if (server->token && !token_matches(server->token, token_given(connection)))
		return refuse(connection, MHD_HTTP_UNAUTHORIZED,
			      "the token is wrong; use the URL that serve printed at its last "
			      "start, and join a filter to it with &, not ?");
	if (!route_find(path, &route, &error))
		return refuse(connection, MHD_HTTP_NOT_FOUND, error->message);
	return answer(server, connection, &route);
}

bool server_run(const struct listener *listener, const char *token, const struct service *service,
		int end_fd, GError **error)
{
	g_autoptr(GHashTable) clients = keyed_table(g_free);
	struct server server = { listener, token, service, .clients = clients };
	struct pollfd end = { .fd = end_fd, .events = POLLIN };
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, on_request, &server, MHD_OPTION_LISTEN_SOCKET, listener->fd,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		MAX_REQUEST_BYTES, MHD_OPTION_NOTIFY_CONNECTION, on_connection, &server,
		MHD_OPTION_END);

	if (!daemon)
		return fail(error,
			    "cannot start the server; raise the limits on threads and files");
	while (poll(&end, 1, WATCH_GAP_MS) <= 0)
		drop_slow_clients(&server);
	MHD_quiesce_daemon(daemon);
	source_stop(service->source);
	MHD_stop_daemon(daemon);
	return true;
}
