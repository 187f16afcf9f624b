/*
 * What ran while the other workers waited. It needs no barrier that we know: only the account, and
 * each sample's company, that is, how many others were at work at its instant.
 *
 *   company.c  reads the samples of work, each with its company
 *   code.c     lists their functions, and names those to change; origin.c says whose each is
 *   split.c    finds the functions that set some samples apart from the rest
 *   busiest.c  finds the threads that work more than their peers
 *   saving.c   says how much time some samples cost the job
 *   stage.c, serial.c, serial_steps.c and late.c each look for one kind of holdup
 *
 * docs/findings.md gives the rules and their reasons.
 */
#pragma once

#include "holdups/holdup.h"

/* Sets analysis->holdups, and books the serial sections in the account. It needs the account. */
void find_holdups(struct analysis *analysis);
