// Each kind of statement, for a comparison with llvm-cov.
#define POSITIVE(x) ((x) > 0 ? 1 : 0)
#define BOTH(a, b) (POSITIVE(a) && POSITIVE(b))
#define COUNT_IF(x)                                                                                                    \
  do {                                                                                                                 \
    if (x)                                                                                                             \
      total++;                                                                                                         \
  } while (0)
int total;
struct Guard {
  int n;
  Guard(int n) : n(n > 2 ? n : 0) {}
  ~Guard() { total += n; }
  explicit operator bool() const { return n; }
};
int cases(int n) {
  switch (n) {
  case 0:
  case 1:
    total++;
  case 2: {
    Guard guard(n);
    if (n == 1)
      return 5;
    break;
  }
  case 50:
    return 6;
  default:
    total--;
  }
  switch (n % 3) {
  case 0:
    return 1;
  }
  return 0;
}
int loops(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    Guard outer(i);
    int j = i;
    while (j--) {
      Guard inner(j);
      if (j == 4)
        continue;
      if (j == 1 && i > 3)
        break;
      if (i + j == 12)
        goto done;
      sum++;
    }
    do {
      sum += 2;
    } while (sum % 3);
  }
  for (;;)
    if (++sum % 2)
      break;
done:
  return sum;
}
int conditions(int a, int b) {
  if (!a || (b > 2 && !(a > 4)))
    total++;
  else if (a > 3 ? b < 6 : b == 1)
    total--;
  else {
    total += 2;
  }
  if (Guard guard{a})
    COUNT_IF(b == 3);
  if (BOTH(a, b - 2))
    total++;
#if 0
  total = 0;
#endif

  int all[] = {a, b};
  for (int one : all)
    total += one == 2 || one == 5;
  return a > 100 ? b : a && b;
}
static int never(int n) {
  while (n)
    n--;
  return n;
}
int main() {
  auto add = [](int n) {
    if (n > 1)
      total += n;
  };
  for (int n = 0; n < 9; n++) {
    add(cases(n) + loops(n));
    conditions(n, 8 - n);
  }
  if (total == -1)
    return never(total);
  return 0;
}
