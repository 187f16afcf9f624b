/* HTTP: who may ask, how much and how slowly. Each connection has a thread, and one request. */
#pragma once

#include "serve/listener.h"
#include "serve/routes.h"

/*
 * Answers until `end_fd` is readable, then stops the service's source and lets the requests in
 * hand finish. `token` is NULL to let anyone in. The listener stays the caller's.
 */
bool server_run(const struct listener *listener, const char *token, const struct service *service,
		int end_fd, GError **error);
