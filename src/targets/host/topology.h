// This machine's cores and NUMA nodes, and which of them each HOST device gets.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "runtime/settings.h"

namespace npu::host {

/// The system's numbers for the hardware threads of one core.
using Core = std::vector<uint32_t>;

/// The cores that this process may run on.
std::vector<Core> usable_cores();

struct Node {
    std::vector<Core> cores;
    std::optional<uint32_t> memory = {};  // Linux's number for the node, unless a user described it
};

/// The nodes that have any of these cores, from a folder like /sys/devices/system/node. There is at least one.
std::vector<Node> read_nodes(const std::filesystem::path& folder, const std::vector<Core>& cores);

/// Those of GGML_NPU_HOST_NODES, or else Linux's.
std::vector<Node> usable_nodes(const Settings& settings);

/// One of `parts` shares, as equal as can be. With more parts than cores, they take turns at the cores.
std::vector<Core> share_of_cores(const std::vector<Core>& cores, uint32_t part, uint32_t parts);

/// A device's part of the machine.
struct Placement {
    Node node;
    uint32_t parts = 1;
    /// Of the host's threads: so many in `of`.
    uint32_t share = 1, of = 1;
};

/// A node each if there are as many parts as nodes. Otherwise equal shares of the cores, node after node.
Placement place(const std::vector<Node>& nodes, uint32_t part, uint32_t parts);

/// For device `index` among the `opened` ones. Each gets the node of its number if all have one, but HOST0 alone has
/// the whole machine unless the nodes are described.
Placement place_device(const std::vector<Node>& nodes, std::vector<uint32_t> opened, uint32_t index);

/// Keeps the calling thread on these cores, if the system allows.
void confine_to(const std::vector<Core>& cores);

/// Asks that these pages come from that node while it has any, if the system allows.
void prefer_node(uint32_t node, void* start, uint64_t bytes);

}  // namespace npu::host
