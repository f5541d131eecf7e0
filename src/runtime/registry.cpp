// Parses the list of devices, and opens each with its driver.
#include "runtime/registry.h"

#include <algorithm>
#include <iterator>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu {
namespace {

constinit const DriverRegistration* newest_registration = nullptr;

std::optional<Driver> find_driver(const DeviceName& name) {
    for (const Driver& driver : drivers()) {
        if (driver.family == name.family && driver.knows(name)) {
            return driver;
        }
    }
    return std::nullopt;
}

std::string valid_names() {
    std::vector<std::string> names;
    for (const Driver& driver : drivers()) {
        names.emplace_back(driver.valid_names);
    }
    return join(names, "; ");
}

std::vector<DeviceName> discovered(bool last_resort, const Settings& settings) {
    std::vector<DeviceName> names;
    for (const Driver& driver : drivers()) {
        if (driver.is_last_resort == last_resort) {
            std::ranges::copy(driver.discover(settings), std::back_inserter(names));
        }
    }
    return names;
}

/// So that a busy or broken card doesn't keep a host from the other devices.
std::vector<std::unique_ptr<Target>> open_discovered(bool last_resort, const Settings& settings) {
    std::vector<std::unique_ptr<Target>> targets;
    for (const Driver& driver : drivers()) {
        if (driver.is_last_resort != last_resort) {
            continue;
        }
        const std::vector<DeviceName> family = driver.discover(settings);
        for (const DeviceName& name : family) {
            try {
                targets.push_back(driver.open(name, family, settings));
            } catch (const std::exception& error) {
                if (last_resort) {
                    throw;
                }
                report(fmt::format("{}; carrying on without {}", error.what(), name.text()));
            }
        }
    }
    return targets;
}

std::vector<DeviceName> devices_named(const std::string& piece, std::string_view source, const Settings& settings) {
    if (to_lower(piece) == "@sim") {
        std::vector<DeviceName> names;
        for (const Driver& driver : drivers()) {
            if (driver.discover_simulated != nullptr) {
                std::ranges::copy(driver.discover_simulated(settings), std::back_inserter(names));
            }
        }
        return names;
    }
    const std::optional<DeviceName> name = parse_device_name(piece);
    if (!name || !find_driver(*name)) {
        throw Error("{} names the unknown device {}; the devices are {}", source, quoted(piece), valid_names());
    }
    return {*name};
}

}  // namespace

std::string DeviceName::text() const {
    return unit ? fmt::format("{}{}:{}", family, index, *unit) : fmt::format("{}{}", family, index);
}

std::optional<DeviceName> parse_device_name(std::string_view text) {
    DeviceName name;
    if (const size_t at = text.find('@'); at != std::string_view::npos) {
        name.transport = to_lower(trim(text.substr(at + 1)));
        text = text.substr(0, at);
        if (name.transport.empty()) {
            return std::nullopt;
        }
    }
    if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
        name.unit = parse_number(trim(text.substr(colon + 1)));
        text = text.substr(0, colon);
        if (!name.unit) {
            return std::nullopt;
        }
    }
    const size_t digits = std::min(text.find_first_of("0123456789"), text.size());
    const std::optional<uint32_t> index = parse_number(trim(text.substr(digits)));
    name.family = to_upper(trim(text.substr(0, digits)));
    if (!index || name.family.empty()) {
        return std::nullopt;
    }
    name.index = *index;
    return name;
}

DriverRegistration::DriverRegistration(const Driver& driver) noexcept : driver(driver), next(newest_registration) {
    newest_registration = this;
}

std::vector<DeviceName> named_devices(std::string_view list, std::string_view source, const Settings& settings) {
    std::vector<DeviceName> chosen;
    for (const std::string& piece : split(list, ',')) {
        for (const DeviceName& name : devices_named(piece, source, settings)) {
            if (std::ranges::find(chosen, name.text(), &DeviceName::text) != chosen.end()) {
                throw Error("{} names {} twice; the devices are {}", source, name.text(), valid_names());
            }
            chosen.push_back(name);
        }
    }
    if (chosen.empty()) {
        throw Error("{} names no device in {}; the devices are {}", source, quoted(list), valid_names());
    }
    return chosen;
}

std::vector<DeviceName> chosen_devices(const Settings& settings) {
    if (!settings.devices.empty()) {
        return named_devices(settings.devices, "GGML_NPU_DEVICES", settings);
    }
    std::vector<DeviceName> found = discovered(false, settings);
    return found.empty() ? discovered(true, settings) : std::move(found);
}

std::vector<Driver> drivers() {
    std::vector<Driver> all;
    for (const DriverRegistration* entry = newest_registration; entry != nullptr; entry = entry->next) {
        all.push_back(entry->driver);
    }
    std::ranges::sort(all, {}, &Driver::family);
    return all;
}

Driver driver_of(const DeviceName& name) {
    if (const std::optional<Driver> driver = find_driver(name)) {
        return *driver;
    }
    throw Error("{} is no device; the devices are {}", name.text(), valid_names());
}

std::vector<std::unique_ptr<Target>> open_targets(const Settings& settings) {
    if (settings.devices.empty()) {
        std::vector<std::unique_ptr<Target>> found = open_discovered(false, settings);
        return found.empty() ? open_discovered(true, settings) : std::move(found);
    }
    const std::vector<DeviceName> names = chosen_devices(settings);
    std::vector<std::unique_ptr<Target>> targets;
    for (const DeviceName& name : names) {
        std::vector<DeviceName> family;
        std::ranges::copy_if(names, std::back_inserter(family),
                             [&](const DeviceName& other) { return other.family == name.family; });
        targets.push_back(driver_of(name).open(name, family, settings));
    }
    return targets;
}

}  // namespace npu
