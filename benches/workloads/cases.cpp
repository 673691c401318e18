// 1,000 GoogleTest cases, each of which sorts numbers for about 0.7 ms at -O2.
#include <algorithm>
#include <gtest/gtest.h>
#include <vector>

static bool sorts(unsigned seed) {
  std::vector<unsigned> numbers(12000);
  for (unsigned &number : numbers) number = seed = seed * 1664525 + 1013904223;
  std::sort(numbers.begin(), numbers.end());
  return std::is_sorted(numbers.begin(), numbers.end());
}

#define CASE(a, b, c) \
  TEST(Suite##a##b, Case##c) { EXPECT_TRUE(sorts(1##a##b##c)); }
#define TEN(a, b) \
  CASE(a, b, 0) CASE(a, b, 1) CASE(a, b, 2) CASE(a, b, 3) CASE(a, b, 4) \
  CASE(a, b, 5) CASE(a, b, 6) CASE(a, b, 7) CASE(a, b, 8) CASE(a, b, 9)
#define HUNDRED(a) \
  TEN(a, 0) TEN(a, 1) TEN(a, 2) TEN(a, 3) TEN(a, 4) TEN(a, 5) TEN(a, 6) TEN(a, 7) TEN(a, 8) TEN(a, 9)

HUNDRED(0) HUNDRED(1) HUNDRED(2) HUNDRED(3) HUNDRED(4) HUNDRED(5) HUNDRED(6) HUNDRED(7) HUNDRED(8) HUNDRED(9)
