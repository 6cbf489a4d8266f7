// Templates, lambdas and functions of internal linkage. It is compiled twice, as PART 1 and 2, so
// that the linker has duplicates to discard. It is never run.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#define JOIN(a, b) a##b
#define NUMBERED(name, n) JOIN(name, n)

namespace {
struct Item {
	std::string name;
	long price;
	bool operator<(const Item &other) const { return price < other.price; }
};

template <class Key> long total(const std::map<Key, std::vector<Item>> &shelves)
{
	long sum = 0;
	for (const auto &shelf : shelves)
		for (const Item &item : shelf.second)
			sum += item.price;
	return sum;
}
}

namespace shop {
static Item parse(const char *text, unsigned long floor)
{
	std::istringstream in(text);
	Item item;
	in >> item.name >> item.price;
	item.price = std::max<long>(item.price, floor);
	return item;
}

long NUMBERED(stock, PART)(int count, char **lines)
{
	std::map<int, std::vector<Item>> shelves;
	std::unordered_map<std::string, std::shared_ptr<long>> seen;
	for (int i = 0; i < count; i++) {
		Item item = parse(lines[i], PART);
		seen[item.name] = std::make_shared<long>(item.price);
		shelves[i % 7].push_back(item);
	}
	std::function<void(std::vector<Item> &)> tidy = [&](std::vector<Item> &items) {
		std::sort(items.begin(), items.end(),
			  [](const Item &a, const Item &b) { return a.name < b.name; });
	};
	for (auto &shelf : shelves)
		tidy(shelf.second);
	return total(shelves) + seen.size();
}

long NUMBERED(unused, PART)(std::vector<std::string> names)
{
	std::stable_sort(names.begin(), names.end());
	return std::unique(names.begin(), names.end()) - names.begin();
}

long stock2(int count, char **lines);
}

#if PART == 1
int main(int argc, char **argv)
{
	return shop::stock1(argc, argv) + shop::stock2(argc, argv);
}
#endif
