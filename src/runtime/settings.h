// The environment variables: GGML_NPU_*, and those of other back ends that keep their meaning. One table declares them,
// and feeds the parser, `npuctl settings` and the docs.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace npu {

inline constexpr uint32_t kMostHostDevices = 8;
inline constexpr uint32_t kMostHexagonSessions = 16;
inline constexpr std::string_view kTenstorrentCards = "p100a, p150, n150, n300, grayskull, unknown";
inline constexpr std::string_view kEthosuChips = "u65-256, u65-512";

struct HexagonDevices {
    std::vector<std::pair<uint32_t, std::optional<uint32_t>>> names;  // the numbers before and after the colon
    bool is_count = false;                                            // so they are all sessions of the first NPU
};

struct Settings {
    std::string devices;
    std::string stats_file;
    std::string trace_file;
    std::string host_isa;
    std::vector<std::vector<uint32_t>> host_nodes;  // the hardware threads of each
    std::string tuning_file;                        // empty for the user's own, and "off" for none
    bool fuse = true;
    bool per_op = false;
    bool synchronous = false;
    std::chrono::milliseconds timeout{10'000};
    bool timeout_is_set = false;  // else a slow simulator may choose a longer one

    std::vector<uint32_t> et_devices;  // the driver's numbers of the cards, or empty for all
    bool et_uberkernel = true;
    std::string et_sysemu;
    bool et_vpurf_check = false;
    uint32_t et_shires = 32;
    uint32_t et_seed = 0;
    bool et_timing = false;

    std::optional<HexagonDevices> hexagon_devices;
    std::optional<HexagonDevices> hexagon_ndev;
    std::string hexagon_domain_prefix;
    bool hexagon_floats = true;
    uint32_t hexagon_session_mebibytes = 0;  // 0 leaves it to the chip's generation
    std::string hexagon_board;
    std::string hexagon_sim;

    uint32_t tenstorrent_columns = 0;  // these three are upper limits, or 0 for none
    uint32_t tenstorrent_rows = 0;
    uint32_t tenstorrent_mebibytes = 0;
    std::string tenstorrent_card = "p150";
    std::optional<uint32_t> tenstorrent_harvested;  // a bit for each line of cores
    uint32_t tenstorrent_seed = 0;
    bool tenstorrent_timing = false;
    std::string ttsim;

    std::string ethosu_socket = "/run/ggml-npu/ethosu.sock";
    std::string ethosu_chip = "u65-256";
    uint32_t ethosu_sram_kibibytes = 2048;
    std::string cache_folder;  // empty for the user's own, and "off" for none
};

struct SettingDeclaration {
    std::string_view name;
    std::string_view values;
    std::string_view fallback;
    std::string_view meaning;
    /// Returns false for a malformed value.
    bool (*apply)(Settings& settings, std::string_view value);
};

std::span<const SettingDeclaration> declared_settings();

/// Takes NAME=VALUE strings. An empty value counts as unset. A malformed one is an Error, and an unknown GGML_NPU_*
/// name is reported and ignored, since a later release may know it.
Settings parse_settings(const std::vector<std::string>& environment);

Settings settings_from_environment();

}  // namespace npu
