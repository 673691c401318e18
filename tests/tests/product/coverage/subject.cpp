#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>
volatile int sink;
jmp_buf back;
struct Guard {
  ~Guard() { sink = 0; }
};
struct Derived : Guard {
  ~Derived() { /* sink = 1; */ }
};
#define DEFINE(name) int name() { return 1; }
DEFINE(first)
DEFINE(second)
#define CHECK(x) if (x) ; else sink = 1
inline int unused(int n) { //-
  // A comment is no line.
  return n ? 1 : 2; //-
} //-
__attribute__((no_profile_instrument_function)) int uncounted(int n) { return n > 9 ? 1 : 0; }
template <class T> T larger(T a, T b) {
  return a < b ? b : a; //+ 2/2
}
std::string no_decision() {
  static std::string once = "a";
  std::vector<std::string> all{once, "b"};
  Guard several[3];
  delete new Guard;
  return all[0] + all[1];
}
int values(int a, int b) {
  sink = a < 0 ? -1 : 1; //+ 1/2
  return a && b; //+ 3/4
}
int scoped(int n) {
  for (int i = 0; i < 3; i++) { //+ 1/2
    Guard guard;
    if (i == 0) //+ 2/2
      continue;
    if (n > 5) //+ 1/2
      return 1; //-
    break;
  }
  return 0;
}
void throws(const std::vector<int> &empty) {
  puts("before");
  sink = empty.at(0);
  puts("after"); //-
  sink = 2; //-
} //-
void steps(const std::vector<int> &empty) {
  for (int i = 0;
       i < 3; //+ 1/2
       i++ //-
  ) {
    sink = empty.at(i);
    sink++; //-
  } //-
} //-
void jumps() {
  longjmp(back, 1);
}
[[noreturn]] void die() {
  exit(0);
}
void leaves(int count) {
  if (count > 1) //+ 2/2
    die();
  if (count > 1) //+ 1/2
    sink = 3; //-
}
int main(int count, char **) {
  auto never = [](int n) { return n + 1; };
  auto called = [](int n) {
    return n;
  };
  sink = larger(1, 2) + larger(2.0, 1.0) + uncounted(called(1)) + values(0, 0) + values(1, 1) + scoped(1);
  no_decision();
  Derived derived;
  CHECK(count > 0 && //+ 2/4
        count < 5)
      + 1; //-
  try {
    throws({});
    sink = never(1); //-
  } catch (...) {
    sink = 4;
  }
  try {
    steps({}); } catch (...) { sink = first(); }
  if (!setjmp(back)) { //+ 2/2
    jumps();
    sink = 5; //-
  } //-
  leaves(count);
  return 0;
}
