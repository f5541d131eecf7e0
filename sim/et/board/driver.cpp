// A model of the card's kernel driver, after version 0.20 of et-driver. It refuses the ioctls that it does not model
// as the driver refuses unknown ones.
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

#include "sim/et/board/array.h"
#include "sim/et/board/firmware.h"
#include "sim/et/board/layout.h"
#include "sim/et/simulator.h"

namespace npu::sim::et {
namespace {

struct DramInfo {
    uint64_t base = NPU_ET_HOST_MEMORY;
    uint64_t size = Dram::base + Dram::size - NPU_ET_HOST_MEMORY;
    uint32_t most_node_bytes = wire::kMostNodeBytes;
    uint16_t most_nodes = wire::kMostNodes;
    uint16_t alignment_bits = 64;
};

struct DeviceInfo {
    uint32_t l3_kilobytes;
    uint32_t l2_kilobytes;
    uint32_t scratchpad_kilobytes;
    uint32_t megabytes_per_second;
    uint32_t megahertz;
    uint32_t shire_mask;
    uint8_t form_factor = 1;  // a PCIe card
    uint8_t watts = 0;
    uint8_t line_bytes = 64;
    uint8_t l2_banks = 4;
    uint8_t spare_shire = 33;
    uint8_t architecture = 0;
    uint16_t device_number_and_padding = 0;
};

struct Submission {
    const std::byte* command;
    uint16_t size;
    uint16_t queue;
    uint8_t flags;
};

struct Collection {
    std::byte* reply;
    uint16_t size;
    uint16_t queue;
};

enum SubmissionFlag : uint8_t { kDma = 1, kHighPriority = 4 };
enum DeviceState : uint32_t { kReady = 1, kPendingCommands = 4 };

enum Request : uint32_t {
    kGetDramInfo = _IOR(0xe7, 1, DramInfo),
    kGetQueueCount = _IOR(0xe7, 3, uint16_t),
    kGetMessageLimit = _IOR(0xe7, 4, uint16_t),
    kGetDeviceInfo = _IOR(0xe7, 5, DeviceInfo),
    kPush = _IOW(0xe7, 6, Submission),
    kPop = _IOWR(0xe7, 7, Collection),
    kGetState = _IOR(0xe7, 13, uint32_t),
};

/// The most contiguous memory that Linux hands out without a CMA pool.
constexpr size_t kLargestMapping = size_t{4} << 20;

template <class T>
int give(void* argument, const T& value) {
    std::memcpy(argument, &value, sizeof value);
    return 0;
}

uint32_t mask_of(uint32_t shires) {
    if (shires == 0 || shires > Chip::shires) {
        throw std::invalid_argument("a card has 1 to 32 shires");
    }
    return UINT32_MAX >> (Chip::shires - shires);
}

DeviceInfo describe(uint32_t shires) {
    // A shire's 4 MiB as cards are shipped, and the nominal rate of their memory.
    return {shires * 1024, shires * 512, shires * 2560, 119'000, wire::kMegahertz, mask_of(shires)};
}

}  // namespace

struct Simulator::Board {
    explicit Board(const Options& options)
        : array(options.sysemu.empty() ? make_chip_array(memory, options) : make_sysemu_array(memory, options)),
          firmware(memory, *array, mask_of(options.shires)) {}

    [[nodiscard]] int push(const Submission& submission);
    [[nodiscard]] int pop(const Collection& collection);
    [[nodiscard]] bool is_mapped(const wire::Node& node);

    std::mutex mutex;  // of the next three
    bool is_open = false;
    std::vector<std::span<std::byte>> mappings;
    /// Outlives the mappings, which a queued transfer may still name.
    std::vector<std::unique_ptr<std::byte[]>> storage;

    BoardMemory memory;
    std::unique_ptr<ComputeArray> array;
    Firmware firmware;
};

bool Simulator::Board::is_mapped(const wire::Node& node) {
    const std::scoped_lock lock(mutex);
    return std::ranges::any_of(mappings, [&](std::span<std::byte> mapping) {
        const uint64_t offset = node.host_address - std::bit_cast<uint64_t>(mapping.data());
        return offset < mapping.size() && node.size <= mapping.size() - offset;
    });
}

int Simulator::Board::push(const Submission& submission) {
    const uint8_t flags = submission.flags;
    if (submission.command == nullptr || submission.size < sizeof(wire::Header) || submission.queue >= wire::kQueues ||
        (flags != 0 && flags != kDma && flags != kHighPriority)) {
        return -EINVAL;
    }
    wire::Message command(submission.command, submission.command + submission.size);
    const auto header = wire::load<wire::Header>(command);
    if (header.size > command.size() || header.size < sizeof header) {
        return -EINVAL;
    }
    if (flags == kDma || header.id == wire::kRead || header.id == wire::kWrite) {
        std::vector<wire::Node> nodes = wire::nodes_of(command);
        if (flags == kDma && (nodes.empty() || std::ranges::any_of(nodes, [&](const wire::Node& node) {
                                  return node.size == 0 || !is_mapped(node);
                              }))) {
            return -EINVAL;
        }
        for (wire::Node& node : nodes) {
            node.bus_address = flags == kDma ? node.host_address : 0;
        }
        std::ranges::copy(std::as_bytes(std::span(nodes)), command.data() + sizeof header);
    }
    command.resize(header.size);
    if (flags == kHighPriority) {
        firmware.push_urgent(submission.queue, command);
    } else if (!firmware.push(submission.queue, std::move(command))) {
        return -EAGAIN;
    }
    return submission.size;
}

int Simulator::Board::pop(const Collection& collection) {
    if (collection.reply == nullptr || collection.size == 0 || collection.queue != 0) {
        return -EINVAL;
    }
    const size_t size = firmware.pop({collection.reply, collection.size});
    if (size == 0) {
        return -EAGAIN;
    }
    return size > collection.size ? -EINVAL : static_cast<int>(size);
}

Simulator::Simulator(Options options) : options_(std::move(options)), board_(std::make_unique<Board>(options_)) {}

Simulator::~Simulator() = default;

int Simulator::open() {
    const std::scoped_lock lock(board_->mutex);
    if (std::exchange(board_->is_open, true)) {
        return -EBUSY;
    }
    board_->firmware.set_interrupted(false);
    return 0;
}

void Simulator::close() {
    const std::scoped_lock lock(board_->mutex);
    board_->is_open = false;
    board_->mappings.clear();
}

int Simulator::ioctl(uint32_t request, void* argument) {
    if (const std::scoped_lock lock(board_->mutex); !board_->is_open) {
        return -EBADF;
    }
    if (argument == nullptr) {
        return -EFAULT;
    }
    switch (request) {
    case kGetDramInfo: return give(argument, DramInfo{});
    case kGetQueueCount: return give(argument, wire::kQueues);
    case kGetMessageLimit: return give(argument, Firmware::kQueueBytes);
    case kGetDeviceInfo: return give(argument, describe(options_.shires));
    case kGetState: return give(argument, board_->firmware.has_commands() ? kPendingCommands : kReady);
    case kPush: return board_->push(wire::load<Submission>({static_cast<std::byte*>(argument), sizeof(Submission)}));
    case kPop: return board_->pop(wire::load<Collection>({static_cast<std::byte*>(argument), sizeof(Collection)}));
    default: return -EINVAL;
    }
}

std::span<std::byte> Simulator::map(size_t size) {
    const std::scoped_lock lock(board_->mutex);
    if (!board_->is_open || size == 0 || size > kLargestMapping) {
        return {};
    }
    std::byte* start = board_->storage.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size)).get();
    return board_->mappings.emplace_back(start, size);
}

void Simulator::poll(std::optional<std::chrono::milliseconds> limit) {
    board_->firmware.await_reply(limit);
}

void Simulator::interrupt() {
    board_->firmware.set_interrupted(true);
}

void Simulator::keep(uint64_t address, uint64_t size) {
    board_->memory.keep({address, size});
}

void Simulator::forget(uint64_t address) {
    board_->memory.forget(address);
}

std::string Simulator::finding() const {
    return board_->firmware.finding();
}

}  // namespace npu::sim::et
