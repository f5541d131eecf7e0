// The state that NPU_SET commands leave behind. Numbers are from Vela's ethos_u65_interface.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace npu::sim::ethosu {

/// In a command's code: a second word follows, which holds the low 32 bits of the value.
inline constexpr uint16_t kHasPayload = 0x4000;

/// The three feature maps have their settings in the same order, from these offsets on.
enum class Map : uint8_t { Ifm = 0x00, Ofm = 0x10, Ifm2 = 0x80 };

/// The IFM's codes. Sizes are stored less one.
enum class MapSetting : uint16_t {
    ZeroPoint = 0x109,  // the OFM's is one lower
    Precision = 0x105,  // likewise
    Width0 = 0x10a,
    Height0 = 0x10b,
    Height1 = 0x10c,
    Region = 0x10f,
    Base0 = 0x4000,
    Base1 = 0x4001,
    Base2 = 0x4002,
    Base3 = 0x4003,
    StrideX = 0x4004,
    StrideY = 0x4005,
    StrideC = 0x4006,
};

/// The sizes of maps, blocks and kernels are stored less one.
enum class Setting : uint16_t {
    PadTop = 0x100,
    PadLeft = 0x101,
    PadRight = 0x102,
    PadBottom = 0x103,
    IfmDepth = 0x104,
    Upscale = 0x107,
    IfmBufferEnd = 0x10d,
    OfmWidth = 0x111,
    OfmHeight = 0x112,
    OfmDepth = 0x113,
    BlockWidth = 0x115,
    BlockHeight = 0x116,
    BlockDepth = 0x117,
    KernelWidth = 0x120,
    KernelHeight = 0x121,
    KernelStride = 0x122,
    ParallelMode = 0x123,
    AccumulatorFormat = 0x124,
    Activation = 0x125,
    ActivationMin = 0x126,
    ActivationMax = 0x127,
    WeightRegion = 0x128,
    ScaleRegion = 0x129,
    AccumulatorsStart = 0x12d,
    BlockDependency = 0x12f,
    DmaSourceRegion = 0x130,
    DmaDestinationRegion = 0x131,
    DmaRows = 0x132,
    DmaPlanes = 0x133,
    Broadcast = 0x180,
    Scalar = 0x181,
    Ifm2BufferStart = 0x18d,
    WeightBase = 0x4020,
    WeightLength = 0x4021,
    ScaleBase = 0x4022,
    ScaleLength = 0x4023,
    OfmScale = 0x4024,
    OpaScale = 0x4025,
    OpbScale = 0x4026,
    DmaSource = 0x4030,
    DmaDestination = 0x4031,
    DmaLength = 0x4032,
    DmaRowSkip = 0x4033,
    DmaPlaneSkip = 0x4034,
    Weight1Base = 0x4090,
    Weight1Length = 0x4091,
    Scale1Base = 0x4092,
    Scale1Length = 0x4093,
};

constexpr Setting setting_of(Map map, MapSetting setting) {
    const bool is_lower = map == Map::Ofm && (setting == MapSetting::ZeroPoint || setting == MapSetting::Precision);
    return static_cast<Setting>(static_cast<int>(setting) + static_cast<int>(map) - (is_lower ? 1 : 0));
}

class Settings {
public:
    /// One for each low byte of a code, with and without a payload.
    static constexpr size_t kSlots = 512;

    static constexpr size_t slot(Setting setting) {
        const auto code = static_cast<size_t>(setting);
        return code % 256 + ((code & kHasPayload) != 0 ? 256 : 0);
    }

    /// Throws a `Fault` for a code that the U65 lacks, and for a reserved bit.
    void set(uint16_t code, uint64_t value);

    [[nodiscard]] uint64_t wide(Setting setting) const { return values_[slot(setting)]; }
    /// The low 32 bits.
    [[nodiscard]] uint32_t operator[](Setting setting) const { return static_cast<uint32_t>(wide(setting)); }

private:
    std::array<uint64_t, kSlots> values_{};
};

}  // namespace npu::sim::ethosu
