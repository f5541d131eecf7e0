// A child process, and the files that it shares with us.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace npu::sim::et {

/// A temporary file without a name, so nothing is left behind however the process ends. Failures are exceptions.
class SharedFile {
public:
    SharedFile();
    SharedFile(const SharedFile&) = delete;
    SharedFile& operator=(const SharedFile&) = delete;
    ~SharedFile();

    [[nodiscard]] int descriptor() const { return descriptor_; }
    /// By which a child that has inherited the file opens it.
    [[nodiscard]] std::string path() const;

    void append(std::span<const std::byte> data) const;
    /// What the file holds at the first call. Nobody may write it after that.
    [[nodiscard]] std::span<const std::byte> contents();

private:
    int descriptor_;
    std::span<std::byte> mapping_;
};

/// Runs `command` to its end, with its output and errors in `log`, and kills it on `abort`. Returns its status as
/// waitpid gives it, or nothing if the host program has taken that away. Throws if it can't start.
std::optional<int> run_child(std::vector<std::string> command, const std::vector<const SharedFile*>& inherited,
                             const SharedFile& log, const std::stop_token& abort);

}  // namespace npu::sim::et
