/* Text laid out for a terminal: wrapped paragraphs, and columns that line up. */
#pragma once

#include <stdio.h>

#include "base/base.h"

#define PAGE_COLUMNS 100

/* Breaks the text between words, and appends the lines, which the array must free. */
void wrap_text(const char *text, int columns, GPtrArray *lines);

/* Lines after the first are indented as far as `lead` is long. */
void print_paragraph(FILE *out, const char *lead, const char *text);

struct table;

/* Headings are parted by tabs. A column is aligned left if its heading begins with `<`. */
struct table *table_create(const char *headings);

/* Adds a row whose cells are parted by tabs. */
void table_add(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Shortens the widest column until the rows fit, and leaves out empty ones. Frees the table. */
void table_print(struct table *table, FILE *out, bool colour);
