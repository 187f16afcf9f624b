/* The SQLite side of a recording that is being read. Only this folder uses it. */
#pragma once

#include <sqlite3.h>

#include "recording/rows.h"

struct reader;

struct commit {
	int64_t since_ns, time_ns;
};

struct connection {
	sqlite3 *db;
	int fd, log_fd;				 /* its own; the second may be -1 */
	char *queries[TABLE_COUNT];		 /* each is made when it is first needed */
	int64_t rounds_left;			 /* of the query that is running */
	struct commit first_commit, last_commit; /* of those in a narrowed reader's stretch */
};

/* Makes the reader's new connection safe to use on a file that is made to do harm. */
void connection_guard(struct connection *connection);

/* The answer of a query for one number, or 0. */
int64_t connection_ask(struct reader *reader, const char *sql);
