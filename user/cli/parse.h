/* Reads the command line, and prints the help, by the table of options. */
#pragma once

#include "cli/options.h"

/* `argv[0]` is the command's name. The result points into `argv`. */
bool options_parse(struct options *options, enum command_bit command, int argc, char **argv,
		   GError **error);
void options_clear(struct options *options);

void options_print_help(FILE *out, enum command_bit command);
