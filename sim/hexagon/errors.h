// FastRPC's error codes, from inc/AEEStdErr.h of qualcomm/fastrpc.
#pragma once

namespace npu::sim::hexagon {

inline constexpr int kFailed = 0x01;
inline constexpr int kNoMemory = 0x02;
inline constexpr int kAlreadyLoaded = 0x05;
inline constexpr int kUnableToLoad = 0x06;
inline constexpr int kExpired = 0x0c;
inline constexpr int kBadState = 0x0d;
inline constexpr int kBadParameter = 0x0e;
inline constexpr int kUnsupported = 0x14;
inline constexpr int kAlready = 0x1a;
inline constexpr int kBusy = 0x20;
inline constexpr int kInvalidHandle = 0x2c;
inline constexpr int kNoSuchMap = 0x48;
inline constexpr int kBadSize = 0x4d;
inline constexpr int kNotInitialized = 0x6b;
inline constexpr int kUnsupportedApi = 0x6c;
inline constexpr int kConnectionRefused = 0x72;
inline constexpr int kNoSession = 0x8a;
inline constexpr int kRpc = 0x200;

/// The code that the DSP gives for one of those above.
constexpr int on_dsp(int error) {
    return static_cast<int>(0x80000400U) + error;
}

// These are the same on both sides.
inline constexpr int kNoSuch = 39;  // also: the process is dead
inline constexpr int kInterrupted = 46;
inline constexpr int kWouldBlock = 516;

}  // namespace npu::sim::hexagon
