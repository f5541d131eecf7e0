// Finds a board's NPUs, which FastRPC calls domains.
#pragma once

#include <string>
#include <vector>

#include "targets/hexagon/transport/library.h"

namespace npu::hexagon {

struct Domain {
    uint32_t index = 0;  // the physical number in a device's name
    std::string name;
    int id = 0;                 // the effective id of its first session
    uint32_t architecture = 0;  // 73 for v73, or 0 if the runtime does not say
};

/// In the order of their indices. A `prefix`, unless it is empty, names NPU i's domain: the prefix, and then i.
std::vector<Domain> find_domains(const Library& library, const std::string& prefix);

}  // namespace npu::hexagon
