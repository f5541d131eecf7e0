// Loads the stand-in as a program would, and opens the tests' DSP library in it.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <string>

#include "sim/hexagon/host/abi.h"
#include "sim/hexagon/simulator.h"
#include "unit/hexagon/simulator/probe.h"

/// The stand-in's function of that name.
#define SIM(name) reinterpret_cast<decltype(&::name)>(npu::test::stand_in_symbol(#name))

namespace npu::test {

using namespace sim::hexagon;
using testing::HasSubstr;

/// The first session of the default board's first NPU.
inline constexpr int kDomain = 1600;

void* stand_in_symbol(const char* name);
std::string last_reason();

template <class Payload>
int control(SessionRequest request, Payload&& payload) {
    return SIM(remote_session_control)(request, &payload, sizeof payload);
}

std::string uri_of(const std::string& file = "libprobe.so", const std::string& place = "&_dom=nsp1000");

/// Allows unsigned modules everywhere, and returns the code of opening.
int try_open(const std::string& uri, uint64_t& handle);

class Dsp {
public:
    explicit Dsp(const std::string& uri = uri_of());
    ~Dsp();
    Dsp(const Dsp&) = delete;
    Dsp& operator=(const Dsp&) = delete;

    /// Returns the call's code.
    int call(Probe method, std::array<uint32_t, 4> words = {}, uint32_t* result = nullptr) const;
    /// Expects success, and returns the result.
    uint32_t operator()(Probe method, std::array<uint32_t, 4> words = {}) const;

    uint64_t handle = 0;
};

struct Buffer {
    explicit Buffer(size_t size = 4096);
    ~Buffer();
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;

    [[nodiscard]] int map(int domain = kDomain, int flags = MapFd) const;
    [[nodiscard]] int unmap(int domain = kDomain) const;

    size_t bytes;
    uint32_t* words;
    uint32_t fd;
};

/// Starts on the default board, and leaves no process behind.
class Simulator : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    static void configure(const std::string& options, const char* board = "sa8797");
};

}  // namespace npu::test
