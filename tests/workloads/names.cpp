// A chain through a template, an operator and a lambda, each declared as HOW says.
#include "workload.h"

#ifndef HOW
#define HOW FRAME
#endif

namespace shapes
{
namespace
{
struct Local {
	HOW static void spin()
	{
		for (;;)
			__asm__ volatile("");
	}
};
} // namespace

template <typename Cell> struct Grid {
	HOW void operator<<(int) const
	{
		Local::spin();
		__asm__ volatile("");
	}
};

FRAME void run()
{
	auto each = []() HOW {
		Grid<long>() << 1;
		__asm__ volatile("");
	};

	each();
	__asm__ volatile("");
}
} // namespace shapes

int main()
{
	say_ready();
	shapes::run();
	__asm__ volatile("");
}
