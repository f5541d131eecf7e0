// Finds a key head's queries, reads the mask, and converts keys and values.
#include "targets/host/device/attention/key_tile.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace attention_slot;

constexpr uint16_t kMinusInfinity = 0xfc00;

bool is_vectors_of_halves(const Tensor& tensor) {
    return tensor.type == Type::F16 && tensor.stride[0] == 2 && tensor.shape[0] % kLanes == 0;
}

}  // namespace

uint32_t QuerySet::heads_in_each(const Invocation& call) {
    const uint32_t key_heads = call.source[kKeys].shape[2];
    return key_heads == call.source[kValues].shape[2] ? call.source[kQueries].shape[2] / key_heads : 1;
}

uint32_t QuerySet::count_sets(const Invocation& call) {
    return call.destination.shape[1] / heads_in_each(call) * call.destination.shape[3];
}

uint32_t QuerySet::count_columns(const Invocation& call) {
    return call.source[kRows].present() ? call.source[kRows].shape[0] : call.source[kKeys].shape[1];
}

QuerySet::QuerySet(const Invocation& call, uint32_t set)
    : call_(call),
      heads_(heads_in_each(call)),
      first_head_(set * heads_ % call.destination.shape[1]),
      batch_(set * heads_ / call.destination.shape[1]) {}

void QuerySet::load_query(uint32_t query, float* out) const {
    const Tensor& queries = call_.source[kQueries];
    const RowIndex at = place(query);
    const float* const values = read_floats(queries.row({at.i2, at.i1, at.i3}), 0, queries.shape[0], out);
    const float scale = call_.parameters().logits.scale;
    for_each_vector(queries.shape[0], [&](auto lanes) { lanes.put(out, lanes.get(values) * scale); });
}

const uint16_t* QuerySet::mask_of(uint32_t query) const {
    const Tensor& mask = call_.source[kMask];
    const RowIndex at = place(query);
    return mask.present() ? reinterpret_cast<const uint16_t*>(mask.repeated_row({at.i2, at.i1, at.i3}).data) : nullptr;
}

float QuerySet::slope_of(uint32_t query) const {
    return alibi_slope(call_.parameters().logits.max_bias, place(query).i1, call_.destination.shape[1]);
}

Row QuerySet::first_row(const Tensor& shared) const {
    const Tensor& queries = call_.source[kQueries];
    return shared.row(
        {0, first_head_ / (queries.shape[2] / shared.shape[2]), batch_ / (queries.shape[3] / shared.shape[3])});
}

KeyTile::KeyTile(Team& team, const Invocation& call, Arena& scratch)
    : team_(team),
      call_(call),
      is_in_place_(is_vectors_of_halves(call.source[kKeys]) && is_vectors_of_halves(call.source[kValues]) &&
                   !call.source[kRows].present()),
      keys_(scratch.take<float>(size_t{kTileKeys} * kRowPitch)),
      values_(scratch.take<float>(size_t{kTileKeys} * kRowPitch)) {}

void KeyTile::start(const QuerySet& queries, uint32_t first, uint32_t end) {
    const Tensor& rows = call_.source[kRows];
    first_key_ = queries.first_row(call_.source[kKeys]);
    first_value_ = queries.first_row(call_.source[kValues]);
    batch_ = queries.place(0).i3;
    first_ = first;
    count_ = lesser(kTileKeys, end - first);
    has_padding_ = false;
    for (uint32_t key = 0; key < kTileKeys; ++key) {
        seen_[key] = 0;
        rows_[key] = static_cast<int32_t>(first + key);
    }
    for (uint32_t key = 0; rows.present() && key < count_; ++key) {
        rows_[key] = static_cast<int32_t>(rows.integer(first + key, batch_));
        has_padding_ = has_padding_ || rows_[key] < 0;
    }
}

Visibility KeyTile::look(const uint16_t* const* masks, uint32_t count) {
    uint16_t any_seen = 0;
    uint16_t any_added = 0;
    const auto scan = [&](const uint16_t* __restrict mask, uint16_t* __restrict seen, uint32_t keys)
                          __attribute__((always_inline)) {
                              for (uint32_t key = 0; key < keys; ++key) {
                                  seen[key] |= mask[key] ^ kMinusInfinity;
                                  any_seen |= mask[key] ^ kMinusInfinity;
                                  any_added |= mask[key];
                              }
                          };
    static constexpr uint16_t kNoMask[kTileKeys] = {};
    for (uint32_t i = 0; i < count; ++i) {
        if (i == 0 || masks[i] != masks[i - 1]) {
            const uint16_t* const mask = masks[i] != nullptr ? masks[i] + first_ : kNoMask;
            Lookahead{reinterpret_cast<const uint8_t*>(mask + kTileKeys)}.fetch<kTileKeys * 2 / kLineBytes + 1>();
            count_ == kTileKeys ? scan(mask, seen_, kTileKeys) : scan(mask, seen_, count_);
        }
    }
    if (any_seen == 0) {
        return Visibility::None;
    }
    return any_added == 0 && !has_padding_ ? Visibility::All : Visibility::Some;
}

void KeyTile::load() {
    const Tensor& keys = call_.source[kKeys];
    const Tensor& values = call_.source[kValues];
    constexpr uint32_t kKeysAhead = 16;
    for (size_t key = 0; !is_padded_ && key < kTileKeys; ++key) {
        store(keys_ + key * kRowPitch + keys.shape[0], Floats{});
        store(values_ + key * kRowPitch + values.shape[0], Floats{});
    }
    is_padded_ = true;
    for (size_t key = 0; key < count_; ++key) {
        float* const key_out = keys_ + key * kRowPitch;
        float* const value_out = values_ + key * kRowPitch;
        if (seen_[key] == 0 || rows_[key] < 0 || !check_index(team_, rows_[key], keys.shape[1])) {
            __builtin_memset(key_out, 0, keys.shape[0] * sizeof(float));
            __builtin_memset(value_out, 0, values.shape[0] * sizeof(float));
            continue;
        }
        const auto convert = [&](const Tensor& tensor, Row row, float* out) __attribute__((always_inline)) {
            row.data += static_cast<size_t>(rows_[key]) * tensor.stride[1];
            // A head's rows lie too far apart for the processor to see them as a stream.
            const size_t bytes = blocks_in(row.type, tensor.shape[0]) * size_t{traits(row.type).bytes};
            for (size_t line = 0; line < bytes; line += kLineBytes) {
                __builtin_prefetch(row.data + kKeysAhead * tensor.stride[1] + line);
                __builtin_prefetch(row.data + kTileKeys * tensor.stride[1] + line, 0, 2);
            }
            load_row(row, 0, tensor.shape[0], out);
        };
        convert(keys, first_key_, key_out);
        convert(values, first_value_, value_out);
    }
}

void KeyTile::locate(const uint8_t** __restrict keys, const uint8_t** __restrict values) {
    alignas(kLineBytes) static constexpr float kZeros[kLongestRow] = {};
    if (!is_in_place_) {
        load();
    }
    const auto fill = [&](const uint8_t** __restrict out, Row first, uint32_t slot, const float* loaded) {
        const size_t step = is_in_place_ ? call_.source[slot].stride[1] : kRowPitch * sizeof(float);
        auto row =
            reinterpret_cast<uintptr_t>(is_in_place_ ? static_cast<const void*>(first.data + first_ * step) : loaded);
        for (size_t key = 0; key < kTileKeys; ++key, row += step) {
            store(static_cast<void*>(out + key), seen_[key] != 0 ? row : reinterpret_cast<uintptr_t>(kZeros));
        }
    };
    fill(keys, first_key_, kKeys, keys_);
    fill(values, first_value_, kValues, values_);
}

void KeyTile::load_mask(const uint16_t* mask, float* out) const {
    if (mask == nullptr) {
        __builtin_memset(out, 0, kTileKeys * sizeof(float));
    } else {
        load_row({reinterpret_cast<uint8_t*>(const_cast<uint16_t*>(mask)), 2, Type::F16}, first_, count_, out);
    }
    for (uint32_t key = has_padding_ ? 0 : count_; key < kTileKeys; ++key) {
        out[key] = key >= count_ || rows_[key] < 0 ? -kInfinity : out[key];
    }
}

}  // namespace npu::kernels::inline NPU_ISA
