// The two functions of the C library that the compiler calls on its own.
#include <stddef.h>
#include <stdint.h>

#include "targets/tensix/device/firmware/l1.h"

namespace {

using Word [[gnu::may_alias]] = uint32_t;
using npu::tensix::device::address_of;

}  // namespace

extern "C" [[gnu::used]] void* memcpy(void* destination, const void* source, size_t size) {
    auto* to = static_cast<uint8_t*>(destination);
    const auto* from = static_cast<const uint8_t*>(source);
    if ((address_of(to) | address_of(from)) % sizeof(Word) == 0) {
        for (; size >= sizeof(Word); size -= sizeof(Word), to += sizeof(Word), from += sizeof(Word)) {
            *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
        }
    }
    for (; size != 0; --size) {
        *to++ = *from++;
    }
    return destination;
}

extern "C" [[gnu::used]] void* memset(void* destination, int value, size_t size) {
    auto* to = static_cast<uint8_t*>(destination);
    const auto byte = static_cast<uint8_t>(value);
    if (address_of(to) % sizeof(Word) == 0) {
        for (; size >= sizeof(Word); size -= sizeof(Word), to += sizeof(Word)) {
            *reinterpret_cast<Word*>(to) = byte * 0x01010101U;
        }
    }
    for (; size != 0; --size) {
        *to++ = byte;
    }
    return destination;
}
