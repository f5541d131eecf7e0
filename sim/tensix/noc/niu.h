// A core's interface to one NoC: four command buffers, the counters, and what software has learned from them.
//
// A transfer counts as unfinished until a load from a counter has proved its end, however long ago that was.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/tensix/noc/transfer.h"

namespace npu::sim::tensix {

class Core;

struct Hart;

class Niu {
public:
    Niu(Core& core, uint32_t noc) : core_(core), noc_(noc) {}

    uint32_t load(uint32_t offset);
    void store(uint32_t offset, uint32_t value, const Hart& hart, uint64_t time);

    /// The NoC's reports. A multicast is answered by each receiver.
    void accepted(const Transfer& transfer);
    void sent(const Transfer& transfer);
    void answered(const Transfer& transfer);

    /// No software is left that could wait for anything.
    void abandon();
    /// As at power-on. The caller drops the transfers and L1's claims.
    void reset() { state_ = {}; }

private:
    static constexpr uint32_t kBuffers = 4;
    static constexpr uint32_t kIds = 16;
    static constexpr uint32_t kBufferWords = 12;
    static constexpr uint32_t kAllIds = (1U << kIds) - 1;

    struct Buffer {
        std::array<uint32_t, kBufferWords> words{};
        bool busy = false;
        bool seen_free = true;
        Request::Kind last_kind = Request::Kind::Read;
        bool last_answered = false;
        uint8_t last_id = 0;
    };

    /// A claim on this core's L1.
    struct Claim {
        Granules granules;
        uint8_t id;
        bool answered;
    };

    struct State {
        std::array<Buffer, kBuffers> buffers;
        bool linked = false;
        /// The first 16 counters, which only count up.
        std::array<uint32_t, kIds> totals{};
        std::array<int32_t, kIds> outstanding{};
        std::array<uint32_t, kIds> outgoing{};
        /// Answers that are still to come, by the kind of request and by id.
        std::array<uint32_t, 3> due_by_kind{};
        std::array<uint32_t, kIds> due_by_id{};
        std::vector<Claim> targets;
        std::vector<Claim> sources;
        std::vector<Transfer*> writes;  ///< Acknowledged ones, which hold claims elsewhere.
    };

    [[nodiscard]] Request parse(const Buffer& buffer) const;
    void send(uint32_t index, const Hart& hart, uint64_t time);
    void claim_source(const Request& request);
    uint32_t load_counter(uint32_t index);
    /// Each takes a mask of ids.
    void saw_reads_end(uint32_t ids);
    void saw_writes_leave(uint32_t ids, bool answered_only);
    void saw_writes_end(uint32_t ids);
    void saw_buffers_free(Request::Kind kind, uint32_t ids, bool answered_only);
    void wake(uint32_t offset);

    Core& core_;
    uint32_t noc_;
    State state_;
};

}  // namespace npu::sim::tensix
