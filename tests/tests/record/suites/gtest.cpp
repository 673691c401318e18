#include <gtest/gtest.h>

#include <cstdlib>

TEST(Plain, Passes) {}
TEST(Plain, Fails) { FAIL() << "the <evidence>"; }
TEST(Plain, Skips) { GTEST_SKIP(); }
TEST(Plain, DISABLED_Never) { FAIL(); }
TEST(Plain, NeedsMode) { ASSERT_TRUE(std::getenv("MODE")); }
TEST(Plain, MayCrash) { if (std::getenv("CRASH")) std::abort(); }

struct Valued : testing::TestWithParam<int> {};
TEST_P(Valued, IsOne) { EXPECT_EQ(GetParam(), 1); }
INSTANTIATE_TEST_SUITE_P(Few, Valued, testing::Values(1, 2));
