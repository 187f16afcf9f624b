/* Exports what CPython does, with a version that does not exist yet. */
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): CPython's names */
const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[1024] = { 1 };
char PyCode_Type[1024] = { 1 };

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)
{
	for (volatile unsigned turns = 0;; turns++)
		continue;
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	_PyEval_EvalFrameDefault();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
