// scripts/fuzz starts from the models of this file, with and without -DNEW.
struct Guard { ~Guard(); };
int outside(const char *);
static int table[] = {1, 2, 3};
inline int twice(int n) { return n > 0 && n < 9 ? 2 * n : 0; }

int walk(int n) {
  Guard guard;
  while (n < 100) {
    switch (n) {
    case 1: n += twice(n); break;
#ifdef NEW
    case 2: return outside("new");
#endif
    default: n += table[n % 3];
    }
  }
  return outside("/old");
}
