// The port of a real card: its device node.
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <mutex>
#include <system_error>
#include <vector>

#include "runtime/descriptor.h"
#include "targets/et/card/open.h"

namespace npu::et {
namespace {

/// Takes the result of the call that has just opened it.
Descriptor own_or_throw(int number) {
    if (number < 0) {
        throw std::system_error(errno, std::generic_category());
    }
    return Descriptor(number);
}

class DevicePort final : public Port {
public:
    // A child of the host must not inherit the node, or it would hold the card after the host has gone.
    explicit DevicePort(const std::filesystem::path& node)
        : node_(own_or_throw(open(node.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC))),
          interruption_(own_or_throw(eventfd(0, EFD_CLOEXEC))) {}

    ~DevicePort() override {
        for (const Bytes mapping : mappings_) {
            munmap(mapping.data(), mapping.size());
        }
    }

    [[nodiscard]] std::string transport() const override { return "chip"; }

    [[nodiscard]] int control(uint32_t request, void* argument) override {
        const int result = ioctl(node_.number(), request, argument);
        return result < 0 ? -errno : result;
    }

    [[nodiscard]] Bytes map(size_t size) override {
        void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, node_.number(), 0);
        if (start == MAP_FAILED) {
            return {};
        }
        const std::scoped_lock lock(mutex_);
        return mappings_.emplace_back(static_cast<std::byte*>(start), size);
    }

    // A signal may end it early, which the caller takes as any other wake-up without a reply.
    void poll(std::optional<std::chrono::milliseconds> limit) override {
        std::array<pollfd, 2> watched = {{{node_.number(), POLLIN, 0}, {interruption_.number(), POLLIN, 0}}};
        ::poll(watched.data(), watched.size(),
               limit ? static_cast<int>(std::min<int64_t>(limit->count(), INT_MAX)) : -1);
    }

    void interrupt() override { eventfd_write(interruption_.number(), 1); }

private:
    Descriptor node_;
    Descriptor interruption_;
    std::mutex mutex_;
    std::vector<Bytes> mappings_;
};

}  // namespace

std::unique_ptr<Port> open_device_port(const std::filesystem::path& node) {
    return std::make_unique<DevicePort>(node);
}

}  // namespace npu::et
