// What passes between `npuctl serve` and its clients, which are on one machine and so share a byte order.
//
// A connection is a Unix socket of packets, and stands for one open file of the driver. The server sends one `Reply` on
// it, as a greeting. After that, each call is a `Request` that carries one end of a new pair of stream sockets: the
// call's channel. The caller writes the request's body there, and reads the `Reply` from there. So a client keeps no
// state, and threads and forked processes share a connection as they would share a device's descriptor.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "targets/ethosu/driver/abi.h"
#include "targets/ethosu/stream/validator.h"

namespace npu::ethosu::protocol {

/// Every version starts a greeting and a request with this number.
inline constexpr uint32_t kVersion = 1;

/// Longer waits are made of several calls, so that a client notices a server that has frozen.
inline constexpr std::chrono::nanoseconds kLongestWait = std::chrono::seconds(1);

/// Each takes the argument of its ioctl. The server never follows a pointer in one.
enum class Call : uint32_t {
    Version,  // takes nothing; the reply's argument and data are `VersionNumbers` and `VersionTexts`
    Close,
    Query,  // the reply's data is what the driver wrote
    Create,
    Wait,  // the timeout counts from now, since the two sides may have different clocks
    MapOffset,
    CreateStream,  // the body is the commands
    Submit,        // the body is the jobs
    Share,         // takes a `Range`; the reply carries the buffer's sealed memfd
};

struct Range {
    uint64_t offset = 0;
    uint64_t size = 0;
};

using VersionNumbers = std::array<int32_t, 3>;
using VersionTexts = std::array<std::array<char, 64>, 3>;  // name, date and description

/// Room for a plain structure.
template <size_t Size>
struct Slot {
    std::array<std::byte, Size> bytes{};

    template <class T>
    [[nodiscard]] T as() const {
        static_assert(sizeof(T) <= Size);
        T value;
        std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
        return value;
    }

    template <class T>
    void set(const T& value) {
        static_assert(sizeof(T) <= Size);
        std::memcpy(bytes.data(), &value, sizeof value);
    }
};

using Argument = Slot<sizeof(abi::CmdstreamBoCreate)>;

struct Request {
    uint32_t version = kVersion;
    Call call = Call::Version;
    Argument argument;
};

struct Reply {
    uint32_t version = kVersion;
    int32_t error = 0;  // an errno
    Argument argument;
    Slot<sizeof(VersionTexts)> data;
    std::array<char, 1024> reason{};
};

/// Of a field that is padded with zeros.
template <size_t Size>
std::string_view text_of(const std::array<char, Size>& field) {
    return {field.data(), strnlen(field.data(), Size)};
}

/// A body past the limit is not sent, and the driver refuses the call for its size.
inline uint64_t body_bytes(const Request& request) {
    uint64_t bytes = 0;
    if (request.call == Call::CreateStream) {
        bytes = request.argument.as<abi::CmdstreamBoCreate>().size;
    } else if (request.call == Call::Submit) {
        bytes = request.argument.as<abi::Submit>().job_count * sizeof(abi::Job);
    }
    return bytes <= kLongestStream ? bytes : 0;
}

}  // namespace npu::ethosu::protocol
