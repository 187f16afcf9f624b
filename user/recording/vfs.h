/* Two ways for SQLite to reach files, besides its own. Only this folder uses them. */
#pragma once

#include <sqlite3.h>

/* To write. Links among the path's folders are followed anew each time, and one at its end never.
 */
int vfs_open_to_write(const char *path, sqlite3 **db);

/*
 * To read files that nobody writes, and that need no names. Nothing is locked, changed or created.
 * `log_fd` is their write-ahead log, or -1. Both must stay open as long as the connection.
 */
int vfs_open_to_read(int fd, int log_fd, sqlite3 **db);
