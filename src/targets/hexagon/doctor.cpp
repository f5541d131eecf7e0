// Tells npuctl doctor how a Hexagon NPU shows in Linux, and checks FastRPC, our DSP library and the simulator.
#include "runtime/doctor.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/text.h"
#include "targets/hexagon/driver.h"

namespace npu::hexagon {
namespace {

doctor::Finding examine_fastrpc(const Settings& settings) {
    try {
        const std::vector<Domain> domains = find_domains(load_library("", settings), settings.hexagon_domain_prefix);
        if (domains.empty()) {
            return {"FastRPC", "it loads, but finds no NPU",
                    "check in /sys/class/remoteproc that the DSP's firmware is running; see docs/hexagon.md"};
        }
        std::vector<std::string> names(domains.size());
        std::ranges::transform(domains, names.begin(), &Domain::name);
        return {"FastRPC", "it loads, and finds " + join(names)};
    } catch (const Error& error) {
        return {"FastRPC", error.what(), "follow the steps in docs/hexagon.md"};
    }
}

doctor::Finding examine_dsp_library() {
    try {
        return {"DSP library", install_module(SessionOptions().module)};
    } catch (const Error& error) {
        return {"DSP library", error.what(), "set XDG_CACHE_HOME to a folder of yours that has room"};
    }
}

/// What it lacks is no fault. If the settings name a simulated NPU, its self-test fails.
doctor::Finding examine_simulator(const Settings& settings) {
    try {
        const Library& library = load_library(kSimulator, settings);
        const Session session(library, locate(library, {"HTP", 0, 0, std::string(kSimulator)}, settings));
        return {"simulator", "it runs under qemu-hexagon"};
    } catch (const Error& error) {
        return {"simulator", fmt::format("not usable: {}", error.what())};
    }
}

doctor::Findings examine_libraries(const Settings& settings, bool is_present) {
    if (is_present) {
        return {examine_fastrpc(settings), examine_dsp_library()};
    }
    return {examine_simulator(settings)};
}

doctor::Chip describe() {
    return {.name = "Hexagon",
            .compatible = "-cdsp",
            .module = "fastrpc",
            .nodes = "dev/fastrpc-cdsp*",
            .driver_cure =
                "run 'sudo modprobe fastrpc', and check in /sys/class/remoteproc that the DSP's firmware is "
                "running; see docs/hexagon.md",
            .other_nodes = {"dev/dma_heap/system"},
            .node_access = R_OK,
            .is_one_node_enough = true,
            .examine_more = examine_libraries};
}

const doctor::ChipRegistration registration(describe);

}  // namespace
}  // namespace npu::hexagon
