/* Preloaded into the test cluster's JVMs, to keep them on loopback. No setting does that: MapReduce's
 * application master and shuffle service always listen on every address, and give out the host's name. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t length) {
    struct sockaddr_in local;
    if (address->sa_family == AF_INET) { /* the JVMs are told to use no IPv6 */
        local = *(const struct sockaddr_in *)address;
        local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address = (const struct sockaddr *)&local;
    }
    return syscall(SYS_bind, socket, address, length);
}

int gethostname(char *name, size_t length) {
    snprintf(name, length, "localhost");
    return 0;
}
