// Which settings the U65 has, and which of their bits.
#include "sim/ethosu/settings.h"

#include <initializer_list>
#include <sstream>

#include "sim/ethosu/fault.h"

namespace npu::sim::ethosu {
namespace {

constexpr uint64_t low_bits(int count) {
    return (uint64_t{1} << count) - 1;
}

/// An address has 40 bits, but a compiler may extend a negative stride's sign through the whole parameter.
constexpr uint64_t kAddress = low_bits(48);

/// By slot. A setting that does not exist has none.
constexpr auto kBits = [] {
    std::array<uint64_t, Settings::kSlots> bits{};
    const auto allow = [&](uint64_t mask, std::initializer_list<Setting> settings) {
        for (const Setting setting : settings) {
            bits[Settings::slot(setting)] = mask;
        }
    };
    for (const Map map : {Map::Ifm, Map::Ofm, Map::Ifm2}) {
        using enum MapSetting;
        for (const MapSetting setting : {ZeroPoint, Width0, Height0, Height1}) {
            allow(low_bits(16), {setting_of(map, setting)});
        }
        for (const MapSetting setting : {Base0, Base1, Base2, Base3, StrideX, StrideY, StrideC}) {
            allow(kAddress, {setting_of(map, setting)});
        }
        allow(low_bits(3), {setting_of(map, Region)});
    }
    allow(0xc3cd, {setting_of(Map::Ifm, MapSetting::Precision)});
    allow(0xc1c7, {setting_of(Map::Ofm, MapSetting::Precision)});
    allow(0x00cd, {setting_of(Map::Ifm2, MapSetting::Precision)});
    using enum Setting;
    allow(low_bits(1), {ParallelMode});
    allow(low_bits(2), {Upscale, AccumulatorFormat, BlockDependency});
    allow(low_bits(3), {WeightRegion, ScaleRegion});
    allow(low_bits(5), {BlockHeight});
    allow(low_bits(6), {BlockWidth, IfmBufferEnd, Ifm2BufferStart, AccumulatorsStart});
    allow(low_bits(7), {PadTop, PadLeft, BlockDepth});
    allow(low_bits(8), {PadRight, PadBottom});
    allow(low_bits(16), {IfmDepth, OfmWidth, OfmHeight, OfmDepth, KernelWidth, KernelHeight, ActivationMin,
                         ActivationMax, DmaRows, DmaPlanes, Scalar, OpbScale});
    allow(low_bits(20), {ScaleLength, Scale1Length});
    allow(low_bits(32), {WeightLength, Weight1Length});
    allow(low_bits(38), {OfmScale, OpaScale});
    allow(kAddress, {WeightBase, Weight1Base, ScaleBase, Scale1Base, DmaSource, DmaDestination, DmaLength, DmaRowSkip,
                     DmaPlaneSkip});
    allow(0x027f, {KernelStride});
    allow(0x701f, {Activation});
    allow(0x0707, {DmaSourceRegion, DmaDestinationRegion});
    allow(0x00c7, {Broadcast});
    return bits;
}();

[[noreturn]] void refuse(const char* text, uint16_t code) {
    std::ostringstream message;
    message << text << " 0x" << std::hex << code;
    throw Fault(message.str());
}

}  // namespace

void Settings::set(uint16_t code, uint64_t value) {
    const size_t index = slot(static_cast<Setting>(code));
    const uint32_t page = code & 0xff00U;
    if ((page != 0x100 && page != kHasPayload) || kBits[index] == 0) {
        refuse("the U65 has no command", code);
    }
    if ((value & ~kBits[index]) != 0) {
        refuse("a reserved bit is set in command", code);
    }
    values_[index] = value;
}

}  // namespace npu::sim::ethosu
