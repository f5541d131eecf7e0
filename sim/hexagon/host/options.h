// The boards, and the options that change how one behaves.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace npu::sim::hexagon {

inline constexpr uint32_t kMostNpus = 4;

/// One session of one NPU.
struct Place {
    uint32_t npu, session;
};

struct Board {
    std::string_view name;
    uint32_t npus;
    bool answers_names;    // FASTRPC_GET_EFFECTIVE_DOMAIN_ID
    bool has_nsp_domains;  // with the list of them, and their odd ids

    /// As in FastRPC's source, the names of the old numbering resolve whether the board has that NPU or not.
    [[nodiscard]] std::optional<uint32_t> npu_named(std::string_view domain) const;
    [[nodiscard]] std::string domain_name(uint32_t npu) const;
    [[nodiscard]] int effective_domain(Place place) const;
    [[nodiscard]] std::optional<Place> place_of(int domain) const;
};

/// The empty name is the default board's.
const Board& find_board(std::string_view name);

/// In place of a signal: the call returns 0 without running.
inline constexpr int kSkipCall = -1;

struct Options {
    bool no_domain_list = false;
    bool no_queues = false;
    bool silent_queues = false;
    bool signed_only = false;
    bool no_vtcm = false;
    bool caches = false;
    bool no_kill = false;
    bool unkillable = false;
    uint32_t architecture = 0x67;               // as FastRPC reports it: 0x73 is v73
    uint64_t map_limit = uint64_t{3840} << 20;  // what QEMU leaves, less room for stacks and the heap
    std::string packets_file;
    uint64_t lost_request = 0, lost_reply = 0;  // of each queue, counted from 1

    int strike_signal = 0;
    uint64_t strike_at = 0;  // counted from 1
    std::optional<uint32_t> strike_method, strike_npu;
};

Options parse_options(std::string_view list);

}  // namespace npu::sim::hexagon
