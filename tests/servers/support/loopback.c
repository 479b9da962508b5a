/* Preloaded into test servers that have no setting for their address: turns "every interface" into
 * loopback. IPv4 only, as the tests' JVMs run with java.net.preferIPv4Stack. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int loopback_bind(int socket, const struct sockaddr *address, socklen_t length) __asm__("bind");

int loopback_bind(int socket, const struct sockaddr *address, socklen_t length)
{
    struct sockaddr_in narrowed;

    if (address && length == sizeof narrowed && address->sa_family == AF_INET) {
        narrowed = *(const struct sockaddr_in *)address;
        if (narrowed.sin_addr.s_addr == htonl(INADDR_ANY)) {
            narrowed.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        }
        address = (const struct sockaddr *)&narrowed;
    }
    return (int)syscall(SYS_bind, socket, address, length);
}
