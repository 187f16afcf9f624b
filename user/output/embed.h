/* Puts files of user/output/page into the program, as one string. */
#pragma once

#define FILE_TEXT(name) ".incbin \"user/output/page/" name "\"\n"
#define EMBED(symbol, files)                                                                       \
	__asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection");              \
	extern const char(symbol)[] __attribute__((visibility("hidden")))
