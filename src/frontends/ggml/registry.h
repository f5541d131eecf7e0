// What `ggml_backend_init` hands to a host: the list of devices.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "frontends/ggml/abi/host.h"
#include "frontends/ggml/boundary.h"
#include "frontends/ggml/device.h"

namespace npu::ggml {

class Registry {
public:
    Registry(Host host, const std::vector<std::shared_ptr<Device>>& devices);

    void* handle() { return object_.handle(); }
    [[nodiscard]] const Host& host() const { return host_; }

private:
    Host host_;
    Object<Registry> object_{this};
    std::deque<DeviceObject> devices_;
};

}  // namespace npu::ggml
