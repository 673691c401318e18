// Makes CTest read prelude.cmake in the place of the build folder's first CTestTestfile.cmake.
//
// CTest has no option for a launcher. A copy of that file in another folder would move its presets, its custom
// commands, its logs and every relative path. This way they all stay, and no file of the user's is touched.

#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef FILE *(*Opener)(const char *, const char *);

// Is empty in other programs, and once CTest has read it.
static char prelude[PATH_MAX];

// This library is the first in LD_PRELOAD. It stays there for a script that stands for ctest, and goes for the tests.
__attribute__((constructor)) static void start(void) {
  const char *list = getenv("LD_PRELOAD");
  if (list == NULL || strncmp(program_invocation_short_name, "ctest", strlen("ctest")) != 0)
    return;
  const char *end = strchrnul(list, ':');
  const char *slash = memrchr(list, '/', end - list);
  if (slash == NULL)
    return;
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling): the size bounds it.
  (void)snprintf(prelude, sizeof prelude, "%.*s/prelude.cmake", (int)(slash - list), list);
  if (*end == ':')
    setenv("LD_PRELOAD", end + 1, 1);
  else
    unsetenv("LD_PRELOAD");
}

static FILE *open_with(const char *function, const char *path, const char *mode) {
  const Opener real = (Opener)dlsym(RTLD_NEXT, function);
  if (prelude[0] == '\0' || strcmp(basename(path), "CTestTestfile.cmake") != 0)
    return real(path, mode);
  FILE *file = real(prelude, mode);
  prelude[0] = '\0';
  return file;
}

FILE *fopen(const char *path, const char *mode) { return open_with("fopen", path, mode); }

FILE *fopen64(const char *path, const char *mode) { return open_with("fopen64", path, mode); }
