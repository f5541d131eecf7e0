// The event loop, and the host's way in.
#include "sim/tensix/chip/chip.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <tuple>

#include "sim/tensix/chip/telemetry.h"

namespace npu::sim::tensix {
namespace {

constexpr uint64_t kBankGranule = 8192;
constexpr size_t kWaitsShown = 8;

uint64_t checked_bank_bytes(const Architecture& architecture, uint64_t bytes) {
    if (bytes > architecture.bank_bytes || bytes % kBankGranule != 0) {
        throw std::invalid_argument(fmt::format("a DRAM bank of {} bytes: it must be a multiple of {}, up to {}", bytes,
                                                kBankGranule, architecture.bank_bytes));
    }
    return bytes == 0 ? architecture.bank_bytes : bytes;
}

std::string describe(const std::string& who, const CoreFault& fault) {
    return fmt::format("{}: {}: {}", who, fault.kind == CoreFault::Kind::Hazard ? "hazard" : "refused", fault.what());
}

void require_words(uint64_t address, size_t bytes) {
    if (address % 4 != 0 || bytes % 4 != 0 || (address + bytes) >> 36 != 0) {
        refuse("{} bytes at {:#x} are neither memory nor whole registers", bytes, address);
    }
}

bool is_register(Node node, uint64_t address) {
    return node.kind == Node::Kind::Core && address >= kPrivateBase && address <= UINT32_MAX;
}

}  // namespace

Chip::Chip(const Options& options)
    : options_(options),
      architecture_(options.card == Card::N150 || options.card == Card::N300 ? kWormhole : kBlackhole),
      grid_(architecture_, options),
      bank_bytes_(checked_bank_bytes(architecture_, options.bank_bytes)),
      delays_(options.seed),
      code_(architecture_.l1_bytes / 4 + 1),
      noc_(*this) {
    if (options.defective >= (options.defect == Defect::Dram ? grid_.banks() : grid_.cores())) {
        throw std::invalid_argument(fmt::format("the card has no core or bank {} to be defective", options.defective));
    }
    for (uint32_t bank = 0; bank < grid_.banks(); ++bank) {
        banks_.emplace_back(bank_bytes_);
    }
    for (uint32_t index = 0; index < grid_.cores(); ++index) {
        cores_.push_back(std::make_unique<Core>(*this, index));
    }
}

State Chip::advance(uint64_t cycles) {
    const uint64_t deadline = agenda_.now() + std::min(cycles, UINT64_MAX - agenda_.now());
    while (fault_.empty()) {
        if (agenda_.empty()) {
            agenda_.skip_to(latest_);
            return State::Asleep;
        }
        if (agenda_.next_time() > deadline) {
            agenda_.skip_to(deadline);
            return State::Running;
        }
        handle(agenda_.take());
    }
    return State::Faulted;
}

void Chip::handle(const Event& event) {
    Hart* hart = event.hart;
    try {
        if (hart != nullptr) {
            totals_.instructions += hart->core->run(*hart);
            latest_ = std::max(latest_, hart->time);
        } else {
            noc_.handle(event);
        }
    } catch (const CoreFault& fault) {
        const Transfer* transfer = event.transfer;
        fail(describe(hart != nullptr ? hart->core->name(hart->riscv, hart->pc)
                                      : core(transfer->core).name(transfer->riscv, transfer->pc),
                      fault));
    }
}

void Chip::fail(const std::string& message) {
    if (fault_.empty()) {
        fault_ = message;
    }
}

void Chip::reset() {
    agenda_.clear();
    agenda_.skip_to(latest_);
    noc_.reset();
    for (const auto& core : cores_) {
        core->reset();
    }
    fault_.clear();
}

std::string Chip::sleepers() const {
    struct Group {
        std::string wait;
        const Core* first;
        uint32_t cores;
    };
    std::vector<Group> groups;
    for (const auto& core : cores_) {
        for (const Hart& hart : core->harts()) {
            const std::string wait = core->wait_of(hart);
            if (const auto found = std::ranges::find(groups, wait, &Group::wait); found != groups.end()) {
                ++found->cores;
            } else if (!wait.empty()) {
                groups.push_back({wait, core.get(), 1});
            }
        }
    }
    std::ranges::sort(groups, {}, [](const Group& group) { return std::tie(group.cores, group.wait); });
    std::string text;
    for (const Group& group : std::span(groups).first(std::min(groups.size(), kWaitsShown))) {
        text += fmt::format("{}on {}{}, {}", text.empty() ? "" : "; ", group.first->name(),
                            group.cores > 1 ? fmt::format(" and {} more", group.cores - 1) : "", group.wait);
    }
    return text.empty() ? "no RISC-V waits" : text;
}

Counters Chip::counters() const {
    Counters counters = totals_;
    counters.cycles = agenda_.now();
    for (const auto& core : cores_) {
        counters.matrix_cycles += core->coprocessor().counters().matrix_cycles;
    }
    return counters;
}

Description Chip::description() const {
    return {grid_.cores(), grid_.banks(), bank_bytes_, architecture_.cycles_per_second,
            architecture_.bank_bytes_per_second * grid_.banks()};
}

uint8_t* Chip::memory(Node node, uint64_t address, uint64_t bytes) {
    const auto within = [&](std::span<uint8_t> all, uint64_t offset, const char* what) {
        if (offset > all.size() || bytes > all.size() - offset) {
            refuse("{} bytes at {:#x} are outside {}", bytes, address, what);
        }
        return all.data() + offset;
    };
    if (node.kind == Node::Kind::Core) {
        return within({core(node.index).l1().bytes(), architecture_.l1_bytes}, address, "L1");
    }
    if (node.kind == Node::Kind::Dram) {
        return within({banks_[node.index].data(), bank_bytes_}, address, "the DRAM bank");
    }
    auto pin = pins_.upper_bound(address);
    if (node.kind != Node::Kind::Pcie || pin == pins_.begin()) {
        refuse("{} bytes at {:#x} are outside the host's pinned pages, or any other memory", bytes, address);
    }
    --pin;
    return within(pin->second, address - pin->first, "the host's pinned pages");
}

Node Chip::reach(uint32_t noc, uint32_t coordinates) const {
    const Node node = grid_.find(noc, coordinates);
    if (node.kind == Node::Kind::Nothing || node.kind == Node::Kind::Pcie) {
        refuse("the tile is harvested or not modelled");
    }
    return node;
}

void Chip::read(uint32_t noc, uint32_t coordinates, uint64_t address, std::span<std::byte> bytes) {
    try {
        const Node node = reach(noc, coordinates);
        if (node.kind == Node::Kind::Arc || is_register(node, address)) {
            require_words(address, bytes.size());
            for (size_t at = 0; at < bytes.size(); at += 4) {
                const uint32_t word =
                    node.kind == Node::Kind::Arc
                        ? read_arc(architecture_, options_, grid_, address + at)
                        : core(node.index).load_control(static_cast<uint32_t>(address + at), agenda_.now());
                std::memcpy(&bytes[at], &word, sizeof word);
            }
            return;
        }
        std::memcpy(bytes.data(), memory(node, address, bytes.size()), bytes.size());
        if (has(node.kind == Node::Kind::Core ? Defect::L1 : Defect::Dram, node.index)) {
            for (size_t at = (0 - address) % 4; at < bytes.size(); at += 4) {
                bytes[at] |= std::byte{1};
            }
        }
    } catch (const CoreFault& fault) {
        std::ranges::fill(bytes, std::byte{0xFF});
        fail(describe(fmt::format("the host, reading from ({},{})", coordinates % 64, coordinates / 64), fault));
    }
}

void Chip::write(uint32_t noc, uint32_t coordinates, uint64_t address, std::span<const std::byte> bytes) {
    try {
        const Node node = reach(noc, coordinates);
        if (is_register(node, address)) {
            require_words(address, bytes.size());
            for (size_t at = 0; at < bytes.size(); at += 4) {
                uint32_t word = 0;
                std::memcpy(&word, &bytes[at], sizeof word);
                core(node.index).store_control(static_cast<uint32_t>(address + at), word, agenda_.now());
            }
            return;
        }
        std::memcpy(memory(node, address, bytes.size()), bytes.data(), bytes.size());
        if (node.kind == Node::Kind::Core) {
            core(node.index)
                .changed(static_cast<uint32_t>(address), static_cast<uint32_t>(bytes.size()), agenda_.now());
        }
    } catch (const CoreFault& fault) {
        fail(describe(fmt::format("the host, writing to ({},{})", coordinates % 64, coordinates / 64), fault));
    }
}

}  // namespace npu::sim::tensix
