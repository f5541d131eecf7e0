// Describes the boards, and reads the list of options.
#include "sim/hexagon/host/options.h"

#include <charconv>
#include <csignal>

#include "sim/hexagon/host/failure.h"
#include "sim/hexagon/protocol.h"

namespace npu::sim::hexagon {
namespace {

constexpr Board kBoards[] = {{"sa8797", 4, true, true}, {"iq9", 2, false, false}, {"phone", 1, true, false}};

// The old numbering, from FastRPC's inc/remote.h and inc/fastrpc_internal.h.
constexpr std::string_view kOldNames[] = {"cdsp", "cdsp1"};
constexpr uint32_t kFirstOldDomain = 3;
constexpr uint32_t kOldSessionStride = 8;

// As owners of the SA8797 report them.
constexpr uint32_t kFirstNspDomain = 1600;
constexpr uint32_t kNspStride = 100;

constexpr std::pair<std::string_view, bool Options::*> kSwitches[] = {
    {"no-domain-list", &Options::no_domain_list},
    {"no-dspqueue", &Options::no_queues},
    {"silent-dspqueue", &Options::silent_queues},
    {"signed-only", &Options::signed_only},
    {"no-vtcm", &Options::no_vtcm},
    {"caches", &Options::caches},
    {"no-kill", &Options::no_kill},
    {"unkillable", &Options::unkillable},
};

void apply(std::string_view option, Options& options) {
    for (const auto& [name, member] : kSwitches) {
        if (option == name) {
            options.*member = true;
            return;
        }
    }
    const size_t equals = option.find('=');
    const std::string_view key = option.substr(0, equals);
    const std::string_view value = equals == std::string_view::npos ? "" : option.substr(equals + 1);
    const auto number = [&](uint64_t least, uint64_t most) {
        uint64_t result = 0;
        const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), result);
        if (error != std::errc{} || end != value.data() + value.size() || result < least || result > most) {
            throw Failure(kBadParameter, "GGML_NPU_HEXAGON_SIM has '{}': write {}=N, with N from {} to {}", option, key,
                          least, most);
        }
        return result;
    };
    if (key == "arch") {
        const uint64_t version = number(60, 99);
        options.architecture = version / 10 * 16 + version % 10;
    } else if (key == "map-limit") {
        options.map_limit = number(0, Options{}.map_limit);
    } else if (key == "kill" || key == "stop") {
        options.strike_signal = key == "kill" ? SIGKILL : SIGSTOP;
        options.strike_at = number(1, UINT32_MAX);
    } else if (key == "skip") {
        options.strike_signal = kSkipCall;
        options.strike_at = number(1, UINT32_MAX);
    } else if (key == "lose-request") {
        options.lost_request = number(1, UINT32_MAX);
    } else if (key == "lose-reply") {
        options.lost_reply = number(1, UINT32_MAX);
    } else if (key == "method") {
        options.strike_method = number(kCloseMethod + 1, 31);
    } else if (key == "npu") {
        options.strike_npu = number(0, kMostNpus - 1);
    } else if (key == "packets" && !value.empty()) {
        options.packets_file = value;
    } else {
        throw Failure(kBadParameter,
                      "GGML_NPU_HEXAGON_SIM has '{}': the options are no-domain-list, no-dspqueue, silent-dspqueue, "
                      "signed-only, no-vtcm, caches, no-kill, unkillable, arch=N, map-limit=BYTES, lose-request=N, "
                      "lose-reply=N, kill=N, stop=N, skip=N, method=N, npu=N and packets=FILE",
                      option);
    }
}

}  // namespace

std::optional<uint32_t> Board::npu_named(std::string_view domain) const {
    for (uint32_t npu = 0; npu < kMostNpus; ++npu) {
        if ((npu < std::size(kOldNames) && domain == kOldNames[npu]) ||
            (has_nsp_domains && domain == domain_name(npu))) {
            return npu;
        }
    }
    return std::nullopt;
}

std::string Board::domain_name(uint32_t npu) const {
    return has_nsp_domains ? fmt::format("nsp100{}", npu) : std::string(kOldNames[npu]);
}

int Board::effective_domain(Place place) const {
    return static_cast<int>(has_nsp_domains ? kFirstNspDomain + kNspStride * place.npu + place.session
                                            : kFirstOldDomain + place.npu + kOldSessionStride * place.session);
}

std::optional<Place> Board::place_of(int domain) const {
    for (uint32_t npu = 0; npu < (has_nsp_domains ? npus : std::size(kOldNames)); ++npu) {
        for (uint32_t session = 0; session < kSessions; ++session) {
            if (effective_domain({npu, session}) == domain) {
                return Place{npu, session};
            }
        }
    }
    if (const uint32_t npu = static_cast<uint32_t>(domain) - kFirstOldDomain; npu < std::size(kOldNames)) {
        return Place{npu, 0};
    }
    return std::nullopt;
}

const Board& find_board(std::string_view name) {
    for (const Board& board : kBoards) {
        if (name.empty() || board.name == name) {
            return board;
        }
    }
    throw Failure(kBadParameter, "GGML_NPU_HEXAGON_BOARD is '{}': the boards are phone, iq9 and sa8797", name);
}

Options parse_options(std::string_view list) {
    Options options;
    while (!list.empty()) {
        const std::string_view option = list.substr(0, list.find(','));
        list.remove_prefix(std::min(list.size(), option.size() + 1));
        if (!option.empty()) {
            apply(option, options);
        }
    }
    require(options.strike_at != 0 || !(options.strike_method || options.strike_npu), kBadParameter,
            "GGML_NPU_HEXAGON_SIM has method= or npu=, which need kill=, stop= or skip=");
    require(options.strike_signal != kSkipCall || options.strike_method.has_value(), kBadParameter,
            "GGML_NPU_HEXAGON_SIM has skip=, which needs method=");
    return options;
}

}  // namespace npu::sim::hexagon
