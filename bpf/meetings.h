/*
 * Passes the token at probed barriers and regions, whose waiters may spin and so are never woken.
 * Each that arrives leaves its token at the meeting, and all depart with the last one's.
 */
#pragma once

#include "path.h"

/* Names a meeting: its kind of mark, and two numbers that tell it from others of that kind. */
static __always_inline __u64 meeting_key(enum mark_kind kind, __u64 first, __u64 second)
{
	return ((first * GOLDEN_RATIO + second) * GOLDEN_RATIO + kind) * GOLDEN_RATIO | 1;
}

static __always_inline struct meeting_place *place_of_meeting(__u64 key)
{
	return &meetings[key >> (64 - MEETING_BITS)];
}

/* NULL if another meeting has taken its place. Then nothing is passed. */
static __always_inline struct meeting_place *find_meeting(__u64 key)
{
	struct meeting_place *meeting = place_of_meeting(key);

	return key && meeting->key == key ? meeting : NULL;
}

static __always_inline struct meeting_place *leave_token(const struct thread *thread, __u64 key)
{
	struct meeting_place *meeting = place_of_meeting(key);

	meeting->key = key;
	meeting->token = token_of(thread);
	meeting->last_thread = thread->who.serial;
	return meeting;
}

/* No probe sees an OpenMP master stop waiting, so it looks for later arrivals when it matters. */
static __always_inline void catch_up(struct thread *thread)
{
	struct meeting_place *meeting = thread->awaits_team ? find_meeting(thread->meeting) : NULL;

	if (meeting && meeting->last_thread != thread->who.serial) {
		take_token(thread, meeting->token);
		meeting->last_thread = thread->who.serial;
	}
}

static __always_inline void arrive(struct thread *thread, __u64 key)
{
	catch_up(thread);
	thread->meeting = key;
	thread->awaits_team = false;
	thread->releases = leave_token(thread, key)->releases;
}

/* The first to depart puts the token aside, as it may be back before the last has left. */
static __always_inline void depart(struct thread *thread)
{
	struct meeting_place *meeting = thread->awaits_team ? NULL : find_meeting(thread->meeting);

	if (!meeting)
		return;
	if (meeting->releases == thread->releases) {
		meeting->released_token = meeting->token;
		barrier();
		meeting->releases = thread->releases + 1;
	}
	take_token(thread, meeting->released_token);
	thread->meeting = 0;
}

/* Once all have come, what the barrier itself takes is on the path, by way of the last one. */
static __always_inline void update_meeting(const struct thread *thread)
{
	struct meeting_place *meeting = find_meeting(thread->meeting);

	if (meeting && meeting->last_thread == thread->who.serial)
		meeting->token = token_of(thread);
}

static __always_inline void fork_team(struct thread *thread, __u64 function)
{
	catch_up(thread);
	thread->meeting = 0;
	leave_token(thread, meeting_key(MARK_REGION_BEGIN, thread->who.pid, function))
		->released_token = token_of(thread);
}

static __always_inline void join_team(struct thread *thread, __u64 function)
{
	thread->team = meeting_key(MARK_REGION_BEGIN, thread->who.pid, function);
	const struct meeting_place *meeting = find_meeting(thread->team);

	if (meeting && !thread->is_master)
		take_token(thread, meeting->released_token);
}

static __always_inline void leave_team(struct thread *thread)
{
	leave_token(thread, thread->team);
	thread->awaits_team = thread->is_master;
	thread->meeting = thread->is_master ? thread->team : 0;
}
