/* What `top` shows, and what the user has chosen of it. Nothing here knows of a terminal. */
#pragma once

#include "diagnosis/diagnosis.h"

enum pane {
	PANE_CORES,
	PANE_THREADS,
	PANE_COUNT,
};

#define NOTHING_CHOSEN (-1)

/* A core or a thread. */
struct item {
	int64_t id;	  /* its CPU number or TID */
	const char *name; /* of a thread */
	int64_t cpu;
	int64_t rank;		  /* of a thread; or NO_VALUE */
	double running, runnable; /* shares of the window */
	int64_t late_ns;
	bool straggles;
};

struct view {
	struct diagnosis *whole; /* NULL until the first has come */
	struct diagnosis *part;	 /* of the chosen item; NULL until it has come */
	GArray *items[PANE_COUNT];
	enum pane pane;
	int64_t chosen; /* an id, so that the choice outlasts a change of order */
	bool paused;
	bool shows_findings; /* all of them and the caveats, in place of the rest */
	char *warning;	     /* our own last message, or NULL */
	char *output;	     /* the command's last line, or NULL */
};

struct view *view_create(void);
void view_destroy(struct view *view);
typedef struct view view_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(view_t, view_destroy)

/* Takes over `whole`. Every CPU in `online`, a list of ints, gets an item even if it was idle. */
void view_update(struct view *view, struct diagnosis *whole, const GArray *online);

/* Takes over `part`, which may be NULL. */
void view_update_part(struct view *view, struct diagnosis *part);

/* The chosen item's place in its pane, or NOTHING_CHOSEN, as also when it has gone. */
int view_cursor(const struct view *view);

void view_choose(struct view *view, int64_t id);

/* Stops at either end. With nothing chosen, it goes to a straggler or else to the first item. */
void view_move(struct view *view, int by);
void view_switch_pane(struct view *view);
