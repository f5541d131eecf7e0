// Converts rows in L1 between floats and the other types. It writes only the rows' own bytes, and may use the vector
// unit and Dst.
#pragma once

#include <stdint.h>

#include "program/type.h"

namespace npu::tensix::device {

/// Dense rows in L1.
struct LocalRows {
    uint32_t address;
    uint32_t pitch;  // in bytes
};

/// `count` elements of each row, from a real type or I32 to F32.
void widen_rows(Type type, LocalRows from, LocalRows to, uint32_t rows, uint32_t count);

/// From F32 to an encodable type.
void narrow_rows(Type type, LocalRows from, LocalRows to, uint32_t rows, uint32_t count);

}  // namespace npu::tensix::device
