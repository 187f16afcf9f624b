/* Has the terminal to itself for a while, and gives it back as it was. A process has one. */
#pragma once

#include "top/view.h"

/*
 * Fails unless there is a terminal that can show the view. From here on, our own messages and the
 * output of a command that is started next are held back, and the command's input is empty. Call
 * it, and terminal_release(), while you have no other thread.
 */
bool terminal_claim(GError **error);

/* Prints what was held back. */
void terminal_release(void);

/* Between these two, ncurses has the screen. Catch signals first, or it would catch them. */
bool terminal_open_screen(GError **error);
void terminal_close_screen(void);

/* Restores the screen and prints what was held back, from a signal handler that then exits. */
void terminal_rescue(void);

/* Readable when a key has been pressed. */
int terminal_keys_fd(void);

/* Gives the view the last lines of what is held back. */
void terminal_collect(struct view *view);

/* Only the first half of that: it takes the screen away. */
void terminal_restore(void);

/* Starts the thread that cuts a command's output down to its end, until terminal_release(). */
void terminal_keep_trimming(void);
