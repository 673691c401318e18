// Does what its first argument says, after a constructor that has read a file and run START_UP.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int setting, kept;
static char *text;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void *idle(void *unused) { return pause(), unused; }

static void *sum(void *count) {
  long total = 0;
  for (long step = 0; step < (long)count; step++) total += step % 3 ? step : setting;
  return (void *)total;
}

__attribute__((constructor)) static void start(int count, char **words) {
  FILE *file = fopen("setting.txt", "r");
  fscanf(file, "%d", &setting);
  fclose(file);
  sum((void *)(long)setting);
  START_UP;
}

static void copy(const char *path) {
  FILE *file = fopen(path, "r");
  for (int byte; file && (byte = getc(file)) != EOF;) putchar(byte);
}

static int has_own_program_as_parent(void) {
  char link[64], own[999] = "", parent[999] = "";
  sprintf(link, "/proc/%d/exe", getppid());
  readlink("/proc/self/exe", own, sizeof own), readlink(link, parent, sizeof parent);
  return !strcmp(own, parent);
}

int main(int count, char **words) {
  pthread_t thread;
  void *result;
  sigset_t blocked;
  switch (*words[1]) {
  case 'a': copy("/proc/self/cmdline"), puts(words[2]); break;
  case 'b': abort();
  case 'c': fork() ? wait(0) : printf("%ld", (long)sum((void *)strlen(words[2]))); break;
  case 'd': sigprocmask(0, 0, &blocked), printf("%d %d %d", dup(0), sigisemptyset(&blocked), getpgrp() == getpid()); break;
  case 'e': execl(words[0], words[0], "a", words[2], NULL);
  case 'f': copy(words[2]); break;
  case 'h': return has_own_program_as_parent();
  case 'i': copy("/dev/stdin"); break;
  case 'l':
    if (!fork()) close(1), close(2), setsid(), usleep(100000), sum((void *)99);
    break;
  case 'm': chdir(getenv("TMPDIR")); return mkdir("left", 0700);
  case 'p': return !has_own_program_as_parent() || fprintf(fopen(words[2], "w"), "%d", getppid()) < 0;
  case 's': printf("%d", setting); break;
  case 't': pthread_create(&thread, 0, sum, (void *)strlen(words[2])), pthread_join(thread, &result); return (long)result % 7;
  case 'w': fputs(words[2], fopen("setting.txt", "w")); break;
  case 'z': pause();
  }
  return 0;
}
