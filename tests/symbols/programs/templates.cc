// Much inlining, in every kind of scope that a C++ name can have.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#define INLINED inline __attribute__((always_inline))

namespace shop
{
namespace
{
struct Till {
	INLINED long ring_up(long price)
	{
		return total = total * 31 + price / (total | 1);
	}

      private:
	long total = 7;
};
} // namespace

template <typename Item> struct Shelf {
	explicit Shelf(Item first) : scale(first)
	{
	}

	INLINED Item weigh(Item item) const
	{
		return item * item / (scale | 1);
	}

      private:
	Item scale;
};

static __attribute__((noinline)) long checkout(const std::vector<long> &prices)
{
	Till till;
	Shelf<long> shelf{ prices.front() };
	auto discount = [&](long price) __attribute__((always_inline))
	{
		return price % (prices.back() | 3);
	};

	for (long price : prices)
		till.ring_up(shelf.weigh(discount(price)));
	return till.ring_up(0);
}
} // namespace shop

int main(int argc, char **argv)
{
	std::map<std::string, std::vector<long>> baskets;
	long sum = 0;

	for (int i = 0; i < 100 * argc; i++)
		baskets[argv[i % argc] + std::to_string(i % 7)].push_back(i);
	for (auto &basket : baskets) {
		std::stable_sort(basket.second.begin(), basket.second.end(),
				 [](long a, long b) { return a % 5 < b % 5; });
		sum += shop::checkout(basket.second);
	}
	return sum == 1;
}
