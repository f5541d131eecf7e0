// Prints the packets that a simulated NPU runs for a product with 1024 x 1024 weights of each quantised type: the whole
// submission on all threads, with the weights already packed.
#include <dlfcn.h>

#include <algorithm>
#include <random>

#include "runtime/compiler/program.h"
#include "runtime/error.h"
#include "runtime/execution/queue.h"
#include "sim/hexagon/simulator.h"

namespace npu {
namespace {

constexpr uint32_t kSide = 1024;

/// Repeated, a small and normal scale in every type.
constexpr std::byte kFiller{0x31};

uint64_t packets_so_far() {
    static void* const library = dlopen(STAND_IN, RTLD_NOW | RTLD_NOLOAD);
    if (library == nullptr) {
        throw Error("the target has not loaded {}", STAND_IN);
    }
    const auto count = reinterpret_cast<decltype(&npu_hexagon_sim_packets)>(dlsym(library, "npu_hexagon_sim_packets"));
    return count(sim::hexagon::kEvery, sim::hexagon::kEvery);
}

Buffer& add_matrix(Draft& draft, const std::shared_ptr<Device>& device, Type type, uint32_t rows) {
    View view = {.buffer = static_cast<uint32_t>(draft.buffers.size()), .type = type, .shape = {kSide, rows, 1, 1}};
    make_dense(view);
    draft.views.push_back(view);
    return *draft.buffers.emplace_back(std::make_shared<Buffer>(device, extent_of(view).size()));
}

uint64_t packets_of_product(const std::shared_ptr<Device>& device, Type type, uint32_t columns) {
    Draft draft;
    add_matrix(draft, device, Type::F32, columns);
    Buffer& input = add_matrix(draft, device, Type::F32, columns);
    std::vector<float> values(size_t{kSide} * columns);
    std::mt19937 generator(1);
    std::ranges::generate(values, [&] { return std::normal_distribution<float>()(generator); });
    input.write({0, input.size()}, reinterpret_cast<const std::byte*>(values.data()), 0);
    Buffer& weights = add_matrix(draft, device, type, kSide);
    weights.fill({0, weights.size()}, kFiller);
    draft.views.back().constant = 1;

    Command command = {.op = Op::MatMul, .destination = 0};
    command.source[matmul_slot::kInput] = 1;
    command.source[matmul_slot::kWeights] = 2;
    draft.steps.push_back({"MUL_MAT", command});
    const auto program = build_program(device, draft);
    Queue queue(device);
    const auto run = [&] {
        if (queue.submit(program).wait() != FenceState::Done) {
            throw Error("the product in {} failed", traits(type).name);
        }
        return packets_so_far();
    };
    const uint64_t before = run();  // which packs the weights
    return run() - before;
}

void print_table() {
    Settings settings;
    settings.devices = "HTP0:0@sim";
    const std::shared_ptr<Device> device = open_devices(settings).at(0);
    fmt::print("| 1024 x 1024 weights | packets, N = 1 | packets, N = 32 |\n|---|---|---|\n");
    for (uint32_t index = 0; index < kTypeCount; ++index) {
        if (const auto type = static_cast<Type>(index); is_quantised(type) && !is_host_only(type)) {
            fmt::print("| {} | {} | {} |\n", traits(type).name, packets_of_product(device, type, 1),
                       packets_of_product(device, type, 32));
        }
    }
}

}  // namespace
}  // namespace npu

int main() {
    try {
        npu::print_table();
        return 0;
    } catch (const std::exception& error) {
        npu::report(error.what());
        return 1;
    }
}
