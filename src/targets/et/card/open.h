// Finds the cards of this machine, and opens one of them or a simulated one.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/registry.h"
#include "runtime/settings.h"
#include "targets/et/card/card.h"
#include "targets/et/card/port.h"

namespace npu::et {

/// Throws std::system_error with the errno of `open`.
std::unique_ptr<Port> open_device_port(const std::filesystem::path& node);

/// Where the kernel driver shows itself. Tests put a machine of their own here.
struct Machine {
    std::filesystem::path devices = "/dev";
    std::filesystem::path sysfs = "/sys";
    std::function<std::unique_ptr<Port>(const std::filesystem::path& node)> open = open_device_port;
};

/// For `Driver::valid_names` and `Driver::knows`.
constexpr std::string_view kCardNames = "ET0 to ET63, each also with @sim or @sysemu";
[[nodiscard]] bool is_card_name(const DeviceName& name);

/// The real cards, unopened. ETn is /dev/etn_ops, or the nth card in ET_DEVICES if that is set. A card or a driver
/// that shows no ops device is reported.
[[nodiscard]] std::vector<DeviceName> discover_cards(const Settings& settings, const Machine& machine = {});

/// Throws an Error that names the device and the obstacle. Each call for a simulator makes a new card.
[[nodiscard]] std::unique_ptr<Port> open_port(const DeviceName& name, const Settings& settings, const Machine& machine);

/// The same, and greets the firmware.
[[nodiscard]] std::shared_ptr<Card> open_card(const DeviceName& name, const Settings& settings,
                                              const Machine& machine = {});

}  // namespace npu::et
