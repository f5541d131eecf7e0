// Cuts transfers into pieces that fit a slot of the bounce buffer.
#include "targets/et/card/dma.h"

#include <algorithm>
#include <cstring>

#include "runtime/error.h"

namespace npu::et {
namespace {

constexpr size_t kSlots = 4;
/// The buffer is physically contiguous. Linux gives at most 4 MiB of that without a CMA pool, and may have less.
constexpr size_t kLargestBuffer = size_t{4} << 20;
constexpr size_t kSmallestBuffer = size_t{16} << 10;

std::string describe(uint32_t status) {
    switch (status) {
    case 3:
    case 4: return "it was aborted";
    case 2:
    case 5: return "the DMA engine timed out";
    case 6: return "the firmware refused the address";
    case 7: return "the firmware refused the size";
    default: return fmt::format("the firmware gave the status {}", status);
    }
}

}  // namespace

/// The wait for one is bounded, since each holder's transfer is.
class Dma::Slot {
public:
    explicit Slot(Dma& dma) : dma_(dma) {
        std::unique_lock lock(dma_.mutex_);
        dma_.returned_.wait(lock, [&] { return !dma_.idle_slots_.empty(); });
        bytes_ = dma_.idle_slots_.back();
        dma_.idle_slots_.pop_back();
    }
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() {
        const std::scoped_lock lock(dma_.mutex_);
        dma_.idle_slots_.push_back(bytes_);
        dma_.returned_.notify_one();
    }

    [[nodiscard]] Bytes at_most(size_t size) const { return bytes_.first(std::min(size, bytes_.size())); }

private:
    Dma& dma_;
    Bytes bytes_;
};

Dma::Dma(std::string name, Port& port, Exchange& exchange, uint16_t queue, const protocol::MemoryRange& memory,
         std::chrono::milliseconds limit)
    : name_(std::move(name)), exchange_(exchange), queue_(queue), memory_(memory), limit_(limit) {
    if (memory.most_node_bytes == 0 || memory.most_nodes == 0) {
        throw Error("{}: the card allows no DMA; {}", name_, kResetAdvice);
    }
    Bytes buffer;
    for (size_t size = kLargestBuffer; buffer.empty() && size >= kSmallestBuffer; size /= 2) {
        buffer = port.map(size);
    }
    if (buffer.empty()) {
        throw Error("{}: the driver has no memory for a DMA buffer of {} KiB; see CmaFree in /proc/meminfo", name_,
                    kSmallestBuffer >> 10);
    }
    const size_t stride = buffer.size() / kSlots;
    for (size_t slot = 0; slot < kSlots; ++slot) {
        idle_slots_.push_back(buffer.subspan(slot * stride, std::min<size_t>(stride, memory.most_node_bytes)));
    }
}

void Dma::write(uint64_t address, ConstBytes data) {
    check_range(address, data.size());
    for (size_t done = 0; done < data.size();) {
        const Slot slot(*this);
        const Bytes bounce = slot.at_most(data.size() - done);
        std::memcpy(bounce.data(), &data[done], bounce.size());
        transfer(protocol::Id::Write, address + done, bounce);
        done += bounce.size();
    }
}

void Dma::read(uint64_t address, Bytes data) {
    check_range(address, data.size());
    for (size_t done = 0; done < data.size();) {
        const Slot slot(*this);
        const Bytes bounce = slot.at_most(data.size() - done);
        transfer(protocol::Id::Read, address + done, bounce);
        std::memcpy(&data[done], bounce.data(), bounce.size());
        done += bounce.size();
    }
}

void Dma::check_range(uint64_t address, uint64_t size) const {
    const uint64_t offset = address - memory_.base;
    if (offset > memory_.size || size > memory_.size - offset) {
        throw Error("{}: the {} bytes at {:#x} are outside the card's memory", name_, size, address);
    }
}

void Dma::transfer(protocol::Id direction, uint64_t address, Bytes bounce) {
    const protocol::DmaCommand command = {{0, 0, direction, 0},
                                          reinterpret_cast<uintptr_t>(bounce.data()),
                                          0,
                                          address,
                                          static_cast<uint32_t>(bounce.size()),
                                          0};
    const Reply reply = exchange_.await(exchange_.send({queue_, protocol::Lane::Dma}, command), limit_);
    if (reply.status != 0) {
        throw Error("{}: a {} of {} bytes at {:#x} failed: {}", name_,
                    direction == protocol::Id::Read ? "read" : "write", bounce.size(), address, describe(reply.status));
    }
}

}  // namespace npu::et
