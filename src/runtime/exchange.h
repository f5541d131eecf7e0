// What a chip may supply so that its devices sum a vector among themselves, with no copy by the host.
//
// The runtime starts a round only when every rank has ended the one before, well or not. So rounds never overlap, and a
// round that a rank left half done needs no cleaning up.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/target.h"

namespace npu {

class Exchange {
public:
    static constexpr uint32_t kMostRanks = 32;

    struct Round {
        uint32_t number = 0;        // rises by one, and wraps around
        uint32_t elements = 0;      // floats, which fit the size that the exchange was opened with
        uint32_t contributors = 0;  // a bit for each rank whose part counts
    };

    Exchange() = default;
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    virtual ~Exchange() = default;

    /// What the rank's target runs to replace its part by the sum, which has the same bits on every rank. A run waits
    /// for the peers only briefly. It then ends as `Waiting`, and the next one carries on from there.
    virtual std::unique_ptr<Executable> prepare(uint32_t rank, const Round& round, Memory& memory, uint64_t offset) = 0;

    /// Whether the peers have done what the rank was waiting for.
    [[nodiscard]] virtual bool can_continue(uint32_t rank, const Round& round) const = 0;

    /// The bytes that the rank writes for its peers.
    [[nodiscard]] virtual uint64_t bytes_sent(uint32_t rank, const Round& round) const = 0;
};

}  // namespace npu
