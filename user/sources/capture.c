#include "sources/capture.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sources/kernel.h"

/* Draining comes free with a source's own wake-ups, within these bounds. */
#define MIN_DRAIN_GAP_NS (40 * NS_PER_MS)
#define MAX_DRAIN_GAP_NS (100 * NS_PER_MS)

/* A program that has just started loads its libraries now, and may be over in a moment. */
#define EARLY_SPAN_NS (100 * NS_PER_MS)
#define EARLY_DRAIN_GAP_NS (4 * NS_PER_MS)

/* Past this the rings fill up, and the source sheds stacks or samples, counting both. */
#define MAX_QUEUED_BYTES (64 * MIB)

struct capture {
	struct capture_options options;
	const struct event_source *source;
	void *state;
	int epoll_fd;
	int stop_fd;
	GThread *thread;
	GAsyncQueue *queue;
	size_t queued_bytes;
	size_t last_batch_bytes;
	int64_t origin_ns;
};

static const struct event_source *choose(const struct event_source *const *sources,
					 const struct capture_options *options, GError **error)
{
	g_autoptr(GError) first = NULL;
	g_autoptr(GError) last = NULL;

	for (; *sources; sources++) {
		if (options->source && !g_str_equal(options->source, (*sources)->name))
			continue;
		g_clear_error(&last);
		if ((*sources)->is_allowed(options, first ? &last : &first))
			return *sources;
	}
	/* Only the first can profile more than some processes. */
	if (last && options->target->kind == TARGET_PIDS)
		fail(error, "%s. Or else: %s", last->message, first->message);
	else
		g_propagate_error(error, g_steal_pointer(&first));
	return NULL;
}

struct capture *capture_create(const struct event_source *const *sources,
			       const struct capture_options *options, GError **error)
{
	const struct event_source *source = choose(sources, options, error);

	if (!source || !kernel_check_rate(options->frequency_hz, error))
		return NULL;
	struct capture *capture = g_new0(struct capture, 1);

	capture->options = *options;
	capture->source = source;
	capture->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	capture->stop_fd = eventfd(0, EFD_CLOEXEC);
	capture->queue = g_async_queue_new_full((GDestroyNotify)batch_destroy);
	capture->state = source->open(&capture->options, capture->epoll_fd, error);
	if (capture->state)
		return capture;
	capture_destroy(capture);
	return NULL;
}

void capture_stop(struct capture *capture)
{
	eventfd_write(capture->stop_fd, 1);
}

void capture_destroy(struct capture *capture)
{
	capture_stop(capture);
	g_clear_pointer(&capture->thread, g_thread_join);
	if (capture->state)
		capture->source->close(capture->state);
	g_async_queue_unref(capture->queue);
	close_fd(&capture->epoll_fd);
	close_fd(&capture->stop_fd);
	g_free(capture);
}

static void drain(struct capture *capture, bool last)
{
	size_t queued_bytes = __atomic_load_n(&capture->queued_bytes, __ATOMIC_RELAXED);

	if (!last && queued_bytes >= MAX_QUEUED_BYTES)
		return;
	struct batch *batch = batch_create(capture->last_batch_bytes);

	batch->last = last;
	batch->drained_ns = now_ns();
	capture->source->drain(capture->state, batch, last ? SIZE_MAX : MAX_QUEUED_BYTES);
	capture->last_batch_bytes = batch->records->len;
	__atomic_add_fetch(&capture->queued_bytes, batch->records->len + batch->sideband->len,
			   __ATOMIC_RELAXED);
	g_async_queue_push(capture->queue, batch);
}

enum woken_by {
	WOKEN_BY_TIME,
	WOKEN_BY_RECORDS,
	WOKEN_BY_END,
};

static enum woken_by sleep_until(struct capture *capture, int64_t until_ns)
{
	struct target *target = capture->options.target;
	struct pollfd fds[] = { { capture->stop_fd, POLLIN, 0 },
				{ target_end_fd(target), POLLIN, 0 },
				{ capture->epoll_fd, POLLIN, 0 },
				{ capture->options.stop_fd, POLLIN, 0 } };
	int64_t left_ns = ns_until(until_ns);
	struct epoll_event events[16];

	ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S },
	      NULL);
	if (fds[0].revents || fds[3].revents ||
	    ((fds[1].revents || fds[1].fd < 0) && target_has_ended(target)))
		return WOKEN_BY_END;
	if (!fds[2].revents)
		return WOKEN_BY_TIME;
	epoll_wait(capture->epoll_fd, events, G_N_ELEMENTS(events), 0);
	return !capture->source->collect || capture->source->collect(capture->state)
		       ? WOKEN_BY_RECORDS
		       : WOKEN_BY_TIME;
}

static void *run(void *context)
{
	struct capture *capture = context;
	const struct capture_options *options = &capture->options;
	const struct event_source *source = capture->source;
	int64_t end_ns =
		options->duration_ns ? capture->origin_ns + options->duration_ns : INT64_MAX;
	enum woken_by woken = WOKEN_BY_RECORDS;
	int64_t drained_ns = 0;

	while (woken != WOKEN_BY_END && now_ns() < end_ns) {
		int64_t due_ns = source->maintain ? source->maintain(capture->state) : INT64_MAX;
		bool early = now_ns() < capture->origin_ns + EARLY_SPAN_NS;

		if (woken == WOKEN_BY_RECORDS || early ||
		    now_ns() >= drained_ns + MIN_DRAIN_GAP_NS) {
			drained_ns = now_ns();
			drain(capture, false);
		}
		int64_t drain_ns = drained_ns + (early ? EARLY_DRAIN_GAP_NS : MAX_DRAIN_GAP_NS);

		woken = sleep_until(capture, MIN(due_ns, MIN(drain_ns, end_ns)));
	}
	do
		drain(capture, false); /* makes room for the threads' times */
	while (!source->stop(capture->state));
	drain(capture, true);
	return NULL;
}

int64_t capture_start(struct capture *capture)
{
	struct capture_start start = capture->source->start(capture->state);

	capture->origin_ns = start.sampled_from_ns;
	g_usleep(ns_until(capture->origin_ns) / NS_PER_US);
	capture->thread = g_thread_new("cprof-bpf", run, capture);
	return start.counted_from_ns;
}

struct batch *capture_next(struct capture *capture)
{
	struct batch *batch = g_async_queue_pop(capture->queue);

	__atomic_sub_fetch(&capture->queued_bytes, batch->records->len + batch->sideband->len,
			   __ATOMIC_RELAXED);
	return batch;
}

bool capture_name_kernel_address(void *context, uint64_t address, char *name, size_t name_bytes)
{
	struct capture *capture = context;

	return capture->source->name_kernel_address &&
	       capture->source->name_kernel_address(capture->state, address, name, name_bytes);
}

void capture_set_walker(const struct capture *capture, uint32_t pid, const struct walker *walker)
{
	if (capture->source->set_walker)
		capture->source->set_walker(capture->state, pid, walker);
}

const struct event_source *capture_source(const struct capture *capture)
{
	return capture->source;
}

void *capture_state_of(const struct capture *capture, const struct event_source *source)
{
	return capture->source == source ? capture->state : NULL;
}
