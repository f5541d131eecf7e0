// Words the advice to compile a model.
#include "frontends/tflite/advice.h"

#include <filesystem>

namespace npu::tflite {
namespace {

using ethosu::Product;

constexpr std::string_view kUnknownModel = "MODEL.tflite";

std::string shell_word(const std::string& path) {
    std::string word = path.starts_with('-') ? "./" + path : path;
    if (word.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./") ==
        std::string::npos) {
        return word;
    }
    std::string result = "'";
    for (const char letter : word) {
        result += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
    return result + "'";
}

/// Vela turns NAME.tflite into NAME_vela.tflite, by default in another folder.
std::string source_of(const std::string& path) {
    constexpr std::string_view kEnding = "_vela.tflite";
    if (!path.ends_with(kEnding)) {
        return std::string(kUnknownModel);
    }
    const std::filesystem::path sibling = path.substr(0, path.size() - kEnding.size()) + ".tflite";
    std::error_code ignored;
    return std::filesystem::exists(sibling, ignored) ? sibling : sibling.filename();
}

/// Dedicated_Sram is the mode for Linux: the arena is in DRAM, and the SRAM, even of 0 bytes, is a cache for it.
std::string vela_command(const std::string& source, const Destination& destination) {
    const bool is_u85 = destination.chip.product() == Product::U85;
    return fmt::format(
        "vela {} --accelerator-config ethos-{} --config Arm/vela.ini --system-config {} --memory-mode {}",
        shell_word(source), chip_name(destination.chip), is_u85 ? "Ethos_U85_SYS_DRAM_Mid" : "Ethos_U65_High_End",
        destination.sram_bytes ? fmt::format("Dedicated_Sram --arena-cache-size {}", *destination.sram_bytes)
                               : "Dedicated_Sram_384KB");
}

}  // namespace

std::string chip_name(const ethosu::Chip& chip) {
    switch (chip.product()) {
    case Product::U55: return fmt::format("u55-{}", chip.macs());
    case Product::U65: return fmt::format("u65-{}", chip.macs());
    case Product::U85: return fmt::format("u85-{}", chip.macs());
    }
    return fmt::format("unknown-{:#x}", chip.config);
}

std::optional<ethosu::Chip> chip_that_runs(const ethosu::Chip& target) {
    constexpr uint32_t kU65Product = uint32_t{static_cast<uint8_t>(Product::U65)} << 28;
    const uint32_t macs = target.macs();
    // The largest U55 has a U65 core's commands, blocks and 48 KiB of SHRAM. The smaller ones have less.
    if (target.product() == Product::U55 && macs == 256) {
        return ethosu::Chip{.id = target.id, .config = target.config | kU65Product};
    }
    const bool exists = (target.product() == Product::U65 && macs >= 256 && macs <= 512) ||
                        (target.product() == Product::U85 && macs >= 128 && macs <= 2048);
    return exists ? std::optional(target) : std::nullopt;
}

void ask_to_compile(const std::string& path, const Destination& destination) {
    throw Error(
        "the model has not been compiled for an Ethos-U. Vela (pip install ethos-u-vela) compiles it into the "
        "folder output:\n  {}",
        vela_command(path.empty() ? std::string(kUnknownModel) : path, destination));
}

void ask_to_recompile(std::string_view cause, const std::string& path, const Destination& destination) {
    throw Error("{}. Compile the original model again, into the folder output:\n  {}", cause,
                vela_command(source_of(path), destination));
}

}  // namespace npu::tflite
