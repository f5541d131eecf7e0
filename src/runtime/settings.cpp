// The table of settings, and its parser.
#include "runtime/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/text.h"

namespace npu {
namespace {

constexpr std::string_view kPrefix = "GGML_NPU_";

bool is_one_of(std::string_view word, std::string_view choices) {
    const std::vector<std::string> list = split(choices, ',');
    return std::ranges::find(list, word) != list.end();
}

template <std::string Settings::* kField>
bool set_text(Settings& settings, std::string_view value) {
    settings.*kField = value;
    return true;
}

template <bool Settings::* kField>
bool set_switch(Settings& settings, std::string_view value) {
    const std::string word = to_lower(trim(value));
    settings.*kField = is_one_of(word, "1, on, true, yes");
    return settings.*kField || is_one_of(word, "0, off, false, no");
}

constexpr std::string_view kHostIsas = "portable, avx2, avx512, avx512-bf16, neon, neon-dotprod, neon-i8mm";

bool set_host_nodes(Settings& settings, std::string_view value) {
    settings.host_nodes.clear();
    for (const std::string& piece : split(value, ';')) {
        settings.host_nodes.push_back(parse_number_list(piece).value_or(std::vector<uint32_t>{}));
        if (settings.host_nodes.back().empty() || settings.host_nodes.size() > kMostHostDevices) {
            return false;
        }
    }
    return !settings.host_nodes.empty();
}

bool set_host_isa(Settings& settings, std::string_view value) {
    settings.host_isa = to_lower(trim(value));
    return is_one_of(settings.host_isa, kHostIsas);
}

bool set_timeout(Settings& settings, std::string_view value) {
    settings.timeout = std::chrono::milliseconds(parse_number(trim(value)).value_or(0));
    settings.timeout_is_set = true;
    return settings.timeout.count() >= 100;
}

template <uint32_t Settings::* kField, uint32_t kLeast, uint32_t kMost>
bool set_number(Settings& settings, std::string_view value) {
    const std::optional<uint32_t> number = parse_number(trim(value));
    settings.*kField = number.value_or(0);
    return number && *number >= kLeast && *number <= kMost;
}

bool set_et_devices(Settings& settings, std::string_view value) {
    settings.et_devices.clear();
    for (const std::string& piece : split(value, ',')) {
        const std::optional<uint32_t> number = parse_number(piece);
        if (!number || std::ranges::count(settings.et_devices, *number) != 0) {
            return false;
        }
        settings.et_devices.push_back(*number);
    }
    return !settings.et_devices.empty();
}

template <std::optional<HexagonDevices> Settings::* kField>
bool set_hexagon_devices(Settings& settings, std::string_view value) {
    HexagonDevices& devices = (settings.*kField).emplace();
    if (const std::optional<uint32_t> count = parse_number(trim(value))) {
        devices.is_count = true;
        for (uint32_t index = 0; index < std::min(*count, kMostHexagonSessions); ++index) {
            devices.names.emplace_back(index, std::nullopt);
        }
        return *count <= kMostHexagonSessions;
    }
    for (const std::string& piece : split(value, ',')) {
        const std::optional<DeviceName> name = parse_device_name(piece);
        if (!name || name->family != "HTP" || !name->transport.empty() ||
            name->unit.value_or(0) >= kMostHexagonSessions ||
            std::ranges::count(devices.names, std::pair(name->index, name->unit)) != 0) {
            return false;
        }
        devices.names.emplace_back(name->index, name->unit);
    }
    return !devices.names.empty();
}

/// It becomes part of a URI.
bool set_domain_prefix(Settings& settings, std::string_view value) {
    settings.hexagon_domain_prefix = trim(value);
    return trim(value).size() <= 24 && std::ranges::all_of(trim(value), [](unsigned char letter) {
               return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
           });
}

constexpr std::string_view kHexagonBoards = "phone, iq9, sa8797";

bool set_hexagon_board(Settings& settings, std::string_view value) {
    settings.hexagon_board = to_lower(trim(value));
    return is_one_of(settings.hexagon_board, kHexagonBoards);
}

bool set_tenstorrent_grid(Settings& settings, std::string_view value) {
    const std::string text = to_lower(trim(value));
    const size_t cross = text.find('x');
    settings.tenstorrent_columns = parse_number(text.substr(0, cross)).value_or(0);
    settings.tenstorrent_rows = cross == std::string::npos ? 0 : parse_number(text.substr(cross + 1)).value_or(0);
    return settings.tenstorrent_columns != 0 && settings.tenstorrent_rows != 0;
}

bool set_tenstorrent_card(Settings& settings, std::string_view value) {
    settings.tenstorrent_card = to_lower(trim(value));
    return is_one_of(settings.tenstorrent_card, kTenstorrentCards);
}

bool set_ethosu_chip(Settings& settings, std::string_view value) {
    settings.ethosu_chip = to_lower(trim(value));
    return is_one_of(settings.ethosu_chip, kEthosuChips);
}

bool set_tenstorrent_harvested(Settings& settings, std::string_view value) {
    constexpr uint32_t kMostLines = 14;
    uint32_t& lines = settings.tenstorrent_harvested.emplace(0);
    for (const std::string& piece : split(value, ',')) {
        const uint32_t line = parse_number(piece).value_or(kMostLines);
        if (line >= kMostLines) {
            return to_lower(trim(value)) == "none";
        }
        lines |= 1U << line;
    }
    return lines != 0;
}

constexpr std::string_view kHexagonDevices = "0 to 16, or different names such as HTP0:0, with commas between";

constexpr auto kDeclarations = std::to_array<SettingDeclaration>({
    {"GGML_NPU_DEVICES", "device names, with commas between, or @sim",
     "every NPU found, else a HOST for each NUMA node", "The devices that hosts see.", set_text<&Settings::devices>},
    {"GGML_NPU_STATS", "a file", "none", "Writes what ran where at exit, as JSON.", set_text<&Settings::stats_file>},
    {"GGML_NPU_TRACE", "a file", "none", "Writes a trace, for npuctl profile or Perfetto.",
     set_text<&Settings::trace_file>},
    {"GGML_NPU_SYNC", "0, 1", "0", "Waits for each graph, so that a fault fails the graph that caused it.",
     set_switch<&Settings::synchronous>},
    {"GGML_NPU_TIMEOUT_MS", "100 to 4294967295", "10000", "How long a device may make no progress before it is reset.",
     set_timeout},
    {"GGML_NPU_FUSE", "0, 1", "1", "Fuses ops.", set_switch<&Settings::fuse>},
    {"GGML_NPU_PER_OP", "0, 1", "0", "Submits each op by itself, to debug or to compare.",
     set_switch<&Settings::per_op>},
    {"GGML_NPU_HOST_ISA", kHostIsas, "the best that the CPU has", "The instruction set of the HOST devices.",
     set_host_isa},
    {"GGML_NPU_HOST_NODES", "up to 8 lists of CPUs, as in 0-3,8-11;4-7,12-15", "the machine's NUMA nodes",
     "The CPUs of each HOST device.", set_host_nodes},
    {"GGML_NPU_TUNING", "a file, or off", "ggml-npu/tuning.json in XDG_CONFIG_HOME or ~/.config",
     "What npuctl tune writes, and the HOST devices read.", set_text<&Settings::tuning_file>},
    {"ET_DEVICES", "different card numbers, with commas between", "every card",
     "The cards that become ET0, ET1 and so on, each by the N of its /dev/etN_ops.", set_et_devices},
    {"GGML_ET_UBERKERNEL", "0, 1", "1", "Runs a whole graph in one launch on an ET device. 0 launches op by op.",
     set_switch<&Settings::et_uberkernel>},
    {"GGML_NPU_ET_SHIRES", "1 to 32", "32", "The shires of a simulated ET card.",
     set_number<&Settings::et_shires, 1, 32>},
    {"GGML_NPU_ET_SEED", "0 to 4294967295", "0", "Decides the order in which ET0@sim runs its harts.",
     set_number<&Settings::et_seed, 0, UINT32_MAX>},
    {"GGML_NPU_ET_TIMING", "0, 1", "0", "Runs the timing model of ET0@sim, which is slower.",
     set_switch<&Settings::et_timing>},
    {"GGML_NPU_ET_SYSEMU", "a file", "none", "The vendor's sys_emu, for ET0@sysemu.", set_text<&Settings::et_sysemu>},
    {"GGML_NPU_ET_VPURF_CHECK", "0, 1", "0", "Has sys_emu also check for erratum 1.29, the stale vector register.",
     set_switch<&Settings::et_vpurf_check>},
    {"GGML_HEXAGON_DEVICES", kHexagonDevices, "every NPU",
     "The Hexagon devices, each HTP, its NPU, a colon and its session. N gives N sessions on NPU 0: HTP0, HTP1 and so "
     "on.",
     set_hexagon_devices<&Settings::hexagon_devices>},
    {"GGML_HEXAGON_NDEV", kHexagonDevices, "none", "The older name of GGML_HEXAGON_DEVICES, which comes first.",
     set_hexagon_devices<&Settings::hexagon_ndev>},
    {"GGML_HEXAGON_DOMAIN_PREFIX", "up to 24 letters, digits, - and _", "what FastRPC says",
     "The name of each NPU's domain, but for the NPU's number at its end.", set_domain_prefix},
    {"GGML_NPU_HEXAGON_FLOATS", "0, 1", "1",
     "Lets a Hexagon v68 or later use the HVX-float kernels, if they pass a check there.",
     set_switch<&Settings::hexagon_floats>},
    {"GGML_NPU_HEXAGON_SESSION_MIB", "16 to 4095", "3200 from v75 on, else 3000",
     "The most memory that a Hexagon device reports, which is what its session can map.",
     set_number<&Settings::hexagon_session_mebibytes, 16, 4095>},
    {"GGML_NPU_HEXAGON_BOARD", kHexagonBoards, "sa8797", "The board that the Hexagon simulator plays.",
     set_hexagon_board},
    {"GGML_NPU_HEXAGON_SIM", "options, with commas between", "none",
     "The Hexagon simulator's faults and counters, which hexagon-simulator.md lists.",
     set_text<&Settings::hexagon_sim>},
    {"GGML_NPU_TT_GRID", "COLUMNSxROWS, such as 4x2", "every core", "The most cores that a TT device uses.",
     set_tenstorrent_grid},
    {"GGML_NPU_TT_MIB", "1 to 4294967295", "all of it", "The most DRAM that a TT device uses.",
     set_number<&Settings::tenstorrent_mebibytes, 1, UINT32_MAX>},
    {"GGML_NPU_TT_CARD", kTenstorrentCards, "p150", "The card that TT0@sim plays. The last two are refused.",
     set_tenstorrent_card},
    {"GGML_NPU_TT_HARVESTED", "numbers from 0 to 13, with commas between, or none", "as many as the card has",
     "The columns of cores that a simulated Blackhole lacks, or the rows, up to 9, of a Wormhole.",
     set_tenstorrent_harvested},
    {"GGML_NPU_TT_SEED", "0 to 4294967295", "0", "Decides the random delays of TT0@sim. 0 gives none.",
     set_number<&Settings::tenstorrent_seed, 0, UINT32_MAX>},
    {"GGML_NPU_TT_TIMING", "0, 1", "0", "Runs the timing model of TT0@sim.", set_switch<&Settings::tenstorrent_timing>},
    {"GGML_NPU_TTSIM", "a file", "none", "The vendor's libttsim.so, for TT0@ttsim.", set_text<&Settings::ttsim>},
    {"GGML_NPU_ETHOSU_SOCKET", "a file", "/run/ggml-npu/ethosu.sock",
     "Where npuctl serve listens, for ETHOSU0@server and the preload library.", set_text<&Settings::ethosu_socket>},
    {"GGML_NPU_ETHOSU_CHIP", kEthosuChips, "u65-256", "The NPU that ETHOSU0@sim plays.", set_ethosu_chip},
    {"GGML_NPU_ETHOSU_SRAM_KB", "0 to 16384", "2048", "Its SRAM, in KiB. Linux gives an i.MX93's NPU 96.",
     set_number<&Settings::ethosu_sram_kibibytes, 0, 16384>},
    {"GGML_NPU_CACHE", "a folder, or off", "ggml-npu in XDG_CACHE_HOME or ~/.cache",
     "Where weights that were encoded for an Ethos-U are kept.", set_text<&Settings::cache_folder>},
});

void report_unknown(std::string_view name) {
    std::vector<std::string> names;
    names.reserve(kDeclarations.size());
    for (const SettingDeclaration& declaration : kDeclarations) {
        names.emplace_back(declaration.name);
    }
    report(fmt::format("ignoring the unknown setting {}; the settings are {}", quoted(name), join(names)));
}

}  // namespace

std::span<const SettingDeclaration> declared_settings() {
    return kDeclarations;
}

Settings parse_settings(const std::vector<std::string>& environment) {
    Settings settings;
    for (const std::string_view entry : environment) {
        const size_t equals = entry.find('=');
        if (equals == std::string_view::npos) {
            continue;
        }
        const std::string_view name = entry.substr(0, equals);
        const std::string_view value = entry.substr(equals + 1);
        const auto* declaration = std::ranges::find(kDeclarations, name, &SettingDeclaration::name);
        if (declaration == kDeclarations.end()) {
            if (name.starts_with(kPrefix)) {
                report_unknown(name);
            }
        } else if (!trim(value).empty() && !declaration->apply(settings, value)) {
            throw Error("{} cannot be {}; its values are {}", name, quoted(value), declaration->values);
        }
    }
    return settings;
}

Settings settings_from_environment() {
    std::vector<std::string> environment;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        environment.emplace_back(*entry);
    }
    return parse_settings(environment);
}

}  // namespace npu
