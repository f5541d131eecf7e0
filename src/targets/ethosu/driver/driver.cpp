// An open file of the driver: its handles, and its ioctls with the errors of Linux 7.3.8.
#include "targets/ethosu/driver/driver.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "runtime/text.h"
#include "targets/ethosu/driver/abi.h"
#include "targets/ethosu/driver/scheduler.h"

namespace npu::ethosu {
namespace driver {
namespace {

// An offset for mmap is a file's tag above a handle, above zeros enough for any size of page.
constexpr uint32_t kHandleShift = 16;
constexpr uint32_t kTagShift = 48;
constexpr uint64_t kTags = 0x7fff;  // an offset is signed, and no tag is 0

/// What a handle names. One of the two is set.
struct Object {
    std::shared_ptr<Buffer> buffer;
    std::shared_ptr<const Commands> commands;
};

/// Turns what `action` throws into an errno. The text that it returns is the reason that goes with success.
template <class Action>
int with_errno(std::string* reason, Action action) {
    int code = 0;
    std::string text;
    try {
        text = action();
    } catch (const Denial& denial) {
        code = denial.code();
        text = denial.what();
    } catch (const std::bad_alloc&) {
        code = ENOMEM;
        text = "out of memory";
    } catch (const std::exception& error) {
        code = EIO;
        text = error.what();
    }
    if (reason != nullptr) {
        *reason = std::move(text);
    }
    return code;
}

void check_zero(uint32_t field, std::string_view name) {
    if (field != 0) {
        throw Denial(EINVAL, "{} must be 0, not {:#x}", name, field);
    }
}

void give_text(std::string_view text, char* to, size_t& length) {
    if (to != nullptr) {
        text.copy(to, length);
    }
    length = text.size();
}

class File final : public DriverFile {
public:
    explicit File(std::shared_ptr<Scheduler> scheduler)
        : scheduler_(std::move(scheduler)),
          queue_(scheduler_->open()),
          tag_(1 + queue_->number % kTags),
          quotas_(new Quotas{.bytes = {"bytes", scheduler_->options().most_bytes, ENOMEM},
                             .buffers = {"buffers", scheduler_->options().most_buffers, ENOMEM},
                             .handles = {"handles", scheduler_->options().most_handles, ENOMEM},
                             .jobs = {"jobs that have not ended", scheduler_->options().most_jobs, EBUSY}}) {}
    ~File() override { close(); }

    int ioctl(unsigned long request, void* argument, std::string* reason) override {
        return with_errno(reason, [&] { return dispatch(request, argument); });
    }

    int map(uint64_t offset, uint64_t size, std::byte** address) override {
        return with_errno(nullptr, [&] {
            // With an old size of 0, mremap maps the same pages again.
            void* mapped = mremap(buffer_at(offset, size)->memory.bytes().data(), 0, size, MREMAP_MAYMOVE);
            if (mapped == MAP_FAILED) {
                throw std::bad_alloc();
            }
            *address = static_cast<std::byte*>(mapped);
            return std::string();
        });
    }

    int share(uint64_t offset, uint64_t size, Descriptor* descriptor, std::string* reason) override {
        return with_errno(reason, [&] {
            Descriptor copy(fcntl(buffer_at(offset, size)->file.number(), F_DUPFD_CLOEXEC, 0));
            if (!copy.is_open()) {
                throw Denial(ENOMEM, "the driver cannot share a buffer: {}", last_system_error());
            }
            *descriptor = std::move(copy);
            return std::string();
        });
    }

    void close() override {
        scheduler_->close(*queue_);
        const std::scoped_lock lock(mutex_);
        is_closed_ = true;
        objects_.clear();
    }

private:
    std::string dispatch(unsigned long request, void* argument) {
        check_open();
        if (_IOC_TYPE(request) != abi::kIoctlType) {
            throw Denial(ENOTTY, "ioctl {:#x} is not one of DRM's", request);
        }
        switch (_IOC_NR(request)) {
        case _IOC_NR(abi::kVersion): return call<abi::Version>(request, argument);
        case _IOC_NR(abi::kGemClose): return call<abi::GemClose>(request & ~uint64_t{IOC_OUT}, argument);
        case _IOC_NR(abi::kDevQuery): return call<abi::DevQuery>(request, argument);
        case _IOC_NR(abi::kBoCreate): return call<abi::BoCreate>(request, argument);
        case _IOC_NR(abi::kBoWait): return call<abi::BoWait>(request, argument);
        case _IOC_NR(abi::kBoMmapOffset): return call<abi::BoMmapOffset>(request, argument);
        case _IOC_NR(abi::kCmdstreamBoCreate): return call<abi::CmdstreamBoCreate>(request, argument);
        case _IOC_NR(abi::kSubmit): return call<abi::Submit>(request, argument);
        default: throw Denial(EINVAL, "this driver has no ioctl {:#x}: it lacks perfmon and dma-buf", request);
        }
    }

    /// As in DRM, the request gives the size of the caller's structure, and fields that it lacks are zero.
    template <class Argument>
    std::string call(unsigned long request, void* pointer) {
        if (pointer == nullptr) {
            throw Denial(EFAULT, "the ioctl's argument is null");
        }
        const size_t size = std::min<size_t>(_IOC_SIZE(request), sizeof(Argument));
        Argument argument;
        std::memcpy(static_cast<void*>(&argument), pointer, (request & IOC_IN) != 0 ? size : 0);
        std::string remark;
        if constexpr (std::is_void_v<decltype(answer(argument))>) {
            answer(argument);
        } else {
            remark = answer(argument);
        }
        std::memcpy(pointer, &argument, (request & IOC_OUT) != 0 ? size : 0);
        return remark;
    }

    static void answer(abi::Version& version) {
        version.major = 1;
        version.minor = 0;
        version.patch = 0;
        give_text(abi::kDriverName, version.name, version.name_length);
        give_text("0", version.date, version.date_length);
        give_text("ggml-npu's Ethos-U driver", version.description, version.description_length);
    }

    void answer(abi::GemClose& request) {
        Object closed;  // freed outside the lock
        const std::scoped_lock lock(mutex_);
        auto entry = objects_.extract(request.handle);
        if (entry.empty()) {
            throw Denial(EINVAL, "this file has no handle {}", request.handle);
        }
        closed = std::move(entry.mapped());
    }

    void answer(abi::DevQuery& query) const {
        if (query.type != abi::kQueryNpuInfo) {
            throw Denial(EINVAL, "there is no query of type {}", query.type);
        }
        if (query.pointer == 0) {
            query.size = abi::kNpuInfoBytesWithoutPerfmon;
            return;
        }
        if (query.size < abi::kNpuInfoBytesWithoutPerfmon) {
            throw Denial(EINVAL, "the answer needs {} bytes, not {}", abi::kNpuInfoBytesWithoutPerfmon, query.size);
        }
        const abi::NpuInfo info{engine().chip().id, engine().chip().config, engine().sram_bytes()};
        std::memset(abi::to_pointer<void>(query.pointer), 0, query.size);
        std::memcpy(abi::to_pointer<void>(query.pointer), &info, abi::kNpuInfoBytesWithoutPerfmon);
    }

    void answer(abi::BoCreate& request) {
        if (request.size == 0) {
            throw Denial(EINVAL, "a buffer cannot be empty");
        }
        check_zero(request.flags & ~abi::kBoNoMmap, "a buffer's flags besides NO_MMAP");
        auto buffer = std::make_shared<Buffer>(quotas_, request.size, (request.flags & abi::kBoNoMmap) == 0);
        if (!scheduler_->options().shares_buffers) {
            buffer->file = {};
        }
        request.size = buffer->memory.bytes().size();
        request.handle = add({.buffer = std::move(buffer), .commands = {}});
    }

    std::string answer(abi::BoWait& request) {
        check_zero(request.pad, "pad");
        const Object object = find(request.handle, EINVAL);
        // The steady clock is CLOCK_MONOTONIC.
        const std::chrono::steady_clock::time_point deadline{
            std::chrono::nanoseconds(std::max<int64_t>(request.timeout_ns, 0))};
        return object.buffer ? scheduler_->wait(*queue_, *object.buffer, deadline) : std::string();
    }

    void answer(abi::BoMmapOffset& request) {
        check_zero(request.pad, "pad");
        find(request.handle, ENOENT);
        request.offset = offset_of(request.handle);
    }

    void answer(abi::CmdstreamBoCreate& request) {
        check_zero(request.pad, "pad");
        check_zero(request.flags, "a stream's flags");
        // First, since the server passes on such a stream without its bytes.
        if (request.size > kLongestStream) {
            throw Denial(EINVAL, "a stream of {} bytes is past the limit of {}", request.size, kLongestStream);
        }
        if (request.size == 0 || request.data == 0) {
            throw Denial(EINVAL, "a stream cannot be empty or null");
        }
        const ConstBytes stream(abi::to_pointer<const std::byte>(request.data), request.size);
        request.handle = add({.buffer = {}, .commands = std::make_shared<Commands>(quotas_, stream, engine().chip())});
        request.flags = abi::kBoNoMmap;
    }

    /// As on Linux, the jobs before one that is refused still run.
    void answer(abi::Submit& request) {
        check_zero(request.perfmon_id, "this driver has no perfmon, so perfmon_id");
        if (request.job_count > quotas_->jobs.limit) {
            throw Denial(ENOMEM, "one call may submit {} jobs, not {}", quotas_->jobs.limit, request.job_count);
        }
        if (request.job_count != 0 && request.jobs == 0) {
            throw Denial(EFAULT, "the pointer to the jobs is null");
        }
        for (size_t index = 0; index < request.job_count; ++index) {
            abi::Job job;
            std::memcpy(&job, abi::to_pointer<const void>(request.jobs + index * sizeof(job)), sizeof(job));
            scheduler_->submit(queue_, make_job(job));
        }
    }

    std::unique_ptr<Job> make_job(const abi::Job& request) {
        if (request.sram_size != 0 && request.region_bo_handles[kSramRegion] != 0) {
            throw Denial(EINVAL, "region {} is either the SRAM or a buffer, and the job gives both", kSramRegion);
        }
        if (request.sram_size > engine().sram_bytes()) {
            throw Denial(EINVAL, "the job asks for {} bytes of SRAM, and the NPU has {}", request.sram_size,
                         engine().sram_bytes());
        }
        const std::shared_ptr<const Commands> commands = find(request.cmd_bo, ENOENT).commands;
        if (!commands) {
            throw Denial(EINVAL, "handle {} is a buffer, not a validated stream", request.cmd_bo);
        }
        Buffers buffers;
        for (uint32_t region = 0; region < kRegions; ++region) {
            buffers[region] = buffer_for(request, region, commands->footprint[region].bytes);
        }
        for (uint32_t region = 0; region < kRegions; ++region) {
            if (buffers[region] && std::ranges::count(buffers, buffers[region]) > 1) {
                throw Denial(EALREADY, "buffer {} is in two regions of one job", request.region_bo_handles[region]);
            }
        }
        auto job = std::make_unique<Job>(quotas_, commands, std::move(buffers));
        if (const uint64_t bytes = lay_out(*job).bytes; bytes > engine().dram_bytes()) {
            throw Denial(ENOMEM, "the job reaches {} bytes of memory, and the board reserves {} for the NPU", bytes,
                         engine().dram_bytes());
        }
        return job;
    }

    /// Null for a region that is unused, or is the SRAM.
    std::shared_ptr<Buffer> buffer_for(const abi::Job& request, uint32_t region, uint64_t needed) {
        const uint32_t handle = request.region_bo_handles[region];
        if (needed == 0) {
            if (handle != 0) {
                throw Denial(EINVAL, "the stream does not use region {}, so its handle must be 0", region);
            }
            return nullptr;
        }
        if (handle == 0) {
            if (region != kSramRegion) {
                throw Denial(ENOENT, "the stream uses region {}, and the job gives it no buffer", region);
            }
            if (needed > request.sram_size) {
                throw Denial(EINVAL, "the stream uses {} bytes of SRAM, and the job asks for {}", needed,
                             request.sram_size);
            }
            return nullptr;
        }
        std::shared_ptr<Buffer> buffer = find(handle, ENOENT).buffer;
        if (!buffer) {
            throw Denial(EINVAL, "handle {} is a stream, which cannot be region {}", handle, region);
        }
        if (needed > buffer->memory.bytes().size()) {
            throw Denial(EOVERFLOW, "the stream reaches {} bytes of region {}, whose buffer has {}", needed, region,
                         buffer->memory.bytes().size());
        }
        return buffer;
    }

    [[nodiscard]] uint64_t offset_of(uint32_t handle) const {
        return tag_ << kTagShift | uint64_t{handle} << kHandleShift;
    }

    std::shared_ptr<Buffer> buffer_at(uint64_t offset, uint64_t size) {
        check_open();
        const auto handle = static_cast<uint32_t>(offset >> kHandleShift);
        if (const uint64_t tag = offset >> kTagShift; offset != offset_of(handle)) {
            throw Denial(tag != 0 && tag != tag_ ? EACCES : EINVAL, "no buffer of this file starts at {:#x}", offset);
        }
        std::shared_ptr<Buffer> buffer = find(handle, EINVAL).buffer;
        if (!buffer || !buffer->is_mappable) {
            throw Denial(EINVAL, "handle {} is a stream or has the flag NO_MMAP, and cannot be mapped", handle);
        }
        if (size == 0 || size > buffer->memory.bytes().size()) {
            throw Denial(EINVAL, "cannot map {} bytes of a buffer of {}", size, buffer->memory.bytes().size());
        }
        return buffer;
    }

    uint32_t add(Object object) {
        const std::scoped_lock lock(mutex_);
        check_open();
        do {
            ++last_handle_;
        } while (last_handle_ == 0 || objects_.contains(last_handle_));
        objects_.emplace(last_handle_, std::move(object));
        return last_handle_;
    }

    /// Linux's ioctls differ in their `code` for a handle that does not exist.
    Object find(uint32_t handle, int code) {
        const std::scoped_lock lock(mutex_);
        check_open();
        const auto found = objects_.find(handle);
        if (found == objects_.end()) {
            throw Denial(code, "this file has no handle {}", handle);
        }
        return found->second;
    }

    void check_open() const {
        if (is_closed_) {
            throw Denial(ENODEV, "the file was closed");
        }
    }

    [[nodiscard]] const Engine& engine() const { return scheduler_->engine(); }

    std::shared_ptr<Scheduler> scheduler_;
    std::shared_ptr<Queue> queue_;
    uint64_t tag_;  // tells another file's offset from a wrong one, and protects nothing
    std::shared_ptr<Quotas> quotas_;

    std::mutex mutex_;
    std::map<uint32_t, Object> objects_;
    uint32_t last_handle_ = 0;
    std::atomic<bool> is_closed_ = false;
};

}  // namespace
}  // namespace driver

Driver::Driver(std::unique_ptr<Board> board, const DriverOptions& options)
    : scheduler_(std::make_shared<driver::Scheduler>(std::move(board), options)) {}

const Chip& Driver::chip() const {
    return scheduler_->engine().chip();
}

uint32_t Driver::sram_bytes() const {
    return scheduler_->engine().sram_bytes();
}

std::unique_ptr<DriverFile> Driver::open() const {
    return std::make_unique<driver::File>(scheduler_);
}

}  // namespace npu::ethosu
