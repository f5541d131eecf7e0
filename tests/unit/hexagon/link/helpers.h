// The records that helpers_test.cpp exchanges with helpers_guest.cpp.
#pragma once

#include <stdint.h>

namespace npu::test {

struct Operands {
    uint64_t a;
    uint64_t b;
};

/// The integers of 32 bits and the floats come from the operands' low halves.
struct Results {
    uint64_t unsigned64[2];  // the quotient and the remainder
    int64_t signed64[2];
    uint32_t unsigned32[2];
    int32_t signed32[2];
    float quotient;
    float root;
};

}  // namespace npu::test
