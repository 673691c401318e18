// Evaluates the Jsonnet file named by argv[1].
#include <cstdio>

extern "C" {
#include "libjsonnet.h"
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  JsonnetVm *vm = jsonnet_make();
  int failed;
  char *output = jsonnet_evaluate_file(vm, argv[1], &failed);
  std::fputs(output, failed ? stderr : stdout);
  jsonnet_realloc(vm, output, 0);
  jsonnet_destroy(vm);
  return failed;
}
