add_library(npu-runtime OBJECT
  device.cpp doctor.cpp error.cpp host_only.cpp output_files.cpp parallel.cpp peaks.cpp registry.cpp settings.cpp
  stats.cpp stats_file.cpp subcommand.cpp system.cpp text.cpp trace.cpp trace_fields.cpp
  compiler/barriers.cpp compiler/cache.cpp compiler/fusion.cpp compiler/program.cpp compiler/validator.cpp
  compiler/work.cpp
  compiler/rules/copies.cpp compiler/rules/images.cpp compiler/rules/products.cpp compiler/rules/recurrences.cpp
  compiler/rules/rows.cpp compiler/rules/signals.cpp compiler/rules/streams.cpp
  execution/all_reduce.cpp execution/clock.cpp execution/direct_reduce.cpp execution/fence.cpp execution/queue.cpp
  execution/run.cpp execution/watchdog.cpp
  memory/allocator.cpp memory/binding.cpp memory/buffer.cpp memory/host_memory.cpp memory/pinned.cpp
  memory/range.cpp memory/uses.cpp
  selftest/checks.cpp selftest/runner.cpp)
target_link_libraries(npu-runtime PUBLIC npu-headers Threads::Threads nlohmann_json::nlohmann_json)
# Only fmt's headers: error.cpp holds its compiled part.
target_include_directories(npu-runtime SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
