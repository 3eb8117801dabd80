// Something for a C++ compiler to spend several seconds on.
#include <functional>
#include <iostream>
#include <map>
#include <regex>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

template <int N> struct tag {
	int value;
	bool operator<(const tag &other) const
	{
		return value < other.value;
	}
};

template <int N> size_t count(const std::string &text)
{
	std::map<tag<N>, std::vector<std::variant<int, std::string>>> found;
	std::regex word("[a-z]+");

	for (auto at = std::sregex_iterator(text.begin(), text.end(), word);
	     at != std::sregex_iterator(); ++at)
		found[{ static_cast<int>(at->length()) }].emplace_back(at->str());
	if constexpr (N > 0)
		return found.size() + count<N - 1>(text);
	return found.size();
}

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape)
{
	size_t total = 0;

	for (int round = argc > 1 ? std::stoi(argv[1]) : 1; round--;)
		total += count<40>("the quick brown fox jumps over the lazy dog");
	std::cout << total << '\n';
}
