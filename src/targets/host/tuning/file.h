// The file that `npuctl tune` writes, and HOST devices read. docs/cpu.md has its format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/settings.h"
#include "targets/host/cpu.h"

namespace npu::host {

/// Has an entry for each processor and instruction set, since machines may share a home folder.
class TuningFile {
public:
    /// Empty, if there is to be none.
    static std::filesystem::path path_for(const Settings& settings);

    /// A file that is missing has no entries. Throws for one that can't be read, or is not of our version.
    static TuningFile read(const std::filesystem::path& path);

    /// Checks every entry. An empty text has none.
    explicit TuningFile(std::string text = {});

    /// `set.tuning`, with whatever its entry says.
    [[nodiscard]] Tuning tuning_for(std::string_view processor, const InstructionSet& set) const;

    /// Sets that one entry's tile sizes, and its crossovers for the `measured` types.
    void put(std::string_view processor, const InstructionSet& set, const std::vector<Type>& measured);

    /// The file is replaced whole or not at all.
    void write(const std::filesystem::path& path) const;

private:
    std::string text_;
};

/// The instruction set that the settings choose, with this machine's tuning. A bad file is reported, and left out.
InstructionSet tuned_instruction_set(const Settings& settings);

}  // namespace npu::host
