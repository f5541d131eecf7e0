// The functions of simulator.h, and the end of the library's life.
#include <csignal>

#include "sim/hexagon/host/failure.h"
#include "sim/hexagon/host/runtime.h"
#include "sim/hexagon/simulator.h"

using namespace npu::sim::hexagon;

namespace {

template <class Action>
int count_emulators(int npu, int session, Action action) {
    int count = 0;
    guarded([&] {
        for (const auto& process : Runtime::get().processes(npu, session)) {
            count += action(process->emulator()) ? 1 : 0;
        }
        return 0;
    });
    return count;
}

/// This runs after the host's exit handlers, which may still use their sessions.
[[gnu::destructor]] void shut_down() {
    guarded([] {
        Runtime::get().shut_down();
        return 0;
    });
}

}  // namespace

int npu_hexagon_sim_configure(const char* board, const char* options) {
    return guarded([&] {
        Runtime::get().configure(board, options);
        return 0;
    });
}

const char* npu_hexagon_sim_last_error() {
    return last_error();
}

int npu_hexagon_sim_kill(int npu, int session) {
    return count_emulators(npu, session, [](Emulator& emulator) {
        const bool was_alive = emulator.alive();
        emulator.end();
        return was_alive;
    });
}

int npu_hexagon_sim_stop(int npu, int session) {
    return count_emulators(npu, session, [](Emulator& emulator) { return emulator.signal(SIGSTOP); });
}

int npu_hexagon_sim_processes(int npu, int session) {
    return count_emulators(npu, session, [](const Emulator& emulator) { return emulator.alive(); });
}

uint64_t npu_hexagon_sim_packets(int npu, int session) {
    uint64_t packets = 0;
    guarded([&] {
        packets = Runtime::get().packets(npu, session);
        return 0;
    });
    return packets;
}
