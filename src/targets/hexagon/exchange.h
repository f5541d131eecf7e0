// The host's side of an all-reduce between sessions: one block that all of them map, and what each is asked to do.
#pragma once

#include <deque>

#include "runtime/exchange.h"
#include "targets/hexagon/transport/session.h"

namespace npu::hexagon {

struct PreparedReduction final : Executable {
    Submission submission;
};

class SharedExchange final : public Exchange {
public:
    /// The sessions are of one library. Throws if one of them has no room.
    SharedExchange(const std::vector<std::shared_ptr<Session>>& sessions, uint64_t bytes);

    std::unique_ptr<Executable> prepare(uint32_t rank, const Round& round, Memory& memory, uint64_t offset) override;
    [[nodiscard]] bool can_continue(uint32_t rank, const Round& round) const override;
    [[nodiscard]] uint64_t bytes_sent(uint32_t rank, const Round& round) const override;

private:
    [[nodiscard]] Reduction describe(uint32_t rank, const Round& round) const;

    uint64_t area_bytes_;
    std::shared_ptr<const Block> block_;
    std::deque<Mapping> mappings_;  // one a rank
};

}  // namespace npu::hexagon
