// Takes a path for the server's socket without harming whatever is there.
#include "targets/ethosu/server/listener.h"

#include <cerrno>
#include <filesystem>

#include "runtime/error.h"
#include "runtime/text.h"
#include "targets/ethosu/client/sockets.h"

namespace npu::ethosu::server {
namespace {

constexpr int kPassRights = 83;  // SO_PASSRIGHTS, from Linux's asm-generic/socket.h
constexpr mode_t kOwner = 0600;
constexpr mode_t kOwnerAndGroup = 0660;
constexpr mode_t kFolder = 0755;

Descriptor new_socket() {
    Descriptor descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!descriptor.is_open()) {
        throw Error("cannot make a socket: {}", last_system_error());
    }
    return descriptor;
}

void remove_if_stale(const std::string& path, const sockaddr_un& address) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
        return;
    }
    if (!S_ISSOCK(status.st_mode)) {
        throw Error("{} exists and is not a socket; choose another --socket", path);
    }
    const Descriptor probe = new_socket();
    if (connect(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 || errno == EAGAIN ||
        errno == EPROTOTYPE) {
        throw Error("a server is already listening on {}; stop it, or choose another --socket", path);
    }
    if (errno != ECONNREFUSED || unlink(path.c_str()) != 0) {
        throw Error("cannot replace the socket {}: {}; choose another --socket", path, last_system_error());
    }
}

}  // namespace

Listener::Listener(std::string path, std::optional<gid_t> group) : path_(std::move(path)), socket_(new_socket()) {
    const sockaddr_un address = socket_address(path_);
    mkdir(std::filesystem::path(path_).parent_path().c_str(), kFolder);  // if this matters and fails, so does bind
    remove_if_stale(path_, address);
    // Closing a descriptor can block. Connections inherit this, so one that is turned away cannot hold up the next.
    allow_descriptors(number(), false);
    if (bind(number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        throw Error("cannot make the socket {}: {}; choose a --socket in a folder that you may write", path_,
                    last_system_error());
    }
    // Nobody can connect before `listen`, whatever the permissions were.
    if (lstat(path_.c_str(), &identity_) != 0 || (group && lchown(path_.c_str(), -1, *group) != 0) ||
        chmod(path_.c_str(), group ? kOwnerAndGroup : kOwner) != 0 || listen(number(), SOMAXCONN) != 0) {
        const std::string cause = last_system_error();
        remove_name();
        throw Error("cannot set up the socket {}: {}{}", path_, cause, group ? "; name a --group that you are in" : "");
    }
}

/// The name may have passed to another file.
void Listener::remove_name() const {
    struct stat status{};
    if (lstat(path_.c_str(), &status) == 0 && status.st_dev == identity_.st_dev && status.st_ino == identity_.st_ino) {
        unlink(path_.c_str());
    }
}

void allow_descriptors(int socket, bool is_allowed) {
    const int value = is_allowed ? 1 : 0;
    setsockopt(socket, SOL_SOCKET, kPassRights, &value, sizeof value);
}

}  // namespace npu::ethosu::server
