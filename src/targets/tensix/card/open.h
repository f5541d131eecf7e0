// From device names and settings to cards.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/registry.h"
#include "targets/tensix/card/card.h"

namespace npu::tensix {

inline constexpr std::string_view kCardNames = "TT0 to TT63, each also with @sim or @ttsim";

/// Where cards show up. Tests stand in their own.
struct Machine {
    std::filesystem::path devices = "/dev/tenstorrent";
    std::filesystem::path sysfs = "/sys";
    std::function<std::unique_ptr<Port>(const std::filesystem::path& node)> open = open_device_port;
};

bool is_card_name(const DeviceName& name);

/// TTn is /dev/tenstorrent/n. A card on the PCI bus that has no such node is reported.
std::vector<DeviceName> discover_cards(const Machine& machine = {});

/// An Error names the cause and the cure, but not the device.
std::unique_ptr<Port> open_port(const DeviceName& name, const Settings& settings, const Machine& machine = {});

CardOptions card_options(const Settings& settings);

/// Opens the port and boots the card. An Error names the device too.
std::shared_ptr<Card> open_card(const DeviceName& name, const Settings& settings, const Machine& machine = {});

}  // namespace npu::tensix
