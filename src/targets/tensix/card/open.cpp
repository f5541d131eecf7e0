// Looks for cards in /dev and /sys, and says what stands in the way of one that can't be opened.
#include "targets/tensix/card/open.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "runtime/error.h"
#include "runtime/text.h"
#include "sim/tensix/simulator.h"
#include "targets/tensix/card/protocol.h"

namespace npu::tensix {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kMostCards = 64;
constexpr std::string_view kModule = "tenstorrent";

bool is_there(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

fs::path node_of(const Machine& machine, uint32_t number) {
    return machine.devices / std::to_string(number);
}

std::vector<DeviceName> cards_with_nodes(const Machine& machine) {
    std::vector<DeviceName> names;
    for (uint32_t number = 0; number < kMostCards && is_there(machine.devices); ++number) {
        if (is_there(node_of(machine, number))) {
            names.push_back({"TT", number});
        }
    }
    return names;
}

/// The PCI device id of the first Tenstorrent card on the bus.
std::optional<uint32_t> card_on_bus(const Machine& machine) {
    const auto read_id = [](const fs::path& file) {
        uint32_t id = 0;
        std::ifstream(file) >> std::hex >> id;
        return id;
    };
    std::error_code error;
    for (fs::directory_iterator device(machine.sysfs / "bus/pci/devices", error); !error && device != end(device);
         device.increment(error)) {
        if (read_id(device->path() / "vendor") == kmd::kVendor) {
            return read_id(device->path() / "device");
        }
    }
    return std::nullopt;
}

std::string why_missing(const Machine& machine, uint32_t number) {
    const std::string node = node_of(machine, number);
    std::vector<std::string> others;
    for (const DeviceName& other : cards_with_nodes(machine)) {
        others.push_back(other.text());
    }
    if (!others.empty()) {
        return fmt::format("there is no card at {}; this machine has {}", node, join(others));
    }
    const std::optional<uint32_t> card = card_on_bus(machine);
    if (!card) {
        return "this machine has no Tenstorrent card; TT0@sim is a simulated one";
    }
    if (card == kmd::kGrayskull) {  // which today's driver leaves alone
        return "the card on the PCI bus is a Grayskull, which is not supported; Wormhole and Blackhole cards are";
    }
    if (is_there(machine.sysfs / "module" / kModule)) {
        return fmt::format("the driver is loaded, but there is no {}; see dmesg, and in a container pass {} in", node,
                           machine.devices.string());
    }
    return fmt::format("a card is on the PCI bus, but its driver is not loaded; install tt-kmd and run modprobe {}",
                       kModule);
}

std::string why_closed(const Machine& machine, uint32_t number, const std::error_code& error) {
    const std::string node = node_of(machine, number);
    switch (error.value()) {
    case ENOENT: return why_missing(machine, number);
    case EBUSY: return fmt::format("another process holds {0}; fuser -v {0} names it", node);
    case EACCES: return fmt::format("this user has no permission to read and write {}; see its mode and group", node);
    case EPERM:
        return fmt::format("a control group denies permission to open {}; start the container with --device {}", node,
                           machine.devices.string());
    default: return fmt::format("can't open {}: {}", node, error.message());
    }
}

sim::tensix::Options simulator_options(const Settings& settings) {
    const std::vector<std::string> cards = split(kTenstorrentCards, ',');  // in the order of the simulator's
    sim::tensix::Options options;
    options.card = static_cast<sim::tensix::Card>(std::ranges::find(cards, settings.tenstorrent_card) - cards.begin());
    options.harvested_lines = settings.tenstorrent_harvested;
    options.seed = settings.tenstorrent_seed;
    options.timing = settings.tenstorrent_timing;
    return options;
}

std::unique_ptr<Port> open_ttsim(const Settings& settings) {
    if (settings.ttsim.empty()) {
        throw Error("@ttsim needs the path of the vendor's libttsim.so in GGML_NPU_TTSIM");
    }
    try {
        return open_ttsim_port(fs::absolute(settings.ttsim));  // a reset loads it again, maybe from another folder
    } catch (const std::exception& error) {
        throw Error("GGML_NPU_TTSIM is {}, but {}", npu::quoted(settings.ttsim), error.what());
    }
}

}  // namespace

bool is_card_name(const DeviceName& name) {
    return name.family == "TT" && name.index < kMostCards && !name.unit &&
           (name.transport.empty() || name.transport == "sim" || name.transport == "ttsim");
}

std::vector<DeviceName> discover_cards(const Machine& machine) {
    std::vector<DeviceName> names = cards_with_nodes(machine);
    if (names.empty() && card_on_bus(machine)) {
        report("TT0: " + why_missing(machine, 0));
    }
    return names;
}

std::unique_ptr<Port> open_port(const DeviceName& name, const Settings& settings, const Machine& machine) {
    if (name.transport == "ttsim") {
        return open_ttsim(settings);
    }
    if (name.transport == "sim") {
        try {
            return open_simulator_port(std::make_shared<sim::tensix::Simulator>(simulator_options(settings)));
        } catch (const std::exception& error) {
            throw Error("the simulator can't start: {}", error.what());
        }
    }
    try {
        return machine.open(node_of(machine, name.index));
    } catch (const std::system_error& error) {
        throw Error("{}", why_closed(machine, name.index, error.code()));
    }
}

CardOptions card_options(const Settings& settings) {
    return {settings.tenstorrent_columns, settings.tenstorrent_rows, uint64_t{settings.tenstorrent_mebibytes} << 20};
}

std::shared_ptr<Card> open_card(const DeviceName& name, const Settings& settings, const Machine& machine) {
    try {
        return std::make_shared<Card>(name.text(), std::make_unique<Bus>(open_port(name, settings, machine)),
                                      card_options(settings));
    } catch (const Error& error) {
        throw Error("{}: {}", name.text(), error.what());
    }
}

}  // namespace npu::tensix
