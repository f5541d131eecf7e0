// Makes buffers and streams, and runs jobs whose end it can prove.
#include "targets/ethosu/client/client.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <tuple>
#include <utility>

#include "targets/ethosu/stream/proof.h"

namespace npu::ethosu {
namespace {

/// Linux's validator counts more than some operations touch: a stride after the last row of a DMA, and an upscaled
/// input at its size after scaling, which is four times its own.
constexpr uint64_t kGrowth = 4;

/// Linux's driver gives no reason.
std::string explain(int error, const std::string& reason) {
    return reason.empty() ? std::generic_category().message(error) : reason;
}

Footprint footprint_on(const Client& client, ConstBytes commands) {
    try {
        return validate(commands, client.chip());
    } catch (const Refusal& refusal) {
        throw Refusal("{}: {}", client.name(), refusal.what());
    }
}

uint32_t region_for_proof(const Client& client, const Footprint& footprint) {
    for (uint32_t region = kRegions; region-- > 0;) {
        if (footprint[region].bytes == 0) {
            return region;
        }
    }
    throw Error("{}: the stream uses all {} regions; leave one for the proof that it finished", client.name(),
                kRegions);
}

}  // namespace

Handle::~Handle() {
    abi::GemClose argument{.handle = number_};
    port_.ioctl(abi::kGemClose, &argument, nullptr);
}

SharedBuffer::SharedBuffer(Client& client, uint64_t size)
    : client_(&client), handle_(*client.port_, client.create_buffer(std::max<uint64_t>(size, 1))) {
    if (size == 0) {
        return;
    }
    abi::BoMmapOffset place{.handle = handle()};
    client.control(abi::kBoMmapOffset, &place, "find a buffer");
    std::byte* address = nullptr;
    if (const int error = client.port_->map(place.offset, size, &address); error != 0) {
        throw Error("{}: cannot map a buffer of {} bytes: {}", client.name(), size, explain(error, {}));
    }
    bytes_ = {address, size};
}

SharedBuffer::~SharedBuffer() {
    if (!bytes_.empty()) {
        munmap(bytes_.data(), bytes_.size());
    }
}

Stream::Stream(Client& client, ConstBytes commands)
    : client_(&client),
      footprint_(footprint_on(client, commands)),
      proof_region_(region_for_proof(client, footprint_)),
      handle_(*client.port_, client.create_stream(with_proof(commands, proof_region_))) {}

Client::Client(std::unique_ptr<Port> port, std::string name, std::chrono::milliseconds patience)
    : port_(std::move(port)), name_(std::move(name)), patience_(patience) {
    abi::NpuInfo info;
    abi::DevQuery query{.size = sizeof info, .pointer = abi::to_field(&info)};
    control(abi::kDevQuery, &query, "ask which NPU it is");
    chip_ = {info.id, info.config};
    sram_bytes_ = info.sram_size;
}

Client::~Client() = default;

void Client::run(const Stream& stream, const Regions& regions) {
    bool copies_buffers = stream.overflows_buffers_;
    bool replaces_sram = stream.overflows_sram_;
    for (;;) {
        const Shortage shortage = copies_buffers || replaces_sram
                                      ? try_in_copies(stream, regions, copies_buffers, replaces_sram)
                                      : try_to_run(stream, regions);
        if (shortage == Shortage::None) {
            break;
        }
        if (std::exchange(shortage == Shortage::Sram ? replaces_sram : copies_buffers, true)) {
            throw Error(
                "{}: the driver finds a buffer too small, even at {} times what the stream touches; "
                "its log names the region",
                name_, kGrowth);
        }
    }
    if (copies_buffers) {
        stream.overflows_buffers_ = true;
    }
    if (replaces_sram) {
        stream.overflows_sram_ = true;
    }
}

void Client::control(unsigned long request, void* argument, std::string_view purpose) {
    std::string reason;
    if (const int error = port_->ioctl(request, argument, &reason); error != 0) {
        throw Error("{}: cannot {}: {}", name_, purpose, explain(error, reason));
    }
}

uint32_t Client::create_buffer(uint64_t size) {
    abi::BoCreate argument{.size = size};
    control(abi::kBoCreate, &argument, fmt::format("make a buffer of {} bytes", size));
    return argument.handle;
}

uint32_t Client::create_stream(ConstBytes commands) {
    abi::CmdstreamBoCreate argument{.size = static_cast<uint32_t>(commands.size()),
                                    .data = abi::to_field(commands.data())};
    control(abi::kCmdstreamBoCreate, &argument, "have the driver accept a stream");
    return argument.handle;
}

abi::Job Client::job_for(const Stream& stream, const Regions& regions) const {
    if (stream.client_ != this) {
        throw Error("{}: the stream belongs to another client", name_);
    }
    abi::Job job{.cmd_bo = stream.handle_.number()};
    for (uint32_t region = 0; region < kRegions; ++region) {
        const uint64_t needed = stream.footprint()[region].bytes;
        const SharedBuffer* const buffer = regions[region];
        if (needed == 0) {
            continue;
        }
        if (buffer == nullptr && region == kSramRegion) {
            if (needed > sram_bytes_) {
                throw Error("{}: the stream needs {} bytes of SRAM, and the NPU has {}; give region {} a buffer", name_,
                            needed, sram_bytes_, region);
            }
            // All of it, since Linux may count more than the stream touches.
            job.sram_size = sram_bytes_;
        } else if (buffer == nullptr || buffer->bytes().size() < needed) {
            throw Error("{}: the stream needs {} bytes in region {}, which was given {}", name_, needed, region,
                        buffer == nullptr ? "no buffer" : std::to_string(buffer->bytes().size()));
        } else if (buffer->client_ != this) {
            throw Error("{}: the buffer of region {} belongs to another client", name_, region);
        } else {
            job.region_bo_handles[region] = buffer->handle();
        }
    }
    return job;
}

Client::Shortage Client::try_to_run(const Stream& stream, const Regions& regions) {
    abi::Job job = job_for(stream, regions);
    std::unique_ptr<SharedBuffer> proof = take_proof_buffer();
    job.region_bo_handles[stream.proof_region_] = proof->handle();

    // No earlier job had this number, and neither zeros nor ones pass for it.
    const uint64_t count = ++jobs_;
    const std::array<uint64_t, 2> number{count, ~count};
    static_assert(sizeof number == kProofBytes);
    std::memcpy(proof->bytes().data(), number.data(), kProofBytes);

    std::string reason;
    abi::Submit submit{.jobs = abi::to_field(&job), .job_count = 1};
    const int refusal = port_->ioctl(abi::kSubmit, &submit, &reason);
    if (refusal == EOVERFLOW) {
        return Shortage::Buffer;
    }
    // Linux has no code of its own for this. If it meant something else, it says the same of the job without SRAM.
    if (refusal == EINVAL && job.sram_size != 0 && reason.empty()) {
        return Shortage::Sram;
    }
    if (refusal != 0) {
        throw Error("{}: cannot submit a job: {}", name_, explain(refusal, reason));
    }

    const std::chrono::nanoseconds deadline = (std::chrono::steady_clock::now() + patience_).time_since_epoch();
    abi::BoWait wait{.handle = proof->handle(), .timeout_ns = deadline.count()};
    const int error = port_->ioctl(abi::kBoWait, &wait, &reason);
    if (error == ETIME) {
        throw Error("{}: the job did not finish in {} ms, and may yet write its buffers", name_, patience_.count());
    }
    if (error != 0 || !reason.empty()) {
        throw Error("{}: the job did not finish: {}", name_, explain(error, reason));
    }
    if (std::memcmp(proof->bytes().data() + kProofBytes, number.data(), kProofBytes) != 0) {
        throw Error(
            "{}: the job did not finish, though the driver reports no error; it has probably reset the NPU "
            "after a timeout or a fault, which its log would show",
            name_);
    }
    // The buffer of a job that failed is never used again, since that job may still write it.
    const std::scoped_lock lock(mutex_);
    idle_proof_buffers_.push_back(std::move(proof));
    return Shortage::None;
}

Client::Shortage Client::try_in_copies(const Stream& stream, const Regions& regions, bool of_buffers, bool of_sram) {
    std::ignore = job_for(stream, regions);  // which checks the sizes
    Stream::Copies copies;
    {
        const std::scoped_lock lock(stream.mutex_);
        copies.swap(stream.idle_copies_);
    }
    Regions larger = regions;
    for (uint32_t region = 0; region < kRegions; ++region) {
        const uint64_t size = stream.footprint()[region].bytes;
        const bool is_sram = regions[region] == nullptr;
        if (size == 0 || !(is_sram ? of_sram : of_buffers)) {
            continue;
        }
        if (!copies[region]) {
            copies[region] = std::make_unique<SharedBuffer>(*this, size * kGrowth);
        }
        larger[region] = copies[region].get();
        if (!is_sram) {
            std::memcpy(larger[region]->bytes().data(), regions[region]->bytes().data(), size);
        }
    }
    const Shortage shortage = try_to_run(stream, larger);
    for (uint32_t region = 0; region < kRegions; ++region) {
        const RegionUse& use = stream.footprint()[region];
        if (shortage == Shortage::None && of_buffers && use.is_written && regions[region] != nullptr) {
            std::memcpy(regions[region]->bytes().data(), larger[region]->bytes().data(), use.bytes);
        }
    }
    // Those of a job that failed do not get here, since that job may still write them.
    const std::scoped_lock lock(stream.mutex_);
    copies.swap(stream.idle_copies_);
    return shortage;
}

std::unique_ptr<SharedBuffer> Client::take_proof_buffer() {
    if (const std::scoped_lock lock(mutex_); !idle_proof_buffers_.empty()) {
        std::unique_ptr<SharedBuffer> buffer = std::move(idle_proof_buffers_.back());
        idle_proof_buffers_.pop_back();
        return buffer;
    }
    return std::make_unique<SharedBuffer>(*this, uint64_t{2} * kProofBytes);
}

}  // namespace npu::ethosu
