/* With -gsplit-dwarf a program has only a skeleton of each unit, and the rest is in a `.dwo` file.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/base.h"

struct split_files;

/* It looks under the root, of which it keeps its own descriptor. `path` is the program's. */
struct split_files *split_files_create(int root_fd, const char *path);
void split_files_destroy(struct split_files *files);

/* False, with a warning, if the skeleton's other half cannot be had. `files` owns that. */
bool split_files_find(struct split_files *files, Dwarf_Die *skeleton, Dwarf_Die *unit);
