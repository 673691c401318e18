// Writes to the arena what a program with probes would, so that recording is tested apart from the pass.
// Usage: app [COUNT]. It leaves COUNT in its first counter, and the events 8 and 9 in a ring.
// With HAS_GROWN set, it acts as a binary that was appended to after it ran.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

__asm__(".section spectrace_slots,\"aw\",@nobits\n1: .zero 8\n"
        ".section spectrace_model,\"aR\"\n.balign 8\n"
        ".incbin \"model\", 0, 8\n.quad 1b - .\n.incbin \"model\", 16\n.text");

enum { PROCESS = 1, IMAGE, SLOTS, RING, PAGE = 4096, EVENT_TAG = 1 << 30 };

struct entry {
    _Atomic uint32_t kind;
    uint32_t process, image, previous, pid, open_handlers, event_base, is_closed;
    uint64_t offset, len;
    uint32_t loads, flags;
    uint64_t address;
};

static struct {
    uint64_t canary, version;
    _Atomic uint64_t next_offset, entry_count;
    uint32_t generation, collector_pid, pid_namespace, latest_process[245];
    struct entry entries[];
} *header;

static int arena;
static uint32_t process, image;

static void *map(uint64_t offset, uint64_t len) {
    return mmap(0, len, PROT_READ | PROT_WRITE, MAP_SHARED, arena, offset);
}

static uint64_t *add_area(uint64_t len, struct entry *entry) {
    uint64_t offset = (header->next_offset += len) - len, *area = map(offset, len);
    *entry = (struct entry){.process = process, .image = image, .event_base = 8, .is_closed = 1, offset, len, 1};
    area[0] = header->canary;
    return area;
}

int main(int count, char **arguments) {
    struct rlimit handle;
    char path[64];
    getrlimit(RLIMIT_LOCKS, &handle);
    sprintf(path, "/proc/%u/fd/%u", (unsigned)(handle.rlim_cur >> 34) & 0x3fffff, (uint16_t)handle.rlim_cur);
    if ((arena = open(path, O_RDWR)) < 0) return 99;
    header = map(0, 1 << 20);
    process = (header->entry_count += 4) - 4;
    image = process + 1;
    struct entry *entries = &header->entries[process];
    entries[0].pid = getpid();

    struct stat file;
    syscall(SYS_stat, "/proc/self/exe", &file, 0, OWN_CALL);
    uint64_t *name = add_area(PAGE, &entries[1]);
    name[1] = file.st_ino;
    name[2] = file.st_size - (getenv("HAS_GROWN") != NULL);
    name[3] = file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec;
    readlink("/proc/self/exe", (char *)&name[4], PAGE / 2);

    add_area(PAGE, &entries[2])[SLOTS_OFFSET / 8] = count > 1 ? atoi(arguments[1]) : 1;

    uint64_t *ring = add_area(RING_SIZE, &entries[3]);
    uint32_t *chunk = (uint32_t *)&ring[PAGE / 8];
    ring[1] = PAGE;
    chunk[0] = NEW_SEQUENCE, chunk[1] = EVENT_TAG | 8, chunk[2] = EVENT_TAG | 9;

    for (int kind = PROCESS; kind <= RING; kind++) entries[kind - PROCESS].kind = kind;
}
