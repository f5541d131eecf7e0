// Looks for cards in /dev and /sys, and says what stands in the way of one that can't be opened.
#include "targets/et/card/open.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "runtime/error.h"
#include "runtime/text.h"
#include "targets/et/card/exchange.h"
#include "targets/et/card/simulator_port.h"

namespace npu::et {
namespace {

namespace fs = std::filesystem;

// From the driver's source, et-soc1-pcie.c and et_pci_dev.h.
constexpr uint32_t kMostCards = 64;
constexpr std::string_view kPciVendor = "0x1e0a";
constexpr std::string_view kModule = "et_soc1";

bool is_there(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

/// `kind` is "ops" or "mgmt".
fs::path node_of(const Machine& machine, uint32_t number, std::string_view kind) {
    return machine.devices / fmt::format("et{}_{}", number, kind);
}

std::vector<uint32_t> numbers_with(const Machine& machine, std::string_view kind) {
    std::vector<uint32_t> numbers;
    for (uint32_t number = 0; number < kMostCards; ++number) {
        if (is_there(node_of(machine, number, kind))) {
            numbers.push_back(number);
        }
    }
    return numbers;
}

bool is_driver_loaded(const Machine& machine) {
    return is_there(machine.sysfs / "module" / kModule);
}

bool has_card_on_bus(const Machine& machine) {
    std::error_code error;
    for (fs::directory_iterator device(machine.sysfs / "bus/pci/devices", error); !error && device != end(device);
         device.increment(error)) {
        std::string vendor;
        std::ifstream(device->path() / "vendor") >> vendor;
        if (vendor == kPciVendor) {
            return true;
        }
    }
    return false;
}

std::string why_missing(const Machine& machine, uint32_t number) {
    const std::string node = node_of(machine, number, "ops");
    if (is_there(node_of(machine, number, "mgmt"))) {
        return fmt::format(
            "the driver is loaded but shows no ops device {}, only the card's management device, so the "
            "card's firmware has not started; see dmesg, then {}",
            node, kResetAdvice);
    }
    std::vector<std::string> others;
    for (const uint32_t other : numbers_with(machine, "ops")) {
        others.push_back(node_of(machine, other, "ops"));
    }
    if (!others.empty()) {
        return fmt::format("there is no card at {}; this machine has {}", node, join(others));
    }
    const bool has_card = has_card_on_bus(machine);
    if (is_driver_loaded(machine)) {
        return fmt::format("the driver is loaded but shows no ops device {}; {}", node,
                           has_card ? "see dmesg, and in a container pass the device in" : "no card is on the PCI bus");
    }
    return has_card ? fmt::format("a card is on the PCI bus, but its driver is not loaded; run modprobe {}", kModule)
                    : "this machine has no ET-SoC-1 card and no driver for one; ET0@sim is a simulated card";
}

std::string why_closed(const Machine& machine, uint32_t number, const std::error_code& error) {
    const std::string node = node_of(machine, number, "ops");
    switch (error.value()) {
    case ENOENT: return why_missing(machine, number);
    case EBUSY:
        return fmt::format("another process holds {0}, and the driver allows only one; fuser -v {0} names it", node);
    case EACCES: return fmt::format("this user has no permission to read and write {}; see its mode and group", node);
    case EPERM:  // from the driver during a reset, and from a control group that forbids the device
        return fmt::format("the card at {} is not ready, since it is being reset, or a container forbids it", node);
    default: return fmt::format("can't open {}: {}", node, error.message());
    }
}

std::unique_ptr<Port> open_chip(const DeviceName& name, const Settings& settings, const Machine& machine) {
    const std::vector<uint32_t>& chosen = settings.et_devices;
    if (!chosen.empty() && name.index >= chosen.size()) {
        throw Error("{}: ET_DEVICES has too few cards, and its last is ET{}", name.text(), chosen.size() - 1);
    }
    const uint32_t number = chosen.empty() ? name.index : chosen[name.index];
    try {
        return machine.open(node_of(machine, number, "ops"));
    } catch (const std::system_error& error) {
        throw Error("{}: {}", name.text(), why_closed(machine, number, error.code()));
    }
}

std::string find_sysemu(const DeviceName& name, const Settings& settings) {
    if (settings.et_sysemu.empty()) {
        throw Error("{}@sysemu needs the path of the vendor's sys_emu in GGML_NPU_ET_SYSEMU", name.text());
    }
    std::error_code ignored;
    if (!fs::is_regular_file(settings.et_sysemu, ignored) || access(settings.et_sysemu.c_str(), X_OK) != 0) {
        throw Error("GGML_NPU_ET_SYSEMU is {}, which is no executable file; {}@sysemu needs the vendor's sys_emu there",
                    npu::quoted(settings.et_sysemu), name.text());
    }
    return fs::absolute(settings.et_sysemu);  // the host may change its folder before a launch
}

std::unique_ptr<Port> open_simulator(const DeviceName& name, const Settings& settings) {
    const sim::et::Options options = {settings.et_shires, settings.et_seed, settings.et_timing,
                                      name.transport == "sysemu" ? find_sysemu(name, settings) : "",
                                      settings.et_vpurf_check};
    try {
        return open_simulator_port(std::make_shared<sim::et::Simulator>(options));
    } catch (const std::exception& error) {
        throw Error("{}@{} can't start: {}", name.text(), name.transport, error.what());
    }
}

}  // namespace

bool is_card_name(const DeviceName& name) {
    return name.family == "ET" && name.index < kMostCards && !name.unit &&
           (name.transport.empty() || name.transport == "sim" || name.transport == "sysemu");
}

std::vector<DeviceName> discover_cards(const Settings& settings, const Machine& machine) {
    std::vector<DeviceName> names;
    if (!settings.et_devices.empty()) {
        // One that is missing keeps its place, and opening it says why.
        for (uint32_t index = 0; index < std::min<size_t>(settings.et_devices.size(), kMostCards); ++index) {
            names.push_back({"ET", index});
        }
        return names;
    }
    const std::vector<uint32_t> usable = numbers_with(machine, "ops");
    std::vector<uint32_t> lacking;
    std::ranges::set_difference(numbers_with(machine, "mgmt"), usable, std::back_inserter(lacking));
    if (usable.empty() && lacking.empty() && (is_driver_loaded(machine) || has_card_on_bus(machine))) {
        lacking.push_back(0);
    }
    for (const uint32_t number : lacking) {
        report(fmt::format("ET{}: {}", number, why_missing(machine, number)));
    }
    for (const uint32_t number : usable) {
        names.push_back({"ET", number});
    }
    return names;
}

std::unique_ptr<Port> open_port(const DeviceName& name, const Settings& settings, const Machine& machine) {
    if (!is_card_name(name)) {
        throw Error("{} is no ET device; those are {}", name.text(), kCardNames);
    }
    return name.transport.empty() ? open_chip(name, settings, machine) : open_simulator(name, settings);
}

std::shared_ptr<Card> open_card(const DeviceName& name, const Settings& settings, const Machine& machine) {
    return std::make_shared<Card>(name.text(), open_port(name, settings, machine));
}

}  // namespace npu::et
