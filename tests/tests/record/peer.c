// Both ends of each way in which two local processes meet.
// Usage: peer ROLE KIND NAME. `serve` takes the name, says so, and holds it until its input ends. `use` reaches for
// it and does not mind a failure. `both` takes the name and reaches for it.
#include <arpa/inet.h>
#include <fcntl.h>
#include <mqueue.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define IS(text) (strcmp(kind, text) == 0)

int main(int count, char **words) {
    const char *role = words[1], *kind = words[2], *name = words[3];
    int serves = strcmp(role, "use") != 0, uses = strcmp(role, "serve") != 0, type = IS("udp") ? SOCK_DGRAM : SOCK_STREAM;
    union { struct sockaddr any; struct sockaddr_un local; struct sockaddr_in port; } address = {0};
    socklen_t len = sizeof address.port;
    if (IS("tcp") || IS("udp")) {
        address.port = (struct sockaddr_in){AF_INET, htons(atoi(name)), {htonl(INADDR_LOOPBACK)}};
    } else {
        address.local.sun_family = AF_UNIX;
        strcpy(address.local.sun_path + IS("abstract"), name);
        len = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    }
    char slashed[100];
    sprintf(slashed, "/%s", name);

    if (serves) {
        int server = socket(address.any.sa_family, type, 0);
        int result = IS("fifo")    ? mkfifo(name, 0600)
                     : IS("sysv")  ? shmget(atoi(name), 1, IPC_CREAT | IPC_EXCL | 0600)
                     : IS("queue") ? mq_open(slashed, O_CREAT | O_EXCL | O_RDWR, 0600, 0)
                     : IS("shm")   ? shm_open(slashed, O_CREAT | O_EXCL | O_RDWR, 0600)
                                   : bind(server, &address.any, len);
        if (result < 0) return perror(kind), 1;
        listen(server, 9);
        if (IS("tcp") || IS("udp")) getsockname(server, &address.any, &len);
    }
    if (uses) {
        int client = socket(address.any.sa_family, type, 0);
        struct msghdr message = {&address, len};
        if (IS("fifo")) open(name, O_RDONLY | O_NONBLOCK);
        else if (IS("sysv")) shmat(shmget(atoi(name), 1, 0), 0, 0);
        else if (IS("queue")) mq_open(slashed, O_RDWR);
        else if (IS("shm")) shm_open(slashed, O_RDWR, 0);
        else if (IS("udp")) sendmsg(client, &message, 0);
        else connect(client, &address.any, len);
    } else {
        IS("tcp") || IS("udp") ? printf("%d\n", ntohs(address.port.sin_port)) : puts(name);
        fflush(stdout);
        getchar();
    }
    if (serves) {
        if (IS("sysv")) shmctl(shmget(atoi(name), 1, 0), IPC_RMID, 0);
        if (IS("queue")) mq_unlink(slashed);
        if (IS("shm")) shm_unlink(slashed);
        if (IS("fifo") || IS("path")) unlink(name);
    }
}
