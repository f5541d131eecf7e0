// Maps the block, cuts the vector into slices, and reads the fences.
#include "targets/hexagon/exchange.h"

#include <algorithm>
#include <cstring>

#include "program/sizes.h"
#include "targets/hexagon/transport/memory.h"

namespace npu::hexagon {
namespace {

/// A vector, and a line of the DSP's L2 cache.
constexpr uint32_t kUnitBytes = sizeof(ExchangeFence);

}  // namespace

SharedExchange::SharedExchange(const std::vector<std::shared_ptr<Session>>& sessions, uint64_t bytes)
    : area_bytes_(round_up<uint64_t>(bytes, kUnitBytes)) {
    const uint64_t size = sessions.size() * (sizeof(ExchangeFence) + area_bytes_);
    try {
        block_ = std::make_shared<Block>(sessions.front()->library(), size);
        std::memset(block_->data(), 0, sessions.size() * sizeof(ExchangeFence));
        for (const auto& session : sessions) {
            mappings_.emplace_back(session, block_);
        }
    } catch (const NoRoom& error) {
        throw Error("{} has no room for {} KiB to share: {}", sessions[mappings_.size()]->options().device, size >> 10,
                    error.what());
    }
}

// A block is below 4 GiB, so the sizes fit.
Reduction SharedExchange::describe(uint32_t rank, const Round& round) const {
    const auto ranks = static_cast<uint32_t>(mappings_.size());
    const auto bytes = static_cast<uint32_t>(round.elements * sizeof(float));
    return {.ranks = ranks,
            .rank = rank,
            .round = round.number,
            .contributors = round.contributors,
            .bytes = bytes,
            .slice_bytes = divide_up(bytes, ranks * kUnitBytes) * kUnitBytes,
            .area_bytes = static_cast<uint32_t>(area_bytes_),
            .exchange = mappings_[rank].id()};
}

std::unique_ptr<Executable> SharedExchange::prepare(uint32_t rank, const Round& round, Memory& memory,
                                                    uint64_t offset) {
    auto prepared = std::make_unique<PreparedReduction>();
    Reduction& reduction = prepared->submission.reduction;
    reduction = describe(rank, round);
    reduction.part = dynamic_cast<const SharedMemory&>(memory).place();
    reduction.part.offset += static_cast<uint32_t>(offset);
    return prepared;
}

bool SharedExchange::can_continue(uint32_t rank, const Round& round) const {
    const auto* const fences = reinterpret_cast<const volatile ExchangeFence*>(block_->data());
    const Phase own = phase_of(fences[rank].value, round.number);
    for (size_t peer = 0; peer < mappings_.size(); ++peer) {
        if (phase_of(fences[peer].value, round.number) < own) {
            return false;
        }
    }
    return true;
}

// The peers' slices of its part, and the sum of its own slice.
uint64_t SharedExchange::bytes_sent(uint32_t rank, const Round& round) const {
    const Reduction reduction = describe(rank, round);
    const uint32_t before = std::min(rank * reduction.slice_bytes, reduction.bytes);
    const bool contributes = (round.contributors >> rank & 1) != 0;
    return contributes ? reduction.bytes : std::min(reduction.slice_bytes, reduction.bytes - before);
}

}  // namespace npu::hexagon
