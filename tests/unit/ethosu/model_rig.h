// The model on a small memory that records what is touched, and the commands that its tests share.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include "sim/ethosu/registers.h"
#include "sim/ethosu/simulator.h"
#include "targets/ethosu/stream/writer.h"

namespace npu::ethosu::rig {

namespace registers = sim::ethosu::registers;
using sim::ethosu::Access;
using sim::ethosu::Variant;

/// Every region starts at the memory's first byte, which has an address of more than 32 bits.
class Rig : public sim::ethosu::Bus {
public:
    static constexpr uint64_t kMemoryAddress = 0x12'0000'0000;
    static constexpr uint64_t kStreamAddress = 0x34'0000'0000;
    static constexpr uint64_t kMemoryBytes = 1 << 20;

    explicit Rig(Variant variant = Variant::U65With256Macs) : npu(variant, *this) {}

    std::byte* map(uint64_t address, uint64_t size, Access access) override {
        std::vector<std::byte>& bytes = access == Access::Command ? stream_ : memory;
        const uint64_t offset = address - (access == Access::Command ? kStreamAddress : kMemoryAddress);
        if (offset > bytes.size() || size > bytes.size() - offset) {
            return nullptr;
        }
        if (access != Access::Command) {
            ++accesses;
            for (uint64_t i = 0; is_recording && i < size; ++i) {
                (access == Access::Write ? written : read).insert(offset + i);
            }
        }
        return bytes.data() + offset;
    }

    void start(const std::vector<std::byte>& stream) {
        stream_ = stream;
        const auto write_address = [&](uint32_t offset, uint64_t address) {
            npu.write(offset, static_cast<uint32_t>(address));
            npu.write(offset + 4, static_cast<uint32_t>(address >> 32));
        };
        for (uint32_t region = 0; region < 8; ++region) {
            write_address(registers::kRegionBases + region * 8, kMemoryAddress);
        }
        write_address(registers::kQueueBase, kStreamAddress);
        npu.write(registers::kQueueSize, static_cast<uint32_t>(stream.size()));
        npu.write(registers::kRegionConfig, 0);
        npu.write(registers::kCommand, registers::kStart | registers::kClearInterrupt);
    }

    /// Runs the commands and a stop, and returns the fault's text, which is empty on success.
    std::string run(Writer commands, uint64_t most_work = UINT64_MAX) {
        start(commands.stop().bytes());
        npu.run(most_work);
        return npu.fault();
    }

    [[nodiscard]] uint32_t status() const { return npu.read(registers::kStatus); }

    void put(uint64_t offset, int64_t value, uint32_t bytes = 1) { std::memcpy(&memory.at(offset), &value, bytes); }

    template <class Value>
    [[nodiscard]] Value get(uint64_t offset) const {
        Value value;
        std::memcpy(&value, &memory.at(offset), sizeof value);
        return value;
    }

    std::vector<std::byte> memory = std::vector<std::byte>(kMemoryBytes);
    bool is_recording = false;
    std::set<uint64_t> read;
    std::set<uint64_t> written;
    std::atomic<uint64_t> accesses = 0;
    sim::ethosu::Npu npu;

private:
    std::vector<std::byte> stream_;
};

inline Code operator+(Code code, int step) {
    return static_cast<Code>(static_cast<int>(code) + step);
}

/// A feature map of signed elements, whose four tiles lie `kTileBytes` apart.
struct Map {
    static constexpr uint64_t kTileBytes = 0x8000;

    uint64_t base = 0;
    int64_t height = 4;
    int64_t width = 4;
    int64_t depth = 16;
    int64_t bytes = 1;
    Layout layout = Layout::Nhwc;
    int64_t width0 = 0x10000;
    int64_t height0 = 0x10000;
    int64_t height1 = 0x10000;

    [[nodiscard]] int64_t stride_x() const { return (layout == Layout::Nhwc ? depth : 16) * bytes; }
    [[nodiscard]] int64_t stride_c() const { return width * 16 * bytes; }
    [[nodiscard]] int64_t stride_y() const {
        return layout == Layout::Nhwc ? width * stride_x() : (depth + 15) / 16 * stride_c();
    }

    [[nodiscard]] uint64_t at(int64_t y, int64_t x, int64_t channel) const {
        uint64_t tile = 0;
        if (x >= width0) {
            x -= width0;
            tile = 1;
        }
        if (const int64_t cut = tile == 0 ? height0 : height1; y >= cut) {
            y -= cut;
            tile += 2;
        }
        const int64_t within =
            layout == Layout::Nhwc ? channel * bytes : channel / 16 * stride_c() + channel % 16 * bytes;
        return base + tile * kTileBytes + static_cast<uint64_t>(y * stride_y() + x * stride_x() + within);
    }

    /// Sets the bases, the strides and the tiles' sizes, each of which follow the given code.
    void place(Writer& writer, Code base0, Code width0_m1) const {
        for (int tile = 0; tile < 4; ++tile) {
            writer.address(base0 + tile, base + static_cast<uint64_t>(tile) * kTileBytes);
        }
        writer.address(base0 + 4, static_cast<uint64_t>(stride_x()));
        writer.address(base0 + 5, static_cast<uint64_t>(stride_y()));
        writer.address(base0 + 6, static_cast<uint64_t>(stride_c()));
        writer.set(width0_m1, width0 - 1).set(width0_m1 + 1, height0 - 1).set(width0_m1 + 2, height1 - 1);
    }
};

inline Writer& set_block(Writer& writer, int height, int width, int depth) {
    writer.set(Code::OfmBlockHeightM1, height - 1).set(Code::OfmBlockWidthM1, width - 1);
    return writer.set(Code::OfmBlockDepthM1, depth - 1);
}

/// Sets up a 1 x 1 kernel with a small block, so that `copy_by_pooling` may follow.
inline Writer& set_maps(Writer& writer, const Map& ifm, const Map& ofm) {
    ifm.place(writer, Code::IfmBase0, Code::IfmWidth0M1);
    ofm.place(writer, Code::OfmBase0, Code::OfmWidth0M1);
    writer.set(Code::IfmPrecision, field::kSigned(1) | field::kIfmSize(ifm.bytes / 2) | field::kLayout(ifm.layout));
    writer.set(Code::OfmPrecision, field::kSigned(1) | field::kOfmSize(ofm.bytes / 2) | field::kLayout(ofm.layout));
    writer.set(Code::IfmDepthM1, ifm.depth - 1).set(Code::OfmDepthM1, ofm.depth - 1);
    writer.set(Code::OfmHeightM1, ofm.height - 1).set(Code::OfmWidthM1, ofm.width - 1);
    writer.set(Code::ActivationMin, INT16_MIN).set(Code::ActivationMax, INT16_MAX);
    writer.set(Code::IfmIbEnd, 26).set(Code::AbStart, 26);
    return set_block(writer, 2, 2, 16);
}

inline Writer& copy_by_pooling(Writer& writer) {
    return writer.operation(Code::Pool, PoolMode::Max);
}

inline Writer& pool(Writer& writer, const Map& ifm, const Map& ofm) {
    return copy_by_pooling(set_maps(writer, ifm, ofm));
}

/// The last two are the values of DMA0_DST_REGION and DMA0_SRC_REGION.
inline Writer& dma(Writer& writer, uint64_t from, uint64_t to, uint64_t length, uint32_t destination = 0,
                   uint32_t source = 0) {
    writer.set(Code::DmaSourceRegion, source).set(Code::DmaDestinationRegion, destination);
    writer.address(Code::DmaSource, from).address(Code::DmaDestination, to).address(Code::DmaLength, length);
    return writer.operation(Code::DmaStart);
}

}  // namespace npu::ethosu::rig
