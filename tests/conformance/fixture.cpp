// The kinds of target, and what the tests share.
#include "conformance/fixture.h"

#include "runtime/error.h"
#include "runtime/registry.h"
#include "targets/host/target.h"

namespace npu::test {
namespace {

std::unique_ptr<Target> open_host(uint32_t index, uint32_t count, std::string_view isa) {
    return std::make_unique<host::HostTarget>(fmt::format("HOST{}", index), host::choose_instruction_set(isa), index,
                                              count);
}

[[maybe_unused]] KindOfTarget tenstorrent(const char* name, const char* card) {
    // The matrix unit cuts an operand to 11 bits, which loses up to 2^-10 of it. A gated product has four operands.
    constexpr double kMostLost = 4.0 / 1024;
    const auto open = [card](uint32_t index, uint32_t /*count*/) {
        const Settings settings = parse_settings({fmt::format("GGML_NPU_DEVICES=TT{}@sim", index),
                                                  fmt::format("GGML_NPU_TT_CARD={}", card), "GGML_NPU_TT_GRID=3x2"});
        return std::move(open_targets(settings).front());
    };
    return {name, open, false, kMostLost * kMostLost};
}

}  // namespace

std::vector<KindOfTarget> kinds_of_target() {
    return {
#ifdef NPU_HAS_ET
        {"et",
         [](uint32_t index, uint32_t /*count*/) {
             Settings settings;
             settings.devices = fmt::format("ET{}@sim", index);
             return std::move(open_targets(settings).front());
         }},
#endif
#ifdef NPU_HAS_HEXAGON
        {"hexagon",
         [](uint32_t index, uint32_t /*count*/) {
             Settings settings;
             settings.devices = fmt::format("HTP{}:{}@sim", index % 4, index / 4);
             return std::move(open_targets(settings).front());
         }},
#endif
#ifdef NPU_HAS_TENSIX
        tenstorrent("blackhole", "p100a"),
        tenstorrent("wormhole", "n150"),
#endif
        {"host", [](uint32_t index, uint32_t count) { return open_host(index, count, ""); }},
        // The least that a target can be: portable kernels, no packing, and no path to another device.
        {"mock",
         [](uint32_t index, uint32_t count) {
             return std::make_unique<MockTarget>(open_host(index, count, "portable"), false);
         }},
    };
}

INSTANTIATE_TEST_SUITE_P(Targets, Conformance, testing::ValuesIn(kinds_of_target()), testing::PrintToStringParamName());

Puppet::Puppet(const KindOfTarget& kind, uint32_t index, uint32_t count, Settings settings) {
    auto target = std::make_unique<MockTarget>(kind.open(index, count), true);
    mock = target.get();
    settings.timeout = kTimeout;
    settings.timeout_is_set = true;
    device = std::make_shared<Device>(std::move(target), std::move(settings), nullptr, clock);
}

void Puppet::let_time_run_out() {
    const uint64_t resets = device->stats().resets;
    mock->wait_until_stuck();
    while (device->stats().resets == resets) {
        clock.tick();
    }
}

Doubler::Doubler(const std::shared_ptr<Device>& device)
    : Workbench(device), x(empty(Type::F32, {kLength})), y(empty(Type::F32, {kLength})), fetched(kLength) {
    step(Op::Scale, y, {x}, scaling(2, 1));
    program = build();
}

Fence Doubler::send(float value) {
    const std::vector<float> values(kLength, value);
    return queue.write(buffer_of(x), {0, kBytes}, reinterpret_cast<const std::byte*>(values.data()), 0);
}

}  // namespace npu::test
