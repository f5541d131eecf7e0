// Softmax of rows in L1 by the vector unit: of whole rows, or a block of columns at a time, as attention needs it.
// The rules of vector.h hold.
#pragma once

#include "targets/tensix/device/vector/vector.h"

namespace npu::tensix::device::vector {

/// logit = softcap(scale * x) + slope * mask. A mask of -infinity gives a weight of 0, whatever x holds.
struct Logits {
    float scale = 1;
    float softcap = 0;           // 0 for none
    const void* mask = nullptr;  // null for none
    uint32_t mask_pitch = 0;     // in bytes: a multiple of 16, or 0 if all rows share one
    bool mask_is_half = false;
    const float* slopes = nullptr;  // one for each row, or null if all are 1
};

/// Replaces each row by its softmax, or by zeros if all of it is masked. `sinks` is null, or has for each row one
/// more logit, which counts only in the total.
void soft_max(const Rows& rows, const Logits& logits, const float* sinks);

/// A running softmax keeps this many floats for each row: its greatest logit so far, and its total in parts.
inline constexpr uint32_t kStateFloats = kGroup;

/// The greatest pitch of a step's scores, and of its sums.
inline constexpr uint32_t kMaxStepPitch = 2048;

/// The weights of a step are this many times too large, which keeps small ones above the least normal half.
inline constexpr float kWeightFactor = 0x1p14F;

void start_softmax(float* state, uint32_t rows);

/// Replaces the scores by kWeightFactor * e^(logit - new maximum), with zeros from the last column to the next
/// multiple of kGroup. Multiplies each row of `sums`, which has as many, by e^(old maximum - new maximum); the caller
/// then adds the weighted values to it. `sums.data` may be null, as at a first step whose products will overwrite it.
void step_softmax(const Rows& scores, const Logits& logits, float* state, const Rows& sums);

/// Divides each row of `sums` by its total, or gives zeros if all of it was masked. `sinks` is as for `soft_max`.
void finish_softmax(const float* state, const float* sinks, const Rows& sums);

}  // namespace npu::tensix::device::vector
