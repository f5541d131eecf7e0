// Asks Linux.
#include "targets/host/topology.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/text.h"

namespace npu::host {
namespace {

std::vector<uint32_t> read_list(const std::filesystem::path& file) {
    std::string line;
    std::getline(std::ifstream(file), line);
    return parse_number_list(line).value_or(std::vector<uint32_t>{});
}

/// What is left of the cores if only these hardware threads count.
std::vector<Core> cores_among(std::vector<Core> cores, const std::vector<uint32_t>& threads) {
    for (Core& core : cores) {
        std::erase_if(core, [&](uint32_t thread) { return std::ranges::find(threads, thread) == threads.end(); });
    }
    std::erase_if(cores, [](const Core& core) { return core.empty(); });
    return cores;
}

}  // namespace

std::vector<Core> usable_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
        return {{0}};
    }
    std::map<uint32_t, Core> by_first_thread;
    for (uint32_t thread = 0; thread < CPU_SETSIZE; ++thread) {
        if (CPU_ISSET(thread, &allowed)) {
            uint32_t first = 0;
            std::ifstream siblings(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", thread));
            by_first_thread[siblings >> first ? first : thread].push_back(thread);
        }
    }
    std::vector<Core> cores;
    cores.reserve(by_first_thread.size());
    for (auto& [first, core] : by_first_thread) {
        cores.push_back(std::move(core));
    }
    return cores;
}

std::vector<Core> share_of_cores(const std::vector<Core>& cores, uint32_t part, uint32_t parts) {
    if (parts > cores.size()) {
        return {cores[part % cores.size()]};
    }
    const auto cut = [&](uint32_t at) { return cores.begin() + static_cast<ptrdiff_t>(cores.size() * at / parts); };
    return {cut(part), cut(part + 1)};
}

void confine_to(const std::vector<Core>& cores) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const Core& core : cores) {
        for (const uint32_t thread : core) {
            CPU_SET(thread, &set);
        }
    }
    sched_setaffinity(0, sizeof(set), &set);
}

std::vector<Node> read_nodes(const std::filesystem::path& folder, const std::vector<Core>& cores) {
    std::vector<Node> nodes;
    size_t found = 0;
    for (const uint32_t number : read_list(folder / "online")) {
        Node node = {cores_among(cores, read_list(folder / fmt::format("node{}/cpulist", number))), number};
        found += node.cores.size();
        if (!node.cores.empty()) {
            nodes.push_back(std::move(node));
        }
    }
    // A container may show too little. With one node, a policy that the user set for the memory is left alone.
    return found == cores.size() && nodes.size() > 1 ? nodes : std::vector<Node>{{cores}};
}

std::vector<Node> usable_nodes(const Settings& settings) {
    const std::vector<Core> cores = usable_cores();
    if (settings.host_nodes.empty()) {
        return read_nodes("/sys/devices/system/node", cores);
    }
    std::vector<Node> nodes;
    for (const std::vector<uint32_t>& threads : settings.host_nodes) {
        nodes.push_back({cores_among(cores, threads)});
        if (nodes.back().cores.empty()) {
            throw Error("GGML_NPU_HOST_NODES gives HOST{} no CPU that this process may use", nodes.size() - 1);
        }
    }
    return nodes;
}

Placement place(const std::vector<Node>& nodes, uint32_t part, uint32_t parts) {
    std::vector<Core> cores;
    for (const Node& node : nodes) {
        cores.insert(cores.end(), node.cores.begin(), node.cores.end());
    }
    if (parts == nodes.size()) {
        return {nodes[part], parts, static_cast<uint32_t>(nodes[part].cores.size()),
                static_cast<uint32_t>(cores.size())};
    }
    Placement placement = {{share_of_cores(cores, part, parts)}, parts, 1, parts};
    for (const Node& node : nodes) {
        const auto is_here = [&](const Core& core) { return std::ranges::find(node.cores, core) != node.cores.end(); };
        if (std::ranges::all_of(placement.node.cores, is_here)) {
            placement.node.memory = node.memory;
        }
    }
    return placement;
}

Placement place_device(const std::vector<Node>& nodes, std::vector<uint32_t> opened, uint32_t index) {
    std::ranges::sort(opened);
    const auto part = static_cast<uint32_t>(std::ranges::find(opened, index) - opened.begin());
    const auto parts = static_cast<uint32_t>(opened.size());
    if (opened.back() >= nodes.size() || (opened.back() == 0 && nodes.front().memory)) {
        return place(nodes, part, parts);
    }
    std::vector<Node> theirs;
    theirs.reserve(parts);
    for (const uint32_t number : opened) {
        theirs.push_back(nodes[number]);
    }
    return place(theirs, part, parts);
}

void prefer_node(uint32_t node, void* start, uint64_t bytes) {
    constexpr uint32_t kBits = 8 * sizeof(unsigned long);
    std::vector<unsigned long> mask(node / kBits + 2);
    mask[node / kBits] = 1UL << (node % kBits);
    const uintptr_t skipped = reinterpret_cast<uintptr_t>(start) % page_bytes();
    syscall(SYS_mbind, static_cast<uint8_t*>(start) - skipped, bytes + skipped, MPOL_PREFERRED, mask.data(),
            mask.size() * kBits, 0);
}

}  // namespace npu::host
