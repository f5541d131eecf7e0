// The server's socket, and its name in the file system.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "runtime/descriptor.h"

namespace npu::ethosu::server {

class Listener {
public:
    /// Only this user may connect, and `group` if there is one. It makes the last folder of the path if that is
    /// missing, and replaces a socket that nobody listens on. Throws if anything else has the path.
    explicit Listener(std::string path, std::optional<gid_t> group = {});
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() { remove_name(); }

    [[nodiscard]] int number() const { return socket_.number(); }

private:
    void remove_name() const;

    std::string path_;
    Descriptor socket_;
    struct stat identity_{};
};

/// Says whether the other side may send descriptors. It does nothing before Linux 6.16.
void allow_descriptors(int socket, bool is_allowed);

}  // namespace npu::ethosu::server
