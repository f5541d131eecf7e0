// From the name of a device to its port.
#include "runtime/text.h"
#include "targets/ethosu/client/client.h"
#include "targets/ethosu/client/ports.h"
#include "targets/ethosu/driver/simulated_board.h"

namespace npu::ethosu {
namespace {

constexpr const char* kFamily = "ETHOSU";

std::string full_name(const DeviceName& name) {
    return name.transport.empty() ? name.text() : fmt::format("{}@{}", name.text(), name.transport);
}

[[noreturn]] void refuse_name(std::string_view text) {
    throw Error("{} is no Ethos-U; the devices are ETHOSU0, ETHOSU1 and so on, ETHOSU0@server and ETHOSU0@sim",
                quoted(text));
}

std::string default_device(const Settings& settings) {
    for (const std::string& piece : split(settings.devices, ',')) {
        if (to_upper(piece).starts_with(kFamily)) {
            return piece;
        }
    }
    return DeviceName{kFamily}.text();
}

}  // namespace

std::vector<DeviceName> discover(const Settings& /*settings*/) {
    std::vector<DeviceName> names(count_kernel_devices());
    for (uint32_t index = 0; index < names.size(); ++index) {
        names[index] = {kFamily, index};
    }
    return names;
}

bool is_known(const DeviceName& name) {
    const bool is_ours = name.transport == "sim" || (name.transport == "server" && name.index == 0);
    return name.family == kFamily && !name.unit && (name.transport.empty() || is_ours);
}

std::unique_ptr<Port> open_port(const DeviceName& name, const Settings& settings) {
    if (!is_known(name)) {
        refuse_name(full_name(name));
    }
    try {
        if (name.transport == "sim") {
            return open_simulated_port(settings);
        }
        return name.transport == "server" ? open_server_port(settings.ethosu_socket, settings.timeout)
                                          : open_kernel_port(name.index);
    } catch (const std::runtime_error& error) {
        throw Error("{}: {}", full_name(name), error.what());
    }
}

std::unique_ptr<Client> open_client(std::string_view device, const Settings& settings) {
    const std::string text = device.empty() ? default_device(settings) : std::string(device);
    const std::optional<DeviceName> name = parse_device_name(text);
    if (!name) {
        refuse_name(text);
    }
    return std::make_unique<Client>(open_port(*name, settings), full_name(*name));
}

}  // namespace npu::ethosu
