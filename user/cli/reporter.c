#include "cli/reporter.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/privilege.h"
#include "cli/results.h"

#define MAX_FDS 2
#define MAX_TEXT_BYTES (3 * PATH_MAX)

enum message_kind {
	MESSAGE_REPORT, /* to the reporter: the recording's path, with it and perhaps its log */
	MESSAGE_OPEN,	/* from it: an output's index. The answer has its file. */
	MESSAGE_COMMIT,
	MESSAGE_ABANDON,
	MESSAGE_DONE, /* either way: the answer, or the end of a report. Its text is any error. */
};

struct message {
	enum message_kind kind;
	int number; /* an index, or an error's code */
	char text[MAX_TEXT_BYTES];
};

union passed_fds {
	struct cmsghdr header;
	char room[CMSG_SPACE(MAX_FDS * sizeof(int))];
};

static void post(int fd, enum message_kind kind, int number, const char *text, const int *fds,
		 size_t fd_count)
{
	struct message message = { .kind = kind, .number = number };
	union passed_fds passed = { .header = { .cmsg_len = CMSG_LEN(fd_count * sizeof(int)),
						.cmsg_level = SOL_SOCKET,
						.cmsg_type = SCM_RIGHTS } };
	struct iovec whole = { .iov_base = &message, .iov_len = sizeof(message) };

	g_strlcpy(message.text, text, sizeof(message.text));
	if (fd_count)
		memcpy(CMSG_DATA(&passed.header), fds, fd_count * sizeof(int));
	sendmsg(fd,
		&(struct msghdr){ .msg_iov = &whole,
				  .msg_iovlen = 1,
				  .msg_control = &passed,
				  .msg_controllen =
					  fd_count ? CMSG_SPACE(fd_count * sizeof(int)) : 0 },
		MSG_NOSIGNAL);
}

static void post_outcome(int fd, const GError *error, const int *fds, size_t fd_count)
{
	post(fd, MESSAGE_DONE, error ? error->code : 0, error ? error->message : "", fds, fd_count);
}

/* False once the other side has gone. `fds` gets MAX_FDS, of which some may be -1; NULL takes none.
 */
static bool await(int fd, struct message *message, int *fds)
{
	union passed_fds passed = { 0 };
	struct iovec whole = { .iov_base = message, .iov_len = sizeof(*message) };
	struct msghdr header = { .msg_iov = &whole,
				 .msg_iovlen = 1,
				 .msg_control = &passed,
				 .msg_controllen = fds ? sizeof(passed) : 0 };
	bool came = TEMP_FAILURE_RETRY(recvmsg(fd, &header, MSG_CMSG_CLOEXEC)) == sizeof(*message);

	message->text[sizeof(message->text) - 1] = '\0';
	if (fds)
		memset(fds, -1, MAX_FDS * sizeof(int));
	if (came && fds && header.msg_controllen)
		memcpy(fds, CMSG_DATA(&passed.header), passed.header.cmsg_len - CMSG_LEN(0));
	return came;
}

static bool outcome_of(const struct message *message, GError **error)
{
	if (*message->text)
		g_set_error_literal(error, CPROF_ERROR, message->number, message->text);
	return !*message->text;
}

/* The reporter's side. */

struct lent_files {
	const struct options *options;
	int socket_fd;
	guint index;
	FILE *stream;
};

static bool ask(const struct lent_files *lent, enum message_kind kind, int *fds, GError **error)
{
	struct message answer;

	post(lent->socket_fd, kind, (int)lent->index, "", NULL, 0);
	if (!await(lent->socket_fd, &answer, fds))
		_exit(EXIT_FAILURE);
	return outcome_of(&answer, error);
}

static FILE *open_lent(void *context, guint index, GError **error)
{
	struct lent_files *lent = context;
	int fds[MAX_FDS];

	lent->index = index;
	if (!ask(lent, MESSAGE_OPEN, fds, error))
		return NULL;
	lent->stream = fdopen(fds[0], "w");
	if (!lent->stream)
		fail_to_write(lent->options->outputs->pdata[index], EMFILE, error);
	return lent->stream;
}

static bool close_lent(void *context, bool complete, GError **error)
{
	struct lent_files *lent = context;

	complete = complete &&
		   stream_finish(lent->stream, lent->options->outputs->pdata[lent->index], error);
	fclose(lent->stream);
	return ask(lent, complete ? MESSAGE_COMMIT : MESSAGE_ABANDON, NULL,
		   complete ? error : NULL) &&
	       complete;
}

static G_NORETURN void run_reporter(const struct options *options, int socket_fd)
{
	static const int recorders[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ };
	struct lent_files lent = { .options = options, .socket_fd = socket_fd };
	struct output_files files = { .open = open_lent, .close = close_lent, .context = &lent };
	struct message message;
	int fds[MAX_FDS];

	for (size_t i = 0; i < G_N_ELEMENTS(recorders); i++)
		signal(recorders[i], SIG_IGN);
	while (await(socket_fd, &message, fds)) {
		struct recording_file file = { .path = message.text,
					       .fd = fds[0],
					       .log_fd = fds[1] };
		g_autoptr(GError) error = NULL;
		struct job *job = job_open_file(&file, &error);

		if (job)
			results_write(options, job, files, options->eager && options->recording,
				      &error);
		g_clear_pointer(&job, job_close);
		close_fd(&fds[0]);
		close_fd(&fds[1]);
		post_outcome(socket_fd, error, NULL, 0);
	}
	exit(EXIT_SUCCESS);
}

/* The recorder's side, which takes nothing on trust but an error's text. */

bool reporter_start(struct reporter *reporter, const struct options *options, GError **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot start a process: %s; raise the limit with ulimit -n",
			    g_strerror(errno));
	*reporter = (struct reporter){ .options = options,
				       .pid = privilege_fork(SIGKILL, error),
				       .fd = ends[0] };
	close(ends[reporter->pid ? 1 : 0]);
	if (!reporter->pid)
		run_reporter(options, ends[1]);
	return reporter->pid > 0;
}

static void serve_request(const struct reporter *reporter, const struct message *request,
			  struct own_files *own)
{
	struct output_files files = results_own_files(own);
	g_autoptr(GError) error = NULL;
	FILE *stream = NULL;

	if (own->file.stream)
		files.close(own, request->kind == MESSAGE_COMMIT, &error);
	if (request->kind == MESSAGE_OPEN &&
	    (guint)request->number < reporter->options->outputs->len)
		stream = files.open(own, request->number, &error);
	post_outcome(reporter->fd, error, &(int){ stream ? fileno(stream) : -1 }, stream != NULL);
}

bool reporter_report(const struct reporter *reporter, const struct recording_file *file,
		     int64_t unix_ns, GError **error)
{
	struct own_files own = { .options = reporter->options, .unix_ns = unix_ns };
	struct message message;
	bool alive;

	show_status(NULL);
	post(reporter->fd, MESSAGE_REPORT, 0, file->path, (int[]){ file->fd, file->log_fd },
	     file->log_fd < 0 ? 1 : 2);
	while ((alive = await(reporter->fd, &message, NULL)) && message.kind != MESSAGE_DONE)
		serve_request(reporter, &message, &own);
	outfile_abandon(&own.file);
	return alive ? outcome_of(&message, error)
		     : fail(error, "the process that writes the report has died; record to -o "
				   "FILE.cprof, and run report on that");
}

void reporter_end(struct reporter *reporter)
{
	/* A command that has not been run yet has a copy of the descriptor. */
	shutdown(reporter->fd, SHUT_RDWR);
	close(reporter->fd);
	waitpid(reporter->pid, NULL, 0);
}
