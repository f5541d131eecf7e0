// A `Port` with a method for each ioctl and none of the client's checks, and streams that only copy.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <memory>
#include <vector>

#include "targets/ethosu/driver/abi.h"
#include "targets/ethosu/driver/port.h"
#include "targets/ethosu/stream/writer.h"

namespace npu::ethosu::test {

struct Copy {
    uint32_t from = 0;  // regions
    uint32_t to = 1;
    uint64_t bytes = 64;
    uint64_t to_offset = 0;
};

inline Writer& append(Writer& writer, const Copy& copy) {
    writer.set(Code::DmaSourceRegion, copy.from).address(Code::DmaSource, 0);
    writer.set(Code::DmaDestinationRegion, copy.to).address(Code::DmaDestination, copy.to_offset);
    return writer.address(Code::DmaLength, copy.bytes).operation(Code::DmaStart).operation(Code::DmaWait);
}

inline std::vector<std::byte> stream_of(std::initializer_list<Copy> copies) {
    Writer writer;
    for (const Copy& copy : copies) {
        append(writer, copy);
    }
    return writer.stop().bytes();
}

inline int64_t nanoseconds_in(std::chrono::nanoseconds time) {
    return (std::chrono::steady_clock::now().time_since_epoch() + time).count();
}

/// A method that returns a handle or a buffer expects success. One that returns an `int` returns the errno.
class RawFile {
public:
    struct Buffer {
        uint32_t handle = 0;
        Bytes bytes;

        [[nodiscard]] std::vector<int> first(size_t count) const {
            std::vector<int> values(count);
            std::ranges::transform(bytes.first(count), values.begin(), std::to_integer<int>);
            return values;
        }
    };

    explicit RawFile(std::unique_ptr<Port> port) : port_(std::move(port)) {}
    RawFile(const RawFile&) = delete;
    RawFile& operator=(const RawFile&) = delete;
    ~RawFile() {
        for (const Bytes mapping : mappings_) {
            munmap(mapping.data(), mapping.size());
        }
    }

    [[nodiscard]] Port& port() const { return *port_; }
    /// What the driver said of the last ioctl.
    [[nodiscard]] const std::string& reason() const { return reason_; }

    template <class Argument>
    int ioctl(unsigned long request, Argument&& argument) {
        reason_.clear();
        return port_->ioctl(request, &argument, &reason_);
    }

    abi::NpuInfo info() {
        abi::NpuInfo info;
        EXPECT_EQ(ioctl(abi::kDevQuery, abi::DevQuery{.size = sizeof(info), .pointer = abi::to_field(&info)}), 0);
        return info;
    }

    uint32_t create(uint64_t size, uint32_t flags = 0) {
        abi::BoCreate request{.size = size, .flags = flags};
        EXPECT_EQ(ioctl(abi::kBoCreate, request), 0) << reason_;
        return request.handle;
    }

    uint64_t offset_of(uint32_t handle) {
        abi::BoMmapOffset request{.handle = handle};
        EXPECT_EQ(ioctl(abi::kBoMmapOffset, request), 0) << reason_;
        return request.offset;
    }

    int map(uint64_t offset, uint64_t size, Bytes* bytes = nullptr) {
        std::byte* address = nullptr;
        const int code = port_->map(offset, size, &address);
        if (code == 0) {
            mappings_.emplace_back(address, size);
            if (bytes != nullptr) {
                *bytes = mappings_.back();
            }
        }
        return code;
    }

    /// Mapped, and filled unless `value` is 0.
    Buffer buffer(int value = 0, uint64_t size = 4096) {
        Buffer buffer{.handle = create(size), .bytes = {}};
        if (map(offset_of(buffer.handle), size, &buffer.bytes) != 0) {
            throw std::runtime_error("a buffer cannot be mapped");
        }
        if (value != 0) {
            std::ranges::fill(buffer.bytes, static_cast<std::byte>(value));
        }
        return buffer;
    }

    int try_stream(ConstBytes commands, uint32_t* handle = nullptr) {
        abi::CmdstreamBoCreate request{.size = static_cast<uint32_t>(commands.size()),
                                       .data = abi::to_field(commands.data())};
        const int code = ioctl(abi::kCmdstreamBoCreate, request);
        if (handle != nullptr) {
            *handle = request.handle;
        }
        return code;
    }

    uint32_t stream(ConstBytes commands = stream_of({Copy{}})) {
        uint32_t handle = 0;
        EXPECT_EQ(try_stream(commands, &handle), 0) << reason_;
        return handle;
    }

    int submit_all(const std::vector<abi::Job>& jobs) {
        return ioctl(abi::kSubmit, abi::Submit{abi::to_field(jobs.data()), static_cast<uint32_t>(jobs.size())});
    }

    int submit(uint32_t stream, std::array<uint32_t, kRegions> regions, uint32_t sram_bytes = 0) {
        return submit_all({{stream, sram_bytes, regions}});
    }

    int wait(uint32_t handle, std::chrono::nanoseconds time = std::chrono::seconds(60)) {
        return ioctl(abi::kBoWait, abi::BoWait{.handle = handle, .timeout_ns = nanoseconds_in(time)});
    }

    int close(uint32_t handle) { return ioctl(abi::kGemClose, abi::GemClose{.handle = handle}); }

private:
    std::unique_ptr<Port> port_;
    std::string reason_;
    std::vector<Bytes> mappings_;
};

inline std::vector<int> all(size_t count, int value) {
    std::vector<int> values(count, value);
    return values;
}

}  // namespace npu::ethosu::test
