// The kinds of target, and what the tests share.
#include "conformance/fixture.h"

#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/selftest/checks.h"
#include "targets/host/target.h"

namespace npu::test {
namespace {

std::unique_ptr<Target> open_host(uint32_t index, uint32_t count, std::string_view isa) {
    return std::make_unique<host::HostTarget>(fmt::format("HOST{}", index), host::choose_instruction_set(isa), index,
                                              count);
}

/// Opens a device as a user would. Its number goes in place of the {} in `device`.
auto opener(const char* device, const std::vector<std::string>& variables = {}) {
    return [=](uint32_t index, uint32_t /*count*/) {
        Settings settings = parse_settings(variables);
        settings.devices = fmt::format(fmt::runtime(device), index);
        return std::move(open_targets(settings).front());
    };
}

[[maybe_unused]] KindOfTarget tenstorrent(const char* name, const char* card) {
    // The matrix unit cuts an operand to 11 bits, which loses up to 2^-10 of it. A gated product has four operands.
    constexpr double kMostLost = 4.0 / 1024;
    return {name, opener("TT{}@sim", {fmt::format("GGML_NPU_TT_CARD={}", card), "GGML_NPU_TT_GRID=3x2"}),
            Ops::OfWhisperAndLlama, kMostLost * kMostLost};
}

[[maybe_unused]] KindOfTarget ethos_u() {
    // A weight's step is a 127th of the largest in its row, so a typical error is that over the root of 12. The largest
    // is seldom more than 4 times a typical weight.
    constexpr double kTypicalError = 4.0 / 440;
    return {"ethosu", opener("ETHOSU{}@sim", {"GGML_NPU_CACHE=off"}), Ops::ProductsByWeights,
            kTypicalError * kTypicalError};
}

bool has_only_products(const Workbench& bench) {
    return !selftest::can_add(bench.device->target());
}

}  // namespace

std::vector<KindOfTarget> kinds_of_target() {
    std::vector<KindOfTarget> kinds = {
#ifdef NPU_HAS_TENSIX
        tenstorrent("blackhole", "p100a"),
        tenstorrent("wormhole", "n150"),
#endif
#ifdef NPU_HAS_ETHOSU
        ethos_u(),
#endif
        {"host", [](uint32_t index, uint32_t count) { return open_host(index, count, ""); }},
        // The least that a target can be: portable kernels, no packing, and no path to another device.
        {"mock",
         [](uint32_t index, uint32_t count) {
             return std::make_unique<MockTarget>(open_host(index, count, "portable"), false);
         }},
    };
    const std::vector<std::pair<const char*, const char*>> chips = {NPU_CONFORMING_CHIPS};
    for (const auto& [name, device] : chips) {
        kinds.push_back({name, opener(device)});
    }
    return kinds;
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

TensorId add_affine_input(Workbench& bench, uint32_t length) {
    const TensorId x = bench.empty(Type::F32, {has_only_products(bench) ? 3 * length + 1 : length});
    bench.view(x).shape[0] = length;
    make_dense(bench.view(x));
    return x;
}

void add_affine_step(Workbench& bench, TensorId y, TensorId x, float factor) {
    if (!has_only_products(bench)) {
        bench.step(Op::Scale, y, {x}, scaling(factor, 1));
        return;
    }
    const uint32_t length = bench.view(x).shape[0];
    const uint64_t end = length * sizeof(float);
    std::vector<float> rest(2 * length + 1, 1);
    for (size_t row = 0; row < length; ++row) {
        rest[1 + 2 * row] = factor;
    }
    bench.buffer_of(x)->write({end, rest.size() * sizeof(float)}, reinterpret_cast<const std::byte*>(rest.data()), 0);
    View input = {.buffer = bench.view(x).buffer, .offset = end - sizeof(float), .shape = {2, 1, 1, 1}};
    View weights = {.buffer = input.buffer, .constant = 1, .offset = end + sizeof(float), .shape = {2, length, 1, 1}};
    make_dense(input);
    make_dense(weights);
    bench.step(Op::MatMul, y, {bench.add_view(weights), bench.add_view(input)});
}

Doubler::Doubler(const std::shared_ptr<Device>& device) : Workbench(device), fetched(kLength) {
    reload();
}

void Doubler::reload() {
    draft = {};
    x = add_affine_input(*this, kLength);
    y = empty(Type::F32, {kLength});
    add_affine_step(*this, y, x, 2);
    program = build();
}

Fence Doubler::send(float value) {
    const std::vector<float> values(kLength, value);
    return queue.write(buffer_of(x), {0, kBytes}, reinterpret_cast<const std::byte*>(values.data()), 0);
}

}  // namespace npu::test
