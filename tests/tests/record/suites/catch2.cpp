#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#endif

TEST_CASE("adds") { CHECK(1 + 1 == 2); }
TEST_CASE("adds, wrongly [sic]", "[tag]") { CHECK(1 + 1 == 3); }
TEST_CASE("-a \"quoted\" \\ name") { SUCCEED(); }
TEST_CASE("hidden", "[.]") { FAIL(); }
