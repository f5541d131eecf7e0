// Extends a stream to prove that it ran to its end. Linux's driver reports success even for a job that it has reset.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/target.h"
#include "targets/ethosu/chip.h"

namespace npu::ethosu {

inline constexpr uint32_t kProofBytes = 16;

/// A stream that `validate` has accepted for either chip, extended so that, once all its work is done, it copies
/// `kProofBytes` from the start of `region` to just after them.
std::vector<std::byte> with_proof(ConstBytes stream, uint32_t region);

}  // namespace npu::ethosu
