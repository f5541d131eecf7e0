// Finds the targets for the device names that users give. Each family of devices registers a driver when it is linked
// in.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/settings.h"
#include "runtime/target.h"

namespace npu {

namespace selftest {
struct Stage;
}

/// FAMILY INDEX [:UNIT] [@TRANSPORT], as in HOST0 or HTP0:1@sim.
struct DeviceName {
    std::string family;  // in upper case
    uint32_t index = 0;
    std::optional<uint32_t> unit = {};
    std::string transport = {};  // in lower case, and empty for the real thing

    /// The name that hosts see, which leaves out the transport.
    [[nodiscard]] std::string text() const;
};

std::optional<DeviceName> parse_device_name(std::string_view text);

struct Driver {
    std::string_view family;
    std::string_view valid_names;  // for messages
    bool is_last_resort;           // offered only where no other driver finds a device
    std::vector<DeviceName> (*discover)(const Settings& settings);
    bool (*knows)(const DeviceName& name);
    /// `family` is every device of this family that is being opened, since they may divide something among them.
    std::unique_ptr<Target> (*open)(const DeviceName& name, const std::vector<DeviceName>& family,
                                    const Settings& settings);
    /// What "@sim" alone stands for, in a family whose simulator plays whole boards.
    std::vector<DeviceName> (*discover_simulated)(const Settings& settings) = nullptr;
    /// `open` in steps, for `npuctl selftest` (selftest/stage.h). Each call gives stages for one device.
    std::vector<selftest::Stage> (*stages)() = nullptr;
};

/// A static object of this type adds a driver.
struct DriverRegistration {
    explicit DriverRegistration(const Driver& driver) noexcept;

    Driver driver;
    const DriverRegistration* next;
};

/// The devices in a list with commas between. `source` is where the user wrote it, for messages.
std::vector<DeviceName> named_devices(std::string_view list, std::string_view source, const Settings& settings);

/// The devices that the settings name, or else those that are found. None is opened.
std::vector<DeviceName> chosen_devices(const Settings& settings);

/// In the order of their families.
std::vector<Driver> drivers();

/// Throws if no driver knows the name.
Driver driver_of(const DeviceName& name);

/// The targets that the settings ask for, in their order. Where they name none, a device that is found and can't be
/// opened is reported and left out.
std::vector<std::unique_ptr<Target>> open_targets(const Settings& settings);

}  // namespace npu
