// Opens simulated Hexagon devices as a user's variables would.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"
#include "targets/hexagon/target.h"

namespace npu::test {

using Environment = std::vector<std::string>;

/// The stand-in keeps a board and its options until it is told others, so a test sets them for as long as this lives.
class SimulatedBoard {
public:
    explicit SimulatedBoard(const std::string& board = "sa8797", const std::string& options = "");
    SimulatedBoard(const SimulatedBoard&) = delete;
    SimulatedBoard& operator=(const SimulatedBoard&) = delete;
    ~SimulatedBoard();

    /// GGML_NPU_DEVICES is "@sim" unless the environment sets it.
    static std::vector<std::shared_ptr<Device>> open(Environment environment = {});
    static std::shared_ptr<Device> open_one(Environment environment = {});

    // On all sessions of an NPU. Each returns how many processes there were.
    static int kill(int npu = 0);
    static int stop(int npu = 0);
    static int processes(int npu = 0);
    static uint64_t packets(int npu = 0);
};

hexagon::Session& session_of(const Device& device);

/// Whether the device computes y = 2 x + 1, by a submission of its own.
bool computes(const std::shared_ptr<Device>& device);

}  // namespace npu::test
