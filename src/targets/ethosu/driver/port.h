// One open file of an Ethos-U driver, whether that is Linux's, the server's or one in this process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace npu::ethosu {

/// Any thread may call it, also while another waits in an ioctl.
class Port {
public:
    Port() = default;
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    virtual ~Port() = default;

    /// Returns 0 or an errno. Our driver also says why it failed, where `reason` is not null.
    virtual int ioctl(unsigned long request, void* argument, std::string* reason) = 0;

    /// As mmap, shared, for reading and writing, at an offset that BO_MMAP_OFFSET gave. The caller unmaps it with
    /// munmap. Returns 0 or an errno.
    virtual int map(uint64_t offset, uint64_t size, std::byte** address) = 0;
};

}  // namespace npu::ethosu
