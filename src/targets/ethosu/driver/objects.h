// What a file of the driver holds: buffers, validated streams and jobs, each counted against the file's quotas.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/descriptor.h"
#include "runtime/error.h"
#include "targets/ethosu/driver/mapping.h"
#include "targets/ethosu/stream/validator.h"

namespace npu::ethosu::driver {

/// Why an ioctl fails, with the errno that it returns.
class Denial : public Error {
public:
    template <class... Arguments>
    Denial(int code, fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : Error(format, std::forward<Arguments>(arguments)...), code_(code) {}

    [[nodiscard]] int code() const { return code_; }

private:
    int code_;
};

struct Quota {
    std::string_view unit;
    uint64_t limit = 0;
    int code = 0;  // the errno for passing it
    std::atomic<uint64_t> used = 0;
};

/// A part of a quota, which goes back with whatever holds it. That may be a job that has outlived its file.
class Charge {
public:
    /// Throws a `Denial` if so much is not left.
    Charge(std::shared_ptr<Quota> quota, uint64_t amount);
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge() { quota_->used -= amount_; }

private:
    std::shared_ptr<Quota> quota_;
    uint64_t amount_;
};

struct Quotas {
    Quota bytes;
    Quota buffers;
    Quota handles;
    Quota jobs;
};

/// Zeroed memory in a file of its own, whose size is sealed, so that no client can make the driver's copies fault.
struct Buffer {
    Buffer(const std::shared_ptr<Quotas>& quotas, uint64_t size, bool may_be_mapped);

    Charge handle_charge;
    Charge buffer_charge;
    Charge memory_charge;
    Descriptor file;  // may be closed, since the mapping keeps the memory
    Mapping memory;
    bool is_mappable;

    // The scheduler's lock guards these.
    uint64_t last_writer = 0;  // the number of the newest job that writes it
    std::string failure;       // of the last such job that has ended
};

/// A private copy of a stream, made before it was validated.
struct Commands {
    Commands(const std::shared_ptr<Quotas>& quotas, ConstBytes stream, const Chip& chip);

    Charge handle_charge;
    Charge memory_charge;
    const std::vector<std::byte> bytes;
    const Footprint footprint;
};

/// No buffer is in two regions. A region that the stream uses and that has no buffer is the SRAM.
using Buffers = std::array<std::shared_ptr<Buffer>, kRegions>;

struct Job {
    Job(const std::shared_ptr<Quotas>& quotas, std::shared_ptr<const Commands> stream, Buffers regions);

    [[nodiscard]] bool writes_buffer(uint32_t region) const {
        return buffers[region] && commands->footprint[region].is_written;
    }

    Charge charge;
    std::shared_ptr<const Commands> commands;
    Buffers buffers;
    uint64_t number = 0;  // in the order of submission, from 1
};

}  // namespace npu::ethosu::driver
