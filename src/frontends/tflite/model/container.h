// Unpacks Vela's custom operators: their command streams, and the memory that those expect.
#pragma once

#include <array>
#include <optional>

#include "frontends/tflite/model/model.h"
#include "targets/ethosu/stream/validator.h"

namespace npu::tflite {

/// Region 2 is the fast scratch, which only Vela's Dedicated_Sram modes use. The others keep it all in the arena.
inline constexpr uint32_t kConstantsRegion = 0;
inline constexpr uint32_t kArenaRegion = 1;

/// Where a stream expects a tensor in the arena.
struct Placement {
    int32_t tensor = 0;
    uint64_t offset = 0;
    uint64_t bytes = 0;
};

/// One of Vela's operators. A model's parts share an arena and must run in their order: one may leave results there
/// for a later one, which the model does not list as tensors. Vela keeps nothing in the fast scratch between parts.
struct Part {
    size_t position = 0;  // among the model's operators
    ethosu::Chip chip;    // that it was compiled for
    ConstBytes stream;
    ConstBytes constants;
    std::array<uint64_t, ethosu::kRegions> region_bytes = {};
    std::array<int32_t, 2> scratch_tensors = {};  // that stand for the arena and the fast scratch
    std::vector<Placement> inputs;
    std::vector<Placement> outputs;  // and the variables among the inputs
};

/// In the model's order. They point where the model does.
std::vector<Part> unpack_parts(const Model& model);

/// Whether Vela has seen the model, even if it left every operator to the CPU.
bool is_compiled(const Model& model);

/// The names of the operators that are not Vela's, each once.
std::vector<std::string> cpu_operators(const Model& model);

/// Why the memory that the model gives a stream will not do, or nothing if it will.
std::optional<std::string> find_misfit(const Part& part, const ethosu::Footprint& footprint);

}  // namespace npu::tflite
