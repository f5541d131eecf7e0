// The NoC moves bytes only between addresses that agree in their low bits. All others pass through a slot that does.
#include "targets/tensix/device/move/transfers.h"

#include "targets/tensix/device/firmware/noc.h"

namespace npu::tensix::device {
namespace {

/// Bytes that have been asked into a slot, and have yet to go to their place.
struct Detour {
    uint32_t slot;
    uint32_t to;
    uint32_t bytes;
};

constexpr uint32_t kMostDetours = 256;
constexpr uint32_t kDetours = kRealigningArea;
constexpr uint32_t kSlots = kDetours + kMostDetours * sizeof(Detour);
constexpr uint32_t kSlotsBytes = kRealigningArea + kBouncePartBytes - kSlots;
constexpr uint32_t kLargestSlot = 8 * 1024;
static_assert(kSlots % noc::kReadAlignment == 0 && kSlotsBytes % noc::kReadAlignment == 0);

/// From this size on, a request to the NoC takes fewer instructions than a loop.
constexpr uint32_t kSmallestNocCopy = 128;

uint32_t detours = 0;
uint32_t slots_used = 0;  // in bytes

void copy_bytes(uint32_t from, uint32_t to, uint32_t bytes) {
    const uint32_t bits = from | to | bytes;
    if (bits % 4 == 0) {
        copy_strided<uint32_t>(from, 4, to, 4, bytes / 4);
    } else if (bits % 2 == 0) {
        copy_strided<uint16_t>(from, 2, to, 2, bytes / 2);
    } else {
        copy_strided<uint8_t>(from, 1, to, 1, bytes);
    }
}

bool has_slot_for(uint32_t bytes) {
    return slots_used + bytes + noc::kReadAlignment <= kSlotsBytes;
}

uint32_t take_slot(uint64_t address, uint32_t bytes) {
    const uint32_t skipped = static_cast<uint32_t>(address) % noc::kReadAlignment;
    const uint32_t slot = kSlots + slots_used + skipped;
    slots_used += round_up(skipped + bytes, noc::kReadAlignment);
    return slot;
}

void read(uint64_t from, uint32_t to, uint32_t bytes) {
    if ((static_cast<uint32_t>(from) - to) % noc::kReadAlignment == 0) {
        noc::read(to, from, bytes);
        return;
    }
    for (uint32_t done = 0; done < bytes; done += kLargestSlot) {
        const uint32_t part = lesser(kLargestSlot, bytes - done);
        if (detours == kMostDetours || !has_slot_for(part)) {
            finish_loading();
        }
        const uint32_t slot = take_slot(from, part);
        noc::read(slot, from + done, part);
        at<Detour>(kDetours)[detours++] = {slot, to + done, part};
    }
}

void write(uint64_t to, uint32_t from, uint32_t bytes) {
    if ((static_cast<uint32_t>(to) - from) % noc::kWriteAlignment == 0) {
        noc::write(to, from, bytes);
        return;
    }
    for (uint32_t done = 0; done < bytes; done += kLargestSlot) {
        const uint32_t part = lesser(kLargestSlot, bytes - done);
        if (!has_slot_for(part)) {
            finish_storing();
        }
        const uint32_t slot = take_slot(to, part);
        copy_bytes(from + done, slot, part);
        noc::write(to + done, slot, part);
    }
}

using Move = void (*)(uint64_t dram, uint32_t l1, uint32_t bytes);

/// Of bytes that are all inside the range.
void move_tiled(Move move, const Tiling& tiling, uint64_t offset, uint32_t l1, uint32_t bytes) {
    // Rows of faces can be counted in 32 bits, which spares a long division.
    const auto face_rows = static_cast<uint32_t>(offset / kFaceRowBytes);
    const uint32_t faces = tiling.pitch / kFaceRowBytes;
    uint32_t face = face_rows % faces;
    uint32_t skipped = static_cast<uint32_t>(offset) % kFaceRowBytes;
    for (uint32_t row = face_rows / faces; bytes != 0; ++row, face = 0) {
        const uint64_t first_face =
            tiling.begin + uint64_t{row - row % kFaceSide} * tiling.pitch + uint64_t{row % kFaceSide} * kFaceRowBytes;
        for (; face < faces && bytes != 0; ++face, skipped = 0) {
            const uint32_t part = lesser(kFaceRowBytes - skipped, bytes);
            move(first_face + (face * kFaceBytes + skipped), l1, part);
            l1 += part;
            bytes -= part;
        }
    }
}

void move_bytes(Move move, const Operand& operand, uint64_t offset, uint32_t l1, uint32_t bytes) {
    const Tiling& tiling = operand.tiling;
    const uint64_t address = operand.address + offset;
    if (tiling.bands == 0 || address >= tiling.end() || address + bytes <= tiling.begin) {
        move(address, l1, bytes);
        return;
    }
    const uint32_t before = address < tiling.begin ? static_cast<uint32_t>(tiling.begin - address) : 0;
    const auto until = static_cast<uint32_t>(lesser<uint64_t>(bytes, tiling.end() - address));
    if (before != 0) {
        move(address, l1, before);
    }
    move_tiled(move, tiling, address + before - tiling.begin, l1 + before, until - before);
    if (until != bytes) {
        move(address + until, l1 + until, bytes - until);
    }
}

void move_blocks(Move move, const Operand& operand, uint64_t offset, uint32_t l1, uint32_t blocks) {
    const uint32_t size = traits(operand.type).bytes;
    if (operand.stride[0] == size) {
        move_bytes(move, operand, offset, l1, blocks * size);
        return;
    }
    for (; blocks != 0; --blocks, offset += operand.stride[0], l1 += size) {
        move_bytes(move, operand, offset, l1, size);
    }
}

}  // namespace

void copy_strided(uint32_t size, uint32_t from, uint32_t from_step, uint32_t to, uint32_t to_step, uint32_t count) {
    if (size == sizeof(uint32_t)) {
        copy_strided<uint32_t>(from, from_step, to, to_step, count);
    } else {
        copy_strided<uint16_t>(from, from_step, to, to_step, count);
    }
}

void start_loading_bytes(const Operand& from, uint64_t offset, uint32_t to, uint32_t bytes) {
    move_bytes(read, from, offset, to, bytes);
}

void start_loading_blocks(const Operand& from, uint64_t offset, uint32_t to, uint32_t blocks) {
    move_blocks(read, from, offset, to, blocks);
}

void start_storing_blocks(uint32_t from, const Operand& to, uint64_t offset, uint32_t blocks) {
    move_blocks(write, to, offset, from, blocks);
}

void finish_loading() {
    noc::wait_for_reads();
    bool is_noc_copying = false;
    for (uint32_t i = 0; i < detours; ++i) {
        const Detour detour = at<Detour>(kDetours)[i];
        if (detour.bytes >= kSmallestNocCopy && (detour.slot - detour.to) % noc::kWriteAlignment == 0) {
            noc::copy(detour.to, detour.slot, detour.bytes);
            is_noc_copying = true;
        } else {
            copy_bytes(detour.slot, detour.to, detour.bytes);
        }
    }
    if (is_noc_copying) {
        noc::wait_for_writes();
    }
    detours = 0;
    slots_used = 0;
}

void finish_storing() {
    noc::wait_for_writes();
    slots_used = 0;
}

}  // namespace npu::tensix::device
