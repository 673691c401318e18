#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int odd = 0;
  for (int left = atoi(argv[argc - 1]); left > 0; left--)
    if (left & 1) odd++;
  printf("%d\n", odd);
}
