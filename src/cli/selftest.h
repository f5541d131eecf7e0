// `npuctl selftest`.
#pragma once

#include <string>
#include <vector>

namespace npu::cli {

/// Tests the named devices, or else those that a host would see, and returns the exit status. After a hang it ends the
/// process itself.
int self_test(const std::vector<std::string>& names, bool as_json);

}  // namespace npu::cli
