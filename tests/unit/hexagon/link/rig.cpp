// Reaches the stand-in's controls.
#include "unit/hexagon/link/rig.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "sim/hexagon/simulator.h"
#include "support/workbench.h"

namespace npu::test {
namespace {

const hexagon::Library& library() {
    return hexagon::load_library(hexagon::kSimulator, {});
}

template <class Function>
auto ask(const char* name, int npu) {
    return reinterpret_cast<Function*>(dlsym(library().handle, name))(npu, sim::hexagon::kEvery);
}

}  // namespace

SimulatedBoard::SimulatedBoard(const std::string& board, const std::string& options) {
    EXPECT_EQ(library().configure(board.c_str(), options.c_str()), 0) << library().last_error();
}

SimulatedBoard::~SimulatedBoard() {
    library().configure(nullptr, nullptr);
}

std::vector<std::shared_ptr<Device>> SimulatedBoard::open(Environment environment) {
    environment.insert(environment.begin(), "GGML_NPU_DEVICES=@sim");
    return open_devices(parse_settings(environment));
}

std::shared_ptr<Device> SimulatedBoard::open_one(Environment environment) {
    environment.emplace_back("GGML_NPU_DEVICES=HTP0:0@sim");
    return open(environment).front();
}

int SimulatedBoard::kill(int npu) {
    return ask<decltype(npu_hexagon_sim_kill)>("npu_hexagon_sim_kill", npu);
}

int SimulatedBoard::stop(int npu) {
    return ask<decltype(npu_hexagon_sim_stop)>("npu_hexagon_sim_stop", npu);
}

int SimulatedBoard::processes(int npu) {
    return ask<decltype(npu_hexagon_sim_processes)>("npu_hexagon_sim_processes", npu);
}

uint64_t SimulatedBoard::packets(int npu) {
    return ask<decltype(npu_hexagon_sim_packets)>("npu_hexagon_sim_packets", npu);
}

hexagon::Session& session_of(const Device& device) {
    return dynamic_cast<hexagon::HexagonTarget&>(device.target()).session();
}

bool computes(const std::shared_ptr<Device>& device) {
    Workbench bench(device);
    const TensorId y = bench.empty(Type::F32, {3});
    bench.step(Op::Scale, y, {bench.floats(Type::F32, {3}, {1, 2, 3})}, scaling(2, 1));
    const uint32_t finished = session_of(*device).status().finished;
    return bench.run() == FenceState::Done && bench.read(y) == std::vector<float>{3, 5, 7} &&
           session_of(*device).status().finished != finished;
}

}  // namespace npu::test
