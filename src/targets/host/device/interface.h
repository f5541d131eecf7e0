// Between the host target and its kernels, which are compiled once for each instruction set.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/team.h"
#include "program/image.h"

namespace npu::host {

/// Weights in panels of rows; see matmul/panels.h. In the second layout a BF16 element stays beside its neighbour.
inline constexpr Layout kPanels = 1;
inline constexpr Layout kPairPanels = 2;

NPU_INLINE constexpr bool has_panels(Type type) {
    return is_real(type) && type != Type::F8_E4M3;
}

/// Each worker's private memory.
inline constexpr size_t kScratchBytes = size_t{2} << 20;
/// Its end, which holds a small staged input from one command to the next.
inline constexpr size_t kKeptBytes = size_t{32} << 10;

/// How far a worker has got in its share of a loop; see jobs.h.
struct alignas(kLineBytes) Cursor {
    uint64_t word = 0;
};

/// The limits of the tile sizes in `Tuning`, which are also multiples of the least.
inline constexpr uint32_t kLeastJobRows = 64, kMostJobRows = 256;
inline constexpr uint32_t kLeastIntegerDepth = 256, kMostIntegerDepth = 2048;

/// Choices that depend on the machine, and that `npuctl tune` measures.
struct Tuning {
    /// By the type of the weights: from this many columns on, it pays to expand them first.
    uint32_t crossover[kTypeCount];
    /// The rows of weights, the gate's included, that are expanded together.
    uint32_t job_rows = 128;
    /// How much of each of those rows, if they are quantised.
    uint32_t integer_depth = kMostIntegerDepth;
    /// Whether 16-bit products trade multiplications for additions, which pays where those have pipes of their own.
    bool adds_first = false;
};

/// An input that a product has converted, and that later ones may read too.
struct StagedInput {
    const View* view = nullptr;  // null for none
    uint32_t form = 0;
    uint8_t* data = nullptr;
};

class ThreadTeam;

/// What Team::context points to.
struct Worker {
    ThreadTeam* team = nullptr;
    const Tuning* tuning = nullptr;
    Cursor* cursors = nullptr;        // one a worker
    const bool* stopped = nullptr;    // changes only inside a barrier, so all workers agree on it
    uint8_t* staging[2] = {};         // shared
    uint64_t* start_times = nullptr;  // of the commands, for worker 0 of a run that is traced
    uint64_t (*clock)() = nullptr;
    const Image* image = nullptr;
    StagedInput staged = {};
    uint32_t stagings = 0;
    uint32_t loops = 0;

    /// Returns false if the command is to be skipped.
    [[nodiscard]] NPU_INLINE bool begin(uint32_t command) const {
        if (start_times != nullptr) {
            start_times[command] = clock();
        }
        return !*stopped;
    }

    /// Shared memory for a kernel that passes a barrier after filling it. The two areas take turns, so one is free
    /// again when the other has been filled.
    NPU_INLINE uint8_t* next_staging() {
        staged = {};
        return staging[stagings++ % 2];
    }
};

/// A dense weight, as matrices of rows.
struct WeightShape {
    Type type;
    Layout layout;
    uint32_t blocks;  // in a row
    uint32_t rows;    // in a matrix
};

struct Kernels {
    /// Every worker calls it.
    void (*run)(kernels::Team& team, const Image& image);

    // The rest is zero where there are only the portable kernels.

    /// The size of each staging area.
    uint64_t (*staging_bytes)(const Image& image, uint32_t workers);
    uint32_t panel_rows;
    /// `count` is at most `panel_rows`, and the rest of the panel is zero already.
    void (*pack_panel)(const WeightShape& shape, const uint8_t* rows, uint32_t count, uint8_t* panel);
    void (*unpack_row)(const WeightShape& shape, const uint8_t* panel, uint32_t row, uint32_t first_block,
                       uint32_t blocks, uint8_t* out);
};

extern const Kernels kernels_portable;
extern const Kernels kernels_avx2;
extern const Kernels kernels_avx512;
extern const Kernels kernels_neon;
extern const Kernels kernels_dotprod;
extern const Kernels kernels_i8mm;

}  // namespace npu::host
