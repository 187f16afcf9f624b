/* The Python functions that BPF has told of, and the files that hold interpreters. */
#pragma once

#include "base/frame.h"
#include "python_records.h"

struct python_codes;

struct python_codes *python_codes_create(void);
void python_codes_destroy(struct python_codes *codes);

void python_codes_add(struct python_codes *codes, const struct python_code_record *record);

/* Forgets the oldest once there are many. Gives the generation, which BPF must mix into its ids. */
uint32_t python_codes_age(struct python_codes *codes);

/* Never NULL. It holds until the codes age. */
struct frame *python_codes_frame(struct python_codes *codes, const struct script_frame *frame);

void python_codes_add_interpreter(struct python_codes *codes, const char *path);
bool python_codes_is_interpreter(const struct python_codes *codes, const char *path);

/* Whether the file is called python or libpython, with any ending. */
bool python_is_named(const char *path);
