// Registers the HTP devices, and gives their names a meaning.
#include "targets/hexagon/driver.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/text.h"
#include "targets/hexagon/floats/choice.h"
#include "targets/hexagon/selftest.h"
#include "targets/hexagon/target.h"

namespace npu::hexagon {
namespace {

constexpr std::string_view kFamily = "HTP";
constexpr uint32_t kOldestArchitecture = 66;  // that the DSP library is compiled for
/// However soon the watchdog is told to strike, mapping a large buffer may take this long.
constexpr std::chrono::milliseconds kLeastPatience{2000};

const std::optional<HexagonDevices>& asked_for(const Settings& settings) {
    return settings.hexagon_devices ? settings.hexagon_devices : settings.hexagon_ndev;
}

std::vector<Domain> domains_of(const Library& library, const Settings& settings) {
    std::vector<Domain> domains = find_domains(library, settings.hexagon_domain_prefix);
    if (domains.empty() && !settings.hexagon_domain_prefix.empty()) {
        throw Error("GGML_HEXAGON_DOMAIN_PREFIX={0} names no domain of this board, which has no {0}0 or {0}1; unset it",
                    settings.hexagon_domain_prefix);
    }
    return domains;
}

std::vector<DeviceName> list_devices(std::string_view transport, const Settings& settings) {
    std::vector<DeviceName> names;
    const auto add = [&](uint32_t index, std::optional<uint32_t> unit) {
        names.push_back({std::string(kFamily), index, unit, std::string(transport)});
    };
    if (const std::optional<HexagonDevices>& asked = asked_for(settings)) {
        for (const auto& [index, unit] : asked->names) {
            add(index, unit);
        }
        return names;
    }
    for (const Domain& domain : domains_of(load_library(transport, settings), settings)) {
        add(domain.index, 0);
    }
    return names;
}

/// Most machines have no FastRPC, and hear nothing of it unless a variable shows that their user expects it.
std::vector<DeviceName> discover(const Settings& settings) {
    try {
        return list_devices("", settings);
    } catch (const Error& error) {
        if (!settings.hexagon_domain_prefix.empty()) {
            report(fmt::format("{}; carrying on without HTP devices", error.what()));
        }
        return {};
    }
}

std::vector<DeviceName> discover_simulated(const Settings& settings) {
    return list_devices(kSimulator, settings);
}

bool knows(const DeviceName& name) {
    return (name.transport.empty() || name.transport == kSimulator) && name.unit.value_or(0) < kMostHexagonSessions;
}

Domain choose_domain(const std::vector<Domain>& domains, uint32_t index) {
    const auto domain = std::ranges::find(domains, index, &Domain::index);
    if (domain == domains.end()) {
        std::vector<std::string> names;
        names.reserve(domains.size());
        for (const Domain& other : domains) {
            names.push_back(fmt::format("{}{}:0", kFamily, other.index));
        }
        throw Error("this board has no NPU {}; {}", index,
                    names.empty() ? "FastRPC finds none, so check that the DSP's firmware is running"
                                  : "choose from " + join(names));
    }
    if (domain->architecture != 0 && domain->architecture < kOldestArchitecture) {
        throw Error("its DSP is a Hexagon v{}, and needs to be v{} or later", domain->architecture,
                    kOldestArchitecture);
    }
    return *domain;
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& /*family*/,
                             const Settings& settings) {
    try {
        const Library& library = load_library(name.transport, settings);
        return open_target(library, locate(library, name, settings), settings);
    } catch (const Error& error) {
        throw Error("{} does not open: {}", name.text(), error.what());
    }
}

const DriverRegistration registration({kFamily, "HTP0:0, HTP1:0, HTP0:1 and so on, each also with @sim", false,
                                       discover, knows, open, discover_simulated, opening_stages});

}  // namespace

SessionOptions locate(const Library& library, const DeviceName& name, const Settings& settings) {
    // Without a colon, the number counts NPUs, unless a variable has asked for so many sessions on the first.
    const std::optional<HexagonDevices>& asked = asked_for(settings);
    const bool counts_sessions = !name.unit && asked && asked->is_count;
    const uint32_t physical = counts_sessions ? 0 : name.index;
    const uint32_t session = counts_sessions ? name.index : name.unit.value_or(0);
    return {.device = name.text(),
            .domain = choose_domain(domains_of(library, settings), physical),
            .wants_first_session = session == 0,
            .patience = std::max(settings.timeout, kLeastPatience)};
}

std::unique_ptr<Target> open_target(const Library& library, SessionOptions options, const Settings& settings) {
    const std::vector<Domain> domains = domains_of(library, settings);
    options.module = choose_module(library, options, settings);
    CapacityOptions capacity = {uint64_t{settings.hexagon_session_mebibytes} << 20,
                                std::vector<uint32_t>(domains.size())};
    std::ranges::transform(domains, capacity.npus.begin(), &Domain::index);
    return std::make_unique<HexagonTarget>(std::make_shared<Session>(library, std::move(options)), capacity);
}

}  // namespace npu::hexagon
