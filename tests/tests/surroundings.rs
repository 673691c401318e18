//! Programs whose surroundings or habits get in the probes' way. Each is recorded, or is doubted or refused with the cause.

use spectrace_tests::{Level, MODES, Project, columns};

fn project(mode: &str, files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(files);
    project.use_probes(Some(mode), Level::O2);
    project
}

/// Records one test, and gives its status and soundness, and why it would be chosen.
fn record(project: &Project, test: &str) -> (String, String) {
    project.write("tests.txt", test);
    project.run("spectrace record --commands tests.txt --timeout 120");
    let results = columns(&project.csv("spectrace spectra --kind frs"), "status recording");
    (results.concat(), project.attempt("spectrace select").stderr)
}

/// Long enough to fill a ring, in two processes.
const WORKER: &str = r#"#include <sys/wait.h>
#include <unistd.h>
volatile int sink;
__attribute__((noinline)) void work(void) { sink++; }
int main(void) {
  int child = fork();
  for (int i = 0; i < 1500000; i++) work();
  if (child) wait(0);
}
"#;

#[test]
fn another_user_a_namespace_and_valgrind_are_recorded_exactly() {
    let launchers = [
        "setpriv --reuid=65534 --regid=65534 --clear-groups",
        "unshare --user",
        "unshare --user --map-root-user --pid --fork",
        "unshare --user --map-root-user --pid --fork --mount-proc --net",
        "unshare --user --map-root-user --mount sh -c 'mount -t tmpfs none /proc && $0'",
        "valgrind -q",
    ];
    for mode in ["branch", "trace"] {
        let project = project(mode, &[("app.c", WORKER)]);
        project.run("chmod 755 . && $CC $FLAGS app.c -o app");
        for launcher in launchers {
            if project.attempt(&format!("{launcher} true")).status != Some(0) {
                eprintln!("skipped, since this user cannot run it here: {launcher}");
                continue;
            }
            assert_eq!(record(&project, &format!("{launcher} ./app")).0, "exit 0 exact", "{mode}: {launcher}");
            let counts = columns(&project.csv("spectrace spectra --kind bcs"), "function label count");
            assert!(counts.contains(&"work entry 3000000".into()), "{mode}: {launcher}: {counts:?}");
        }
    }
}

#[test]
fn a_limit_that_leaves_no_room_for_a_ring_is_named() {
    let project = project("trace", &[("app.c", WORKER)]);
    project.run("$CC $FLAGS app.c -o app");
    let (result, why) = record(&project, "ulimit -v 12000 && ./app");
    assert!(result == "exit 0 lost" && why.contains("ulimit -v"), "{result}: {why}");
}

#[test]
fn probes_that_need_gs_are_not_linked_with_code_that_uses_it() {
    const HEADERS: &str = "#include <immintrin.h>\n#include <unistd.h>\nint arch_prctl(int, void *);\n";
    let sets = [
        "syscall(158, 0x1001, base)",
        "arch_prctl(0x1001, base)",
        "_writegsbase_u64((long)base)",
        r#"long n = 158; asm volatile("syscall" : "+a"(n) : "D"(0x1001), "S"(base) : "rcx", "r11")"#,
    ];
    let project = project("hit", &[("main.c", "void set(void *); char base[9]; int main(void) { set(base); }")]);
    project.run("$CC $FLAGS -c main.c && $CC $FLAGS -fPIC -c main.c -o pic.o");
    for set in sets {
        project.write("set.c", format!("{HEADERS} void set(void *base) {{ {set}; }}"));
        // The pass names the source, unless only the machine code shows which system call is made.
        let compiled_user = if set.contains("asm") { "code in" } else { "set.c uses %gs" };
        for (compiler, user) in [("$CC", compiled_user), ("$PLAIN_CC", "code in")] {
            for (kind, file) in [("-c", "set.o"), ("-shared", "./libset.so")] {
                project.run(&format!("{compiler} $FLAGS -mfsgsbase -fPIC {kind} set.c -o {file}"));
                project.refuses(&format!("$CC -s main.o {file} -o app"), 2, user);
                assert!(!project.path("app").exists(), "{set}");
                project.run(&format!("$CC pic.o {file} -o pic"));
            }
        }
    }
    project.run("./pic");
}

#[test]
fn a_clone_that_shares_memory_is_not_called_exact() {
    const APP: &str = r#"#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
static char stack[1 << 16];
volatile int sink;
static int work(void *nothing) { for (int i = 0; i < 100000; i++) sink++; return 0; }
int main(void) { clone(work, stack + sizeof stack, CLONE_VM | SIGCHLD, 0); work(0); wait(0); }
"#;
    for (mode, soundness) in MODES.into_iter().zip(["approximate", "approximate", "approximate", "lost"]) {
        let project = project(mode, &[("app.c", APP)]);
        project.run("$CC $FLAGS app.c -o app");
        assert_eq!(record(&project, "./app").0, format!("exit 0 {soundness}"), "{mode}");
    }
}

#[test]
fn a_fiber_of_position_independent_code_that_changes_threads_is_not_called_exact() {
    const APP: &str = r#"#include <pthread.h>
#include <ucontext.h>
static ucontext_t outer, inner;
static char stack[1 << 16];
static void fiber(void) { for (;;) swapcontext(&inner, &outer); }
static void *resume(void *nothing) { swapcontext(&outer, &inner); return nothing; }
int main(void) {
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&inner, fiber, 0);
  resume(0);
  pthread_t thread;
  pthread_create(&thread, 0, resume, 0);
  pthread_join(thread, 0);
}
"#;
    for (mode, soundness) in MODES.into_iter().zip(["exact", "approximate", "approximate", "lost"]) {
        let project = project(mode, &[("app.c", APP)]);
        project.run("$CC $FLAGS -fPIC app.c -o app");
        assert_eq!(record(&project, "./app").0, format!("exit 0 {soundness}"), "{mode}");
    }
}

#[test]
fn a_handler_without_probes_that_breaks_into_a_trace_is_doubted() {
    // The fault comes at a fixed place, in the middle of a loop that keeps its cursor in a register.
    const APP: &str = r#"#include <signal.h>
#include <sys/mman.h>
void handler(int);
volatile char *page;
void unlock(void) { mprotect((void *)page, 4096, PROT_READ); }
int main(void) {
  page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, handler);
  for (volatile int i = 0; i < 10; i++) if (i == 5) page[0];
}
"#;
    const HANDLER: &str = "void unlock(void); volatile int calls; void handler(int signal) { unlock(); calls++; }";
    let project = project("trace", &[("app.c", APP), ("handler.c", HANDLER)]);
    project.run("$PLAIN_CC -c handler.c && $CC $FLAGS app.c handler.o -o app");
    let (result, why) = record(&project, "./app");
    assert!(result == "exit 0 lost" && why.contains("signal handler without probes"), "{result}: {why}");
}

#[test]
fn a_tail_call_whose_probes_depend_on_its_end_is_exact_when_shallow_and_doubted_when_deep() {
    const APP: &str = r#"#include <cstdlib>
volatile int sink;
struct Guard { ~Guard() {} };
bool all(int left) {
  if (left == 0) return sink == 0;
  if (!all(left - 1)) return false;
  return true;
}
void guarded(int left) {
  Guard guard;
  if (sink) throw 1;
  if (left > 0) guarded(left - 1);
}
bool through(int left);
bool (*volatile next)(int) = through;
bool through(int left) {
  if (left < 0) throw 1;
  if (left == 0) return sink == 0;
  if (!next(left == 1 && sink ? -1 : left - 1)) return false;
  return true;
}
int main(int count, char **arguments) {
  int depth = atoi(arguments[1]);
  if (count == 2) return !all(depth);
  if (*arguments[2] == 'g') return guarded(depth), 0;
  // Calls that a throw has ended do not count as open.
  for (int i = 0; i < 1000; i++) try { sink = 1, through(2); } catch (int) { sink = 0; }
  return !through(depth);
}
"#;
    for mode in MODES {
        let project = project(mode, &[("app.cpp", APP)]);
        project.run("$CXX $FLAGS app.cpp -o app");
        for way in ["", "guarded", "pointer"] {
            assert_eq!(record(&project, &format!("./app 100 {way}")).0, "exit 0 exact", "{mode} {way}");
            let (result, why) = record(&project, &format!("ulimit -s 256 && ./app 100000 {way}"));
            assert!(result == "exit 0 lost" && why.contains("deep recursion"), "{mode} {way}: {result}: {why}");
        }
    }
}

#[test]
fn a_recursion_that_accumulates_under_a_condition_stays_a_loop() {
    const APP: &str = r#"#include <stdio.h>
#include <stdlib.h>
struct node { struct node *next; int value; };
int sum(struct node *p, int x) { if (!p) return 0; int v = p->value; return sum(p->next, x) + (v > x ? v : x); }
int late(struct node *p, int x) { if (!p) return 0; return late(p->next, x) + (p->value > x ? p->value : x); }
int count(struct node *p, int x) { if (!p) return 0; int v = p->value, n = count(p->next, x); if (v == x) n++; return n; }
int most(struct node *p, int x) { if (!p) return 0; int v = p->value, m = most(p->next, x); return m > v ? m : v; }
int (*volatile functions[])(struct node *, int) = {sum, late, count, most};
int main(int argc, char **argv) {
  int len = atoi(argv[1]);
  struct node *list = (struct node *)calloc(len, sizeof *list);
  for (int i = 0; i + 1 < len; i++) list[i] = (struct node){list + i + 1, i % 1000};
  for (int i = 0; i < 4; i++) printf("%d\n", functions[i](list, 5));
}
"#;
    for mode in MODES {
        let project = project(mode, &[("app.c", APP)]);
        // Only C++ promises that the recursion ends, which lets the load in `late` move above it.
        project.run("$CC $FLAGS -x c++ app.c -o app; $PLAIN_CC $FLAGS -x c++ app.c -o plain");
        for len in [100, 100_000] {
            let [found, expected] = ["app", "plain"].map(|name| project.run(&format!("ulimit -s 256; ./{name} {len}")));
            assert_eq!(found, expected, "{mode}");
        }
        assert_eq!(record(&project, "./app 100").0, "exit 0 exact", "{mode}");
    }
}

#[test]
fn errno_is_read_after_the_recursion_that_sets_it() {
    const APP: &str = r#"#include <errno.h>
#include <math.h>
int walk(double x, int n) { if (n == 0) return log(x) > 1; return walk(x, n - 1) | errno; }
int (*volatile start)(double, int) = walk;
int main(void) { errno = 0; return start(-1, 3) != EDOM; }
"#;
    project("hit", &[("app.c", APP)]).run("$CC $FLAGS app.c -lm -o app; ./app");
}

#[test]
fn values_probes_need_no_global_that_only_dead_code_uses_and_run_in_a_resolver() {
    const APP: &str = r#"extern int nowhere;
int helper(int);
int get(int value) { int is_wanted = 0; return is_wanted ? nowhere : value; }
static void *pick(void) { return helper(1) ? get : 0; }
static int picked(int) __attribute__((ifunc("pick")));
int main(void) { return picked(0); }
"#;
    let project = project("values", &[("app.c", APP), ("helper.c", "int helper(int value) { return value; }")]);
    for flags in ["", "-static", "-static -fPIC"] {
        project.run(&format!("$CC $FLAGS {flags} app.c helper.c -o app && ./app"));
        assert_eq!(record(&project, "./app").0, "exit 0 exact", "{flags}");
    }
}

#[test]
fn a_resolver_that_runs_before_its_library_is_relocated_works_and_is_doubted() {
    const PICK: &str = "static int one(void) { return 1; }
static void *pick(void) { return one; }
int picked(void) __attribute__((ifunc(\"pick\")));";
    let files = [
        ("pick.c", PICK),
        ("user.c", "int picked(void); int use(void) { return picked(); }"),
        ("main.c", "int use(void); int main(void) { return use() - 1; }"),
    ];
    for mode in MODES {
        let project = project(mode, &files);
        // The loader relocates the last library first, since that one does not say what it needs.
        project
            .run("$CC $FLAGS -fPIC -shared pick.c -o libpick.so && $CC -fPIC -shared user.c -Wl,-z,now -o libuser.so");
        project.run("$CC main.c -Wl,--no-as-needed ./libpick.so ./libuser.so -o app && ./app");
        let (result, why) = record(&project, "./app");
        assert!(result == "exit 0 lost" && why.contains("before its library was relocated"), "{mode}: {result}: {why}");
    }
}

#[test]
fn handlers_that_are_nested_too_deeply_for_a_trace_are_named() {
    const APP: &str = r#"#include <signal.h>
#include <stdlib.h>
static volatile int left;
static void handler(int signal) { if (--left > 0) raise(signal); }
int main(int count, char **arguments) {
  left = atoi(arguments[1]);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, 0);
  raise(SIGUSR1);
}
"#;
    let project = project("trace", &[("app.c", APP)]);
    project.run("$CC $FLAGS app.c -o app");
    assert_eq!(record(&project, "./app 7").0, "exit 0 exact");
    let (result, why) = record(&project, "./app 8");
    assert!(result == "exit 0 lost" && why.contains("nested too deeply"), "{result}: {why}");
}

/// A program may define these itself, with probes, or a sanitizer may intercept them.
#[test]
fn the_runtime_calls_no_allocator_and_no_string_function() {
    let project = Project::new(&[]);
    let undefined =
        project.lines("nm --undefined-only --format=just-symbols $(spectrace flags --link | cut -d' ' -f4)");
    assert!(undefined.iter().any(|name| name == "__register_atfork"), "{undefined:?}");
    for name in ["malloc", "calloc", "free", "memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen", "mmap"] {
        assert!(!undefined.contains(&name.to_owned()), "{name}");
    }
}
