#include <sys/stat.h>
#include <unistd.h>

#include "process/processes.h"
#include "sources/sideband.h"

#include <setjmp.h>
#include <stdarg.h>

/* Last, because it makes a macro of the name `fail`. */
#include <cmocka.h>

/* Above the kernel's limit, so no real process has them. */
#define PARENT 5000000
#define CHILD 5000001

static void event(struct processes *processes, uint32_t kind, uint32_t pid, int64_t time_ns)
{
	struct process_record record = { { kind, sizeof(record), time_ns }, pid, PARENT };

	processes_apply(processes, &record.header);
}

static void map(struct processes *processes, uint32_t pid, int64_t time_ns, uint64_t start,
		uint64_t end, const char *path)
{
	size_t size_bytes = sizeof(struct map_record) + strlen(path) + 1;
	g_autofree struct map_record *record = g_malloc0(size_bytes);
	struct stat status = { 0 };

	stat(path, &status);
	*record = (struct map_record){ .header = { RECORD_MAP, size_bytes, time_ns },
				       .pid = pid,
				       .start = start,
				       .length_bytes = end - start,
				       .device = status.st_dev,
				       .inode = status.st_ino };
	memcpy(record->path, path, strlen(path));
	processes_apply(processes, &record->header);
}

static const char *path_at(struct processes *processes, uint32_t pid, int64_t time_ns,
			   uint64_t address)
{
	struct mapping *mapping =
		image_find(processes_image(processes, pid, time_ns), address, time_ns);

	return mapping ? mapping->path : "none";
}

static struct mapped_file *file_at(struct processes *processes, uint64_t address)
{
	struct image *image = processes_image(processes, PARENT, now_ns());

	return image_file(image, image_find(image, address, now_ns()));
}

static void addresses_resolve_to_what_was_mapped_at_the_time(G_GNUC_UNUSED void **state)
{
	struct processes *processes = processes_create();

	event(processes, RECORD_EXEC, PARENT, 10);
	map(processes, PARENT, 20, 0x1000, 0x4000, "/old");
	event(processes, RECORD_FORK, CHILD, 30);
	map(processes, PARENT, 40, 0x2000, 0x3000, "/new");
	event(processes, RECORD_EXEC, CHILD, 50);
	event(processes, RECORD_FORK, CHILD, 60);

	assert_string_equal(path_at(processes, PARENT, 15, 0x2000), "none");
	assert_string_equal(path_at(processes, PARENT, 35, 0x2000), "/old");
	assert_string_equal(path_at(processes, PARENT, 45, 0x2000), "/new");
	assert_int_equal(
		image_find(processes_image(processes, PARENT, 45), 0x3000, 45)->file_offset,
		0x2000);
	assert_string_equal(path_at(processes, CHILD, 45, 0x2000), "/old");
	assert_string_equal(path_at(processes, CHILD, 55, 0x2000), "none");
	assert_string_equal(path_at(processes, CHILD, 65, 0x2000), "/new");
	event(processes, RECORD_SIDEBAND_LOST, 0, 70);
	assert_string_equal(path_at(processes, CHILD, 75, 0x2000), "none");
	processes_destroy(processes);
}

static void an_ended_process_goes_but_its_file_is_used_again(G_GNUC_UNUSED void **state)
{
	struct processes *processes = processes_create();

	map(processes, PARENT, now_ns(), 0x1000, 0x2000, "/bin/true");
	uint32_t id = mapped_file_id(file_at(processes, 0x1000));

	event(processes, RECORD_EXIT, PARENT, now_ns());
	processes_forget_before(processes, now_ns());
	assert_string_equal(path_at(processes, PARENT, now_ns(), 0x1000), "/bin/true");
	processes_forget_before(processes, now_ns() + 1);
	assert_string_equal(path_at(processes, PARENT, now_ns(), 0x1000), "none");
	map(processes, PARENT, now_ns(), 0x1000, 0x2000, "/bin/true");
	assert_int_equal(mapped_file_id(file_at(processes, 0x1000)), id);
	processes_destroy(processes);
}

static void a_changed_file_or_a_fifo_at_the_path_is_refused(G_GNUC_UNUSED void **state)
{
	struct processes *processes = processes_create();
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(folder, "library", NULL);

	assert_true(g_file_set_contents(path, "written after it was mapped", -1, NULL));
	map(processes, PARENT, now_ns() - NS_PER_S, 0x1000, 0x2000, path);
	assert_null(file_at(processes, 0x1000));
	unlink(path);
	assert_int_equal(mkfifo(path, 0600), 0);
	map(processes, PARENT, now_ns(), 0x1000, 0x2000, path);
	assert_null(file_at(processes, 0x1000));
	unlink(path);
	rmdir(folder);
	processes_destroy(processes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_resolve_to_what_was_mapped_at_the_time),
		cmocka_unit_test(an_ended_process_goes_but_its_file_is_used_again),
		cmocka_unit_test(a_changed_file_or_a_fifo_at_the_path_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
