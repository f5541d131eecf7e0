// The ioctls of Linux's Ethos-U driver. Numbers and layouts are those of Linux 7.3's drm/ethosu_accel.h and drm/drm.h,
// which older systems lack. docs/ethos-u-driver.md lists their errors.
#pragma once

#include <sys/ioctl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "targets/ethosu/chip.h"

namespace npu::ethosu::abi {

inline constexpr std::string_view kDriverName = "ethosu";

/// Each length is the room at its pointer going in, and the text's whole length coming out. No text ends in a zero.
struct Version {
    int32_t major = 0;
    int32_t minor = 0;
    int32_t patch = 0;
    size_t name_length = 0;
    char* name = nullptr;
    size_t date_length = 0;
    char* date = nullptr;
    size_t description_length = 0;
    char* description = nullptr;
};

struct GemClose {
    uint32_t handle = 0;
    uint32_t pad = 0;
};

inline constexpr uint32_t kQueryNpuInfo = 0;

/// With a null pointer, the driver sets `size` to that of its answer.
struct DevQuery {
    uint32_t type = kQueryNpuInfo;
    uint32_t size = 0;
    uint64_t pointer = 0;
};

struct NpuInfo {
    uint32_t id = 0;
    uint32_t config = 0;
    uint32_t sram_size = 0;
    uint32_t pmu_counters = 0;
};

/// The size of the answer of a driver that has no perfmon ioctls, such as ours.
inline constexpr uint32_t kNpuInfoBytesWithoutPerfmon = offsetof(NpuInfo, pmu_counters);

inline constexpr uint32_t kBoNoMmap = 1;

struct BoCreate {
    uint64_t size = 0;  // comes back in whole pages
    uint32_t flags = 0;
    uint32_t handle = 0;
};

struct BoWait {
    uint32_t handle = 0;
    uint32_t pad = 0;
    int64_t timeout_ns = 0;  // a time on CLOCK_MONOTONIC
};

struct BoMmapOffset {
    uint32_t handle = 0;
    uint32_t pad = 0;
    uint64_t offset = 0;
};

struct CmdstreamBoCreate {
    uint32_t size = 0;
    uint32_t flags = 0;
    uint64_t data = 0;
    uint32_t handle = 0;
    uint32_t pad = 0;
};

struct Job {
    uint32_t cmd_bo = 0;
    uint32_t sram_size = 0;
    std::array<uint32_t, kRegions> region_bo_handles{};
};

struct Submit {
    uint64_t jobs = 0;
    uint32_t job_count = 0;
    uint32_t perfmon_id = 0;
};

inline constexpr unsigned kIoctlType = 'd';

inline constexpr unsigned long kVersion = _IOWR(kIoctlType, 0x00, Version);
inline constexpr unsigned long kGemClose = _IOW(kIoctlType, 0x09, GemClose);
inline constexpr unsigned long kDevQuery = _IOWR(kIoctlType, 0x40, DevQuery);
inline constexpr unsigned long kBoCreate = _IOWR(kIoctlType, 0x41, BoCreate);
inline constexpr unsigned long kBoWait = _IOWR(kIoctlType, 0x42, BoWait);
inline constexpr unsigned long kBoMmapOffset = _IOWR(kIoctlType, 0x43, BoMmapOffset);
inline constexpr unsigned long kCmdstreamBoCreate = _IOWR(kIoctlType, 0x44, CmdstreamBoCreate);
inline constexpr unsigned long kSubmit = _IOWR(kIoctlType, 0x45, Submit);

// A number holds its argument's size.
static_assert(kVersion == 0xc0406400 && kGemClose == 0x40086409);
static_assert(kDevQuery == 0xc0106440 && kBoCreate == 0xc0106441 && kBoWait == 0xc0106442);
static_assert(kBoMmapOffset == 0xc0106443 && kCmdstreamBoCreate == 0xc0186444 && kSubmit == 0xc0106445);
static_assert(sizeof(NpuInfo) == 16 && kNpuInfoBytesWithoutPerfmon == 12 && sizeof(Job) == 40);

/// The structures hold pointers as 64-bit numbers.
inline uint64_t to_field(const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

template <class T>
T* to_pointer(uint64_t field) {
    return reinterpret_cast<T*>(field);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace npu::ethosu::abi
