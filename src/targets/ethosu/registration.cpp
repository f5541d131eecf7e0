// Registers the Ethos-U devices, and the steps of opening one.
#include "runtime/selftest/stage.h"
#include "targets/ethosu/stream/writer.h"
#include "targets/ethosu/target.h"

namespace npu::ethosu {
namespace {

using selftest::Subject;

std::shared_ptr<Client> connect(const DeviceName& name, const Settings& settings) {
    return std::make_shared<Client>(open_port(name, settings), name.text());
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& /*family*/,
                             const Settings& settings) {
    return std::make_unique<NpuTarget>(connect(name, settings), name, settings);
}

std::vector<selftest::Stage> stages() {
    const auto client = std::make_shared<std::shared_ptr<Client>>();
    const auto open_driver = [client](Subject& subject) {
        *client = connect(subject.name, subject.settings);
        return fmt::format("{} MACs, {} KiB of SRAM", (*client)->chip().macs(), (*client)->sram_bytes() / 1024);
    };
    // The client's proof that a job finished is itself a copy by the NPU.
    const auto run_job = [client](Subject& /*subject*/) {
        (*client)->run(Stream(**client, Writer().stop().bytes()), {});
        return "the NPU copied a number, and its interrupt arrived";
    };
    const auto adopt = [client](Subject& subject) {
        subject.adopt(std::make_unique<NpuTarget>(std::move(*client), subject.name, subject.settings));
        return subject.device->summary();
    };
    return {{"driver", "open the driver's device", "follow the steps in docs/ethos-u.md", open_driver},
            {"job", "run a command stream", "look for timeouts of ethosu in dmesg", run_job},
            {"open", "offer the NPU to ggml", "use npuctl infer or the delegate", adopt}};
}

const DriverRegistration registration({"ETHOSU", "ETHOSU0, ETHOSU0@server, ETHOSU0@sim", false, discover, is_known,
                                       open, nullptr, stages});

}  // namespace
}  // namespace npu::ethosu
