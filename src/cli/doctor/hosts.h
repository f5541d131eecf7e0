// Finds out whether the plugin loads, by itself and in a host. All that could crash happens in a child process.
#pragma once

#include "cli/run/files.h"
#include "cli/run/process.h"
#include "runtime/doctor.h"

namespace npu::cli {

doctor::Findings examine_installation(const Installation& installation, const Environment& environment);

/// `host` is a program, or a library that has ggml or links to it.
doctor::Findings examine_host(const fs::path& host, const Installation& installation, const Environment& environment);

}  // namespace npu::cli
