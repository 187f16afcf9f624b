#include "serve/listener.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>

#define LOOPBACK "127.0.0.1"

typedef struct addrinfo addrinfo_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo_t, freeaddrinfo)

/* Reads `HOST[:PORT]`. `*port` is -1 if there is none. */
static struct addrinfo *parse_address(const char *text, int *port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
				  .ai_socktype = SOCK_STREAM };
	g_autofree char *uri = g_strconcat("http://", text, NULL);
	g_autofree char *host = NULL;
	struct addrinfo *address = NULL;

	if (strpbrk(text, "@/?#") ||
	    !g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, port, NULL))
		return NULL;
	g_autofree char *service = g_strdup_printf("%d", MAX(*port, 0));
	const char *number = g_ascii_strcasecmp(host, "localhost") == 0 ? LOOPBACK : host;

	return getaddrinfo(number, service, &hints, &address) == 0 ? address : NULL;
}

static bool is_loopback(const struct addrinfo *address)
{
	const struct sockaddr_in *four = (const void *)address->ai_addr;
	const struct in6_addr *six = &((const struct sockaddr_in6 *)(const void *)four)->sin6_addr;

	if (address->ai_family == AF_INET)
		return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(six) ||
	       (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == IN_LOOPBACKNET);
}

bool host_is_loopback(const char *header)
{
	int port;
	g_autoptr(addrinfo_t) address = parse_address(header, &port);

	return address && is_loopback(address);
}

static void make_url(struct listener *listener, struct addrinfo *address)
{
	char host[INET6_ADDRSTRLEN] = "", port[sizeof("65535")] = "";

	getsockname(listener->fd, address->ai_addr, &address->ai_addrlen);
	getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	g_snprintf(listener->url, sizeof(listener->url),
		   address->ai_family == AF_INET6 ? "http://[%s]:%s/" : "http://%s:%s/", host,
		   port);
}

bool listener_open(struct listener *listener, const char *where, GError **error)
{
	g_autofree char *full = g_strconcat(strchr(where, ':') ? "" : LOOPBACK ":", where, NULL);
	int port = -1;
	g_autoptr(addrinfo_t) address = parse_address(full, &port);

	if (!address || port < 0 || g_str_has_suffix(full, ":"))
		return fail_usage(error,
				  "--listen %s is no address; write it like 9464, 127.0.0.1:9464 "
				  "or [::1]:9464",
				  where);
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, SOMAXCONN)) {
		fail(error, "cannot listen on %s: %s; choose another --listen, or 0 for any port",
		     full, g_strerror(errno));
		close_fd(&fd);
		return false;
	}
	*listener = (struct listener){ .fd = fd, .loopback = is_loopback(address) };
	make_url(listener, address);
	return true;
}
