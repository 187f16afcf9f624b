/* The account of time in the text report. */
#pragma once

#include <stdio.h>

#include "diagnosis/diagnosis.h"

void print_account(FILE *out, const struct efficiency *efficiency);
