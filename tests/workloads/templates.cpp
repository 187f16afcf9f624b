// Input for a compiler that is being profiled: nested instantiations give it deep stacks.
#include <map>
#include <regex>
#include <string>
#include <vector>

template <int Depth> struct Tree {
	using Type = std::map<std::string, std::vector<typename Tree<Depth - 1>::Type>>;
};

template <> struct Tree<0> {
	using Type = std::regex;
};

Tree<3>::Type grow(Tree<3>::Type tree, const std::string &pattern)
{
	tree[pattern].resize(std::regex_match(pattern, std::regex(pattern)) ? 1 : 2);
	return tree;
}
