/* The listening socket, and which host names mean this machine. */
#pragma once

#include "base/base.h"

struct listener {
	int fd;
	bool loopback;
	char url[96]; /* with the port that was picked, and a closing slash */
};

/* `where` is `[ADDR:]PORT`, with an IPv6 address in brackets. */
bool listener_open(struct listener *listener, const char *where, GError **error);

/* Whether a Host header says localhost or a loopback address. No name is looked up. */
bool host_is_loopback(const char *header);
