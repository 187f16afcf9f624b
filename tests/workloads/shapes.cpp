// Parallel jobs in C++20 and oneTBB. See shapes.h.
#include <barrier>
#include <future>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <thread>
#include <vector>

#include "shapes.h"

static void run_barrier()
{
	std::barrier<> barrier(job.workers);
	std::vector<std::jthread> threads(job.workers);

	for (long worker = 0; worker < job.workers; worker++)
		threads[worker] = std::jthread([&barrier, worker] {
			for (long round = 0; round < job.rounds; round++) {
				do_share(worker, round);
				barrier.arrive_and_wait();
			}
		});
}

static void run_async()
{
	std::vector<std::future<void>> shares(job.workers);

	for (long round = 0; round < job.rounds; round++) {
		for (long worker = 0; worker < job.workers; worker++)
			shares[worker] = std::async(std::launch::async, do_share, worker, round);
		for (auto &share : shares)
			share.get();
		end_round();
	}
}

static void run_tbb()
{
	tbb::task_arena(static_cast<int>(job.workers)).execute([] {
		for (long round = 0; round < job.rounds; round++) {
			tbb::parallel_for(0L, job.workers,
					  [=](long share) { do_share(share, round); });
			end_round();
		}
	});
}

int main(int argc, char **argv)
{
	static const shape shapes[] = {
		{ .name = "barrier", .run = run_barrier },
		{ .name = "async", .run = run_async },
		{ .name = "tbb", .run = run_tbb },
	};

	return run_shape(argc, argv, shapes, std::size(shapes));
}
