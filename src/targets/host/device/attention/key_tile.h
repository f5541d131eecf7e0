// What both attention kernels share: the queries of one key head, and a tile of its keys and values as floats.
#pragma once

#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "targets/host/device/float_tile.h"
#include "targets/host/device/jobs.h"

namespace npu::kernels::inline NPU_ISA {

/// Whole strips, and whole tiles of kFloatColumns.
inline constexpr uint32_t kTileKeys = 3 * kStrip;

/// The queries that attend to one head of keys and values. They are numbered token by token, so that neighbours have
/// nearly the same mask.
class QuerySet {
public:
    static uint32_t heads_in_each(const Invocation& call);
    static uint32_t count_sets(const Invocation& call);
    static uint32_t count_columns(const Invocation& call);

    QuerySet(const Invocation& call, uint32_t set);

    [[nodiscard]] const Invocation& call() const { return call_; }
    [[nodiscard]] uint32_t size() const { return heads_ * call_.destination.shape[2]; }

    /// The query's row of the destination: (head, token, batch).
    [[nodiscard]] RowIndex place(uint32_t query) const {
        return {first_head_ + query % heads_, query / heads_, batch_};
    }

    /// Writes the query times the scale of the logits.
    void load_query(uint32_t query, float* out) const;
    /// Null without a mask.
    [[nodiscard]] const uint16_t* mask_of(uint32_t query) const;
    [[nodiscard]] float slope_of(uint32_t query) const;
    /// The first row of the keys or of the values.
    [[nodiscard]] Row first_row(const Tensor& shared) const;

private:
    const Invocation& call_;
    uint32_t heads_;
    uint32_t first_head_;
    uint32_t batch_;
};

enum class Visibility : uint8_t { None, Some, All };

class KeyTile {
public:
    KeyTile(Team& team, const Invocation& call, Arena& scratch);

    /// Moves to these queries' columns from `first`, and forgets what was seen.
    void start(const QuerySet& queries, uint32_t first, uint32_t end);

    /// What these rows of the mask see of the tile. With All, the mask adds nothing.
    Visibility look(const uint16_t* const* masks, uint32_t count);

    /// Fills `keys` and `values`. Those that no `look` saw are zero, since a cache's unused rows may hold anything.
    void load();

    /// Whether the keys and values are whole vectors of F16, in order, which `locate` leaves where they are.
    [[nodiscard]] bool is_in_place() const { return is_in_place_; }

    /// Gives the address of each of kTileKeys keys and values: in place, or after a `load`.
    void locate(const uint8_t** keys, const uint8_t** values);

    /// A row of the mask as kTileKeys floats, with minus infinity where there is no key.
    void load_mask(const uint16_t* mask, float* out) const;

    [[nodiscard]] uint32_t count() const { return count_; }
    [[nodiscard]] bool is_seen(uint32_t key) const { return seen_[key] != 0; }
    // kRowPitch apart. Both are padded with zeros to whole vectors.
    [[nodiscard]] const float* keys() const { return keys_; }
    [[nodiscard]] const float* values() const { return values_; }

private:
    Team& team_;
    const Invocation& call_;
    Row first_key_ = {};
    Row first_value_ = {};
    uint32_t batch_ = 0;
    bool is_in_place_;
    bool is_padded_ = false;  // the floats
    float* keys_;
    float* values_;
    uint32_t first_ = 0;
    uint32_t count_ = 0;
    bool has_padding_ = false;
    uint16_t seen_[kTileKeys] = {};  // not zero if so
    int32_t rows_[kTileKeys] = {};   // negative for padding
};

/// From scaled scores to logits, without a mask.
NPU_INLINE Floats cap(Floats scores, float softcap) {
    return softcap == 0 ? scores : softcap * hyperbolic_tangent(scores * (1 / softcap));
}

/// A masked key's score may be NaN.
NPU_INLINE Floats add_mask(Floats logits, Floats mask, Floats slope) {
    return mask == -kInfinity ? mask : logits + slope * mask;
}

/// What a softmax takes for its greatest logit before it has seen any, so that differences are never NaN.
inline constexpr float kNoLogit = -0x1p127F;

/// For many queries, which lie across the lanes.
inline constexpr uint32_t kMostWideQueries = 256;
void attend_wide(Team& team, const QuerySet& queries, uint32_t first, uint32_t count);

/// For few queries, whose elements lie across the lanes.
inline constexpr uint32_t kMostNarrowQueries = kStrip / 2;

/// What a stretch of the context leaves for one query. Its sums follow it, in whole vectors.
struct alignas(kLineBytes) PartialResult {
    Floats total;  // lane by lane
    float greatest;

    static size_t bytes(const Invocation& call) {
        return sizeof(PartialResult) + round_up(call.destination.shape[0], kLineFloats) * sizeof(float);
    }
    float* sums() { return reinterpret_cast<float*>(this + 1); }
};

/// The scratch memory that `attend_narrow` takes for each set.
size_t narrow_set_bytes(const Invocation& call);

/// Passes over the columns once for all of `sets`, and leaves a result for each of their queries.
void attend_narrow(Team& team, const Invocation& call, Range sets, Range columns, Arena scratch, uint8_t* results);

}  // namespace npu::kernels::inline NPU_ISA
