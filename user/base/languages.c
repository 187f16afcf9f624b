#include "base/languages.h"

#include "base/text.h"

const struct language languages[] = {
	{ .name = "Julia", .files = "libjulia*", .naming = "set ENABLE_GDBLISTENER=1" },
	{ .name = "numba", .files = "libllvmlite*", .naming = "set NUMBA_ENABLE_PROFILING=1" },
	{ .name = "Java",
	  .files = "libjvm.so",
	  .naming = "use HotSpot 17 or later, or start it with -XX:+PreserveFramePointer and run "
		    "`jcmd PID Compiler.perfmap`" },
	{ .name = "Node",
	  .files = "node nodejs libnode*",
	  .naming = "start it with --perf-basic-prof --interpreted-frames-native-stack" },
	{ .name = ".NET", .files = "libcoreclr.so", .naming = "set DOTNET_PerfMapEnabled=1" },
	{ .name = "Erlang", .files = "beam.smp", .naming = "start it with +JPperf true" },
	{ .name = "Ruby", .files = "ruby ruby[0-9]* libruby*", .hides_scripts = true },
	{ .name = "PHP", .files = "php php[0-9]* php-* libphp*", .hides_scripts = true },
	{ .name = "Perl", .files = "perl perl5* libperl.so*", .hides_scripts = true },
	{ .name = "LuaJIT", .files = "luajit* libluajit*", .hides_scripts = true },
	{ .name = "Lua", .files = "lua lua[0-9]* liblua[0-9.]*", .hides_scripts = true },
	{ 0 },
};

const struct language *language_of(const char *path)
{
	for (const struct language *language = languages; language->name; language++)
		if (name_matches(path, language->files))
			return language;
	return NULL;
}
