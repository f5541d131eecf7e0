// The controls of the stand-in for libcdsprpc.so. This is the only header that src/ may include.
//
// All else that the library exports is FastRPC's own ABI. Find these functions with dlsym, and take their types with
// decltype. Any thread may call any of them. docs/hexagon-simulator.md lists the boards and the options.
#pragma once

#include <cstdint>

namespace npu::sim::hexagon {

inline constexpr const char* kLibraryName = "libggml-npu-fastrpc-sim.so";
/// In place of the index of an NPU, or the number of a session on it: all of them.
inline constexpr int kEvery = -1;

}  // namespace npu::sim::hexagon

#pragma GCC visibility push(default)
extern "C" {

/// Picks a board and a comma-separated list of options. Null stands for the variable GGML_NPU_HEXAGON_BOARD or
/// GGML_NPU_HEXAGON_SIM, and those hold if this is never called. Running processes go on as they were started, and the
/// board can't change under them. Returns 0, or a FastRPC error.
int npu_hexagon_sim_configure(const char* board, const char* options);

/// Why this thread's last failed call failed, in more words than FastRPC's code. Never null. It holds until the next.
const char* npu_hexagon_sim_last_error();

/// A crash and a hang, now. Each returns how many processes it struck.
int npu_hexagon_sim_kill(int npu, int session);
int npu_hexagon_sim_stop(int npu, int session);

/// How many processes are alive.
int npu_hexagon_sim_processes(int npu, int session);

/// The packets that all threads have run since the library was loaded, as of each one's last wait or reply. What runs
/// inside a blocking system function is left out.
uint64_t npu_hexagon_sim_packets(int npu, int session);
}
#pragma GCC visibility pop
